#include "node/knobs/knob_set.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"

#define SETTLE_NS (250 * NS_PER_MS)

/* How far from what was written a device may round. */
#define ROUNDING_MHZ 100
#define ROUNDING_W 1

static gboolean is_masked(const Knob *knob)
{
    return knob->driver->is_masked && knob->driver->is_masked(knob);
}

/* A file that a journal's entry lacks was not changed, so it is saved as it is now. */
static GStrv load_saved(UndoJournal *journal, const Knob *knob)
{
    g_auto(GStrv) saved = undo_journal_get(journal, knob);
    g_auto(GStrv) now = saved && !knob->driver->save ? knob_save_files(knob, NULL) : NULL;
    if (!now || g_strv_length(now) <= g_strv_length(saved))
        return g_steal_pointer(&saved);
    for (int i = 0; saved[i]; i++) {
        g_free(now[i]);
        now[i] = g_strdup(saved[i]);
    }
    undo_journal_set(journal, knob, now);
    return g_steal_pointer(&now);
}

static KnobState state_new(UndoJournal *journal, Knob *knob)
{
    GStrv saved = load_saved(journal, knob);
    double value = saved && knob->scale > 0 ? knob_saved_value(knob, saved, 0) : 0;
    value = value > 0 ? value : knob->max;
    KnobState state = {.knob = knob, .saved = saved, .original = value, .effective = value};
    if (!saved && knob->driver->is_masked && !is_masked(knob))
        knob_read(knob, &state.known);
    return state;
}

/* A driver may derive a range from the present value, which may now be ours. */
static void state_inherit(KnobState *state, const KnobState *old)
{
    memcpy(state->layers, old->layers, sizeof state->layers);
    state->holder = old->holder;
    state->disturbances = old->disturbances + (old->saved && !state->saved);
    if (state->known <= 0 && state->knob->inode == old->knob->inode)
        state->known = old->known;
    state->was_masked = old->was_masked;
    if (!state->saved)
        return;
    state->is_guessed = old->is_guessed;
    state->original = old->original;
    state->before_hand_limit = old->before_hand_limit;
    state->written = old->written;
    state->effective = old->effective;
    if (!state->knob->cpus) {
        state->knob->max = MAX(state->knob->max, old->knob->max);
        state->knob->floor = old->knob->floor;
    }
}

static void free_knobs(KnobSet *knob_set)
{
    FOR_EACH_KNOB (knob_set, state)
        g_strfreev(state->saved);
    g_free(knob_set->states);
    g_clear_pointer(&knob_set->knobs, g_ptr_array_unref);
}

static void find_knobs(KnobSet *knob_set)
{
    GPtrArray *knobs = knobs_discover(knob_set->root);
    KnobState *states = g_new(KnobState, knobs->len + 1);
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < knobs->len; i++) {
        states[i] = state_new(knob_set->journal, knobs->pdata[i]);
        g_hash_table_insert(by_id, (gpointer)states[i].knob->id, &states[i]);
    }
    FOR_EACH_KNOB (knob_set, old) {
        KnobState *state = g_hash_table_lookup(by_id, old->knob->id);
        if (state)
            state_inherit(state, old);
        else if (old->layers[LAYER_BUDGET] > 0 || old->layers[LAYER_PROPORTIONAL] > 0)
            knob_set->n_lost_caps++;
    }
    free_knobs(knob_set);
    knob_set->knobs = knobs;
    knob_set->states = states;
    knob_set->n_states = knobs->len;
}

KnobSet *knob_set_open(Sysroot *root, const char *folder, GError **error)
{
    UndoJournal *journal = undo_journal_open(folder, error);
    if (!journal)
        return NULL;
    KnobSet *knob_set = g_new(KnobSet, 1);
    *knob_set = (KnobSet){.root = root,
                          .inventory = knobs_inventory(root),
                          .states = g_new(KnobState, 1),
                          .journal = journal};
    find_knobs(knob_set);
    return knob_set;
}

void knob_set_close(KnobSet *knob_set)
{
    free_knobs(knob_set);
    undo_journal_close(knob_set->journal);
    json_decref(knob_set->inventory);
    g_free(knob_set->restore_error);
    g_free(knob_set);
}

