package need

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
)

// Port returns a free loopback port below those that the system hands out,
// so that it is still free when a program is restarted on it.
func Port(t testing.TB) int {
	t.Helper()
	for range 100 {
		port := 10000 + rand.N(22000)
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			defer listener.Close()
			return port
		}
	}
	t.Fatal("no free port")
	return 0
}
