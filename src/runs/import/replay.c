#include "runs/import/replay.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/flag.h"
#include "meter/bounds.h"
#include "meter/tree.h"
#include "runs/import/align.h"
#include "runs/store/store.h"
#include "runs/store/writer.h"

#define SAMPLES_PER_FLUSH 1024

/* A feed on its way into the meter, whose time counts from the start of the run. */
typedef struct {
    const Log *log;
    Feed *feed;
    TimeWindow window;
    int64_t shift_ns;
    Point fed, next;
    gboolean has_begun, has_next;
} FeedCursor;

static void advance(FeedCursor *player)
{
    player->has_next = feed_next(player->feed, &player->next);
    player->next.time_ns += player->shift_ns;
}

static void feed_point(Meter *meter, int channel, Point point)
{
    meter_feed(meter, channel,
               &(Reading){.time_ns = point.time_ns,
                          .count = (uint64_t)(point.value + 0.5),
                          .power_w = point.value});
}

static gboolean is_in_bounds(const Channel *channel, Point point)
{
    return channel->kind == CHANNEL_COUNTER || bounds_allow(channel, point.value);
}

/* Feeds readings until one has reached `time_ns`, so that the meter need not guess at that time. */
static void play_until(FeedCursor *player, Meter *meter, int channel, int64_t time_ns)
{
    while (player->has_next &&
           (player->has_begun ? player->fed.time_ns < time_ns : player->next.time_ns <= time_ns)) {
        Point from = player->fed, to = player->next;
        if (player->has_begun && from.time_ns < 0 && to.time_ns > 0 &&
            is_in_bounds(&player->feed->channel, from) && is_in_bounds(&player->feed->channel, to))
            feed_point(meter, channel,
                       (Point){0, from.value + (to.value - from.value) * (double)-from.time_ns /
                                                   (double)(to.time_ns - from.time_ns)});
        feed_point(meter, channel, to);
        player->fed = to;
        player->has_begun = TRUE;
        advance(player);
    }
}

/* The trace has a row wherever a channel that counts has a reading, if not too close to the last.
 */
static int64_t next_sample_ns(const GArray *channels, const FeedCursor *players,
                              int64_t earliest_ns, int64_t end_ns)
{
    for (guint i = 0; i < channels->len; i++) {
        const FeedCursor *player = &players[i];
        if (!channel_is_added(channel_at(channels, i)))
            continue;
        if (player->has_begun && player->fed.time_ns >= earliest_ns)
            end_ns = MIN(end_ns, player->fed.time_ns);
        else if (player->has_next)
            end_ns = MIN(end_ns, MAX(player->next.time_ns, earliest_ns));
    }
    return end_ns;
}

static void play(const GArray *channels, FeedCursor *players, Meter *meter, RunWriter *writer,
                 int64_t end_ns)
{
    int64_t spacing_ns = INT64_MAX, time_ns = 0;
    for (guint i = 0; i < channels->len; i++)
        spacing_ns = MIN(spacing_ns, channel_at(channels, i)->period_ns / 2 + 1);
    for (int64_t n = 1;; n++) {
        for (guint i = 0; i < channels->len; i++) {
            if (players[i].has_begun || time_ns == 0)
                play_until(&players[i], meter, (int)i, time_ns);
        }
        /* The meter must note that a late log was silent before that log's first reading is fed. */
        for (guint i = 0; i < channels->len; i++) {
            if (!players[i].has_begun && players[i].next.time_ns <= time_ns) {
                run_writer_flush(writer, players[i].next.time_ns);
                play_until(&players[i], meter, (int)i, time_ns);
            }
        }
        if (time_ns == end_ns)
            return;
        run_writer_sample(writer, time_ns, TRUE);
        if (n % SAMPLES_PER_FLUSH == 0)
            run_writer_flush(writer, time_ns);
        time_ns = next_sample_ns(channels, players, time_ns + spacing_ns, end_ns);
    }
}

static TimeWindow choose_window(const GArray *channels, const FeedCursor *players)
{
    TimeWindow by_role[2] = {{INT64_MAX, INT64_MIN}, {INT64_MAX, INT64_MIN}};
    for (guint i = 0; i < channels->len; i++) {
        const Channel *channel = channel_at(channels, i);
        if (!channel_is_added(channel))
            continue;
        TimeWindow *all = &by_role[channel->role == ROLE_CONTAINER], own = players[i].window;
        *all = (TimeWindow){MIN(all->from_ns, own.from_ns), MAX(all->to_ns, own.to_ns)};
    }
    return by_role[by_role[1].from_ns < by_role[1].to_ns];
}

