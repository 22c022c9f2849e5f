/* Every knob of the machine, with the layers that decide its value.
 *
 *     dial->layers[LAYER_JOB] = 1800;
 *     panel_commit(panel, error);
 *
 * A knob takes the job's value, else the idle one, else the default, else what it held before.
 * The limits then apply, and the lowest wins. With no layer left, it is restored exactly.
 */
#pragma once

#include "control/journal.h"

typedef enum {
    LAYER_JOB,
    LAYER_IDLE,
    LAYER_DEFAULT,
    LAYER_SITE, /* from here on they are limits */
    LAYER_PROPORTIONAL,
    LAYER_BUDGET,
    N_LAYERS,
} Layer;

/* A knob, and what is being done to it. */
typedef struct {
    Knob *knob;
    double layers[N_LAYERS]; /* 0 where not set */
    gconstpointer holder;    /* of its job layer */

    GStrv saved;     /* NULL while the knob is as we found it */
    double original; /* its value then */
    double written;  /* 0 where a write is due */
    double effective;
    int disturbances; /* how often someone else has overwritten it */
} Dial;

typedef struct {
    GPtrArray *knobs;
    Dial *dials;
    guint n_dials;
    Journal *journal;
    char *damage; /* why a knob could not be restored, while that lasts */
} Panel;

#define PANEL_FOR_EACH(panel, dial)                                                                \
    for (Dial * (dial) = (panel)->dials; (dial) < (panel)->dials + (panel)->n_dials; (dial)++)

/* Takes up the journal in `folder`, so that the first commit undoes what an earlier daemon left. */
Panel *panel_open(Sysroot *root, const char *folder, GError **error);
void panel_close(Panel *panel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Panel, panel_close)

/* Makes every knob match its layers: journals, lowers, raises, and reads back. After a failure the
 * caller takes its layers away and commits again, which rolls back. */
gboolean panel_commit(Panel *panel, GError **error);

/* Clears every layer, or all but the budget's, and commits. */
gboolean panel_restore(Panel *panel, gboolean keeps_budget, GError **error);

/* Writes again whatever another program has changed under us, or all but the cores' clocks. */
void panel_reassert(Panel *panel, gboolean spares_clocks);

/* What a knob holds without us. */
double dial_original(Dial *dial);

/* Its value by the layers before `end`. */
double dial_value_before(Dial *dial, Layer end);
