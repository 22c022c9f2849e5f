# Counts the primes below a limit, by trial division.
LIMIT = 100_000

def prime?(n)
  (2..Integer.sqrt(n)).none? { |d| (n % d).zero? }
end

puts "#{(2...LIMIT).count { |n| prime?(n) }} primes below #{LIMIT}"