gboolean knob_set_update(KnobSet *knob_set)
{
    g_autoptr(json_t) before = knob_set->inventory;
    gboolean was_unsettled = knob_set->is_unsettled;
    knob_set->inventory = knobs_inventory(knob_set->root);
    knob_set->is_unsettled = !json_equal(before, knob_set->inventory);
    if (!was_unsettled && !knob_set->is_unsettled)
        return FALSE;
    find_knobs(knob_set);
    return TRUE;
}

gboolean state_is_locked(KnobState *state)
{
    const Knob *knob = state->knob;
    if (state->lock == LOCK_UNKNOWN)
        state->lock =
            knob->driver->is_locked && knob->driver->is_locked(knob) ? LOCK_PRESENT : LOCK_ABSENT;
    return state->lock == LOCK_PRESENT;
}

double state_original(KnobState *state)
{
    if (!state->saved && !knob_read(state->knob, &state->original))
        state->original = state->knob->max;
    return state->original;
}

double state_value_before(KnobState *state, Layer end)
{
    double value = 0;
    for (Layer layer = 0; layer < MIN(end, LAYER_SITE) && value == 0; layer++)
        value = state->layers[layer];
    if (value == 0)
        value = state_original(state);
    else if (state->before_hand_limit > 0 && state->layers[LAYER_JOB] == 0)
        value = MIN(value, state->original);
    for (Layer layer = LAYER_SITE; layer < end; layer++)
        value = state->layers[layer] > 0 ? MIN(value, state->layers[layer]) : value;
    return value;
}

static gboolean has_layers(const KnobState *state)
{
    for (Layer layer = 0; layer < N_LAYERS; layer++) {
        if (state->layers[layer] > 0)
            return TRUE;
    }
    return FALSE;
}

static void set_original(KnobState *state, double value)
{
    state->original = value;
    g_free(state->saved[0]);
    state->saved[0] = g_strdup_printf("%.0f", value * state->knob->scale);
}

/* One knob's change within a commit. */
typedef struct {
    KnobState *state;
    double before, after;
    gboolean is_restore;
} KnobChange;

static double rounding(const Knob *knob)
{
    ValueKind kind = CONTROLS[knob->control].kind;
    return kind == VALUE_MHZ ? ROUNDING_MHZ : kind == VALUE_W ? ROUNDING_W : 0;
}

/* Waits for a write to show. A lower value than was written means that another limit applies, which
 * is not an error. A restore waits too, or the next job could save a stale value as the
 * original. */
static gboolean read_back(const KnobChange *change, int64_t deadline_ns, GError **error)
{
    KnobState *state = change->state;
    const Knob *knob = state->knob;
    for (gulong pause_us = 20;; pause_us *= 2) {
        if (!knob_read(knob, &state->effective))
            state->effective = change->after;
        double off = fabs(state->effective - change->after);
        if (off == 0 || (off < rounding(knob) && state->effective != change->before) ||
            !knob->is_delayed || clock_now_ns() > deadline_ns ||
            (state->effective < change->after && state->effective != change->before &&
             is_masked(knob)))
            break;
        g_usleep(MIN(pause_us, 10 * G_TIME_SPAN_MILLISECOND));
    }
    gboolean has_taken = rounding(knob) > 0 ? state->effective < change->after + rounding(knob)
                                            : state->effective == change->after;
    return has_taken || change->is_restore ||
           error_failed(error, "%s was set to %s but shows %s", knob->id,
                        control_format(knob->control, change->after).text,
                        control_format(knob->control, state->effective).text);
}

/* The kernel does not show every source of a limit. So a higher value is written: a limit set by
 * hand gives way to it, and a mask leaves `effective` as it was before. */
static void try_raising(GArray *changes)
{
    for (guint i = 0; i < changes->len; i++) {
        const KnobChange *change = &g_array_index(changes, KnobChange, i);
        knob_write(change->state->knob, change->after, FALSE, change->state->saved, NULL);
    }
    int64_t deadline_ns = clock_now_ns() + SETTLE_NS;
    for (guint i = 0; i < changes->len; i++)
        read_back(&g_array_index(changes, KnobChange, i), deadline_ns, NULL);
}

static gboolean is_clock_limited(const Knob *knob, double value)
{
    return knob->control == CONTROL_FREQ && value < knob->shown_max && value != knob->base;
}

/* It skips the base clock, since to write that would switch boost off. */
static double step_above(const Knob *knob, double value)
{
    double above = value;
    do
        above += ROUNDING_MHZ;
    while (above < knob->shown_max && knob_round(knob, above) <= value);
    return above < knob->shown_max ? knob_round(knob, above) : knob->max;
}

