#include "lib/loop/spans.h"

#include <string.h>
#include <sys/param.h>

/* Odd if `index` is in the set. */
static unsigned edges_up_to(const Spans *spans, size_t index)
{
    unsigned n = 0;
    while (n < spans->n_edges && spans->edges[n] <= index)
        n++;
    return n;
}

void loop_spans_set(Spans *spans, Span span, bool is_member)
{
    if (span.begin >= span.end)
        return;
    if (spans->n_edges + 2 > SPANS_MAX_EDGES)
        spans->n_edges = 0;
    unsigned before = span.begin ? edges_up_to(spans, span.begin - 1) : 0;
    unsigned through = edges_up_to(spans, span.end), after = spans->n_edges - through;
    bool needs_begin = before % 2 != is_member, needs_end = through % 2 != is_member;
    size_t *edge = spans->edges + before;
    memmove(edge + needs_begin + needs_end, spans->edges + through, after * sizeof *edge);
    if (needs_begin)
        *edge++ = span.begin;
    if (needs_end)
        *edge = span.end;
    spans->n_edges = before + needs_begin + needs_end + after;
}

Span loop_spans_gap(const Spans *spans, Span span)
{
    unsigned next = edges_up_to(spans, span.begin);
    if (next % 2) {
        span.begin = MIN(spans->edges[next], span.end);
        next++;
    }
    if (next < spans->n_edges)
        span.end = MIN(spans->edges[next], span.end);
    return span;
}
