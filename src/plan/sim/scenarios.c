#include "plan/sim/scenarios.h"

#include "base/error.h"
#include "base/progress_bar.h"

typedef struct {
    char *const *lists;
    const char *words[N_SETTINGS];
    const JobLog *log;
    const TableOptions *reading;
    GArray *cases;
    GHashTable *seen; /* their labels, as text */
    int n_tried;
} Expansion;

static void case_clear(gpointer data)
{
    Case *one = data;
    setup_clear(&one->setup);
    outcome_clear(&one->outcome);
}

static gboolean add_case(Expansion *expansion, GError **error)
{
    if (++expansion->n_tried > STUDY_CASE_LIMIT)
        return error_input(error, "the lists make more than %d combinations", STUDY_CASE_LIMIT);
    Case one = {0};
    gboolean is_read =
        setup_read(&one.setup, expansion->words, expansion->log, expansion->reading, error);
    if (is_read && g_hash_table_add(expansion->seen, json_dumps(one.setup.labels, 0)))
        g_array_append_val(expansion->cases, one);
    else
        case_clear(&one);
    return is_read;
}

/* The policy "uniform" is a case for each cap. */
static gboolean expand(Expansion *expansion, SettingId id, GError **error)
{
    const char *policy = expansion->words[SET_POLICY], *list = expansion->lists[id];
    gboolean is_uniform = id == SET_CAPS && policy && g_ascii_strcasecmp(policy, "uniform") == 0;
    g_autofree char *caps = is_uniform ? setup_default_caps(expansion->words, error) : NULL;
    if (is_uniform && !caps)
        return FALSE;
    list = list ? list : caps;
    gboolean is_one = !list || !*list || (id == SET_CAPS && !is_uniform) ||
                      (id == SET_BUDGET && setup_is_schedule(list));
    g_auto(GStrv) values = is_one ? NULL : g_strsplit(list, ",", -1);
    for (int i = 0; is_one ? i == 0 : values[i] != NULL; i++) {
        expansion->words[id] = is_one ? list : g_strstrip(values[i]);
        if (!(id == SET_CAPS ? add_case(expansion, error) : expand(expansion, id + 1, error)))
            return FALSE;
    }
    return TRUE;
}

GArray *scenarios_new(char *const *words, const JobLog *log, const TableOptions *reading,
                      GError **error)
{
    g_autoptr(GArray) cases = g_array_new(FALSE, FALSE, sizeof(Case));
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    g_array_set_clear_func(cases, case_clear);
    Expansion expansion = {.lists = words,
                           .words = {NULL},
                           .log = log,
                           .reading = reading,
                           .cases = cases,
                           .seen = seen};
    for (int id = 0; id < N_SETTINGS; id++)
        expansion.words[id] = words[id];
    return expand(&expansion, 0, error) ? g_steal_pointer(&cases) : NULL;
}

typedef struct {
    const JobLog *log;
    GAsyncQueue *done;
} Shared;

static void run_case(gpointer data, gpointer shared_data)
{
    Case *one = data;
    const Shared *shared = shared_data;
    one->outcome = sim_run(shared->log, &one->setup.scenario, &one->n_done);
    g_async_queue_push(shared->done, one);
}

void scenarios_run(GArray *cases, const JobLog *log, int n_threads)
{
    g_autoptr(GAsyncQueue) done = g_async_queue_new();
    Shared shared = {log, done};
    GThreadPool *pool = g_thread_pool_new(run_case, &shared, n_threads, FALSE, NULL);
    for (guint i = 0; i < cases->len; i++)
        g_thread_pool_push(pool, &g_array_index(cases, Case, i), NULL);
    ProgressBar progress = progress_bar_start("of the jobs", 100, FALSE);
    for (guint n_ended = 0; n_ended < cases->len;) {
        double n_done = 0;
        for (guint i = 0; i < cases->len; i++)
            n_done += g_atomic_int_get(&g_array_index(cases, Case, i).n_done);
        progress_bar_update(&progress, (int)(100 * n_done / cases->len / log->jobs->len));
        n_ended += g_async_queue_timeout_pop(done, G_USEC_PER_SEC / 5) != NULL;
    }
    progress_bar_finish(&progress);
    g_thread_pool_free(pool, FALSE, TRUE);
}
