# Counts the primes below a limit, by trial division.
set limit 100000

proc is_prime {n} {
    for {set d 2} {$d * $d <= $n} {incr d} {
        if {$n % $d == 0} {return 0}
    }
    return 1
}

set count 0
for {set n 2} {$n < $limit} {incr n} {
    incr count [is_prime $n]
}
puts "$count primes below $limit"
