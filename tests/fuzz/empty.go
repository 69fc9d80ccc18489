// The smallest program that has Go's table of functions, as a seed for fuzz_go_table.
package main

func main() {}
