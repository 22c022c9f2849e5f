// Counts the primes below a limit, by trial division.
const LIMIT: u32 = 1_000_000;

fn is_prime(n: u32) -> bool {
    (2..).take_while(|d| d * d <= n).all(|d| n % d != 0)
}

fn main() {
    let count = (2..LIMIT).filter(|&n| is_prime(n)).count();
    println!("{count} primes below {LIMIT}");
}
