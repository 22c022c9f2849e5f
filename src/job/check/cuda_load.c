#include "job/check/cuda_load.h"

#include "base/error.h"
#include "meter/sensors/library.h"

enum {
    CUDA_SUCCESS = 0,
    CUDA_NOT_SUPPORTED = 801,
};

/* One launch takes some milliseconds on a large GPU, and stays short of a display's watchdog on a
 * small one. */
#define N_BLOCKS 2048
#define N_THREADS 256
#define N_ROUNDS 20000

/* Four chaotic chains of x = x * x - 1.9, so that the bits keep changing. The store never happens,
 * since the chains stay between -2 and 2, but it keeps the compiler from dropping them. */
static const char KERNEL[] =
    ".version 6.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry burn(.param .u64 out, .param .u32 rounds) {\n"
    "  .reg .f32 x<4>; .reg .u32 n; .reg .u64 at; .reg .pred more;\n"
    "  mov.u32 n, %tid.x; cvt.rn.f32.u32 x0, n; mul.f32 x0, x0, 0.001;\n"
    "  add.f32 x1, x0, 0.3; add.f32 x2, x0, 0.6; add.f32 x3, x0, 0.9;\n"
    "  ld.param.u32 n, [rounds];\n"
    "again:\n"
    "  fma.rn.f32 x0, x0, x0, -1.9; fma.rn.f32 x1, x1, x1, -1.9;\n"
    "  fma.rn.f32 x2, x2, x2, -1.9; fma.rn.f32 x3, x3, x3, -1.9;\n"
    "  sub.u32 n, n, 1; setp.ne.u32 more, n, 0; @more bra again;\n"
    "  add.f32 x0, x0, x1; add.f32 x2, x2, x3; add.f32 x0, x0, x2;\n"
    "  setp.gt.f32 more, x0, 100.0; ld.param.u64 at, [out]; @more st.global.f32 [at], x0;\n"
    "  ret;\n}\n";

typedef struct {
    int (*init)(unsigned flags);
    int (*count)(int *count);
    int (*device)(int *device, int index);
    int (*retain_context)(void **context, int device);
    int (*set_context)(void *context);
    int (*load_module)(void **module, const void *image);
    int (*find_function)(void **function, void *module, const char *name);
    int (*launch)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                  unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                  void *stream, void **arguments, void **extra);
    int (*synchronize)(void);
} CudaApi;

static const LibraryFunction FUNCTIONS[] = {
    {"cuInit", offsetof(CudaApi, init)},
    {"cuDeviceGetCount", offsetof(CudaApi, count)},
    {"cuDeviceGet", offsetof(CudaApi, device)},
    {"cuDevicePrimaryCtxRetain", offsetof(CudaApi, retain_context)},
    {"cuCtxSetCurrent", offsetof(CudaApi, set_context)},
    {"cuModuleLoadData", offsetof(CudaApi, load_module)},
    {"cuModuleGetFunction", offsetof(CudaApi, find_function)},
    {"cuLaunchKernel", offsetof(CudaApi, launch)},
    {"cuCtxSynchronize", offsetof(CudaApi, synchronize)},
    {NULL},
};

struct CudaLoad {
    CudaApi api;
    GPtrArray *threads;
    gint is_stopping;
};

typedef struct {
    CudaLoad *load;
    void *context, *function;
} LoadedDevice;

static int cuda_unsupported(void)
{
    return CUDA_NOT_SUPPORTED;
}

static int run_kernel(const LoadedDevice *device)
{
    const CudaApi *api = &device->load->api;
    guint64 out = 0;
    unsigned rounds = N_ROUNDS;
    int status = api->launch(device->function, N_BLOCKS, 1, 1, N_THREADS, 1, 1, 0, NULL,
                             (void *[]){&out, &rounds}, NULL);
    return status == CUDA_SUCCESS ? api->synchronize() : status;
}

static gpointer keep_busy(gpointer data)
{
    g_autofree LoadedDevice *device = data;
    int status = device->load->api.set_context(device->context);
    while (status == CUDA_SUCCESS && !g_atomic_int_get(&device->load->is_stopping))
        status = run_kernel(device);
    return NULL;
}

/* Each call is made only if all before it have succeeded. */
static int start_device(CudaLoad *load, int index)
{
    const CudaApi *api = &load->api;
    g_autofree LoadedDevice *device = g_new0(LoadedDevice, 1);
    device->load = load;
    void *module = NULL;
    int handle = 0, status = api->device(&handle, index);
    status = status ? status : api->retain_context(&device->context, handle);
    status = status ? status : api->set_context(device->context);
    status = status ? status : api->load_module(&module, KERNEL);
    status = status ? status : api->find_function(&device->function, module, "burn");
    status = status ? status : run_kernel(device);
    if (status == CUDA_SUCCESS)
        g_ptr_array_add(load->threads,
                        g_thread_new("cuda-load", keep_busy, g_steal_pointer(&device)));
    return status;
}

CudaLoad *cuda_load_start(GError **error)
{
    g_autoptr(CudaLoad) load = g_new0(CudaLoad, 1);
    load->threads = g_ptr_array_new();
    if (!library_load((const char *const[]){"libcuda.so.1", NULL}, FUNCTIONS, &load->api,
                      cuda_unsupported)) {
        error_failed(error, "there is no libcuda.so.1");
        return NULL;
    }
    int count = 0, status = load->api.init(0);
    status = status ? status : load->api.count(&count);
    for (int i = 0; i < count && status == CUDA_SUCCESS; i++)
        status = start_device(load, i);
    if (status != CUDA_SUCCESS) {
        error_failed(error, "CUDA's driver gave error %d", status);
        return NULL;
    }
    return g_steal_pointer(&load);
}

void cuda_load_stop(CudaLoad *load)
{
    g_atomic_int_set(&load->is_stopping, TRUE);
    for (guint i = 0; i < load->threads->len; i++)
        g_thread_join(load->threads->pdata[i]);
    g_ptr_array_unref(load->threads);
    g_free(load);
}
