#include "control/panel.h"

#include <math.h>

#include "base/clock.h"
#include "base/error.h"

#define SETTLE_NS (250 * NS_PER_MS)

/* How far from what was written a device may round. */
#define ROUNDING_MHZ 100
#define ROUNDING_W 1

Panel *panel_open(Sysroot *root, const char *folder, GError **error)
{
    Journal *journal = journal_open(folder, error);
    if (!journal)
        return NULL;
    Panel *panel = g_new0(Panel, 1);
    panel->journal = journal;
    panel->knobs = knobs_discover(root);
    panel->n_dials = panel->knobs->len;
    panel->dials = g_new0(Dial, panel->n_dials);
    PANEL_FOR_EACH (panel, dial) {
        dial->knob = panel->knobs->pdata[dial - panel->dials];
        dial->saved = journal_get(journal, dial->knob);
        double value =
            dial->saved && dial->knob->scale > 0 ? knob_saved_value(dial->knob, dial->saved, 0) : 0;
        dial->effective = dial->original = value > 0 ? value : dial->knob->max;
    }
    return panel;
}

void panel_close(Panel *panel)
{
    PANEL_FOR_EACH (panel, dial)
        g_strfreev(dial->saved);
    journal_close(panel->journal);
    g_ptr_array_unref(panel->knobs);
    g_free(panel->dials);
    g_free(panel->damage);
    g_free(panel);
}

double dial_original(Dial *dial)
{
    if (!dial->saved && !knob_read(dial->knob, &dial->original))
        dial->original = dial->knob->max;
    return dial->original;
}

double dial_value_before(Dial *dial, Layer end)
{
    double value = 0;
    for (Layer layer = 0; layer < MIN(end, LAYER_SITE) && value == 0; layer++)
        value = dial->layers[layer];
    if (value == 0)
        value = dial_original(dial);
    for (Layer layer = LAYER_SITE; layer < end; layer++)
        value = dial->layers[layer] > 0 ? MIN(value, dial->layers[layer]) : value;
    return value;
}

static gboolean has_layers(const Dial *dial)
{
    for (Layer layer = 0; layer < N_LAYERS; layer++) {
        if (dial->layers[layer] > 0)
            return TRUE;
    }
    return FALSE;
}

static gboolean save_new(Panel *panel, GError **error)
{
    PANEL_FOR_EACH (panel, dial) {
        if (dial->saved || !has_layers(dial))
            continue;
        dial->effective = dial_original(dial);
        dial->written = 0;
        if (!(dial->saved = knob_save(dial->knob, error)))
            return FALSE;
        journal_set(panel->journal, dial->knob, dial->saved);
    }
    return journal_write(panel->journal, error);
}

/* One knob's change within a commit. */
typedef struct {
    Dial *dial;
    double before, after;
    gboolean is_restore;
} Change;

static int compare_changes(gconstpointer a, gconstpointer b)
{
    const Change *left = a, *right = b;
    return (left->after > left->before) - (right->after > right->before);
}

/* Lowering comes before raising, so that the caps never sum to more than they did or will. */
static GArray *list_changes(Panel *panel)
{
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(Change));
    PANEL_FOR_EACH (panel, dial) {
        if (!dial->saved)
            continue;
        Change change = {dial, dial->effective, dial->original, !has_layers(dial)};
        if (!change.is_restore)
            change.after = knob_round(dial->knob, dial_value_before(dial, N_LAYERS));
        if (change.is_restore || change.after != dial->written)
            g_array_append_val(changes, change);
    }
    g_array_sort(changes, compare_changes);
    return changes;
}

static double rounding(const Knob *knob)
{
    ValueKind kind = CONTROLS[knob->control].kind;
    return kind == VALUE_MHZ ? ROUNDING_MHZ : kind == VALUE_W ? ROUNDING_W : 0;
}

/* A value below the one written is another, lower limit, and is reported as it is. A restore waits
 * too, or the next job would save the stale value as the machine's own. */
static gboolean read_back(const Change *change, int64_t deadline_ns, GError **error)
{
    Dial *dial = change->dial;
    const Knob *knob = dial->knob;
    for (gulong pause_us = 20;; pause_us *= 2) {
        if (!knob_read(knob, &dial->effective))
            dial->effective = change->after;
        double off = fabs(dial->effective - change->after);
        if (off == 0 || (off < rounding(knob) && dial->effective != change->before) ||
            !knob->is_delayed || clock_now_ns() > deadline_ns)
            break;
        g_usleep(MIN(pause_us, 10 * G_TIME_SPAN_MILLISECOND));
    }
    gboolean has_taken = rounding(knob) > 0 ? dial->effective < change->after + rounding(knob)
                                            : dial->effective == change->after;
    return has_taken || change->is_restore ||
           error_failed(error, "%s was set to %s but shows %s", knob->id,
                        control_format(knob->control, change->after).text,
                        control_format(knob->control, dial->effective).text);
}

static void restore(Panel *panel, Dial *dial)
{
    g_autoptr(GError) error = NULL;
    if (knob_restore(dial->knob, dial->saved, &error)) {
        journal_set(panel->journal, dial->knob, NULL);
        g_clear_pointer(&dial->saved, g_strfreev);
    } else if (!panel->damage) {
        panel->damage = g_strdup(error->message);
    }
    dial->written = 0;
}

gboolean panel_commit(Panel *panel, GError **error)
{
    /* Nothing new is written unless it is in the journal, but restoring always goes ahead. */
    gboolean is_fine = save_new(panel, error);
    g_autoptr(GArray) changes = list_changes(panel);
    g_clear_pointer(&panel->damage, g_free);
    for (guint i = 0; i < changes->len; i++) {
        Change *change = &g_array_index(changes, Change, i);
        Dial *dial = change->dial;
        if (change->is_restore) {
            restore(panel, dial);
            continue;
        }
        is_fine = is_fine && knob_write(dial->knob, change->after, dial->layers[LAYER_BUDGET] > 0,
                                        dial->saved, error);
        dial->written = is_fine ? change->after : 0;
    }

    int64_t deadline_ns = clock_now_ns() + SETTLE_NS;
    for (guint i = 0; i < changes->len; i++) {
        Change *change = &g_array_index(changes, Change, i);
        is_fine = is_fine && read_back(change, deadline_ns, error);
        /* What has not been seen to take effect is written again, so the next commit fails too. */
        if (!is_fine)
            change->dial->written = 0;
    }
    return journal_write(panel->journal, is_fine ? error : NULL) && is_fine;
}

gboolean panel_restore(Panel *panel, gboolean keeps_budget, GError **error)
{
    PANEL_FOR_EACH (panel, dial) {
        for (Layer layer = 0; layer < (keeps_budget ? LAYER_BUDGET : N_LAYERS); layer++)
            dial->layers[layer] = 0;
    }
    return panel_commit(panel, error) &&
           (!panel->damage || error_failed(error, "cannot restore a setting: %s", panel->damage));
}

void panel_reassert(Panel *panel, gboolean spares_clocks)
{
    PANEL_FOR_EACH (panel, dial) {
        double now = 0;
        if (spares_clocks && dial->knob->cpus)
            continue;
        if (dial->written > 0 && knob_read(dial->knob, &now) && now != dial->effective) {
            dial->disturbances++;
            dial->effective = now;
            dial->written = 0;
        }
    }
    panel_commit(panel, NULL);
}
