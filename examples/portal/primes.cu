// Counts the primes below a limit on the GPU, with a thread for each number.
#include <cstdio>

constexpr int limit = 1000000, block = 256;

__device__ int found;

__global__ void count_primes()
{
    int n = blockIdx.x * blockDim.x + threadIdx.x;
    if (n < 2 || n >= limit)
        return;
    for (int d = 2; d * d <= n; d++) {
        if (n % d == 0)
            return;
    }
    atomicAdd(&found, 1);
}

int main()
{
    int count = 0;
    count_primes<<<(limit + block - 1) / block, block>>>();
    cudaError_t status = cudaMemcpyFromSymbol(&count, found, sizeof count);
    if (status != cudaSuccess) {
        fprintf(stderr, "cannot use a GPU: %s\n", cudaGetErrorString(status));
        return 1;
    }
    printf("%d primes below %d\n", count, limit);
}
