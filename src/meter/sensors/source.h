/* A source of readings. It only says which channels it has, and reads them.
 *
 * To add one, write a file that defines a Source and give it a row in sources.c.
 */
#pragma once

#include "base/clock.h"
#include "meter/channel.h"
#include "meter/sensors/gpus.h"
#include "meter/sensors/load.h"
#include "meter/sensors/sysroot.h"
#include "model/calibration.h"

typedef struct {
    Sysroot *root;
    const MachineFacts *machine;
    Load *load;
    const GArray *earlier;     /* the channels of the sources before this one */
    gboolean wants_duplicates; /* also open what `earlier` covers, to list it */
    GArray *channels;          /* this source's own */
    gboolean wants_cores;      /* also open a channel for each core */
    GPtrArray *gpus;
    const Calibration *calibration; /* may be NULL */
    const char *instance;           /* the NAME of this source's section in the configuration */
    gboolean is_predicting;         /* see Source.predict */
    int stop_fd; /* for a source that streams: becomes readable when it must stop */
} Discovery;

/* Where a source that streams puts its readings. */
typedef struct ReadingQueue ReadingQueue;

void reading_queue_push(ReadingQueue *queue, guint index, const Reading *reading);

/* Says why readings may be missing, for the run's flags. NULL clears the problem. */
void reading_queue_set_problem(ReadingQueue *queue, const char *problem);

typedef struct {
    const char *name;

    /* Whether a call can take long. If so, `open`, `read`, `stream` and `close` run on a thread. */
    gboolean blocks;

    /* If so, it is opened once for each section [name NAME] of the configuration, and not
     * otherwise. */
    gboolean is_configured;

    /* Optional: a quick look that saves starting that thread. */
    gboolean (*is_present)(const Discovery *discovery);

    /* Declares the channels, and returns what the other functions get as `state`. */
    gpointer (*open)(Discovery *discovery);

    /* Optional: if `open` is slow, this declares without blocking the channels that `open` will
     * probably find, so that the job can start. Each is read once `open` has declared a channel of
     * the same part and kind. */
    void (*predict)(Discovery *discovery);

    /* Reads the channel that was declared as number `index`. `reading->time_ns` is already set. */
    gboolean (*read)(gpointer state, guint index, Reading *reading);

    /* Instead of `read`: queues readings as they arrive, and returns NULL once `stop_fd` is
     * readable. If it ends earlier it returns the reason, and its channels are left out from then
     * on. */
    const char *(*stream)(gpointer state, ReadingQueue *queue, int stop_fd);

    /* Optional: the part of a device that is the job's, from 0 to 1. Negative if it cannot tell. */
    double (*share)(gpointer state, guint index, const MeasuredJob *measured_job);

    void (*close)(gpointer state);
} Source;

/* In order of preference, ending in NULL. */
extern const Source *const SOURCES[];

/* Declares a channel. Its source and its `max_w` are filled in later, if unset. */
void discovery_add(Discovery *discovery, Channel channel);

/* Declares a board's counter of microjoules. */
void discovery_add_gpu_counter(Discovery *discovery, const Gpu *gpu);

/* The counter of the core that a CPU is a thread of, without its unit. */
Channel core_channel(Sysroot *root, int cpu);

/* Declares that a source is there but cannot be used at all. */
void discovery_add_failure(Discovery *discovery, const char *name, const char *cause,
                           const char *remedy);

/* For a part with a name of the user's own, such as disk/ssd, returns its component. Else NULL. */
const char *part_whole(Sysroot *root, const char *part);

/* Sets `whole` for channels that are pieces of one part. That is the case when several channels
 * name the same part, or when one names a part that the machine lacks, such as disk/ssd. */
void discovery_join_pieces(Discovery *discovery);
