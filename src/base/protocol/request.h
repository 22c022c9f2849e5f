/* What a client can ask of jouleryd.
 *
 * A request has one size and holds no lengths, paths or pointers, so there is next to nothing for
 * root to parse. The reply is one JSON object, which only the client decodes; a refusal is
 * {"error": message}.
 */
#pragma once

#include <stdint.h>

#include "base/protocol/settings.h"

#define REQUEST_VERSION 0x6a6f0001
#define REQUEST_MAX_CPUS 4096
#define JOB_ID_SIZE 64
#define STEP_NAME_SIZE 32
#define ENERGY_OPTIONS_SIZE 512
#define NODE_LIST_SIZE 512

typedef enum {
    REQUEST_DESCRIBE, /* {"controls": {NAME: {"default", "choices", "refusal"}}, "min_gains"} */
    REQUEST_CHANNELS, /* {"channels": [...]}, and from then on the daemon samples them */
    REQUEST_READ,     /* {"readings": [[time_ns, count, power_w, window_ns] or null]} */
    REQUEST_APPLY, /* {"settings": {KEY: {"requested", "effective"}}}, until the connection ends */
    REQUEST_RELEASE, /* {"disturbances", "flags", "delivered_mhz", "damage"}, after restoring */

    /* For root alone, from a scheduler's hooks. */
    REQUEST_JOB_START, /* answered when the job may start */
    REQUEST_STEP_START,
    REQUEST_STEP_END,
    /* {"record"} so far and, if the controller answers, {"job_energy_j", "nodes"} */
    REQUEST_JOB_REPORT,

    /* For root and the agent. */
    REQUEST_JOB_STOP,     /* {"damage"} if a setting could not be restored */
    REQUEST_WATCH,        /* {} whenever there is something to report */
    REQUEST_STATUS,       /* the node's report to the controller */
    REQUEST_JOB_SETTINGS, /* the controller's answer for a job: its CPUs and settings */
    REQUEST_JOB_RESIZE,   /* asks a malleable job to checkpoint; 0 nodes withdraws the request */
    REQUEST_JOB_TOTAL,    /* the controller's answer to REQUEST_JOB_REPORT */
    REQUEST_GRANT,
    REQUEST_SPOOL_NEXT, /* {"record"} and its trace's descriptor, or {} */
    REQUEST_SPOOL_DROP,
    N_REQUEST_TYPES,
} RequestType;

typedef struct {
    char id[JOB_ID_SIZE]; /* letters, digits and "._-[]" */
    char step[STEP_NAME_SIZE];
    char energy_options[ENERGY_OPTIONS_SIZE]; /* passed on to the controller unparsed */
    char nodes[NODE_LIST_SIZE];               /* the job's node list, if it is known and fits */
    uint32_t uid;
    uint32_t attempt;    /* counted from 1, or 0 */
    int32_t pid;         /* the ancestor of the job's processes, or 0 */
    int32_t exit_status; /* or -1 */
    uint32_t n_cpus, n_node_cpus, n_nodes;
    uint32_t sets_clock; /* the step has a --cpu-freq */
    double energy_j;
    Settings site_settings; /* for when the job has none of its own, or they are refused */
} JobFields;

typedef struct {
    uint64_t id;
    double cap_w, fallback_w;
    double duration_s;
    /* The cap is too low for a job, which must wait until this lease is replaced or expires. */
    uint64_t is_for_idling;
    int64_t until_ns; /* on clock_now_ns */
} GrantFields;

typedef struct {
    uint32_t version;
    uint32_t type;
    Settings settings;
    /* A bit for each CPU whose clock or governor is to be set. No bits means all of the job's. */
    uint8_t cpus[REQUEST_MAX_CPUS / 8];
    uint32_t has_gpus; /* if not, the settings apply to all GPUs */
    char gpus[1020];   /* as gpus_name_given lists them */
    JobFields job;
    GrantFields grant;
} Request;

Request request_new(RequestType type);

/* Whether some bytes are a request whose every field is in range. */
gboolean request_is_valid(const void *bytes, size_t size);

static inline gboolean request_names_cpu(const Request *request, int cpu)
{
    return cpu < REQUEST_MAX_CPUS && request->cpus[cpu / 8] >> cpu % 8 & 1;
}

static inline void request_add_cpu(Request *request, int cpu)
{
    if (cpu < REQUEST_MAX_CPUS)
        request->cpus[cpu / 8] |= 1 << cpu % 8;
}
