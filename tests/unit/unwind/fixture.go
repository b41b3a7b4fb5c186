// Stops at a breakpoint beneath eleven calls of descend.
package main

import "runtime"

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		runtime.Breakpoint()
		return 0
	}
	return descend(depth-1) + 1
}

func main() {
	descend(10)
}
