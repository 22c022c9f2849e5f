#include "runs/import/import.h"

#include "base/error.h"
#include "base/flag.h"
#include "runs/import/align.h"
#include "runs/import/replay.h"
#include "runs/report/phases.h"
#include "runs/store/record.h"
#include "runs/store/store.h"
#include "runs/store/summary.h"

#define UNKNOWN_NODE "imported"

static int compare_trust(gconstpointer a, gconstpointer b)
{
    return (*(Log *const *)b)->format->rank - (*(Log *const *)a)->format->rank;
}

static char *store_run(GPtrArray *logs, char *const *operands, const ImportOptions *options,
                       GError **error)
{
    g_ptr_array_sort(logs, compare_trust);
    if (!align_logs(logs, error))
        return NULL;
    const char *node = options->node;
    json_t *params = json_object();
    for (guint i = 0; i < logs->len; i++) {
        const Log *log = logs->pdata[i];
        node = node ? node : log->node;
        json_object_update_missing(params, log->params);
    }
    g_autoptr(json_t) record =
        record_new(node && *node ? node : UNKNOWN_NODE, operands, g_get_real_time());
    json_array_insert_new(json_object_get(record, "command"), 0, json_string("import"));
    json_object_set_new(record, "tag", json_text(options->tag));
    json_object_set_new(record, "params", params);
    return replay_logs(logs, record, options->store, error);
}

/* With several jobs, each phase is prefixed with its job's name, and no job's parameters are
 * given to the run. */
static json_t *gather_spans(const GPtrArray *jobs)
{
    json_t *spans = json_object();
    for (guint i = 0; i < jobs->len; i++) {
        const Log *log = jobs->pdata[i];
        const char *name = NULL;
        json_t *own = NULL;
        json_object_foreach (log->spans, name, own) {
            const char *job = jobs->len > 1 ? json_get_string(log->params, "job", NULL) : NULL;
            g_autofree char *full = job ? g_strjoin(" ", job, name, NULL) : g_strdup(name);
            if (json_array_extend(json_object_get(spans, full), own) != 0)
                json_object_set(spans, full, own);
        }
    }
    return spans;
}

static json_t *lay_phases(const GPtrArray *jobs, const char *folder, GError **error)
{
    g_autoptr(StoredRun) run = folder ? stored_run_open(folder, error) : NULL;
    g_autoptr(json_t) spans = gather_spans(jobs);
    json_t *params = jobs->len == 1 ? ((Log *)jobs->pdata[0])->params : NULL;
    g_autoptr(json_t) phases = !folder || run ? phases_measure(run, spans, params, error) : NULL;
    if (!folder || !phases)
        return g_steal_pointer(&phases);
    g_autofree char *path = g_build_filename(folder, ADDITIONS_FILE, NULL);
    /* The phases replace an earlier import's, but what `tune` said of the run still holds. */
    g_autoptr(json_t) earlier = json_load_file(path, 0, NULL);
    const json_t *flags = json_object_get(earlier, "flags");
    for (size_t i = 0; i < json_array_size(flags); i++) {
        if (flag_code(json_array_get(flags, i)) == FLAG_TRIAL_FAILED)
            json_array_append(json_object_get(phases, "flags"), json_array_get(flags, i));
    }
    return json_save(phases, path, error) ? summary_load(folder, error) : NULL;
}

json_t *import_files(char *const *operands, const char *onto, const ImportOptions *options,
                     GError **error)
{
    g_autoptr(GPtrArray) meters = g_ptr_array_new_with_free_func((GDestroyNotify)log_free);
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func((GDestroyNotify)log_free);
    for (char *const *operand = operands; *operand; operand++) {
        Log *log = log_read(*operand, options, error);
        if (!log)
            return NULL;
        g_ptr_array_add(log->feeds->len > 0 ? meters : jobs, log);
    }
    if (meters->len == 0)
        return lay_phases(jobs, onto, error);
    if (onto) {
        error_input(error, "--run takes only Hadoop and Spark logs, and %s is a log of power",
                    ((Log *)meters->pdata[0])->path);
        return NULL;
    }
    g_autofree char *folder = store_run(meters, operands, options, error);
    if (!folder)
        return NULL;
    json_t *summary = jobs->len > 0 ? lay_phases(jobs, folder, error) : summary_load(folder, error);
    if (!summary)
        store_remove_run(folder, NULL);
    return summary;
}
