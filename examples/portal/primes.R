# Counts the primes below a limit, by trial division.
limit <- 100000L

is_prime <- function(n) n < 4 || all(n %% 2:floor(sqrt(n)) != 0)

cat(sum(vapply(2:(limit - 1), is_prime, logical(1))), "primes below", limit, "\n")
