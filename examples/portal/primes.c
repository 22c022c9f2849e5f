/* Counts the primes below a limit, by trial division. */
#include <stdio.h>

#define LIMIT 1000000

static int is_prime(int n)
{
    for (int d = 2; d * d <= n; d++) {
        if (n % d == 0)
            return 0;
    }
    return 1;
}

int main(void)
{
    int count = 0;
    for (int n = 2; n < LIMIT; n++)
        count += is_prime(n);
    printf("%d primes below %d\n", count, LIMIT);
}
