#include "cluster/client/fetch.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "runs/store/store.h"
#include "runs/store/summary.h"

#define SETTLE_ATTEMPTS 300

json_t *fetch_settled(ControllerClient *client, const char *path, json_t *request, GError **error)
{
    g_autoptr(json_t) owned = request;
    for (int attempt = 1;; attempt++) {
        json_object_set_new(owned, "can_wait", json_boolean(attempt < SETTLE_ATTEMPTS));
        json_t *reply = controller_client_ask(client, path, json_incref(owned), error);
        if (!json_object_get(reply, "again"))
            return reply;
        json_decref(reply);
        g_usleep(100 * G_TIME_SPAN_MILLISECOND);
    }
}

static gboolean fetch_trace(ControllerClient *client, const char *job_id, const char *stem,
                            const char *folder, GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/%s.csv", folder, stem);
    if (access(path, F_OK) == 0)
        return TRUE;
    g_autoptr(json_t) reply = controller_client_ask(
        client, "/v1/trace", json_pack("{ss ss}", "job_id", job_id, "stem", stem), error);
    const char *trace = json_get_string(reply, "trace", NULL);
    return reply && (!trace || g_file_set_contents(path, trace, -1, error));
}

static gboolean save(const json_t *document, const char *folder, const char *stem, GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/%s.json", folder, stem);
    return json_save(document, path, error);
}

char *fetch_job(ControllerClient *client, const char *job_id, gboolean with_traces, GError **error)
{
    g_autoptr(json_t) run =
        fetch_settled(client, "/v1/run", json_pack("{so}", "job_id", json_text(job_id)), error);
    if (!run)
        return NULL;
    /* A running job's figures change, so they get a folder that is emptied each time. */
    const char *id = json_get_string(run, "id", NULL);
    g_autofree char *name = g_uri_escape_string(id ? id : job_id, NULL, FALSE);
    g_autofree char *folder =
        g_build_filename(g_get_user_cache_dir(), "joulery", id ? "jobs" : "running", name, NULL);
    if (!id)
        store_remove_run(folder, NULL);
    if (g_mkdir_with_parents(folder, 0700) != 0) {
        error_system(error, "cannot make %s", folder);
        return NULL;
    }

    const char *stem = NULL;
    const json_t *record = NULL;
    json_object_foreach (json_object_get(run, "records"), stem, record) {
        if (strchr(stem, '/'))
            continue;
        if (!save(record, folder, stem, error) ||
            (id && with_traces && !fetch_trace(client, job_id, stem, folder, error)))
            return NULL;
    }
    return save(json_object_get(run, "labels"), folder, LABELS_STEM, error)
               ? g_steal_pointer(&folder)
               : NULL;
}
