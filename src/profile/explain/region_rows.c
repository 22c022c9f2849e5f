#include "profile/explain/region_rows.h"

#include <string.h>

typedef struct {
    const char *row;      /* NULL: it is a part of its parent's */
    const char *interval; /* NULL: that of its parent */
} KindNames;

static const KindNames NAMES[STATE_KINDS] = {
    [STATE_OUTSIDE] = {NULL, "compute"},
    [STATE_USER] = {"user", NULL},
    [STATE_PARALLEL] = {"omp-parallel", "work"},
    [STATE_FORK] = {NULL, "fork"},
    [STATE_WORK] = {NULL, "work"},
    [STATE_JOIN] = {NULL, "join"},
    [STATE_END_BARRIER] = {"omp-barrier", "barrier"},
    [STATE_BARRIER] = {"omp-barrier", "barrier"},
    [STATE_TASK] = {"omp-task", "task-execution"},
    [STATE_TASK_COMPLETE] = {NULL, "task-completion"},
    [STATE_TASK_CREATE] = {"omp-task-create", "task-creation"},
    [STATE_TASK_SUSPEND] = {"omp-task-wait", "task-suspension"},
    [STATE_LOCK] = {"omp-lock", "lock"},
    [STATE_MPI_WAIT] = {"mpi", "mpi-wait"},
    [STATE_MPI_CALL] = {"mpi", "mpi-other"},
};

/* One kind of state for each interval, in the order in which a thread meets them. */
static const StateKind IN_ORDER[] = {
    STATE_OUTSIDE, STATE_FORK,         STATE_WORK,          STATE_TASK_CREATE,
    STATE_TASK,    STATE_TASK_SUSPEND, STATE_TASK_COMPLETE, STATE_LOCK,
    STATE_BARRIER, STATE_JOIN,         STATE_MPI_WAIT,      STATE_MPI_CALL,
};

static const char *interval_of(const Profile *profile, guint state)
{
    while (!NAMES[profile_at(profile, state)->kind].interval)
        state = profile_at(profile, state)->parent;
    return NAMES[profile_at(profile, state)->kind].interval;
}

json_t *region_rows_intervals(const StateEnergy *energy, const GArray *states)
{
    json_t *intervals = json_object();
    for (guint k = 0; k < G_N_ELEMENTS(IN_ORDER); k++) {
        const char *name = NAMES[IN_ORDER[k]].interval;
        g_autoptr(GArray) within = states_new();
        for (guint i = 0; i < states->len; i++) {
            guint state = g_array_index(states, guint, i);
            if (energy->held_s[state] > 0 && !strcmp(interval_of(energy->profile, state), name))
                g_array_append_val(within, state);
        }
        if (within->len)
            json_object_set_new(intervals, name, state_energy_figures(energy, within));
    }
    return intervals;
}

static gboolean has_name(StateKind kind)
{
    return kind == STATE_USER || kind == STATE_MPI_WAIT || kind == STATE_MPI_CALL;
}

/* If the runtime gives no address, or the debug information no function, those of the enclosing
 * construct are used. */
static SourceLocation locate(const Profile *profile, Symbols *symbols, guint state,
                             const SourceLocation *outer)
{
    SourceLocation place = *outer;
    StateKind kind = profile_at(profile, state)->kind;
    if (has_name(kind) || !NAMES[kind].row || kind == STATE_END_BARRIER)
        return place;
    symbols_find(symbols, profile_text(profile, state), profile_at(profile, state)->address,
                 &place);
    guint fork = state + 1;
    SourceLocation call;
    if (!place.function && kind == STATE_PARALLEL && fork < profile->states->len &&
        symbols_find(symbols, profile_text(profile, fork), profile_at(profile, fork)->address,
                     &call))
        place.function = call.function;
    if (!place.function && (place.file || kind != STATE_PARALLEL))
        place.function = outer->function;
    return place;
}

/* What a row is, without its figures. */
static json_t *identify(const Profile *profile, guint state, const SourceLocation *place)
{
    StateKind kind = profile_at(profile, state)->kind;
    json_t *row;
    if (has_name(kind)) {
        row = json_pack("{so ss}", "name", json_text(profile_text(profile, state)), "kind",
                        NAMES[kind].row);
    } else {
        const char *label = place->label ? place->label : "an unknown place";
        const char *end = kind == STATE_END_BARRIER ? "end of " : "";
        g_autofree char *name = place->function
                                    ? g_strdup_printf("%s%s (%s)", end, place->function, label)
                                    : g_strconcat(end, label, NULL);
        row = json_pack("{so ss so so* so* so*}", "name", json_text(name), "kind", NAMES[kind].row,
                        "place", json_text(label), "function", json_text(place->function), "file",
                        json_text(place->file), "line",
                        place->file ? json_integer(place->line) : NULL);
    }
    if (state_is_waiting(kind))
        json_object_set_new(row, "waiting", json_true());
    return row;
}

