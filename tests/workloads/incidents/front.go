// front PORT BACKEND...: a server that calls each backend for each request.
package main

import (
	"io"
	"net"
	"net/http"
	"os"
)

func handle(response http.ResponseWriter, _ *http.Request) {
	for _, backend := range os.Args[2:] {
		if reply, err := http.Get("http://127.0.0.1:" + backend); err == nil {
			io.Copy(io.Discard, reply.Body)
			reply.Body.Close()
		}
	}
	io.WriteString(response, "ok")
}

func main() {
	listener, err := net.Listen("tcp", ":"+os.Args[1])
	if err != nil {
		panic(err)
	}
	os.WriteFile("/run/box/ready", nil, 0o644)
	http.Serve(listener, http.HandlerFunc(handle))
}
