/* A cumulative quantity over time: a line through points, of which the old can be forgotten. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    int64_t time_ns;
    double value;
} Point;

/* Starts with one point, and always keeps at least one. */
typedef struct {
    Point *points;
    guint n, capacity;
    guint cursor; /* where the last lookup ended, since the next is usually near */
} Series;

void series_init(Series *series, int64_t time_ns, double value);
void series_clear(Series *series);

/* A point that is no later than the last one replaces that one's value. */
void series_add(Series *series, int64_t time_ns, double value);

/* Interpolated between points, and level beyond them. */
double series_at(Series *series, int64_t time_ns);

/* Drops what is needed only for lookups before a time. */
void series_forget(Series *series, int64_t before_ns);

/* Drops every other point, but not the first or the last. */
void series_thin(Series *series);

static inline Point series_last(const Series *series)
{
    return series->points[series->n - 1];
}
