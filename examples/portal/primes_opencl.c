/* Counts the primes below a limit on the first OpenCL device, with a work item for each number. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define LIMIT 1000000

static const char *SOURCE = "kernel void count_primes(global int *count) {"
                            "    int n = get_global_id(0);"
                            "    for (int d = 2; d * d <= n; d++)"
                            "        if (n % d == 0) return;"
                            "    if (n >= 2) atomic_inc(count);"
                            "}";

static void check(cl_int status, const char *step)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "cannot %s: OpenCL error %d\n", step, status);
        exit(1);
    }
}

int main(void)
{
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "find a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "build the kernel");

    int count = 0;
    size_t items = LIMIT;
    cl_mem total = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof count, &count, NULL);
    cl_kernel kernel = clCreateKernel(program, "count_primes", NULL);
    clSetKernelArg(kernel, 0, sizeof total, &total);
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL), "run it");
    check(clEnqueueReadBuffer(queue, total, CL_TRUE, 0, sizeof count, &count, 0, NULL, NULL),
          "read the count");
    printf("%d primes below %d\n", count, LIMIT);
}
