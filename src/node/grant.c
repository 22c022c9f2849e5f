#include "node/grant.h"

#include <sys/stat.h>
#include <utime.h>

#include "base/clock.h"
#include "base/file.h"

#define GRANT_FORMAT 1

void grant_load(Grant *grant, const char *state_folder)
{
    *grant = (Grant){g_build_filename(state_folder, "grant.json", NULL)};
    g_autoptr(json_t) stored = json_load_file(grant->path, 0, NULL);
    grant->held.fallback_w = json_get_number(stored, "fallback_w");
    grant->held.cap_w = json_get_number(stored, "lowered_w");
    grant->held.is_for_idling = json_is_true(json_object_get(stored, "is_for_idling"));
    grant->held.duration_s = json_get_number(stored, "duration_s");
    grant->held.until_ns = clock_now_ns() + (int64_t)(grant->held.duration_s * 1e9);
}

double grant_idle_until_s(const char *state_folder)
{
    g_auto(Grant) grant;
    struct stat status;
    grant_load(&grant, state_folder);
    return grant.held.is_for_idling && stat(grant.path, &status) == 0
               ? (double)status.st_mtime + 1 + grant.held.duration_s
               : 0;
}

void grant_clear(Grant *grant)
{
    g_clear_pointer(&grant->path, g_free);
}

static double lowered_w(const GrantFields *fields)
{
    return fields->cap_w < fields->fallback_w ? fields->cap_w : 0;
}

gboolean grant_take(Grant *grant, const GrantFields *fields, GError **error)
{
    if (fields->fallback_w != grant->held.fallback_w ||
        lowered_w(fields) != lowered_w(&grant->held)) {
        g_autoptr(json_t) stored =
            json_pack("{si sb sf sf sf}", "format", GRANT_FORMAT, "is_for_idling",
                      fields->is_for_idling != 0, "fallback_w", fields->fallback_w, "lowered_w",
                      lowered_w(fields), "duration_s", fields->duration_s);
        /* Only the fallback needs fsync: after a power failure, any lease has expired. */
        gboolean is_new_fallback = fields->fallback_w != grant->held.fallback_w;
        g_autofree char *folder = g_path_get_dirname(grant->path);
        g_mkdir_with_parents(folder, 0755);
        if (!json_save(stored, grant->path, error) ||
            (is_new_fallback && !file_sync(grant->path, error)))
            return FALSE;
    } else if (fields->is_for_idling) {
        utime(grant->path, NULL);
    }
    grant->held = *fields;
    return TRUE;
}

double grant_cap_w(Grant *grant, int64_t now_ns)
{
    if (now_ns >= grant->held.until_ns)
        grant->held.cap_w = 0;
    return grant->held.cap_w > 0 ? grant->held.cap_w : grant->held.fallback_w;
}

double grant_exit_cap_w(Grant *grant, int64_t now_ns)
{
    return MIN(grant_cap_w(grant, now_ns), grant->held.fallback_w);
}
