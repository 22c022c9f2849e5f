#include "profile/stages.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "lib/protocol/launcher.h"
#include "profile/probe_folder.h"

gboolean stages_mark(const char *folder, const char *stage, double work, GError **error)
{
    MeterPage *page = folder ? probe_folder_map_page(folder, 0) : NULL;
    if (!page)
        return TRUE;
    ProbeMark mark = {.time_ns = clock_now_ns(),
                      .rank = launcher_rank(),
                      .is_stage = stage != NULL,
                      .work = work};
    g_strlcpy(mark.name, stage ? stage : "", sizeof mark.name);
    g_autofree char *path = g_build_filename(folder, PROBE_MARKS_FILE, NULL);
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    gboolean is_written = fd >= 0 && write(fd, &mark, sizeof mark) == sizeof mark;
    if (!is_written)
        error_system(error, "cannot leave a mark in %s", path);
    if (fd >= 0)
        close(fd);
    page->arrivals++;
    probe_folder_unmap_page(page);
    return is_written;
}

Stages *stages_new(const char *folder)
{
    Stages *stages = g_new(Stages, 1);
    *stages = (Stages){.path = g_build_filename(folder, PROBE_MARKS_FILE, NULL),
                       .offset = 0,
                       .open = g_hash_table_new(NULL, NULL)};
    return stages;
}

void stages_free(Stages *stages)
{
    g_free(stages->path);
    g_hash_table_unref(stages->open);
    g_free(stages);
}

/* Ranks that are in different stages share the node. */
static void advance(Stages *stages, Profile *profile, int64_t to_ns)
{
    double length_s = ns_to_s(MAX(to_ns - stages->sampled_ns, 0));
    stages->sampled_ns = MAX(to_ns, stages->sampled_ns);
    guint n = g_hash_table_size(stages->open);
    if (n == 0)
        profile_at(profile, PROFILE_ROOT)->share_s += length_s;
    GHashTableIter iter;
    gpointer open;
    g_hash_table_iter_init(&iter, stages->open);
    while (g_hash_table_iter_next(&iter, NULL, &open)) {
        ProfileState *state = profile_at(profile, GPOINTER_TO_UINT(open));
        state->share_s += length_s / n;
        state->elapsed_s += length_s / n;
        state->thread_s += length_s;
    }
}

static void apply(Stages *stages, Profile *profile, ProbeMark *mark)
{
    stages->work += mark->work;
    if (!mark->is_stage)
        return;
    advance(stages, profile, mark->time_ns);
    mark->name[PROBE_MAX_NAME] = '\0';
    guint state = PROFILE_ROOT;
    if (*mark->name)
        state = profile_state(profile, state, &(ProbeState){.kind = STATE_USER}, mark->name);
    profile_at(profile, state)->calls++;
    g_hash_table_insert(stages->open, GINT_TO_POINTER(mark->rank), GUINT_TO_POINTER(state));
}

gboolean stages_sample(Stages *stages, Profile *profile, int64_t from_ns, int64_t now_ns,
                       gboolean has_news)
{
    stages->sampled_ns = from_ns;
    int fd = has_news ? open(stages->path, O_RDWR | O_CLOEXEC) : -1;
    gboolean has_more = FALSE;
    ProbeMark mark;
    while (fd >= 0 && !has_more && pread(fd, &mark, sizeof mark, stages->offset) == sizeof mark) {
        has_more = mark.time_ns > now_ns;
        if (!has_more) {
            apply(stages, profile, &mark);
            stages->offset += sizeof mark;
        }
    }
    if (fd >= 0) {
        /* The folder is in memory, which a script that marks for weeks must not fill. */
        (void)fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, stages->offset);
        close(fd);
    }
    advance(stages, profile, now_ns);
    return has_more;
}
