package cli

import (
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadText heeds and drops a byte order mark. Windows editors write one, and PowerShell's > writes UTF-16.
func ReadText(from io.Reader) ([]byte, error) {
	return io.ReadAll(transform.NewReader(from, unicode.BOMOverride(transform.Nop)))
}

// ReadTextFile is ReadText for a file.
func ReadTextFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadText(file)
}

// ReadSecret returns the one value in a file, without the space around it.
func ReadSecret(path string) (string, error) {
	text, err := ReadTextFile(path)
	return strings.TrimSpace(string(text)), err
}
