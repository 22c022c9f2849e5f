! Counts the primes below a limit, by trial division.
program primes
  implicit none
  integer, parameter :: limit = 1000000
  integer :: n, found

  found = 0
  !$omp parallel do reduction(+:found) schedule(dynamic, 1000)
  do n = 2, limit - 1
    if (is_prime(n)) found = found + 1
  end do
  print '(i0, " primes below ", i0)', found, limit

contains

  pure logical function is_prime(n)
    integer, intent(in) :: n
    integer :: d

    d = 2
    do while (d * d <= n .and. mod(n, d) /= 0)
      d = d + 1
    end do
    is_prime = d * d > n
  end function
end program
