/* C = A B on the CPUs alone, on the GPUs alone, and shared. This has not been run on a GPU.
 *
 *     nvcc -O2 matmul.cu -o matmul-cuda $(pkg-config --cflags --libs-only-L joulery) -ljoulery
 *     LD_LIBRARY_PATH=$(pkg-config --variable=libdir joulery) joulery run ./matmul-cuda 2000
 */
#include <chrono>
#include <joulery/loop_cuda.h>
#include <thread>

#include "example.h"

static const int PASSES = 10;

struct Product {
    size_t n;
    double *a, *b, *c;
};

static int on_cpu(size_t begin, size_t end, void *data)
{
    const Product p = *(Product *)data;
    memset(p.c + begin * p.n, 0, (end - begin) * p.n * sizeof(double));
    for (size_t i = begin; i < end; i++) {
        for (size_t k = 0; k < p.n; k++) {
            for (size_t j = 0; j < p.n; j++)
                p.c[i * p.n + j] += p.a[i * p.n + k] * p.b[k * p.n + j];
        }
    }
    return 0;
}

/* A block for each row. */
__global__ static void multiply(Product p, size_t begin)
{
    size_t i = begin + blockIdx.x;
    for (size_t j = threadIdx.x; j < p.n; j += blockDim.x) {
        double sum = 0;
        for (size_t k = 0; k < p.n; k++)
            sum += p.a[i * p.n + k] * p.b[k * p.n + j];
        p.c[i * p.n + j] = sum;
    }
}

static int on_gpu(size_t begin, size_t end, void *data)
{
    Product p = *(Product *)data;
    p.a = (double *)joulery_loop_local(p.a);
    p.b = (double *)joulery_loop_local(p.b);
    p.c = (double *)joulery_loop_local(p.c);
    multiply<<<end - begin, 256>>>(p, begin);
    return 0;
}

static void measure(JouleryLoop *loop, size_t n, const char *name, JouleryDevices devices)
{
    joulery_loop_set_devices(loop, devices);
    for (int pass = 0; pass < 3; pass++) /* for the split to settle */
        example_check(loop, joulery_loop_run(loop, n));
    auto start = std::chrono::steady_clock::now();
    double start_j = joulery_energy_j();
    for (int pass = 0; pass < PASSES; pass++)
        example_check(loop, joulery_loop_run(loop, n));
    std::chrono::duration<double> time_s = std::chrono::steady_clock::now() - start;
    printf("%-8s %.4f s and %.2f J a pass\n", name, time_s.count() / PASSES,
           (joulery_energy_j() - start_j) / PASSES);
}

int main(int argc, char **argv)
{
    size_t n = example_size(argc, argv, 2000);
    int gpus = 0, cores = (int)std::thread::hardware_concurrency();
    cudaError_t error = cudaGetDeviceCount(&gpus);
    if (error != cudaSuccess)
        errx(1, "no CUDA device: %s", cudaGetErrorString(error));
    Product p = {n, example_numbers(n * n), example_numbers(n * n), example_numbers(n * n)};

    JouleryLoop *loop = example_loop("matmul", argc, argv);
    joulery_loop_add_team(loop, "cpu", cores > gpus ? cores - gpus : 1, on_cpu, &p);
    for (int gpu = 0; gpu < gpus; gpu++) {
        char name[32];
        snprintf(name, sizeof name, "gpu%d", gpu);
        example_check(loop, joulery_loop_add_cuda(loop, name, gpu, on_gpu, &p));
    }
    const JouleryArray arrays[] = {
        {p.a, sizeof(double), n, n, JOULERY_ROWS, JOULERY_READ | JOULERY_KEEP},
        {p.b, sizeof(double), n, n, JOULERY_WHOLE, JOULERY_READ | JOULERY_KEEP},
        {p.c, sizeof(double), n, n, JOULERY_ROWS, JOULERY_WRITE},
    };
    for (const JouleryArray &array : arrays)
        joulery_loop_associate(loop, &array);

    measure(loop, n, "CPU", JOULERY_HOST);
    measure(loop, n, "GPU", JOULERY_ACCELERATORS);
    measure(loop, n, "shared", JOULERY_ALL);

    Product serial = {n, p.a, p.b, example_numbers(n * n)};
    on_cpu(0, n, &serial);
    return example_finish(loop, memcmp(p.c, serial.c, n * n * sizeof(double)) == 0);
}
