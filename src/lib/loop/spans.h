/* A set of indices, as a few stretches. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    SPANS_MAX_EDGES = 256,
};

typedef struct {
    size_t begin, end;
} Span;

typedef struct {
    unsigned n_edges;
    size_t edges[SPANS_MAX_EDGES]; /* rising: a stretch's begin, its end, the next one's begin */
} Spans;

/* Puts a span in the set, or takes it out. A set with too many stretches forgets the others. */
void loop_spans_set(Spans *spans, Span span, bool is_member);

/* The first stretch of `span` that is not in the set, which is empty if there is none. */
Span loop_spans_gap(const Spans *spans, Span span);
