#include "plan/tags/history.h"

#include <math.h>

/* A run whose time is off by more than this factor from what earlier runs allow is taken to be a
 * different workload. */
#define CHANGE 1.25
#define RUNS_PER_SETTING 5

/* Times this close at two speeds mean that a time limit ends the job, unless the counters show
 * that it did the same work. */
#define SAME_TIME 0.005
#define SAME_TIME_JITTER_S 0.03
#define SAME_WORK 0.01

static const Observation *latest_at(const Sweep *runs, double setting)
{
    for (guint i = runs->len; i-- > 0;) {
        if (g_array_index(runs, Observation, i).setting == setting)
            return &g_array_index(runs, Observation, i);
    }
    return NULL;
}

static double clock_of(const Observation *run)
{
    return run->delivered > 0 ? run->delivered : run->setting;
}

static gboolean is_outside(double ratio, double least, double most)
{
    return ratio < least / CHANGE || ratio > most * CHANGE;
}

static gboolean is_other_workload(const Sweep *runs, const Observation *run, SettingKind kind,
                                  double default_setting)
{
    const Observation *earlier = latest_at(runs, run->setting);
    if (!earlier && !(earlier = latest_at(runs, default_setting)))
        return FALSE;
    if (run->instructions > 0 && earlier->instructions > 0 &&
        is_outside(run->instructions / earlier->instructions, 1, 1))
        return TRUE;
    /* Time can follow a clock at most in proportion, and a cap more steeply than that. */
    double reach =
        pow(MAX(earlier->setting, earlier->delivered) / MAX(run->setting, run->delivered),
            kind == SETTING_CAP ? 4 : 1);
    return is_outside(run->time_s / earlier->time_s, MIN(reach, 1), MAX(reach, 1));
}

static gboolean shows_time_limit(const Observation *run, const Observation *base, SettingKind kind)
{
    gboolean was_slower = kind == SETTING_CLOCK ? run->setting < base->setting &&
                                                      clock_of(run) < 0.97 * clock_of(base)
                                                : run->power_w < 0.9 * base->power_w;
    gboolean is_same_work =
        base->instructions > 0 && fabs(run->instructions / base->instructions - 1) < SAME_WORK;
    double tolerance_s = SAME_TIME * base->time_s + MIN(SAME_TIME_JITTER_S, 0.02 * base->time_s);
    return was_slower && !is_same_work && fabs(run->time_s - base->time_s) < tolerance_s;
}

/* Keeps a few recent runs at each setting. Where the newest was slower than those before it, it
 * alone counts, so that one run over the limit is enough to step back. */
static void add_run(Sweep *runs, const Observation *run, gboolean is_newest, double default_setting)
{
    int n_kept = 1;
    for (guint i = runs->len; i-- > 0;) {
        const Observation *earlier = &g_array_index(runs, Observation, i);
        gboolean is_outdated =
            is_newest && run->setting != default_setting && earlier->time_s < run->time_s;
        if (earlier->setting == run->setting && (is_outdated || ++n_kept > RUNS_PER_SETTING))
            g_array_remove_index(runs, i);
    }
    g_array_append_val(runs, *run);
}

static gboolean teaches(const TagRun *tag_run)
{
    return tag_run->hit_limit || !tag_run->has_failed;
}

TagHistory tag_history_from(const GArray *tag_runs, SettingKind kind, double default_setting)
{
    TagHistory history = {.runs = sweep_new()};
    const TagRun *newest = NULL;
    for (guint i = 0; i < tag_runs->len; i++)
        newest = teaches(&g_array_index(tag_runs, TagRun, i)) ? &g_array_index(tag_runs, TagRun, i)
                                                              : newest;
    if (!newest)
        return history;
    history.is_per_work = newest->work > 0;

    for (const TagRun *tag_run = (const TagRun *)tag_runs->data; tag_run <= newest; tag_run++) {
        if (!teaches(tag_run) || (history.is_per_work && tag_run->work == 0))
            continue;
        Observation run = tag_run->run;
        double units = history.is_per_work ? tag_run->work : 1;
        run.time_s /= units;
        run.cycles /= units;
        run.instructions /= units;
        run.memory_accesses /= units;
        if (is_other_workload(history.runs, &run, kind, default_setting)) {
            g_array_set_size(history.runs, 0);
            history.is_time_limited = FALSE;
            history.has_changed = TRUE;
        }
        const Observation *base = latest_at(history.runs, default_setting);
        history.is_time_limited |=
            !history.is_per_work &&
            (tag_run->hit_limit || (base && shows_time_limit(&run, base, kind)));
        add_run(history.runs, &run, tag_run == newest, default_setting);
    }
    return history;
}
