#include "job/check/nvml_check.h"

#include <math.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "base/stats.h"
#include "base/text.h"
#include "job/check/check_results.h"
#include "meter/sensors/nvml_api.h"

#define N_TIMINGS 15
#define WATCH_NS (3 * NS_PER_S)
#define POLL_US 2000
#define COUNTER_TOLERANCE 0.1
#define LEAST_RISE 1.1

/* Each gives its value, or NAN if the board lacks it. */

static double read_energy_j(const NvmlApi *api, NvmlDevice *device)
{
    unsigned long long energy_mj = 0;
    return api->energy_mj(device, &energy_mj) == NVML_SUCCESS ? (double)energy_mj / 1e3 : NAN;
}

static double read_mean_w(const NvmlApi *api, NvmlDevice *device)
{
    unsigned power_mw = 0;
    return api->power_mw(device, &power_mw) == NVML_SUCCESS ? power_mw / 1e3 : NAN;
}

static double read_instant_w(const NvmlApi *api, NvmlDevice *device)
{
    NvmlField field = {.id = NVML_FIELD_INSTANT_POWER};
    gboolean is_read =
        api->fields(device, 1, &field) == NVML_SUCCESS && field.status == NVML_SUCCESS;
    return is_read ? field.value.uint / 1e3 : NAN;
}

typedef enum {
    CALL_ENERGY,
    CALL_POWER,
    CALL_INSTANT,
    N_CALLS
} NvmlCall;

static const struct {
    const char *name;
    double (*read)(const NvmlApi *api, NvmlDevice *device);
} CALLS[N_CALLS] = {
    {"energy counter", read_energy_j}, {"power", read_mean_w}, {"instant power", read_instant_w}};

/* What was seen of one call on one board. */
typedef struct {
    double call_s;
    GArray *periods_s;            /* between one change of the value and the next */
    double latest, first;         /* values; the first is at the first change */
    int64_t changed_ns, first_ns; /* 0 before any change */
    double sum;
    int n_reads;
} CallRecord;

typedef struct {
    NvmlDevice *device;
    char name[NVML_TEXT_SIZE + 1];
    double idle_w;
    CallRecord calls[N_CALLS];
} CheckedGpu;

struct NvmlCheck {
    const NvmlApi *api;
    double start_s;
    GArray *gpus;
};

static double time_call_s(const NvmlApi *api, NvmlDevice *device, NvmlCall call)
{
    double times_s[N_TIMINGS];
    for (int i = 0; i < N_TIMINGS; i++) {
        int64_t before_ns = clock_now_ns();
        CALLS[call].read(api, device);
        times_s[i] = ns_to_s(clock_now_ns() - before_ns);
    }
    return stats_median(times_s, N_TIMINGS);
}

NvmlCheck *nvml_check_start(void)
{
    int64_t before_ns = clock_now_ns();
    const NvmlApi *api = nvml_api();
    unsigned count = 0;
    if (!api || api->init() != NVML_SUCCESS || api->count(&count) != NVML_SUCCESS || count == 0)
        return NULL;
    NvmlCheck *check = g_new(NvmlCheck, 1);
    *check = (NvmlCheck){api, 0, g_array_new(FALSE, FALSE, sizeof(CheckedGpu))};
    for (unsigned i = 0; i < count; i++) {
        CheckedGpu gpu = {0};
        if (api->device(i, &gpu.device) == NVML_SUCCESS)
            g_array_append_val(check->gpus, gpu);
    }
    check->start_s = ns_to_s(clock_now_ns() - before_ns);

    for (guint i = 0; i < check->gpus->len; i++) {
        CheckedGpu *gpu = &g_array_index(check->gpus, CheckedGpu, i);
        api->name(gpu->device, gpu->name, NVML_TEXT_SIZE);
        gpu->idle_w = read_mean_w(api, gpu->device);
        for (NvmlCall call = 0; call < N_CALLS; call++)
            gpu->calls[call] = (CallRecord){.call_s = time_call_s(api, gpu->device, call),
                                            .periods_s = g_array_new(FALSE, FALSE, sizeof(double))};
    }
    return check;
}

