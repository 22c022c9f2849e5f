/* Something that watches a job beside the meter, and adds what it learns to the node's record.
 *
 * To add one, write a file that defines an Observer and give it a row in observers.c. Any of its
 * functions may be NULL.
 */
#pragma once

#include "job/counters.h"
#include "job/options.h"
#include "meter/sensors/sensors.h"
#include "runs/store/writer.h"

/* The run that is being recorded on this node. `meter` and `writer` are set once it starts. */
typedef struct {
    const JobOptions *options;
    Sensors *sensors;
    json_t *record;
    Counters *counters;
    Meter *meter;
    RunWriter *writer;
    int64_t start_ns;
    GHashTable *pids; /* the job's processes, as last counted; NULL where there is no job */
} Recording;

typedef struct {
    /* In the node's meter, before the start. Whatever it puts in `handout` reaches `prepare`. */
    gpointer (*open)(const Recording *recording, json_t *handout);

    /* In each rank, before its command starts. A failure means that the command does not. */
    gboolean (*prepare)(const JobOptions *options, const json_t *handout, GStrv *environment,
                        GError **error);

    /* When the meter and the writer exist. */
    void (*start)(gpointer state, const Recording *recording);

    /* After each sample has been fed to the meter. It must be quick. */
    void (*sample)(gpointer state, const Recording *recording, int64_t now_ns);

    /* Twice a second, before and after the trace is written. */
    void (*before_flush)(gpointer state, const Recording *recording, int64_t now_ns);
    void (*flush)(gpointer state, const Recording *recording, int64_t now_ns);

    /* When the record has its figures, and before it is stored. */
    void (*finish)(gpointer state, const Recording *recording);

    void (*close)(gpointer state);
} Observer;

/* Ends in NULL. */
extern const Observer *const OBSERVERS[];

/* This process's environment, as every observer wants the command to have it. NULL on failure. */
GStrv observers_prepare(const JobOptions *options, const json_t *handout, GError **error);
