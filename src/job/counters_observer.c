/* The job's event counts, as "counters" in its record. */
#include <errno.h>
#include <math.h>

#include "base/flag.h"
#include "job/counter_names.h"
#include "job/observer.h"

typedef struct {
    const CounterTerm *term;
    PmuCounter counter;
} Opened;

typedef struct {
    GArray *terms, *opened;
    json_t *failures; /* by a figure's name, why it cannot be counted */
} Counters;

static gpointer counters_open(const Recording *recording, G_GNUC_UNUSED json_t *handout)
{
    const char *list = recording->options->counters;
    if (!list && json_object_get(recording->record, "tag") &&
        pmu_is_present(recording->sensors->root))
        list = COUNTERS_FOR_TAGS;
    GArray *terms = list ? counter_terms(list, NULL) : NULL;
    if (!terms)
        return NULL;
    Counters *counters = g_new(Counters, 1);
    *counters = (Counters){terms, g_array_new(FALSE, FALSE, sizeof(Opened)), json_object()};
    return counters;
}

static const char *explain(Sysroot *root, int cause)
{
    if (cause == EACCES || cause == EPERM)
        return "it is not allowed; have an administrator set kernel.perf_event_paranoid to 2 or "
               "less";
    if (cause != ENOENT && cause != EOPNOTSUPP && cause != EINVAL && cause != ENODEV)
        return g_strerror(cause);
    return pmu_is_present(root) ? "this processor has no such event that joulery knows"
                                : "this machine shows no PMU, as is usual in a virtual machine";
}

static void counters_join(gpointer state, const Recording *recording, pid_t pid)
{
    Counters *counters = state;
    Sysroot *root = recording->sensors->root;
    for (guint i = 0; counters && i < counters->terms->len; i++) {
        Opened opened = {&g_array_index(counters->terms, CounterTerm, i)};
        errno = ENOENT;
        if (opened.term->weight > 0 && pmu_open(root, &opened.term->event, pid, &opened.counter))
            g_array_append_val(counters->opened, opened);
        else
            json_object_set_new(counters->failures, opened.term->name,
                                json_string(explain(root, errno)));
    }
}

/* One flag for each cause. */
static void flag_failures(json_t *failures, json_t *flags)
{
    g_autoptr(json_t) by_cause = json_object();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (failures, key, value) {
        if (!json_object_get(by_cause, json_string_value(value)))
            json_object_set_new(by_cause, json_string_value(value), json_object());
        json_object_set(json_object_get(by_cause, json_string_value(value)), key, json_true());
    }
    json_object_foreach (by_cause, key, value) {
        g_autoptr(json_t) names = json_join_keys(value, ", ");
        flag_add(flags, "no-counters", "cannot count %s: %s", json_string_value(names), key);
    }
}

static void counters_finish(gpointer state, const Recording *recording)
{
    Counters *counters = state;
    if (!counters)
        return;
    g_autoptr(json_t) events = json_object();
    double least_coverage = 1;
    gboolean is_user_only = FALSE;
    for (guint i = 0; i < counters->opened->len; i++) {
        const Opened *opened = &g_array_index(counters->opened, Opened, i);
        const char *name = opened->term->name;
        double count = 0, coverage = 1;
        if (pmu_read(&opened->counter, &count, &coverage))
            least_coverage = MIN(least_coverage, coverage);
        else
            json_object_set_new(counters->failures, name,
                                json_string("it never had its turn on the PMU; ask for fewer"));
        is_user_only |= opened->counter.is_user_only;
        json_object_set_new(
            events, name,
            json_real(json_get_number(events, name) + round(opened->term->weight * count)));
    }

    const char *name = NULL;
    const json_t *cause = NULL;
    json_object_foreach (counters->failures, name, cause)
        json_object_del(events, name);
    if (recording->options->counters)
        flag_failures(counters->failures, json_object_get(recording->record, "flags"));
    if (json_object_size(events) > 0)
        json_object_set_new(recording->record, "counters",
                            json_pack("{sO sf sb}", "events", events, "coverage", least_coverage,
                                      "user_only", is_user_only));
}

static void counters_close(gpointer state)
{
    g_autofree Counters *counters = state;
    if (!counters)
        return;
    for (guint i = 0; i < counters->opened->len; i++)
        pmu_close(&g_array_index(counters->opened, Opened, i).counter);
    g_array_unref(counters->opened);
    g_array_unref(counters->terms);
    json_decref(counters->failures);
}

const Observer COUNTERS_OBSERVER = {
    .open = counters_open,
    .join = counters_join,
    .finish = counters_finish,
    .close = counters_close,
};
