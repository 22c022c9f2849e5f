// Counts the primes below a limit, by trial division.
public class Main {
    static final int LIMIT = 1_000_000;

    static boolean isPrime(int n) {
        for (int d = 2; d * d <= n; d++) {
            if (n % d == 0) return false;
        }
        return true;
    }

    public static void main(String[] arguments) {
        int count = 0;
        for (int n = 2; n < LIMIT; n++) {
            if (isPrime(n)) count++;
        }
        System.out.println(count + " primes below " + LIMIT);
    }
}
