// Package bench measures what governance costs, through the real processes.
// `make bench` runs it, on Linux; docs/performance.md has the method.
package bench
