/* Updates a grid column by column, so every step jumps 16 kB and misses the cache.
 * Run "Loop order: by rows" too, which gives the same answer, and compare them. */
#include <stdio.h>

#define N 4096

static int grid[N][N];

int main(void)
{
    for (int pass = 0; pass < 4; pass++) {
        for (int column = 0; column < N; column++) {
            for (int row = 0; row < N; row++)
                grid[row][column] += row ^ column;
        }
    }
    printf("%d\n", grid[N / 2][N / 3]);
}