/* To restore the value that a masked knob shows would make a passing limit permanent. The last
 * known value is saved instead, or else the highest. */
static void save_unmasked(KnobSet *knob_set, KnobState *state, gboolean has_mask)
{
    state->is_guessed = has_mask && !state->was_masked;
    state->was_masked = has_mask;
    if (has_mask)
        set_original(state, state->known <= state->effective ? state->knob->max : state->known);
    undo_journal_set(knob_set->journal, state->knob, state->saved);
}

/* A masked knob's own value cannot be read, and a write would lose it, so the write is put off
 * while the mask is low enough, unless it is for a site's limit. A clock that is limited for no
 * visible reason is added to `doubtful`. */
static gboolean save(KnobSet *knob_set, KnobState *state, GArray *doubtful, GError **error)
{
    const Knob *knob = state->knob;
    double before = state->effective;
    state->effective = state_original(state);
    gboolean has_mask = (state->is_deferred && state->effective == before) || is_masked(knob);
    state->is_deferred = has_mask && state->layers[LAYER_SITE] == 0 &&
                         state_value_before(state, N_LAYERS) >= state->effective;
    state->written = 0;
    if (state->is_deferred)
        return TRUE;
    if (!(state->saved = knob_save(knob, error)))
        return FALSE;
    if (has_mask || !is_clock_limited(knob, state->effective)) {
        save_unmasked(knob_set, state, has_mask);
        return TRUE;
    }
    KnobChange trial = {
        .state = state, .before = state->effective, .after = step_above(knob, state->effective)};
    g_array_append_val(doubtful, trial);
    undo_journal_set(knob_set->journal, knob, state->saved);
    return TRUE;
}

static gboolean save_new(KnobSet *knob_set, GError **error)
{
    g_autoptr(GArray) doubtful = g_array_new(FALSE, FALSE, sizeof(KnobChange));
    FOR_EACH_KNOB (knob_set, state) {
        state->is_deferred &= has_layers(state);
        if (!state->saved && has_layers(state) && !save(knob_set, state, doubtful, error))
            return FALSE;
    }
    if (!undo_journal_write(knob_set->journal, error))
        return FALSE;
    try_raising(doubtful);
    for (guint i = 0; i < doubtful->len; i++) {
        const KnobChange *trial = &g_array_index(doubtful, KnobChange, i);
        save_unmasked(knob_set, trial->state, trial->state->effective <= trial->before);
    }
    return undo_journal_write(knob_set->journal, error);
}

static int compare_changes(gconstpointer a, gconstpointer b)
{
    const KnobChange *left = a, *right = b;
    return (left->after > left->before) - (right->after > right->before);
}

/* Caps are lowered before any is raised, so their sum never exceeds both the old and the new
 * one. */
static GArray *list_changes(KnobSet *knob_set)
{
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(KnobChange));
    FOR_EACH_KNOB (knob_set, state) {
        if (!state->saved)
            continue;
        KnobChange change = {.state = state,
                             .before = state->effective,
                             .after = state->original,
                             .is_restore = !has_layers(state)};
        if (!change.is_restore)
            change.after = knob_round(state->knob, state_value_before(state, N_LAYERS));
        if (change.is_restore || change.after != state->written)
            g_array_append_val(changes, change);
    }
    g_array_sort(changes, compare_changes);
    return changes;
}

static void restore(KnobSet *knob_set, KnobState *state)
{
    g_autoptr(GError) error = NULL;
    if (knob_restore(state->knob, state->saved, &error)) {
        state->known = state->original;
        state->before_hand_limit = 0;
        undo_journal_set(knob_set->journal, state->knob, NULL);
        g_clear_pointer(&state->saved, g_strfreev);
    } else if (!knob_set->restore_error) {
        knob_set->restore_error = g_strdup(error->message);
    }
    state->written = 0;
}

