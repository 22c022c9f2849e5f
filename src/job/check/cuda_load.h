/* Keeps every CUDA device busy with arithmetic. It needs only NVIDIA's driver, and no toolkit. */
#pragma once

#include <glib.h>

typedef struct CudaLoad CudaLoad;

/* Returns once every device is working. */
CudaLoad *cuda_load_start(GError **error);
void cuda_load_stop(CudaLoad *load);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CudaLoad, cuda_load_stop)
