# Counts the primes below a limit, by trial division.
use strict;
use warnings;

my $limit = 100_000;

sub is_prime {
    my ($n) = @_;
    for my $d (2 .. sqrt $n) {
        return 0 if $n % $d == 0;
    }
    return 1;
}

my $count = grep { is_prime($_) } 2 .. $limit - 1;
print "$count primes below $limit\n";
