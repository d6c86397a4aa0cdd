package main

import (
	"bufio"
	"bytes"
	"flag"
	"io"
	"net/http"
	"os"
	"strconv"
	"time"
)

const maxRequestBytes = 16 << 20

func echoCommand(args []string) error {
	flags := flag.NewFlagSet("echo", flag.ExitOnError)
	listen := flags.String("listen", "", "serve streamable HTTP at /mcp on this `address` instead of stdio")
	_ = flags.Parse(args) // it exits on an error

	if *listen == "" {
		return serveStdio(os.Stdin, os.Stdout)
	}
	server := &http.Server{Addr: *listen, Handler: echoHandler(), ReadHeaderTimeout: 10 * time.Second}
	return server.ListenAndServe()
}

// echoHandler serves streamable HTTP without sessions. GET and DELETE get 405,
// which is how the transport says that neither is offered.
func echoHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /mcp", func(w http.ResponseWriter, r *http.Request) {
		message, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		reply := answer(message)
		if reply == nil {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
		_, _ = w.Write(reply) // the caller counts a lost reply
	})
	return mux
}

// serveStdio answers newline-delimited messages until in ends.
func serveStdio(in io.Reader, out io.Writer) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(make([]byte, 64<<10), maxRequestBytes)
	for lines.Scan() {
		message := bytes.TrimSpace(lines.Bytes())
		if len(message) == 0 {
			continue
		}
		if reply := answer(message); reply != nil {
			if _, err := out.Write(append(reply, '\n')); err != nil {
				return err
			}
		}
	}
	return lines.Err()
}
