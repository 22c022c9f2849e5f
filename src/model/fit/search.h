/* Looking for the lowest cost on a grid of settings, in few trials. It runs nothing itself:
 *
 *     g_autoptr(Search) search = search_new(axes, n_axes, seed);
 *     for (int left = 24; left > 0; left--) {
 *         GridPoint point = search_next(search, left);
 *         search_tell(search, (Finding){point, cost, time_s, FINDING_EXACT});
 *     }
 *     GridPoint winner = search_best(search);
 *
 * Its answers depend on the seed and the findings alone.
 */
#pragma once

#include "model/fit/surface.h"

typedef enum {
    FINDING_EXACT,
    FINDING_AT_LEAST, /* the trial was stopped at this cost */
    FINDING_FAILED,   /* the point is never proposed again, and never the best */
} FindingKind;

typedef struct {
    GridPoint point;
    double cost, time_s;
    FindingKind kind;
} Finding;

typedef struct Search Search;

/* `axes` must outlast it. */
Search *search_new(const Axis *axes, int n_axes, guint32 seed);
void search_free(Search *search);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Search, search_free)

/* Points that take longer are of no use. */
void search_limit_time(Search *search, double time_s);

void search_tell(Search *search, Finding finding);

/* The next point to try. `left` counts this trial too. NO_POINT if no point is worth trying. */
GridPoint search_next(const Search *search, int left);

/* The best point that was tried, by the fitted model, so that one lucky run does not win. NO_POINT
 * if none succeeded within the time limit. */
GridPoint search_best(const Search *search);
