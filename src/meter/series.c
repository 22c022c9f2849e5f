#include "meter/series.h"

#include <string.h>

void series_init(Series *series, int64_t time_ns, double value)
{
    *series = (Series){.points = g_new(Point, 4), .n = 1, .capacity = 4};
    series->points[0] = (Point){time_ns, value};
}

void series_clear(Series *series)
{
    g_clear_pointer(&series->points, g_free);
}

void series_add(Series *series, int64_t time_ns, double value)
{
    if (time_ns <= series_last(series).time_ns) {
        series->points[series->n - 1].value = value;
        return;
    }
    if (series->n == series->capacity) {
        series->capacity *= 2;
        series->points = g_renew(Point, series->points, series->capacity);
    }
    series->points[series->n++] = (Point){time_ns, value};
}

/* The last point at or before a time, else the first. */
static const Point *seek(Series *series, int64_t time_ns)
{
    guint i = series->cursor;
    while (i > 0 && series->points[i].time_ns > time_ns)
        i--;
    while (i + 1 < series->n && series->points[i + 1].time_ns <= time_ns)
        i++;
    series->cursor = i;
    return &series->points[i];
}

double series_at(Series *series, int64_t time_ns)
{
    if (time_ns >= series_last(series).time_ns)
        return series_last(series).value;
    const Point *from = seek(series, time_ns), *to = from + 1;
    if (time_ns <= from->time_ns)
        return from->value;
    double along = (double)(time_ns - from->time_ns) / (double)(to->time_ns - from->time_ns);
    return from->value + along * (to->value - from->value);
}

void series_forget(Series *series, int64_t before_ns)
{
    const Point *first = seek(series, before_ns);
    series->n -= series->cursor;
    memmove(series->points, first, series->n * sizeof *first);
    series->cursor = 0;
}

void series_thin(Series *series)
{
    Point last = series_last(series);
    guint kept = 0;
    for (guint i = 0; i + 1 < series->n; i += 2)
        series->points[kept++] = series->points[i];
    series->points[kept++] = last;
    series->n = kept;
    series->cursor = 0;
}
