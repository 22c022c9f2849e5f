#include "meter/sensors/gpu_share.h"

#include <string.h>

#define FIRST_PID_NAMESPACE "pid:[4026531836]"

static gboolean is_index(const char *item)
{
    return *item && item[strspn(item, G_CSET_DIGITS)] == '\0';
}

static gboolean names_board(const GpuBoard *board, const char *item)
{
    if (is_index(item))
        return g_ascii_strtoll(item, NULL, 10) == board->index;
    return g_str_has_prefix(item, "GPU-") &&
           g_ascii_strncasecmp(board->uuid, item, strlen(item)) == 0;
}

/* A slice has a UUID of its own or, on older drivers, is MIG-<board>/<instance>/<compute>. */
static gboolean names_slice(const GpuBoard *board, const GpuSlice *slice, const char *item)
{
    g_autofree char *old_name = g_strdup_printf("MIG-%s/%u/", board->uuid, slice->instance);
    return g_str_has_prefix(item, old_name) ||
           (g_str_has_prefix(item, "MIG-") &&
            g_ascii_strncasecmp(slice->uuid, item, strlen(item)) == 0);
}

/* The part of a board that one rank's list gives. Slices that it gives are added to `slices`. */
static double given_by_list(const GpuBoard *board, const char *list, GHashTable *slices)
{
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    for (char **item = items; *item; item++) {
        g_strstrip(*item);
        if (board->listed && g_str_equal(*item, board->listed->address))
            return 1;
        if (strchr(*item, ':'))
            continue;
        /* CUDA stops at the first item that it does not understand, such as -1. */
        if (!is_index(*item) && !g_str_has_prefix(*item, "GPU-") &&
            !g_str_has_prefix(*item, "MIG-"))
            break;
        if (is_index(*item) && g_ascii_strtoll(*item, NULL, 10) >= board->n_boards)
            break;
        if (names_board(board, *item))
            return 1;

        gboolean is_found = FALSE;
        for (guint i = 0; i < board->slices->len; i++) {
            GpuSlice *slice = &g_array_index(board->slices, GpuSlice, i);
            if (names_slice(board, slice, *item)) {
                g_hash_table_add(slices, slice);
                is_found = TRUE;
            }
        }
        if (!is_found && strstr(*item, board->uuid))
            return 1;
    }
    return 0;
}

static gboolean is_own(const MeasuredJob *measured_job, unsigned pid)
{
    return g_hash_table_contains(measured_job->pids, GUINT_TO_POINTER(pid));
}

/* Whether a process certainly belongs to someone else. That cannot be known in a container, where
 * the driver reports the host's pids, or for the MPS server, which runs everyone's work. */
static gboolean is_neighbour(const MeasuredJob *measured_job, unsigned pid)
{
    if (is_own(measured_job, pid))
        return FALSE;
    g_autofree char *namespace = g_file_read_link("/proc/self/ns/pid", NULL);
    g_autofree char *path = g_strdup_printf("/proc/%u/comm", pid);
    g_autofree char *name = NULL;
    return g_strcmp0(namespace, FIRST_PID_NAMESPACE) == 0 &&
           g_file_get_contents(path, &name, NULL, NULL) &&
           !g_str_has_prefix(name, "nvidia-cuda-mps");
}

static int count_processes(const GpuBoard *board, const MeasuredJob *measured_job,
                           gboolean (*counts)(const MeasuredJob *measured_job, unsigned pid))
{
    int count = 0;
    for (guint i = 0; i < board->pids->len; i++)
        count += counts(measured_job, g_array_index(board->pids, unsigned, i));
    return count;
}

double gpu_share_by_use(const GpuBoard *board, const MeasuredJob *measured_job)
{
    int n_own = count_processes(board, measured_job, is_own);
    return n_own > 0 ? (double)n_own / (n_own + count_processes(board, measured_job, is_neighbour))
                     : 0;
}

double gpu_share(const GpuBoard *board, const MeasuredJob *measured_job)
{
    g_autoptr(GHashTable) slices = g_hash_table_new(NULL, NULL);
    int n_own = count_processes(board, measured_job, is_own);
    double whole = 0, by_mps = 0;
    for (guint i = 0; i < measured_job->environments->len; i++) {
        char **environment = measured_job->environments->pdata[i];
        const char *list = g_environ_getenv(environment, "CUDA_VISIBLE_DEVICES");
        const char *percent = g_environ_getenv(environment, "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE");
        /* A scheduler lists the GPUs that it gives. With no list, a scheduled job is charged for a
         * GPU only if it runs there. */
        double given =
            list ? given_by_list(board, list, slices) : !measured_job->is_allocated || n_own > 0;
        if (percent)
            by_mps += given * g_ascii_strtod(percent, NULL) / 100;
        else
            whole = MAX(whole, given);
    }
    if (whole > 0)
        return count_processes(board, measured_job, is_neighbour) > 0
                   ? gpu_share_by_use(board, measured_job)
                   : 1;

    double fraction = by_mps;
    for (guint i = 0; i < board->slices->len; i++) {
        const GpuSlice *slice = &g_array_index(board->slices, GpuSlice, i);
        fraction += g_hash_table_contains(slices, slice) ? slice->fraction : 0;
    }
    return CLAMP(fraction, 0, 1);
}
