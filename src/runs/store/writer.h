/* Writes one node's part of a run: its trace and its record.
 *
 * Nothing here fails. What cannot be stored becomes a flag in the record, which stays whole in
 * memory whatever happens on disk.
 */
#pragma once

#include "base/flag.h"
#include "meter/accumulator.h"
#include "meter/meter.h"
#include "runs/store/run_place.h"

typedef struct RunWriter RunWriter;

/* Keeps a reference to the record (see record_new), which the caller may go on adding to.
 * The disk is first touched by run_writer_flush or run_writer_finish. */
RunWriter *run_writer_new(const RunPlace *place, json_t *record, Meter *meter, GArray *channels,
                          int64_t start_ns);
void run_writer_free(RunWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunWriter, run_writer_free)

/* Notes a sample. Every sample counts towards the peak; those that are `kept` become rows. */
void run_writer_sample(RunWriter *writer, int64_t time_ns, gboolean kept);

/* Adds a column that is not energy. Only before the first flush. */
void run_writer_add_column(RunWriter *writer, const char *name);

/* Gives those columns' values, which may be TRACE_ABSENT, for the first row from that time on.
 * Other rows have empty cells. */
void run_writer_set_cells(RunWriter *writer, int64_t time_ns, const int64_t *values);

/* Puts the job's CPU time so far in the trace, so that it survives if the meter is killed. */
void run_writer_set_cpu_time(RunWriter *writer, double cpu_s);

/* The job's part of each channel, for the samples that are not flushed yet. */
double *run_writer_weights(RunWriter *writer);

/* Sets a function to call after each sample enters the accumulator, when its totals are final. */
typedef void (*SampleListener)(const Accumulator *accumulator, gpointer data);
void run_writer_listen(RunWriter *writer, SampleListener listener, gpointer data);

const Accumulator *run_writer_accumulator(const RunWriter *writer);

/* Writes the samples for which every channel has reported, and the totals up to `now_ns`. */
void run_writer_flush(RunWriter *writer, int64_t now_ns);

/* After meter_finish: writes the rest of the trace, and sets the record's figures. */
void run_writer_finish(RunWriter *writer, int64_t end_ns);

/* Stores the record as complete. */
void run_writer_commit(RunWriter *writer);

/* The run's folder, or NULL if it could not be made. */
const char *run_writer_folder(const RunWriter *writer);

/* The path for a further file of this node, such as ".regions.csv". NULL without a folder. */
char *run_writer_path(const RunWriter *writer, const char *suffix);

/* For a daemon that goes on adding to a record: flags it, has the next flush store it again, and
 * sets its figures to those so far. */
void run_writer_flag(RunWriter *writer, FlagCode code, const char *message);
void run_writer_save_soon(RunWriter *writer);
void run_writer_update_figures(RunWriter *writer);
