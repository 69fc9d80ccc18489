// Allocates, sorts and reads the clock on two goroutines for the given seconds.
package main

import (
	"os"
	"sort"
	"strconv"
	"time"
)

//go:noinline
func sortNames() {
	names := []string{}
	for i := 0; i < 5000; i++ {
		names = append(names, strconv.Itoa(i*7919%5000))
	}
	sort.Strings(names)
}

//go:noinline
func readClock() {
	for i := 0; i < 3000; i++ {
		time.Now()
	}
}

func work(end time.Time, done chan bool) {
	for time.Now().Before(end) {
		sortNames()
		readClock()
	}
	done <- true
}

func main() {
	length, _ := time.ParseDuration(os.Args[1] + "s")
	done := make(chan bool)
	go work(time.Now().Add(length), done)
	go work(time.Now().Add(length), done)
	<-done
	<-done
}
