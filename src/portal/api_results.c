/* Routes for measurements, in the same formats as `report`, `compare` and `export`. */
#include <string.h>

#include "portal/api.h"
#include "portal/jobs.h"
#include "portal/runner/job_folder.h"
#include "runs/report/export.h"
#include "runs/report/page.h"
#include "runs/report/power.h"
#include "runs/report/run_page.h"
#include "runs/report/sides.h"
#include "runs/store/store.h"
#include "runs/store/summary.h"

#define MAX_SIDES 12

/* A live plot is fetched every second, so it gets only this fraction of a report's points. */
#define LIVE_POINTS 0.1

/* The folders of a job's measured runs. */
static GPtrArray *find_runs(const PortalRequest *request, const json_t *job, GError **error)
{
    g_autofree char *store = jobs_folder(request->portal->settings, row_integer(job, "id"));
    g_autoptr(json_t) result = job_folder_load(store, JOB_RESULT_FILE);
    g_auto(GStrv) ids = json_to_strv(json_object_get(result, "runs"));
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    for (char **id = ids; *id; id++) {
        char *folder = store_find_run(store, *id, NULL);
        if (folder)
            g_ptr_array_add(folders, folder);
    }
    if (folders->len > 0)
        return g_steal_pointer(&folders);
    http_error(error, HTTP_CONFLICT, "submission %lld has no measurement", row_integer(job, "id"));
    return NULL;
}

static json_t *side_of_job(const PortalRequest *request, json_int_t id, GError **error)
{
    g_autoptr(json_t) job = request_job(request, id, error);
    g_autoptr(GPtrArray) folders = job ? find_runs(request, job, error) : NULL;
    if (!folders)
        return NULL;
    gboolean is_own =
        json_equal(json_object_get(job, "user"), json_object_get(request->user, "name"));
    g_autofree char *name =
        g_strdup_printf("#%lld %s%s%s", id, json_get_string(job, "title", ""),
                        is_own ? "" : ", by ", is_own ? "" : json_get_string(job, "user", ""));
    g_autoptr(json_t) side = side_new(name);
    for (guint i = 0; i < folders->len; i++) {
        g_autoptr(json_t) summary = summary_load(folders->pdata[i], error);
        if (!summary)
            return NULL;
        side_add(side, summary, folders->pdata[i]);
    }
    return g_steal_pointer(&side);
}

static gboolean add_sides(json_t *sides, const PortalRequest *request, const char *list,
                          GError **error)
{
    g_auto(GStrv) ids = g_strsplit(list ? list : "", ",", MAX_SIDES + 1);
    if (!*ids || g_strv_length(ids) > MAX_SIDES)
        return error_input(error, "name 1 to %d submissions, as in ?jobs=3,7", MAX_SIDES);
    for (char **text = ids; *text; text++) {
        gint64 id = 0;
        if (!g_ascii_string_to_signed(*text, 10, 1, G_MAXINT64, &id, NULL))
            return error_input(error, "'%s' is not a submission's number", *text);
        if (json_array_append_new(sides, side_of_job(request, id, error)) != 0)
            return FALSE;
    }
    return TRUE;
}

json_t *api_get_report(PortalRequest *request, GError **error)
{
    g_autoptr(json_t) sides = json_array();
    return add_sides(sides, request, http_query(request->http, "jobs"), error)
               ? run_page_new(sides, error)
               : NULL;
}

json_t *api_download_report(PortalRequest *request, GError **error)
{
    g_autoptr(json_t) page = api_get_report(request, error);
    if (!page)
        return NULL;
    char *name = g_strdup_printf("joulery-%s.html", http_query(request->http, "jobs"));
    FILE *file = request_download(request, g_strdelimit(name, ",", '-'), error);
    g_autofree char *path = file ? g_strdup_printf("/proc/self/fd/%d", fileno(file)) : NULL;
    return path && page_write(page, path, error) ? json_object() : NULL;
}

/* The power of the latest run, which may be in progress. It is null until there are samples. */
json_t *api_get_power(PortalRequest *request, GError **error)
{
    g_autoptr(json_t) job = request_job(request, request->id, error);
    if (!job)
        return NULL;
    g_autofree char *store = jobs_folder(request->portal->settings, request->id);
    g_autofree char *folder = store_find_run(store, "last", NULL);
    g_autoptr(StoredRun) run = folder ? stored_run_open(folder, NULL) : NULL;
    if (!run || !(run->figures.time_s > 0))
        return json_pack("{sn}", "power");
    return json_pack("{so? ss}", "power", power_curves(run, LIVE_POINTS, NULL), "basis",
                     BASIS_NAMES[run->figures.total.job.basis]);
}

static const char *choose_run(const GPtrArray *folders, const char *text, GError **error)
{
    guint64 number = 1;
    if (!text || g_ascii_string_to_unsigned(text, 10, 1, folders->len, &number, NULL))
        return folders->pdata[number - 1];
    error_input(error, "'run' must be from 1 to %u", folders->len);
    return NULL;
}

json_t *api_download_power(PortalRequest *request, GError **error)
{
    const char *number = http_query(request->http, "run");
    g_autoptr(json_t) job = request_job(request, request->id, error);
    g_autoptr(GPtrArray) folders = job ? find_runs(request, job, error) : NULL;
    const char *folder = folders ? choose_run(folders, number, error) : NULL;
    g_autoptr(StoredRun) run = folder ? stored_run_open(folder, error) : NULL;
    g_autoptr(GPtrArray) groups = run ? hierarchy_select(run, &(Selection){0}, error) : NULL;
    FILE *file = groups ? request_download(request,
                                           g_strdup_printf("joulery-%lld-power-%s.csv", request->id,
                                                           number ? number : "1"),
                                           error)
                        : NULL;
    return file && export_traces(run, groups,
                                 &(ExportOptions){.format = EXPORT_CSV, .stream = file}, error)
               ? json_object()
               : NULL;
}
