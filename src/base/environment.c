#include "base/environment.h"

static const char *const RECORDED[] = {
    "OMP_NUM_THREADS",
    "OMP_SCHEDULE",
    "OMP_WAIT_POLICY",
    "OMP_PROC_BIND",
    "OMP_PLACES",
    "OMP_DYNAMIC",
    "GOMP_SPINCOUNT",
    "KMP_BLOCKTIME",
    "KMP_AFFINITY",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "ZE_AFFINITY_MASK",
    "ZE_FLAT_DEVICE_HIERARCHY",
    "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE",
};

json_t *environment_select(void)
{
    json_t *variables = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(RECORDED); i++) {
        if (g_getenv(RECORDED[i]))
            json_object_set_new(variables, RECORDED[i], json_text(g_getenv(RECORDED[i])));
    }
    return variables;
}

GStrv environment_from_json(json_t *variables)
{
    GStrv environment = g_new0(char *, 1);
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (variables, name, value) {
        if (json_is_string(value))
            environment = g_environ_setenv(environment, name, json_string_value(value), TRUE);
    }
    return environment;
}

int environment_number(const char *name, int fallback)
{
    const char *text = name ? g_getenv(name) : NULL;
    gint64 number = 0;
    return text && g_ascii_string_to_signed(text, 10, 0, G_MAXINT, &number, NULL) ? (int)number
                                                                                  : fallback;
}