static void flag_player(json_t *flags, const GArray *channels, guint index,
                        const FeedCursor *players, TimeWindow run)
{
    const Channel *channel = channel_at(channels, index);
    const FeedCursor *player = &players[index];
    const char *path = player->log->path;
    TimeWindow own = player->window;
    int64_t outside_ns = MAX(0, run.from_ns - own.from_ns) + MAX(0, own.to_ns - run.to_ns);
    int64_t missing_ns =
        MAX(0, own.from_ns - run.from_ns) + MAX(0, run.to_ns - own.to_ns) + player->feed->gap_ns;
    if (channel->doubles >= 0)
        flag_add(flags, FLAG_LOG_DOUBLES, "%s measures the same %s as %s, so it is not added", path,
                 channel->part, players[channel->doubles].log->path);
    else if (channel_is_added(channel) && outside_ns > channel->period_ns + NS_PER_S)
        flag_add(flags, FLAG_LOG_CUT, "%s of %s lie outside the whole node's log, and are left out",
                 quantity_format(ns_to_s(outside_ns), UNIT_S).text, path);
    if (channel_is_added(channel) && missing_ns > channel->period_ns + NS_PER_S)
        flag_add(flags, FLAG_LOG_PARTIAL, "%s says nothing about %s of the run", path,
                 quantity_format(ns_to_s(missing_ns), UNIT_S).text);
}

/* Fails if the meter believed none of the channels that make up the total. */
static gboolean check_any_believed(const GArray *channels, Meter *meter, const Log *log,
                                   GError **error)
{
    for (guint i = 0; i < channels->len; i++) {
        if (channel_is_added(channel_at(channels, i)) && meter_total(meter, (int)i).is_known)
            return TRUE;
    }
    g_autoptr(json_t) flags = json_array();
    meter_flags(meter, flags);
    const char *fault = flag_message(flag_with_effect(flags, EFFECT_SENSOR_FAULT));
    return error_input(
        error, "%s has no reading that can be used (%.*s); check that the meter was measuring",
        log->path, (int)strcspn(fault, ";"), fault);
}

char *replay_logs(const GPtrArray *logs, json_t *record, const char *store, GError **error)
{
    g_autoptr(GArray) channels = channels_new();
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(FeedCursor));
    g_autoptr(json_t) flags = json_array();
    for (guint i = 0; i < logs->len; i++) {
        const Log *log = logs->pdata[i];
        json_array_extend(flags, log->flags);
        for (guint j = 0; j < log->feeds->len; j++) {
            FeedCursor player = {.log = log,
                                 .feed = log->feeds->pdata[j],
                                 .window = align_window(log, log->feeds->pdata[j])};
            g_array_append_val(all, player);
            g_array_append_val(channels, player.feed->channel);
        }
    }
    tree_arrange(channels);
    FeedCursor *players = (FeedCursor *)all->data;
    TimeWindow run = choose_window(channels, players);
    if (run.from_ns >= run.to_ns) {
        error_input(error, "%s measures only pieces of a processor, which give no total",
                    players->log->path);
        return NULL;
    }
    for (guint i = 0; i < channels->len; i++) {
        players[i].shift_ns = players[i].log->shift_ns - run.from_ns;
        advance(&players[i]);
        flag_player(flags, channels, i, players, run);
    }

    /* The run's id says when it was imported, so that it is the `last`. */
    g_autoptr(Meter) meter = meter_new(channels, 0);
    g_autoptr(RunWriter) writer =
        run_writer_new(&(RunPlace){.store = store}, record, meter, channels, 0);
    run_writer_flush(writer, 0);
    json_object_set_new(record, "start_unix_us", json_integer(run.from_ns / NS_PER_US));
    int64_t end_ns = run.to_ns - run.from_ns;
    play(channels, players, meter, writer, end_ns);
    meter_finish(meter, end_ns);
    if (!check_any_believed(channels, meter, players->log, error)) {
        if (run_writer_folder(writer))
            store_remove_run(run_writer_folder(writer), NULL);
        return NULL;
    }
    run_writer_finish(writer, end_ns);
    json_array_extend(json_object_get(record, "flags"), flags);
    run_writer_commit(writer);

    size_t i = 0;
    const json_t *flag = NULL;
    json_array_foreach (json_object_get(record, "flags"), i, flag) {
        if (flag_code(flag) == FLAG_NOT_STORED) {
            error_failed(error, "%s", flag_message(flag));
            return NULL;
        }
    }
    return g_strdup(run_writer_folder(writer));
}
