/* A knob is one control of one device. A driver finds its knobs, and reads and writes them.
 *
 * To add a driver, write a file that defines a KnobDriver and give it a row in knob.c. Most knobs
 * are a number in a file, and need only `discover`.
 */
#pragma once

#include "base/protocol/settings.h"
#include "meter/sensors/sysroot.h"

#define KNOB_MAX_FILES 3

/* For a device that reports no minimum cap: the fraction of its default cap below which caps are
 * seldom met. */
#define KNOB_CAP_FLOOR 0.4

typedef struct KnobDriver KnobDriver;

/* Its strings are static or interned. */
typedef struct {
    const KnobDriver *driver;
    Sysroot *root;
    Control control;
    const char *id;   /* its key in the journal, so it must survive a restart */
    const char *part; /* the part whose channel measures the device; may be NULL */

    double min, max;
    double step;     /* values are rounded down to a multiple of this, unless it is 0, */
    GArray *choices; /* or to one of these doubles, unless it is NULL */
    double floor;    /* the lowest value that joulery picks by itself; 0 means `min` */

    GArray *cpus; /* for a CPU's clock or governor: the CPUs that it acts on */

    /* For a CPU's clock. */
    double shown_max;      /* what its file shows when nothing limits it */
    double base;           /* where `max` stands for boost: the highest clock without it */
    gboolean shares_boost; /* setting `base` switches boost off for every CPU */

    /* For a GPU: the names that a request may give it. */
    const char *gpu_address; /* on the PCI bus */
    int gpu_index;           /* NVML's, for a board with no known address */
    const char *gpu_uuid;    /* may be NULL */

    /* What is saved, and restored in this order. The first holds the value, in units of `scale`. */
    const char *files[KNOB_MAX_FILES + 1];
    double scale;
    gboolean is_delayed; /* a write shows only after a moment */
    gpointer device;

    /* For a knob whose value goes away with its driver: the inode number of its folder, by
     * which a saved value is known to be void. */
    int64_t inode;
} Knob;

/* Any function but `discover` may be NULL, and the default then reads and writes `files`. A
 * function that fails sets errno or the error. `saved` is what `save` returned. */
struct KnobDriver {
    void (*discover)(Sysroot *root, GPtrArray *knobs);
    gboolean (*read)(const Knob *knob, double *value);
    /* `is_strict`: allow no bursts above a cap either. */
    gboolean (*write)(const Knob *knob, double value, gboolean is_strict, char *const *saved,
                      GError **error);
    GStrv (*save)(const Knob *knob, GError **error);
    gboolean (*restore)(const Knob *knob, char *const *saved, GError **error);

    /* Whether the firmware refuses every write. This may write the present value to find out. */
    gboolean (*is_locked)(const Knob *knob);
    /* Whether the knob shows a lower limit of someone else's, and not the value that it holds. */
    gboolean (*is_masked)(const Knob *knob);
};

/* Every knob of the machine. */
GPtrArray *knobs_discover(Sysroot *root);

/* An inventory (see meter/sensors/inventory.h) that changes when the knobs may have. */
json_t *knobs_inventory(Sysroot *root);

/* For drivers: adds a copy. */
void knobs_add(GPtrArray *knobs, const KnobDriver *driver, Sysroot *root, Knob knob);

/* Rounds a requested value to one that the device accepts. */
double knob_round(const Knob *knob, double value);

gboolean knob_read(const Knob *knob, double *value);
gboolean knob_write(const Knob *knob, double value, gboolean is_strict, char *const *saved,
                    GError **error);
GStrv knob_save(const Knob *knob, GError **error);
gboolean knob_restore(const Knob *knob, char *const *saved, GError **error);

/* Whether errno is one that the kernel gives for a limit that the firmware has locked. */
gboolean knob_errno_is_lock(void);

/* For drivers: the default reading and writing of `files`. */
GStrv knob_save_files(const Knob *knob, GError **error);
gboolean knob_put_text(const Knob *knob, int file, const char *text, GError **error);
gboolean knob_put(const Knob *knob, int file, double value, GError **error);
double knob_saved_value(const Knob *knob, char *const *saved, int file);

/* For a knob without files, whose one value is saved in units of `scale` and written back. */
GStrv knob_save_value(const Knob *knob, double value);
gboolean knob_restore_value(const Knob *knob, char *const *saved, GError **error);
