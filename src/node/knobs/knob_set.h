/* Every knob of the machine, with the layers that decide its value.
 *
 *     dial->layers[LAYER_JOB] = 1800;
 *     knob_set_commit(panel, error);
 *
 * A knob takes the job's value, else the idle one, else the default, else what it held before.
 * The limits then apply, and the lowest wins. With no layer left, it is restored exactly.
 */
#pragma once

#include "node/knobs/undo_journal.h"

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
} KnobState;

typedef struct {
    GPtrArray *knobs;
    KnobState *states;
    guint n_states;
    UndoJournal *journal;
    char *damage; /* why a knob could not be restored, while that lasts */
} KnobSet;

#define FOR_EACH_KNOB(knob_set, state)                                                             \
    for (KnobState * (state) = (knob_set)->states;                                                 \
         (state) < (knob_set)->states + (knob_set)->n_states; (state)++)

/* Takes up the journal in `folder`, so that the first commit undoes what an earlier daemon left. */
KnobSet *knob_set_open(Sysroot *root, const char *folder, GError **error);
void knob_set_close(KnobSet *knob_set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KnobSet, knob_set_close)

/* Makes every knob match its layers: journals, lowers, raises, and reads back. After a failure the
 * caller takes its layers away and commits again, which rolls back. */
gboolean knob_set_commit(KnobSet *knob_set, GError **error);

/* Clears every layer, or all but the budget's, and commits. */
gboolean knob_set_restore(KnobSet *knob_set, gboolean keeps_budget, GError **error);

/* Writes again whatever another program has changed under us, or all but the cores' clocks. */
void knob_set_reassert(KnobSet *knob_set, gboolean spares_clocks);

/* What a knob holds without us. */
double state_original(KnobState *state);

/* Its value by the layers before `end`. */
double state_value_before(KnobState *state, Layer end);
