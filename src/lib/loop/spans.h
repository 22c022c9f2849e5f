/* A set of indices, stored as a short list of ranges. */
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
    size_t edges[SPANS_MAX_EDGES]; /* ascending: begin, end, begin, end... */
} Spans;

/* Adds a span to the set, or removes it. A set that is full is emptied first. */
void loop_spans_set(Spans *spans, Span span, bool is_member);

/* The first range within `span` that is not in the set. It is empty if there is none. */
Span loop_spans_gap(const Spans *spans, Span span);
