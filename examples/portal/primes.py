"""Counts the primes below a limit, by trial division."""

from math import isqrt

LIMIT = 100_000


def is_prime(n: int) -> bool:
    return all(n % d for d in range(2, isqrt(n) + 1))


print(sum(map(is_prime, range(2, LIMIT))), "primes below", LIMIT)
