/* Updates a grid row by row, in the order in which it lies in memory, so every byte that is
 * fetched is used. Run "Loop order: by columns" too, and compare them. */
#include <stdio.h>

#define N 4096

static int grid[N][N];

int main(void)
{
    for (int pass = 0; pass < 4; pass++) {
        for (int row = 0; row < N; row++) {
            for (int column = 0; column < N; column++)
                grid[row][column] += row ^ column;
        }
    }
    printf("%d\n", grid[N / 2][N / 3]);
}
