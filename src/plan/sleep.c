#include "plan/sleep.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"

#define CLOCK_PATTERN "(?:(mon|tue|wed|thu|fri|sat|sun)[a-z]*\\s*)?(\\d\\d?)[:.]([0-5]\\d)"

/* Reads the three groups of a CLOCK_PATTERN. `day` is -1 where none is named. */
static gboolean read_clock(const GMatchInfo *match, int first, int *day, double *time_s)
{
    static const char *const DAYS[] = {"mon", "tue", "wed", "thu", "fri", "sat", "sun"};
    g_autofree char *name = g_match_info_fetch(match, first);
    g_autofree char *hours = g_match_info_fetch(match, first + 1);
    g_autofree char *minutes = g_match_info_fetch(match, first + 2);
    for (*day = 6; *day >= 0 && g_ascii_strcasecmp(name, DAYS[*day]) != 0;)
        --*day;
    *time_s = 3600 * g_ascii_strtod(hours, NULL) + 60 * g_ascii_strtod(minutes, NULL);
    return *time_s <= DAY_S;
}

gboolean sleep_parse_windows(SleepPolicy *policy, const char *what, const char *text,
                             GError **error)
{
    g_autoptr(GRegex) regex = g_regex_new("^\\s*" CLOCK_PATTERN "\\s*-\\s*" CLOCK_PATTERN "\\s*$",
                                          G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) parts = g_strsplit(text, ",", -1);
    policy->n_windows = 0;
    for (char **part = parts; *part; part++) {
        g_autoptr(GMatchInfo) match = NULL;
        int from_day = 0, to_day = 0;
        double from_s = 0, to_s = 0;
        if (!g_regex_match(regex, *part, 0, &match) || !read_clock(match, 1, &from_day, &from_s) ||
            !read_clock(match, 4, &to_day, &to_s) || (from_day < 0) != (to_day < 0) ||
            (from_day == to_day && from_s == to_s))
            return error_input(error,
                               "%s: '%s' is not a window like 22:00-07:00 or Sat 00:00-Mon 06:00",
                               what, *part);
        if (policy->n_windows + 7 > SLEEP_MAX_WINDOWS)
            return error_input(error, "%s has too many windows", what);
        if (from_day >= 0)
            policy->windows[policy->n_windows++] =
                (WeeklyWindow){from_day * DAY_S + from_s, to_day * DAY_S + to_s};
        for (int day = 0; from_day < 0 && day < 7; day++)
            policy->windows[policy->n_windows++] =
                (WeeklyWindow){day * DAY_S + from_s, (day + (to_s < from_s)) * DAY_S + to_s};
    }
    return TRUE;
}

static double within_week(double time_s)
{
    return time_s - WEEK_S * floor(time_s / WEEK_S);
}

double sleep_week_s(double unix_s, double offset_s)
{
    return within_week(unix_s + offset_s + 3 * DAY_S); /* 1970 began on a Thursday */
}

/* Whether nodes may sleep now, and how long it is until a window opens or closes. */
static gboolean is_in_window(const SleepPolicy *policy, double week_s, double *edge_in_s)
{
    gboolean is_open = policy->n_windows == 0;
    *edge_in_s = INFINITY;
    for (int i = 0; i < policy->n_windows; i++) {
        const WeeklyWindow *window = &policy->windows[i];
        double since_s = within_week(week_s - window->from_s);
        double length_s = within_week(window->to_s - window->from_s);
        is_open |= since_s < length_s;
        *edge_in_s = MIN(*edge_in_s, (since_s < length_s ? length_s : WEEK_S) - since_s);
    }
    *edge_in_s = MAX(*edge_in_s, 1e-3); /* so that rounding cannot stop the clock */
    return is_open;
}

typedef struct {
    double keys[3];
    NodeGroup *group;
} RankedGroup;

static int by_keys(const void *a, const void *b)
{
    const RankedGroup *x = a, *y = b;
    for (size_t i = 0; i < G_N_ELEMENTS(x->keys); i++) {
        if (x->keys[i] != y->keys[i])
            return x->keys[i] < y->keys[i] ? -1 : 1;
    }
    return (x->group > y->group) - (x->group < y->group);
}

