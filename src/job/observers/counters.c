/* The job's event counts, as "counters" in its record. */
#include "base/flag.h"
#include "job/observer.h"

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
        flag_add(flags, FLAG_NO_COUNTERS, "cannot count %s: %s", json_string_value(names), key);
    }
}

static void describe_counters(G_GNUC_UNUSED gpointer state, const Recording *recording)
{
    const Counters *counters = recording->counters;
    if (!recording->options->counters && !json_object_get(recording->record, "tag"))
        return;
    g_autoptr(GPtrArray) names = counters_names(counters);
    g_autoptr(json_t) events = json_object(), failures = json_copy(counters_failures(counters));
    double least_coverage = 1;
    for (guint i = 0; i < names->len; i++) {
        double coverage = 0, count = counters_read(counters, names->pdata[i], &coverage);
        least_coverage = coverage > 0 ? MIN(least_coverage, coverage) : least_coverage;
        json_object_set_new(coverage > 0 ? events : failures, names->pdata[i],
                            coverage > 0
                                ? json_real(count)
                                : json_string("it never had its turn on the PMU; ask for fewer"));
    }
    if (recording->options->counters)
        flag_failures(failures, json_object_get(recording->record, "flags"));
    if (json_object_size(events) > 0)
        json_object_set_new(recording->record, "counters",
                            json_pack("{sO sf sb}", "events", events, "coverage", least_coverage,
                                      "user_only", counters_are_user_only(counters)));
}

const Observer COUNTERS_OBSERVER = {.finish = describe_counters};