void nvml_check_free(NvmlCheck *check)
{
    for (guint i = 0; i < check->gpus->len; i++) {
        for (NvmlCall call = 0; call < N_CALLS; call++)
            g_array_unref(g_array_index(check->gpus, CheckedGpu, i).calls[call].periods_s);
    }
    g_array_unref(check->gpus);
    g_free(check);
}

static void note_value(CallRecord *record, double value, int64_t now_ns)
{
    if (isnan(value))
        return;
    if (record->n_reads > 0 && value != record->latest) {
        if (record->changed_ns) {
            g_array_append_vals(record->periods_s, &(double){ns_to_s(now_ns - record->changed_ns)},
                                1);
        } else {
            record->first = value;
            record->first_ns = now_ns;
        }
        record->changed_ns = now_ns;
    }
    record->latest = value;
    record->sum += value;
    record->n_reads++;
}

/* NAN if the board lacks the call. A counter is taken from one update to another. */
static double watched_w(const CheckedGpu *gpu, NvmlCall call)
{
    const CallRecord *record = &gpu->calls[call];
    if (call != CALL_ENERGY || record->n_reads == 0)
        return record->sum / record->n_reads;
    return record->periods_s->len == 0
               ? 0
               : (record->latest - record->first) / ns_to_s(record->changed_ns - record->first_ns);
}

void nvml_check_watch(NvmlCheck *check, gboolean has_load, json_t *results)
{
    for (int64_t end_ns = clock_now_ns() + WATCH_NS; clock_now_ns() < end_ns; g_usleep(POLL_US)) {
        for (guint i = 0; i < check->gpus->len; i++) {
            CheckedGpu *gpu = &g_array_index(check->gpus, CheckedGpu, i);
            for (NvmlCall call = 0; call < N_CALLS; call++) {
                double value = CALLS[call].read(check->api, gpu->device);
                note_value(&gpu->calls[call], value, clock_now_ns());
            }
        }
    }
    for (guint i = 0; i < check->gpus->len; i++) {
        const CheckedGpu *gpu = &g_array_index(check->gpus, CheckedGpu, i);
        double counter_w = watched_w(gpu, CALL_ENERGY), power_w = watched_w(gpu, CALL_POWER);
        if (!isnan(counter_w + power_w))
            check_results_add(results, "NVML's counter agrees with its power",
                              fabs(counter_w - power_w) <= COUNTER_TOLERANCE * power_w,
                              "GPU %u counts %.1f W against %.1f W", i, counter_w, power_w);
        if (has_load && !isnan(power_w))
            check_results_add(results, "GPUs rise under load", power_w >= LEAST_RISE * gpu->idle_w,
                              "GPU %u goes from %.1f W to %.1f W", i, gpu->idle_w, power_w);
    }
}

static void add_call(TextGrid *grid, const CheckedGpu *gpu, NvmlCall call)
{
    const CallRecord *record = &gpu->calls[call];
    GArray *periods_s = record->periods_s;
    if (record->n_reads == 0) {
        text_grid_row(grid, CALLS[call].name, "-", "-", "not supported");
        return;
    }
    text_grid_row(
        grid, CALLS[call].name, quantity_format(record->call_s, UNIT_S).text,
        periods_s->len
            ? quantity_format(stats_median((double *)periods_s->data, periods_s->len), UNIT_S).text
            : "-",
        quantity_format(watched_w(gpu, call), UNIT_W).text);
}

void nvml_check_print(const NvmlCheck *check, FILE *stream)
{
    fprintf(stream, "NVML started in %s\n", quantity_format(check->start_s, UNIT_S).text);
    for (guint i = 0; i < check->gpus->len; i++) {
        const CheckedGpu *gpu = &g_array_index(check->gpus, CheckedGpu, i);
        g_autofree char *name = text_printable(gpu->name);
        fprintf(stream, "GPU %u, %s, drew %s when idle\n", i, name,
                quantity_format(gpu->idle_w, UNIT_W).text);
        g_autoptr(TextGrid) grid = text_grid_new("lrrr");
        text_grid_row(grid, "", "a call takes", "changes every", "under load");
        for (NvmlCall call = 0; call < N_CALLS; call++)
            add_call(grid, gpu, call);
        text_grid_print(grid, "  ", stream);
    }
    fputc('\n', stream);
}
