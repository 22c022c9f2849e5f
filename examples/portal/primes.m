// Counts the primes below a limit, by trial division.
#include <objc/runtime.h>
#include <stdio.h>

#define LIMIT 1000000

__attribute__((objc_root_class))
@interface Primes {
    Class isa;
}
+ (BOOL)include:(int)n;
@end

@implementation Primes
+ (BOOL)include:(int)n
{
    for (int d = 2; d * d <= n; d++) {
        if (n % d == 0)
            return NO;
    }
    return YES;
}
@end

int main(void)
{
    int count = 0;
    for (int n = 2; n < LIMIT; n++)
        count += [Primes include:n];
    printf("%d primes below %d\n", count, LIMIT);
}