static void row_free(gpointer data)
{
    RegionRow *row = data;
    json_decref(row->json);
    g_array_unref(row->states);
    g_array_unref(row->own);
    g_free(row);
}

static RegionRow *find_row(GPtrArray *rows, GHashTable *index, json_t *identity)
{
    char *key = g_strconcat(json_get_string(identity, "kind", ""), " ",
                            json_get_string(identity, "name", ""), NULL);
    RegionRow *row = g_hash_table_lookup(index, key);
    if (!row) {
        row = g_new(RegionRow, 1);
        *row = (RegionRow){json_incref(identity), states_new(), states_new()};
        g_ptr_array_add(rows, row);
    }
    g_hash_table_insert(index, key, row);
    return row;
}

static gboolean is_inside_own_row(const Profile *profile, RegionRow **row_of, guint state)
{
    for (guint outer = profile_at(profile, state)->parent; outer;
         outer = profile_at(profile, outer)->parent) {
        if (row_of[outer] == row_of[state])
            return TRUE;
    }
    return FALSE;
}

static void add_figures(RegionRow *row, const StateEnergy *energy, RegionRow **row_of)
{
    const Profile *profile = energy->profile;
    ProfileState sum = {0};
    for (guint i = 0; i < row->states->len; i++) {
        guint index = g_array_index(row->states, guint, i);
        const ProfileState *state = profile_at(profile, index);
        sum.thread_s += state->thread_s;
        if (row_of[index] != row)
            continue;
        const ProfileState *parent = profile_at(profile, state->parent);
        sum.kind = state->kind;
        sum.calls += state->kind == STATE_END_BARRIER ? parent->calls * parent->team : state->calls;
        sum.team = MAX(sum.team, state->team);
        sum.mean_busy_s += state->mean_busy_s;
        sum.max_busy_s += state->max_busy_s;
        sum.elapsed_s += is_inside_own_row(profile, row_of, index) ? 0 : state->elapsed_s;
    }

    json_t *json = row->json;
    json_object_set_new(json, "calls", json_integer((json_int_t)sum.calls));
    g_autoptr(json_t) figures = state_energy_figures(energy, row->states);
    json_object_update(json, figures);
    double run_s = g_array_index(profile->time_s, double, profile->time_s->len - 1);
    if (sum.kind == STATE_USER || sum.kind == STATE_PARALLEL)
        json_object_set_new(json, "time_s", json_real(CLAMP(sum.elapsed_s, 0, run_s)));
    json_object_set_new(json, "thread_time_s", json_real(MAX(sum.thread_s, 0)));
    json_object_set_new(json, "self_energy_j",
                        json_real(state_energy_energy(energy, row->own).value));
    state_energy_add_gauges(energy, row->states, json);
    if (sum.kind == STATE_PARALLEL) {
        double balance = sum.max_busy_s > 0 ? sum.mean_busy_s / sum.max_busy_s : 1;
        json_object_set_new(json, "threads", json_integer(sum.team));
        json_object_set_new(json, "imbalance", json_real(CLAMP(1 - balance, 0, 1)));
    }
    if (sum.kind == STATE_PARALLEL || sum.kind == STATE_TASK)
        json_object_set_new(json, "intervals", region_rows_intervals(energy, row->states));
}

GPtrArray *region_rows_new(const StateEnergy *energy, Symbols *symbols)
{
    const Profile *profile = energy->profile;
    guint n = profile->states->len;
    GPtrArray *rows = g_ptr_array_new_with_free_func(row_free);
    g_autoptr(GHashTable) index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree SourceLocation *place_of = g_new0(SourceLocation, n);
    g_autofree RegionRow **row_of = g_new0(RegionRow *, n);

    for (guint state = PROFILE_COMPUTE + 1; state < n; state++) {
        place_of[state] =
            locate(profile, symbols, state, &place_of[profile_at(profile, state)->parent]);
        if (NAMES[profile_at(profile, state)->kind].row) {
            g_autoptr(json_t) identity = identify(profile, state, &place_of[state]);
            row_of[state] = find_row(rows, index, identity);
        }
        gboolean is_owned = FALSE;
        for (guint outer = state; outer; outer = profile_at(profile, outer)->parent) {
            RegionRow *row = row_of[outer];
            if (row && !is_owned)
                g_array_append_val(row->own, state);
            is_owned |= row != NULL;
            if (row && (!row->states->len ||
                        g_array_index(row->states, guint, row->states->len - 1) != state))
                g_array_append_val(row->states, state);
        }
    }
    for (guint i = 0; i < rows->len; i++)
        add_figures(rows->pdata[i], energy, row_of);
    return rows;
}
