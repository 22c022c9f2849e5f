// Counts the primes below a limit, by trial division.
class Primes
{
    const int Limit = 1000000;

    static bool IsPrime(int n)
    {
        for (int d = 2; d * d <= n; d++)
        {
            if (n % d == 0)
                return false;
        }
        return true;
    }

    static void Main()
    {
        int count = 0;
        for (int n = 2; n < Limit; n++)
            count += IsPrime(n) ? 1 : 0;
        System.Console.WriteLine($"{count} primes below {Limit}");
    }
}
