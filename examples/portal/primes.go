// Counts the primes below a limit, by trial division.
package main

import "fmt"

const limit = 1000000

func isPrime(n int) bool {
	for d := 2; d*d <= n; d++ {
		if n%d == 0 {
			return false
		}
	}
	return true
}

func main() {
	count := 0
	for n := 2; n < limit; n++ {
		if isPrime(n) {
			count++
		}
	}
	fmt.Println(count, "primes below", limit)
}
