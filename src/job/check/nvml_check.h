/* Times NVML, and holds each NVIDIA GPU's energy counter against its power. It only reads. */
#pragma once

#include "base/json.h"

typedef struct NvmlCheck NvmlCheck;

/* Call it first, while NVML is cold and the GPUs are idle. NULL if NVML has no GPU. */
NvmlCheck *nvml_check_start(void);
void nvml_check_free(NvmlCheck *check);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NvmlCheck, nvml_check_free)

/* Watches the GPUs for a few seconds. With `has_load`, their power must have risen. */
void nvml_check_watch(NvmlCheck *check, gboolean has_load, json_t *results);

void nvml_check_print(const NvmlCheck *check, FILE *stream);
