#!/usr/bin/env bash
# Counts the primes below a limit, by trial division.
limit=10000
count=0
for ((n = 2; n < limit; n++)); do
    for ((d = 2; d * d <= n && n % d; d++)); do :; done
    ((count += d * d > n))
done
echo "$count primes below $limit"
