/* The stages of shell scripts: `joulery mark` writes them, and the meter reads them.
 *
 * A stage holds everything that runs during it, so stages have a profile of their own.
 */
#pragma once

#include "profile/profile.h"

/* Leaves a mark in a meter's folder. Without a meter it does nothing, and succeeds. `stage` is
 * empty to end the stage, and NULL to leave it as it is. */
gboolean stages_mark(const char *folder, const char *stage, double work, GError **error);

typedef struct {
    char *path;
    off_t offset;
    GHashTable *open; /* each rank's stage */
    int64_t sampled_ns;
    double work;
} Stages;

Stages *stages_new(const char *folder);
void stages_free(Stages *stages);

/* Adds the time since the last sample to the profile's shares. Returns whether new marks are still
 * to read. */
gboolean stages_sample(Stages *stages, Profile *profile, int64_t from_ns, int64_t now_ns,
                       gboolean has_news);
