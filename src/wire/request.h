/* What a client can ask of jouleryd.
 *
 * A request has one size and holds no lengths, paths or pointers, so there is next to nothing for
 * root to parse. The reply is one JSON object, which only the client decodes; a refusal is
 * {"error": message}.
 */
#pragma once

#include <stdint.h>

#include "wire/settings.h"

#define REQUEST_VERSION 0x6a6f0001
#define REQUEST_MAX_CPUS 4096

typedef enum {
    REQUEST_DESCRIBE, /* {"controls": {NAME: {"default", "choices", "refusal"}}, "min_gains"} */
    REQUEST_CHANNELS, /* {"channels": [...]}, and from then on the daemon samples them */
    REQUEST_READ,     /* {"readings": [[time_ns, count, power_w, window_ns] or null]} */
    REQUEST_APPLY, /* {"settings": {KEY: {"requested", "effective"}}}, until the connection ends */
    REQUEST_RELEASE, /* {"disturbances"}, once everything is restored */
    N_REQUEST_TYPES,
} RequestType;

typedef struct {
    uint32_t version;
    uint32_t type;
    Settings settings;
    uint8_t cpus[REQUEST_MAX_CPUS /
                 8];   /* whose clock or governor to set; none means all of the job's */
    uint32_t has_gpus; /* else all GPUs are meant */
    char gpus[1020];   /* as in CUDA_VISIBLE_DEVICES */
} Request;

Request request_new(RequestType type);

/* Whether some bytes are a request whose every field is in range. */
gboolean request_is_valid(const void *bytes, size_t size);

static inline gboolean request_names_cpu(const Request *request, int cpu)
{
    return cpu < REQUEST_MAX_CPUS && request->cpus[cpu / 8] >> cpu % 8 & 1;
}
