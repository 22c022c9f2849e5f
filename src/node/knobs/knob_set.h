/* Every knob of the machine, with the layers that decide its value.
 *
 *     state->layers[LAYER_JOB] = 1800;
 *     knob_set_commit(knob_set, error);
 *
 * A knob takes the job's value, else the idle value, else the default, else its original value. The
 * limits then apply, and the lowest wins. When no layer is set, the knob is restored exactly.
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

/* A knob and its current settings. */
typedef struct {
    Knob *knob;
    double layers[N_LAYERS]; /* 0 where not set */
    gconstpointer holder;    /* the lease that set its job layer */

    GStrv saved;              /* NULL while the knob is as we found it */
    double original;          /* its value before we changed it */
    double before_hand_limit; /* what `original` was until a limit set by hand replaced it, or 0 */
    double written;           /* 0 where a write is due */
    double effective;
    int disturbances; /* how often someone else has overwritten it */

    /* For a knob that can be masked; see KnobDriver.is_masked. */
    gboolean is_deferred; /* a mask holds it low enough, so it has not been saved or written */
    gboolean is_guessed;  /* `was_masked` has newly become true, which a job is told once */
    gboolean was_masked;  /* when it was last saved */
    double known;         /* its own value when that was last seen, or 0 */

    enum {
        LOCK_UNKNOWN,
        LOCK_ABSENT,
        LOCK_PRESENT
    } lock;
} KnobState;

typedef struct {
    Sysroot *root;
    json_t *inventory;     /* from just before the knobs were found */
    gboolean is_unsettled; /* it changed at the last look, so a driver may be half loaded */
    guint n_lost_caps;     /* how often a knob has gone while a governor was setting it */
    GPtrArray *knobs;
    KnobState *states;
    guint n_states;
    UndoJournal *journal;
    char *restore_error; /* why a knob could not be restored, while that lasts */
} KnobSet;

#define FOR_EACH_KNOB(knob_set, state)                                                             \
    for (KnobState * (state) = (knob_set)->states;                                                 \
         (state) < (knob_set)->states + (knob_set)->n_states; (state)++)

/* Reads the journal in `folder`, so that the first commit undoes what an earlier daemon left. */
KnobSet *knob_set_open(Sysroot *root, const char *folder, GError **error);
void knob_set_close(KnobSet *knob_set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KnobSet, knob_set_close)

/* Finds the knobs again if a driver has come or gone, and returns whether it did. That moves the
 * states. A knob that stays keeps its layers. One that has gone stays in the journal, and the first
 * commit after its return restores it. */
gboolean knob_set_update(KnobSet *knob_set);

/* Makes every knob match its layers: writes the journal, lowers knobs, raises knobs, and reads them
 * back. To roll back after a failure, the caller clears the layers that it set and commits
 * again. */
gboolean knob_set_commit(KnobSet *knob_set, GError **error);

/* Clears every layer, or all but the budget's, and commits. */
gboolean knob_set_restore(KnobSet *knob_set, gboolean keeps_budget, GError **error);

/* Rewrites the knobs that another program has changed. `skips_clocks` leaves the CPUs' alone. */
void knob_set_reassert(KnobSet *knob_set, gboolean skips_clocks);

/* Whether a later commit may have a deferred knob to write. */
gboolean knob_set_has_deferred(const KnobSet *knob_set);

/* Where only the site's settings hold a CPU's clock, and someone has since set it lower by hand,
 * takes that as its original value, until it is raised again. The caller commits. */
void knob_set_adopt_hand_limits(KnobSet *knob_set);

/* Whether the firmware has locked the knob. */
gboolean state_is_locked(KnobState *state);

/* A knob's value before the daemon changed it. */
double state_original(KnobState *state);

/* The value that a knob would have with only the layers before `end`. */
double state_value_before(KnobState *state, Layer end);