/* The groups in the order in which jobs get them. Nodes are woken in that order too, and put to
 * sleep in the opposite one. */
static RankedGroup *rank_groups(const SleepPolicy *policy, double now_s, double wake_s,
                                NodeGroup *groups, size_t n_groups)
{
    RankedGroup *ranks = g_new(RankedGroup, n_groups + 1);
    for (size_t i = 0; i < n_groups; i++) {
        double heat = isnan(groups[i].temperature_c) ? INFINITY : groups[i].temperature_c;
        ranks[i] = (RankedGroup){{sleep_ready_s(policy, &groups[i], now_s, wake_s),
                                  policy->prefers_cool ? heat : 0, -groups[i].idle_since_s},
                                 &groups[i]};
    }
    qsort(ranks, n_groups, sizeof *ranks, by_keys);
    return ranks;
}

double sleep_ready_s(const SleepPolicy *policy, const NodeGroup *group, double now_s, double wake_s)
{
    if (group->state == NODE_IDLE)
        return MAX(now_s, group->changed_s + policy->safe_s);
    if (group->state == NODE_WAKING)
        return MAX(now_s, group->changed_s + wake_s) + policy->safe_s;
    if (group->state == NODE_ASLEEP && !group->is_excluded)
        return MAX(now_s, group->changed_s + policy->min_cycle_s) + wake_s + policy->safe_s;
    return INFINITY;
}

double sleep_plan(const SleepPolicy *policy, double now_s, double week_s, int n_wanted,
                  NodeGroup *groups, size_t n_groups)
{
    double edge_in_s = 0;
    gboolean may_sleep = is_in_window(policy, week_s, &edge_in_s) && isfinite(policy->idle_s);
    double again_s = now_s + edge_in_s;

    gint64 spare = -(gint64)n_wanted - policy->n_warm;
    for (size_t i = 0; i < n_groups; i++) {
        groups[i].to_suspend = groups[i].to_wake = 0;
        if (groups[i].state == NODE_IDLE || groups[i].state == NODE_WAKING)
            spare += groups[i].count;
    }

    g_autofree RankedGroup *ranks = rank_groups(policy, now_s, 0, groups, n_groups);
    for (size_t i = 0; i < n_groups && (spare < 0 || !may_sleep); i++) {
        NodeGroup *group = ranks[i].group;
        if (group->state != NODE_ASLEEP || group->is_excluded)
            continue;
        double due_s = group->changed_s + policy->min_cycle_s;
        if (due_s > now_s)
            again_s = MIN(again_s, due_s);
        else
            spare += group->to_wake = may_sleep ? (int)MIN(-spare, group->count) : group->count;
    }
    for (size_t i = n_groups; may_sleep && spare > 0 && i-- > 0;) {
        NodeGroup *group = ranks[i].group;
        if (group->state != NODE_IDLE || group->is_excluded)
            continue;
        double due_s = MAX(group->idle_since_s + policy->idle_s,
                           group->changed_s + MAX(policy->min_cycle_s, policy->safe_s));
        if (due_s > now_s)
            again_s = MIN(again_s, due_s);
        else
            spare -= group->to_suspend = (int)MIN(spare, group->count);
    }
    return again_s;
}

double sleep_pick(const SleepPolicy *policy, double now_s, double wake_s, int n_nodes,
                  NodeGroup *groups, size_t n_groups)
{
    /* Even where waking is instant, a node that is awake goes first. */
    g_autofree RankedGroup *ranks = rank_groups(policy, now_s, MAX(wake_s, 1e-3), groups, n_groups);
    double ready_s = now_s;
    for (size_t i = 0; i < n_groups; i++) {
        NodeGroup *group = ranks[i].group;
        group->to_use = isfinite(ranks[i].keys[0]) ? MIN(n_nodes, group->count) : 0;
        n_nodes -= group->to_use;
        if (group->to_use > 0)
            ready_s = MAX(ready_s, sleep_ready_s(policy, group, now_s, wake_s));
    }
    return n_nodes > 0 ? INFINITY : ready_s;
}
