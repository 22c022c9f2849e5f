/* One CUDA device, played by the host's heap. It has only the calls that loop_cuda.h makes. */
#pragma once

#include <stdlib.h>
#include <string.h>

typedef int cudaError_t;

enum {
    cudaSuccess,
    cudaErrorInvalidDevice,
    cudaDevAttrMultiProcessorCount,
};

enum cudaMemcpyKind {
    cudaMemcpyHostToDevice,
    cudaMemcpyDeviceToHost,
};

static inline cudaError_t cudaGetLastError(void)
{
    return cudaSuccess;
}

static inline cudaError_t cudaSetDevice(int number)
{
    return number == 0 ? cudaSuccess : cudaErrorInvalidDevice;
}

static inline cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from,
                                       size_t from_pitch, size_t width, size_t rows,
                                       enum cudaMemcpyKind kind)
{
    (void)kind;
    for (size_t row = 0; row < rows; row++)
        memcpy((char *)to + row * to_pitch, (const char *)from + row * from_pitch, width);
    return cudaSuccess;
}

#define cudaDeviceSynchronize cudaGetLastError
#define cudaFree free
#define cudaGetDevice(number) (*(number) = 0)
#define cudaMalloc(memory, size) ((*(memory) = malloc(size)) == NULL)
#define cudaMemcpy(to, from, size, kind) cudaMemcpy2D(to, size, from, size, size, 1, kind)
#define cudaDeviceGetAttribute(value, attribute, number) (*(value) = 8, cudaSetDevice(number))
