/* Waits for a second by sleeping, which lets the core rest. What is left is the idle power.
 * Run "Waiting: spinning" too, and compare them. */
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    sleep(1);
    puts("waited for a second");
}