gboolean knob_set_commit(KnobSet *knob_set, GError **error)
{
    /* Nothing new is written unless it is in the journal, but restoring always goes ahead. */
    gboolean is_fine = save_new(knob_set, error);
    g_autoptr(GArray) changes = list_changes(knob_set);
    g_clear_pointer(&knob_set->restore_error, g_free);
    for (guint i = 0; i < changes->len; i++) {
        KnobChange *change = &g_array_index(changes, KnobChange, i);
        KnobState *state = change->state;
        if (change->is_restore) {
            restore(knob_set, state);
            continue;
        }
        is_fine = is_fine && knob_write(state->knob, change->after, state->layers[LAYER_BUDGET] > 0,
                                        state->saved, error);
        state->written = is_fine ? change->after : 0;
    }

    int64_t deadline_ns = clock_now_ns() + SETTLE_NS;
    for (guint i = 0; i < changes->len; i++) {
        KnobChange *change = &g_array_index(changes, KnobChange, i);
        is_fine = is_fine && read_back(change, deadline_ns, error);
        /* Mark an unconfirmed value for rewriting, so that the next commit checks it again. */
        if (!is_fine)
            change->state->written = 0;
    }
    return undo_journal_write(knob_set->journal, is_fine ? error : NULL) && is_fine;
}

static gboolean check_none_is_absent(const KnobSet *knob_set, GError **error)
{
    g_autoptr(json_t) absent = undo_journal_entries(knob_set->journal);
    FOR_EACH_KNOB (knob_set, state)
        json_object_del(absent, state->knob->id);
    return json_object_size(absent) == 0 ||
           error_failed(error,
                        "cannot restore %s while its CPUs are offline or its driver is unloaded; "
                        "run 'jouleryd --restore' when it is back",
                        json_object_iter_key(json_object_iter(absent)));
}

gboolean knob_set_restore(KnobSet *knob_set, gboolean keeps_budget, GError **error)
{
    knob_set_adopt_hand_limits(knob_set);
    FOR_EACH_KNOB (knob_set, state) {
        for (Layer layer = 0; layer < (keeps_budget ? LAYER_BUDGET : N_LAYERS); layer++)
            state->layers[layer] = 0;
    }
    return knob_set_commit(knob_set, error) &&
           (!knob_set->restore_error ||
            error_failed(error, "cannot restore a setting: %s", knob_set->restore_error)) &&
           check_none_is_absent(knob_set, error);
}

gboolean knob_set_has_deferred(const KnobSet *knob_set)
{
    FOR_EACH_KNOB (knob_set, state) {
        if (state->is_deferred)
            return TRUE;
    }
    return FALSE;
}

static void adopt(KnobSet *knob_set, KnobState *state, double value)
{
    set_original(state, value);
    undo_journal_set(knob_set->journal, state->knob, state->saved);
    state->written = 0;
}

/* A limit that is raised to the site's value or beyond is no longer one. */
static void follow_raised_limit(KnobSet *knob_set, KnobState *state, double now)
{
    double before = state->before_hand_limit;
    state->before_hand_limit = 0;
    state->effective = now;
    adopt(knob_set, state, MAX(before, now));
    if (now < knob_round(state->knob, state_value_before(state, N_LAYERS))) {
        state->before_hand_limit = before;
        adopt(knob_set, state, now);
    }
}

void knob_set_adopt_hand_limits(KnobSet *knob_set)
{
    g_autoptr(GArray) lowered = g_array_new(FALSE, FALSE, sizeof(KnobChange));
    FOR_EACH_KNOB (knob_set, state) {
        const Knob *knob = state->knob;
        double now = 0;
        if (knob->control != CONTROL_FREQ || state->written == 0 || state->layers[LAYER_JOB] > 0 ||
            !knob_read(knob, &now))
            continue;
        KnobChange change = {.state = state, .before = now, .after = state->written};
        if (state->before_hand_limit > 0 && now > state->original)
            follow_raised_limit(knob_set, state, now);
        else if (now < state->effective && is_clock_limited(knob, now) && !is_masked(knob))
            g_array_append_val(lowered, change);
    }
    try_raising(lowered);
    for (guint i = 0; i < lowered->len; i++) {
        const KnobChange *change = &g_array_index(lowered, KnobChange, i);
        KnobState *state = change->state;
        if (state->effective <= change->before)
            continue;
        if (state->before_hand_limit == 0)
            state->before_hand_limit = state->original;
        adopt(knob_set, state, change->before);
    }
}

void knob_set_reassert(KnobSet *knob_set, gboolean skips_clocks)
{
    if (!skips_clocks)
        knob_set_adopt_hand_limits(knob_set);
    FOR_EACH_KNOB (knob_set, state) {
        double now = 0;
        if (skips_clocks && state->knob->cpus)
            continue;
        if (state->written > 0 && knob_read(state->knob, &now) && now != state->effective) {
            state->disturbances++;
            state->effective = now;
            state->written = 0;
        }
    }
    knob_set_commit(knob_set, NULL);
}
