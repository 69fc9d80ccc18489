// parked KIND [COUNT]: goroutines that wait in one known way. Some kinds serve on port 8080.
package main

import (
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"
)

type item struct {
	next    *item
	payload [6]int
}

var (
	prices sync.Mutex
	slots  = make(chan bool, 1)
	never  = make(chan bool)
	cache  = make([]*item, 500000)
	next   int
)

//go:noinline
func quote() {
	prices.Lock()
	prices.Unlock()
}

//go:noinline
func reprice() {
	prices.Lock()
	time.Sleep(60 * time.Millisecond)
	prices.Unlock()
}

//go:noinline
func repriceBriefly() {
	time.Sleep(60 * time.Millisecond)
	quote()
}

//go:noinline
func reserve() {
	slots <- true
	time.Sleep(20 * time.Millisecond)
	<-slots
}

//go:noinline
func awaitNews() { <-never }

//go:noinline
func doze() { time.Sleep(time.Hour) }

// It keeps about 36 MB.
func refresh() {
	for i := 0; i < 4000; i++ {
		cache[next%len(cache)] = &item{}
		next++
	}
	time.Sleep(8 * time.Millisecond)
}

func start(count int, step func()) {
	for i := 0; i < count; i++ {
		go func() {
			for {
				step()
				time.Sleep(2 * time.Millisecond)
			}
		}()
	}
}

func serve(step func()) {
	listener, err := net.Listen("tcp", ":8080")
	if err != nil {
		panic(err)
	}
	go http.Serve(listener, http.HandlerFunc(func(response http.ResponseWriter, _ *http.Request) {
		step()
		io.WriteString(response, "ok")
	}))
}

func main() {
	switch os.Args[1] {
	case "held":
		start(1, reprice)
		start(3, quote)
	case "held-serving":
		start(1, reprice)
		serve(quote)
	case "brief-serving":
		start(1, repriceBriefly)
		start(100, awaitNews)
		serve(quote)
	case "channel-serving":
		start(100, awaitNews)
		serve(reserve)
	case "crowd":
		count, _ := strconv.Atoi(os.Args[2])
		start(count/4*3, awaitNews)
		start(count/4, doze)
	case "heap":
		for next = range cache {
			cache[next] = &item{}
		}
		start(1, refresh)
	}
	time.Sleep(300 * time.Millisecond)
	os.WriteFile("/run/box/ready", nil, 0o644)
	select {}
}
