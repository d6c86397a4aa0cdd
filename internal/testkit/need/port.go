package need

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
)

// Port returns a loopback TCP port that is the test's own until it ends, also while a program is restarted on it.
// It is below those that the system hands out. The test holds the UDP port of that number, so no other test takes it.
func Port(t testing.TB) int {
	t.Helper()
	for range 100 {
		port := 10000 + rand.N(22000)
		address := fmt.Sprint("127.0.0.1:", port)
		claim, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		if listener, err := net.Listen("tcp", address); err == nil {
			_ = listener.Close()
			return port
		}
	}
	t.Fatal("no free port")
	return 0
}

// Address is Port with its host.
func Address(t testing.TB) string {
	t.Helper()
	return fmt.Sprint("127.0.0.1:", Port(t))
}
