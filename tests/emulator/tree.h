/* The files that the emulator serves. Paths are absolute, and folders appear as they are needed.
 *
 *     tree_text("package-0", "%s/name", zone);
 *     *tree_file("%s/energy_uj", zone) = (File){0400, show_energy, .data = counter};
 */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct Sensor Sensor;

/* Callbacks return 0 or an errno value. */
typedef struct {
    mode_t mode;
    int (*show)(void *data, GString *out);
    int (*store)(void *data, const char *text); /* makes the file a knob */
    void *data;
    Sensor *sensor;        /* whose faults opening and reading suffer */
    void *(*open)(void *); /* makes it a stream: each read shows anew, given what this allocated */
    int (*ioctl)(unsigned request, void *argument, int access_mode);
} File;

typedef struct Node {
    const char *path;
    GHashTable *children; /* of a folder: name to Node */
    struct Node *target;  /* of a symbolic link */
    File file;
    guint64 inode; /* as in sysfs, a new one each time that its driver is loaded */
    gboolean is_unloaded;
    gboolean is_busy;            /* its file gives EBUSY */
    void (*on_load)(void *data); /* gets the file's data */
} Node;

File *tree_file(const char *format, ...) G_GNUC_PRINTF(1, 2);
void tree_folder(const char *format, ...) G_GNUC_PRINTF(1, 2);
void tree_link(const char *target, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Read-only files that hold one line. A NULL text makes no file. */
void tree_text(const char *text, const char *format, ...) G_GNUC_PRINTF(2, 3);
void tree_number(guint64 number, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Removes or brings back the paths that match a shell pattern, with all that is in them. A link
 * takes its target along. Returns whether any matched. */
gboolean tree_set_loaded(const char *pattern, gboolean is_loaded);

/* The node at a path, following every link but the last, or NULL. */
Node *tree_find(const char *path);
