/* A channel is one stream of readings about one part of a machine.
 *
 * A source says which part each of its channels covers, as a path, and knows nothing of other
 * sources. tree.h works out from the paths what contains what.
 *
 *     node                      everything that the machine draws
 *     platform                  the board, as the processor's firmware sees it
 *     module/N                  a superchip: processor, memory and GPUs
 *     cpu, cpu/N, cpu/N/core    all sockets, one socket, a piece of one
 *     dram/N, gpu/N, accelerator/N, disk/NAME    likewise
 *     other                     a model's figure for the rest of the machine
 */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef enum {
    COMPONENT_CPU,
    COMPONENT_DRAM,
    COMPONENT_GPU,
    COMPONENT_ACCELERATOR,
    COMPONENT_DISK,
    COMPONENT_OTHER,
    N_COMPONENTS,
} Component;

typedef enum {
    CHANNEL_COUNTER, /* readings are cumulative energy */
    CHANNEL_POWER,
} ChannelKind;

typedef enum {
    ROLE_COUNTED,   /* added to its component */
    ROLE_CONTAINER, /* an outer meter; its energy less the channels inside it is `other` */
    ROLE_DETAIL,    /* recorded but not added, because another channel covers it */
    ROLE_STANDBY,   /* read, in case a better channel for the same part fails */
    ROLE_UNUSED,
    N_ROLES,
} Role;

extern const char *const COMPONENT_NAMES[N_COMPONENTS + 1];
extern const char *const ROLE_NAMES[N_ROLES + 1];

/* Its strings are static or interned (see channel_text), so a channel is copied by value. */
typedef struct {
    const char *name;
    const char *source;
    const char *part;
    const char *whole;  /* the part that it and others of its source add up to, or NULL */
    const char *label;  /* for people; may be NULL */
    const char *denied; /* why it cannot be read, or NULL */
    const char *remedy; /* the step that would unlock it */

    ChannelKind kind;
    gboolean is_fragment;      /* covers too little to represent its component */
    gboolean includes_dram;    /* a processor channel that also covers memory */
    gboolean includes_cpu;     /* a GPU channel that also covers a processor and its memory */
    gboolean lacks_descriptor; /* it is denied only because too many files are open */
    gboolean is_streamed;      /* readings arrive unasked, with their own timestamps */
    int64_t refresh_ns;        /* how often the sensor has a new value */
    int64_t period_ns;         /* how often to read it; 0 means at every sample */

    /* Its part draws no more than max_w, and no less than min_w when idle or busy_min_w when fully
     * busy. See bounds.h. */
    double min_w, busy_min_w, max_w;
    double rated_w;          /* a socket's rating, or a GPU's highest power limit; 0 if unknown */
    gboolean is_by_position; /* its part is only inferred from its number */

    double unit_uj;     /* counters: the energy of one count */
    uint64_t max_count; /* counters: the last value before a wrap; 0 where it is not known */

    gboolean is_estimate;
    gboolean is_calibrated; /* estimates: from a model of this very kind of machine */
    double low, high;       /* estimates: the truth lies between these multiples of the value */
    double joint_low, joint_high; /* the same for the sum of the model's channels */
    double idle_w;                /* drives: the power with no I/O, where known */

    /* Set by tree_arrange. */
    Component component;
    Role role;
    int parent;  /* the index of the channel that contains it, or -1 */
    int doubles; /* the index of the better channel that covers the same part, or -1 */
} Channel;

#define channel_at(channels, index) (&g_array_index(channels, Channel, index))

GArray *channels_new(void);

/* Formats a string and interns it, so it is never freed. */
const char *channel_text(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Whether a path is a part that a sensor can cover. */
gboolean part_is_valid(const char *part);

/* Whether `part` is `outer`, or lies inside it. */
gboolean part_within(const char *part, const char *outer);

/* Whether it can be read, and measures the whole of its part. */
static inline gboolean channel_is_sensor(const Channel *channel)
{
    return !channel->is_estimate && !channel->denied && !channel->is_fragment;
}

/* Whether any such channel covers some of a part, such as "cpu". */
gboolean channels_have_sensor(const GArray *channels, const char *part);

/* Whether any channel, readable or not, is of just that part. */
gboolean channels_have_part(const GArray *channels, const char *part);

/* Whether it is a column of the trace. */
static inline gboolean channel_is_traced(const Channel *channel)
{
    return channel->role <= ROLE_DETAIL;
}

/* Whether it goes into the machine's total. */
static inline gboolean channel_is_added(const Channel *channel)
{
    return channel->role <= ROLE_CONTAINER;
}

typedef struct {
    int64_t time_ns;
    uint64_t count;    /* for a counter */
    double power_w;    /* for a power channel */
    int64_t window_ns; /* the power is the mean over this long before time_ns; 0 for an instant */
    gboolean has_load;
    double load;    /* how busy the part has been since its last reading, from 0 to 1 */
    double rated_w; /* a GPU's highest power limit, which its driver may give late; or 0 */
} Reading;

/* Energy, and how far to trust it. */
typedef struct {
    gboolean is_known;
    double energy_uj;
    double estimated_uj; /* the part of it that no sensor gave */
    double low_uj;
    double high_uj;
} Total;

/* "measured", "estimated" or "mixed". */
const char *total_basis(const Total *total);

/* sum += scale * term */
void total_add(Total *sum, const Total *term, double scale);
