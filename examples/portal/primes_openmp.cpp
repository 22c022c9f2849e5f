// Counts the primes below a limit, by trial division.
#include <iostream>

constexpr int limit = 1'000'000;

static bool is_prime(int n)
{
    for (int d = 2; d * d <= n; d++) {
        if (n % d == 0)
            return false;
    }
    return true;
}

int main()
{
    int count = 0;
#pragma omp parallel for reduction(+ : count) schedule(dynamic, 1000)
    for (int n = 2; n < limit; n++)
        count += is_prime(n);
    std::cout << count << " primes below " << limit << '\n';
}
