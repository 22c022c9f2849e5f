#include "runs/import/feed.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

Feed *feed_new(Channel channel)
{
    Feed *feed = g_new0(Feed, 1);
    feed->channel = channel;
    return feed;
}

void feed_free(Feed *feed)
{
    if (feed->spool)
        fclose(feed->spool);
    g_free(feed);
}

static void spill(Feed *feed)
{
    if (!feed->spool)
        feed->spool = tmpfile();
    if (!feed->spool ||
        fwrite(feed->block, sizeof(Point), feed->filled, feed->spool) < feed->filled)
        feed->failure = errno;
    feed->filled = 0;
}

static gboolean add_point(Feed *feed, Point point)
{
    if (feed->n > 0 && point.time_ns < feed->last.time_ns)
        return FALSE;
    if (feed->n++ == 0)
        feed->first = point;
    else if (feed->n_steps < FEED_STEPS_SEEN && point.time_ns > feed->last.time_ns)
        feed->steps_ns[feed->n_steps++] = point.time_ns - feed->last.time_ns;
    if (feed->filled == FEED_BLOCK)
        spill(feed);
    feed->last = feed->block[feed->filled++] = point;
    return TRUE;
}

/* A meter with no reading gives the end of a 16-bit range, for however long that lasts. */
static gboolean is_placeholder(double power_w)
{
    return fabs(power_w - G_MAXINT16) <= 1 || fabs(power_w - G_MAXUINT16) <= 1;
}

static void count_power(Feed *feed, double power_w)
{
    if (!is_placeholder(power_w)) {
        double held_w = fmin(power_w, fmin(feed->earlier_w[0], feed->earlier_w[1]));
        feed->sustained_w = MAX(feed->sustained_w, held_w);
        feed->earlier_w[0] = feed->earlier_w[1];
        feed->earlier_w[1] = power_w;
    }
    if (power_w > 0) {
        int octave = ilogb(power_w);
        feed->n_by_octave[CLAMP(octave, 0, FEED_OCTAVES - 1)]++;
    }
}

double feed_usual_w(const Feed *feed)
{
    size_t n_all = 0, n_below = 0;
    for (int octave = 0; octave < FEED_OCTAVES; octave++)
        n_all += feed->n_by_octave[octave];
    for (int octave = 0; n_all > 0; octave++) {
        n_below += feed->n_by_octave[octave];
        if (2 * n_below >= n_all)
            return ldexp(2, octave);
    }
    return 0;
}

gboolean feed_power(Feed *feed, int64_t time_ns, double power_w)
{
    count_power(feed, power_w);
    return add_point(feed, (Point){time_ns, power_w});
}

gboolean feed_energy(Feed *feed, int64_t from_ns, int64_t to_ns, double energy_j)
{
    if (to_ns > from_ns)
        count_power(feed, energy_j * 1e9 / (double)(to_ns - from_ns));
    /* A gap shorter than one interval comes only from the rounding of times. */
    gboolean is_gap = feed->n > 0 && from_ns - feed->last.time_ns > to_ns - from_ns;
    if (is_gap)
        feed->gap_ns += from_ns - feed->last.time_ns;
    if (feed->n == 0 || is_gap)
        add_point(feed, (Point){from_ns, feed->last.value});
    return add_point(feed, (Point){to_ns, feed->last.value + energy_j * 1e6});
}

static int compare_times(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

int64_t feed_period_ns(Feed *feed)
{
    qsort(feed->steps_ns, (size_t)feed->n_steps, sizeof(int64_t), compare_times);
    return feed->steps_ns[feed->n_steps / 2];
}

void feed_rewind(Feed *feed)
{
    if (!feed->spool)
        return;
    spill(feed);
    if (fseek(feed->spool, 0, SEEK_SET) != 0)
        feed->failure = errno;
}

gboolean feed_next(Feed *feed, Point *point)
{
    if (feed->position == feed->filled && feed->spool) {
        feed->filled = fread(feed->block, sizeof(Point), FEED_BLOCK, feed->spool);
        feed->position = 0;
    }
    if (feed->position == feed->filled)
        return FALSE;
    *point = feed->block[feed->position++];
    return TRUE;
}
