/* A source of readings. It only says which channels it has, and reads them.
 *
 * To add one, write a file that defines a Source and give it a row in sources.c.
 */
#pragma once

#include "base/clock.h"
#include "meter/channel.h"
#include "model/node.h"
#include "sense/load.h"
#include "sense/sysroot.h"

typedef struct {
    Sysroot *root;
    const MachineFacts *machine;
    Load *load;
    const GArray *earlier;     /* the channels of the sources before this one */
    gboolean wants_duplicates; /* also open what `earlier` covers, to list it */
    GArray *channels;          /* this source's own */
} Discovery;

/* The job that is being measured, as far as a device's share depends on it. */
typedef struct {
    const GPtrArray *environments; /* a GStrv for each of its ranks on this node */
    GHashTable *pids;
    gboolean is_allocated; /* a scheduler gave it its resources */
} Tenant;

typedef struct {
    const char *name;

    /* Whether a call can take long. If so, all but `is_present` and `share` run on a thread. */
    gboolean blocks;

    /* Optional: a quick look that saves starting that thread. */
    gboolean (*is_present)(const Discovery *discovery);

    /* Declares the channels, and returns what the other functions get as `state`. */
    gpointer (*open)(Discovery *discovery);

    /* Reads the channel that was declared as number `index`. `reading->time_ns` is already set. */
    gboolean (*read)(gpointer state, guint index, Reading *reading);

    /* Optional: the part of a device that is the job's, from 0 to 1. Negative if it cannot tell. */
    double (*share)(gpointer state, guint index, const Tenant *tenant);

    void (*close)(gpointer state);
} Source;

/* In order of preference, ending in NULL. */
extern const Source *const SOURCES[];

/* Declares a channel. Its source, and a believable `max_w` for its part, are filled in if unset. */
void discovery_add(Discovery *discovery, Channel channel);
