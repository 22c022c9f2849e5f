#include "runs/store/workload.h"

#include <math.h>

#define CACHE_LINE_BYTES 64

static const struct {
    const char *key, *over, *under;
} RATIOS[] = {
    {"cpi", "cycles", "instructions"},
    {"cache_miss_rate", "cache-misses", "cache-references"},
    {"l1_miss_rate", "l1-dcache-load-misses", "l1-dcache-loads"},
    {"llc_miss_rate", "llc-load-misses", "llc-loads"},
    {"tlb_miss_rate", "dtlb-load-misses", "dtlb-loads"},
    {"branch_miss_rate", "branch-misses", "branches"},
};

/* A count that some node lacks would be too low, so it is left out. */
static json_t *sum_events(const json_t *parts, double scale)
{
    json_t *sums = json_object();
    const json_t *first = json_object_get(json_array_get(parts, 0), "counters"), *count = NULL;
    const char *name = NULL;
    json_object_foreach (json_object_get(first, "events"), name, count) {
        double sum = 0;
        for (size_t i = 0; i < json_array_size(parts); i++) {
            const json_t *counters = json_object_get(json_array_get(parts, i), "counters");
            const json_t *own = json_object_get(json_object_get(counters, "events"), name);
            sum += own ? json_number_value(own) : NAN;
        }
        json_object_set_new(sums, name, json_real(round(sum * scale)));
    }
    return sums;
}

static void set_ratio(json_t *object, const char *key, const json_t *over, double under)
{
    if (over && under > 0)
        json_object_set_new(object, key, json_real(json_number_value(over) / under));
}

static json_t *merge_counters(const RunFigures *figures, const json_t *parts, double scale)
{
    g_autoptr(json_t) events = sum_events(parts, scale);
    if (json_object_size(events) == 0)
        return NULL;
    double coverage = 1;
    gboolean is_user_only = FALSE;
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *own = json_object_get(json_array_get(parts, i), "counters");
        coverage = MIN(coverage, json_get_number(own, "coverage"));
        is_user_only |= json_is_true(json_object_get(own, "user_only"));
    }

    const json_t *misses = json_object_get(events, "cache-misses");
    const json_t *flops = json_object_get(events, "flops");
    flops = flops ? flops : json_object_get(events, "flops-double");
    flops = flops ? flops : json_object_get(events, "flops-single");
    json_t *counters =
        json_pack("{sO sf sb sO* sO* sO*}", "events", events, "coverage", coverage, "user_only",
                  is_user_only, "cycles", json_object_get(events, "cycles"), "instructions",
                  json_object_get(events, "instructions"), "mem_accesses", misses);
    for (size_t i = 0; i < G_N_ELEMENTS(RATIOS); i++)
        set_ratio(counters, RATIOS[i].key, json_object_get(events, RATIOS[i].over),
                  json_get_number(events, RATIOS[i].under));
    set_ratio(counters, "memory_bytes", misses, 1.0 / CACHE_LINE_BYTES);
    set_ratio(counters, "flops_per_s", flops, figures->time_s);
    set_ratio(counters, "flops_per_w", flops, figures->total.job.value_j);
    return counters;
}

static json_t *merge_figure(const json_t *parts, const char *key, double scale)
{
    double sum = 0, highest = 0;
    int count = 0;
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *value =
            json_object_get(json_object_get(json_array_get(parts, i), "activity"), key);
        sum += json_number_value(value);
        highest = MAX(highest, json_number_value(value));
        count += value != NULL;
    }
    if (count == 0)
        return NULL;
    if (g_str_has_prefix(key, "peak_"))
        return json_real(highest);
    return json_real(g_str_has_suffix(key, "_bytes") ? sum * scale : sum / count);
}

/* Each node's GPUs stay in its record. A summary has their mean, and names the idle ones. */
static void merge_gpus(json_t *activity, const json_t *parts)
{
    json_t *idle = json_array();
    double sum = 0, count = 0, peak_bytes = 0;
    size_t i = 0, j = 0;
    const json_t *part = NULL, *gpu = NULL;
    json_array_foreach (parts, i, part) {
        json_array_foreach (json_object_get(json_object_get(part, "activity"), "gpus"), j, gpu) {
            sum += json_get_number(gpu, "busy_percent");
            peak_bytes = MAX(peak_bytes, json_get_number(gpu, "peak_memory_bytes"));
            count++;
            if (json_is_true(json_object_get(gpu, "allocated_but_idle")))
                json_array_append_new(idle,
                                      json_pack("{sO? sO?}", "node", json_object_get(part, "node"),
                                                "name", json_object_get(gpu, "name")));
        }
    }
    g_autoptr(json_t) figures =
        json_pack("{so* so* so}", "gpu_percent", json_real(sum / count), "peak_gpu_memory_bytes",
                  peak_bytes > 0 ? json_real(peak_bytes) : NULL, "idle_gpus", idle);
    if (count > 0)
        json_object_update(activity, figures);
}

static json_t *merge_activity(const json_t *parts, double scale)
{
    static const char *const keys[] = {"cpu_percent",        "cpu_mhz",
                                       "peak_temperature_c", "peak_memory_bytes",
                                       "disk_read_bytes",    "disk_written_bytes",
                                       "net_received_bytes", "net_sent_bytes",
                                       "gpu_percent",        "peak_gpu_memory_bytes"};
    g_autoptr(json_t) activity = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        json_object_set_new(activity, keys[i], merge_figure(parts, keys[i], scale));
    merge_gpus(activity, parts);
    return json_object_size(activity) > 0 ? g_steal_pointer(&activity) : NULL;
}

static json_t *merge_workload(const json_t *parts)
{
    json_t *workload = json_copy(json_object_get(json_array_get(parts, 0), "workload"));
    double unmetered_w = 0;
    int n_known = 0;
    for (size_t i = 0; workload && i < json_array_size(parts); i++) {
        const json_t *own = json_object_get(json_array_get(parts, i), "workload");
        unmetered_w += json_get_number(own, "unmetered_w");
        n_known += json_object_get(own, "unmetered_w") != NULL;
        if (json_is_true(json_object_get(own, "hit_limit")))
            json_object_set(workload, "hit_limit", json_true());
    }
    if (n_known > 0)
        json_object_set_new(workload, "unmetered_w", json_real(unmetered_w / n_known));
    return workload;
}

void workload_merge(json_t *summary, const RunFigures *figures, const json_t *parts, double scale)
{
    json_object_set_new(summary, "workload", merge_workload(parts));
    json_object_set_new(summary, "counters", merge_counters(figures, parts, scale));
    json_object_set_new(summary, "activity", merge_activity(parts, scale));
}
