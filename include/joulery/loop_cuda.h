/* CUDA devices for joulery/loop.h. This compiles, but has not been run on a GPU.
 *
 * It is all in this header, so that it uses the CUDA runtime that the program already has.
 */
#ifndef JOULERY_LOOP_CUDA_H
#define JOULERY_LOOP_CUDA_H

#include <cuda_runtime_api.h>
#include <joulery/loop.h>
#include <string.h>

/* Makes a device current, and returns the one that was, or -1 if that cannot be done. */
static inline int joulery_cuda_select(int number)
{
    int before;
    bool is_selected =
        cudaGetDevice(&before) == cudaSuccess && cudaSetDevice(number) == cudaSuccess;
    return is_selected ? before : -1;
}

static inline void *joulery_cuda_allocate(int number, size_t size)
{
    void *memory = NULL;
    int before = joulery_cuda_select(number);
    if (before < 0)
        return NULL;
    cudaError_t error = cudaMalloc(&memory, size);
    cudaSetDevice(before);
    return error == cudaSuccess ? memory : NULL;
}

static inline void joulery_cuda_release(int number, void *memory)
{
    int before = joulery_cuda_select(number);
    if (before < 0)
        return;
    cudaFree(memory);
    cudaSetDevice(before);
}

static inline int joulery_cuda_copy(int number, const JouleryCopy *copy)
{
    int before = joulery_cuda_select(number);
    if (before < 0)
        return cudaErrorInvalidDevice;
    enum cudaMemcpyKind kind = copy->is_to_device ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
    /* One long row could exceed the largest pitch that cudaMemcpy2D accepts. */
    cudaError_t error = copy->rows == 1 ? cudaMemcpy(copy->to, copy->from, copy->width, kind)
                                        : cudaMemcpy2D(copy->to, copy->pitch, copy->from,
                                                       copy->pitch, copy->width, copy->rows, kind);
    /* A copy to the device may still be on its way, and a kernel may use another stream. */
    if (error == cudaSuccess)
        error = cudaDeviceSynchronize();
    cudaSetDevice(before);
    return error;
}

static inline int joulery_cuda_launch(int number, JouleryRange *run, size_t begin, size_t end,
                                      void *data)
{
    int before = joulery_cuda_select(number);
    if (before < 0)
        return JOULERY_DECLINE;
    cudaGetLastError(); /* an older error is not this launch's */
    int status = run(begin, end, data);
    cudaError_t launched = cudaGetLastError(), finished = cudaDeviceSynchronize();
    cudaSetDevice(before);
    return status ? status : launched ? (int)launched : (int)finished;
}

/* Adds CUDA device `number`. It is current during `run`, which launches kernels on the pointers
 * that joulery_loop_local gives, and need not wait for them. */
static inline int joulery_loop_add_cuda(JouleryLoop *loop, const char *name, int number,
                                        JouleryRange *run, void *data)
{
    JouleryAdapter adapter; /* set member by member, which C++ accepts too */
    memset(&adapter, 0, sizeof adapter);
    adapter.allocate = joulery_cuda_allocate;
    adapter.release = joulery_cuda_release;
    adapter.copy = joulery_cuda_copy;
    adapter.launch = joulery_cuda_launch;
    int multiprocessors = 0;
    if (cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, number))
        number = -1;
    int status = joulery_loop_add_accelerator(loop, name, &adapter, number, run, data);
    /* The initial ratio follows CoreTSAR: a multiprocessor counts as one vector lane of a core. */
    const double lanes = 8;
    return status ? status : joulery_loop_set_ratio(loop, name, multiprocessors / lanes);
}

#endif
