/* An energy tag: a name for a kind of job. It is no more than the stored runs that carry it. */
#pragma once

#include "plan/policy.h"
#include "plan/tags/scope.h"

/* The summaries of its latest runs, from the oldest. */
json_t *tag_load_runs(const char *store, const char *tag);

typedef struct {
    GArray *forecasts; /* NULL before the first run that teaches anything */
    guint default_index, pick_index;
    double pick;
    const char *reason;
    TagHistory history;
} Advice;

/* What the runs within a scope predict, and what a policy makes of that. */
Advice tag_advise(const char *store, const json_t *runs, const TagScope *scope,
                  const Policy *policy);

void advice_clear(Advice *advice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Advice, advice_clear)
