/* One open source, and when to read each of its channels. Private to meter/sensors/.
 *
 * A source that can block gets a thread, which queues its readings. No function here waits for that
 * thread beyond a deadline, so a source that hangs loses only its own channels.
 */
#pragma once

#include "meter/meter.h"
#include "meter/sensors/source.h"

typedef struct SourceReader SourceReader;

/* Starts to open a source. NULL if it is not present. */
SourceReader *reader_open(const Source *source, const Discovery *discovery);

/* Appends the source's channels. If it has not opened by the deadline, they are predicted. */
void reader_declare(SourceReader *reader, GArray *channels, int64_t deadline_us);

/* Returns FALSE if the source hangs. Its thread then still uses what `discovery` pointed to. */
gboolean reader_close(SourceReader *reader);

/* Starts reading, now that the channels have their roles. */
void reader_begin(SourceReader *reader, const GArray *channels);

/* Feeds the meter what is due or, with `all`, whatever can be read without blocking. */
void reader_sample(SourceReader *reader, Meter *meter, int64_t now_ns, gboolean all);

/* For the start and the end of a run: asks the thread for fresh readings, and then waits for them.
 * A stream is waited for only at the end, and only if its next reading is due soon. */
void reader_request(SourceReader *reader, gboolean is_end);
void reader_await(SourceReader *reader, int64_t deadline_us);

/* Feeds the meter the queued readings. Polled readings are dated no later than `latest_ns`. */
void reader_drain(SourceReader *reader, Meter *meter, int64_t latest_ns);

/* Overwrites `weights` for the channels whose source knows the job's part of them. */
void reader_share(SourceReader *reader, const MeasuredJob *measured_job, double *weights);

/* The longest that reader_sample may be put off without losing accuracy. */
int64_t reader_longest_period_ns(const SourceReader *reader);
