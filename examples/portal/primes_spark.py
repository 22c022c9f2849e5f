"""Counts the primes below a limit: map each number to 1 or 0, and reduce by adding."""

from math import isqrt
from operator import add

from pyspark import SparkContext  # type: ignore

LIMIT = 100_000


def one_if_prime(n: int) -> int:
    return int(all(n % d for d in range(2, isqrt(n) + 1)))


with SparkContext() as spark:
    spark.setLogLevel("ERROR")
    print(spark.range(2, LIMIT).map(one_if_prime).reduce(add), "primes below", LIMIT)
