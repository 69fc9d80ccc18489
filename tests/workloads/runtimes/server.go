// A server that nobody calls.
package main

import (
	"net"
	"os"
	"runtime"
)

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	runtime.GC()
	os.WriteFile("/run/box/up", nil, 0o644)
	listener.Accept()
}
