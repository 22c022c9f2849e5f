<?php
// Counts the primes below a limit, by trial division.
const LIMIT = 1000000;

function is_prime(int $n): bool
{
    for ($d = 2; $d * $d <= $n; $d++) {
        if ($n % $d === 0) {
            return false;
        }
    }
    return true;
}

$count = 0;
for ($n = 2; $n < LIMIT; $n++) {
    $count += (int) is_prime($n);
}
echo $count, " primes below ", LIMIT, "\n";
