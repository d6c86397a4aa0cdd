// Package s3test runs a real S3 server, MinIO, on loopback for the length of a test.
package s3test

import (
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"sitehub/internal/testkit/need"
)

// Bucket is the one that the server starts with.
const Bucket = "archive"

const (
	user, password = "sitehub", "only-for-tests"
	startTimeout   = time.Minute
)

// Server is a running server.
type Server struct{ address string }

// Start runs a server, and puts its credentials in the environment. So the test cannot be parallel.
func Start(t *testing.T) Server {
	t.Helper()
	program := need.Program(t, "minio")
	server := Server{need.Address(t)}

	command := exec.CommandContext(t.Context(), program, "server", "--quiet", "--address", server.address, t.TempDir())
	command.Env = []string{
		"MINIO_ROOT_USER=" + user, "MINIO_ROOT_PASSWORD=" + password, "MINIO_BROWSER=off", "MINIO_UPDATE=off", "HOME=" + t.TempDir(),
	}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() }) // the end of the test's context has killed it
	t.Setenv("AWS_ACCESS_KEY_ID", user)
	t.Setenv("AWS_SECRET_ACCESS_KEY", password)
	t.Setenv("AWS_SESSION_TOKEN", "")

	client, err := minio.New(server.address, &minio.Options{Creds: credentials.NewStaticV4(user, password, ""), MaxRetries: 1})
	if err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(50 * time.Millisecond) {
		err := client.MakeBucket(t.Context(), Bucket, minio.MakeBucketOptions{})
		if err == nil {
			return server
		}
		if time.Now().After(deadline) {
			t.Fatalf("MinIO did not start: %v", err)
		}
	}
}

// URL returns an archive's location on the server.
func (s Server) URL(bucket, prefix string) string {
	return fmt.Sprintf("s3://%s/%s?endpoint=http://%s", bucket, prefix, s.address)
}
