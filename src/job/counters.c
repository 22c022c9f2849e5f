#include "job/counters.h"

#include <errno.h>
#include <math.h>

typedef struct {
    const CounterTerm *term;
    PmuCounter counter;
} OpenCounter;

struct Counters {
    Sysroot *root;
    GArray *terms, *opened;
    json_t *failures;
    gboolean is_user_only;
};

Counters *counters_new(Sysroot *root, const char *list)
{
    Counters *counters = g_new(Counters, 1);
    *counters = (Counters){.root = root,
                           .terms = list ? counter_terms(list, NULL) : NULL,
                           .opened = g_array_new(FALSE, FALSE, sizeof(OpenCounter)),
                           .failures = json_object()};
    return counters;
}

void counters_free(Counters *counters)
{
    for (guint i = 0; i < counters->opened->len; i++)
        pmu_close(&g_array_index(counters->opened, OpenCounter, i).counter);
    g_array_unref(counters->opened);
    g_clear_pointer(&counters->terms, g_array_unref);
    json_decref(counters->failures);
    g_free(counters);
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

void counters_join(Counters *counters, pid_t pid)
{
    for (guint i = 0; counters->terms && i < counters->terms->len; i++) {
        OpenCounter opened = {&g_array_index(counters->terms, CounterTerm, i)};
        errno = ENOENT;
        if (opened.term->weight > 0 &&
            pmu_open(counters->root, &opened.term->event, pid, &opened.counter)) {
            g_array_append_val(counters->opened, opened);
            counters->is_user_only |= opened.counter.is_user_only;
        } else {
            json_object_set_new(counters->failures, opened.term->name,
                                json_string(explain(counters->root, errno)));
        }
    }
}

GPtrArray *counters_names(const Counters *counters)
{
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < counters->opened->len; i++) {
        const char *name = g_array_index(counters->opened, OpenCounter, i).term->name;
        if (!json_object_get(counters->failures, name) && !g_ptr_array_find(names, name, NULL))
            g_ptr_array_add(names, (gpointer)name);
    }
    return names;
}

double counters_read(const Counters *counters, const char *name, double *coverage)
{
    double sum = 0;
    *coverage = 1;
    for (guint i = 0; i < counters->opened->len; i++) {
        const OpenCounter *opened = &g_array_index(counters->opened, OpenCounter, i);
        double count = 0, own_coverage = 0;
        if (!g_str_equal(opened->term->name, name))
            continue;
        pmu_read(&opened->counter, &count, &own_coverage);
        sum += round(opened->term->weight * count);
        *coverage = MIN(*coverage, own_coverage);
    }
    return sum;
}

gboolean counters_are_user_only(const Counters *counters)
{
    return counters->is_user_only;
}

json_t *counters_failures(const Counters *counters)
{
    return counters->failures;
}
