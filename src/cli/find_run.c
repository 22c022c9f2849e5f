#include "cli/find_run.h"

#include <string.h>

#include "base/error.h"
#include "base/install.h"
#include "base/subprocess.h"
#include "runs/store/store.h"

/* The helper exists only where joulery was built for clusters, and prints nothing outside one. */
static char *fetch_from_controller(const char *id, gboolean with_traces, GError **error)
{
    g_autofree char *program = install_path("libexec/joulery", "joulery-fetch");
    g_auto(SubprocessResult) result = {0};
    if (!subprocess_run((char *[]){program, (char *)id, with_traces ? NULL : "--no-traces", NULL},
                        &(SubprocessOptions){.inherits_stderr = TRUE}, &result, NULL) ||
        !*result.out)
        return NULL;
    if (result.exit_status == 0)
        return g_steal_pointer(&result.out);
    g_set_error_literal(error, JOULERY_ERROR, result.exit_status, result.out);
    return NULL;
}

/* The controller's record covers the whole job, while one in the store covers a command in it. So
 * the controller comes first, unless the user named a store that has the job. */
static char *find_run(const char *store, const char *name, gboolean with_traces, GError **error)
{
    if (!store_is_job_id(name))
        return store_find_run(store, name, error);

    g_autofree char *usual_store = store_locate(NULL);
    g_autoptr(GError) refusal = NULL;
    char *folder = strcmp(store, usual_store) != 0 ? store_find_job(store, name) : NULL;
    if (!folder)
        folder = fetch_from_controller(name, with_traces, &refusal);
    if (!folder)
        folder = store_find_run(store, name, refusal ? NULL : error);
    if (!folder && refusal)
        g_propagate_error(error, g_steal_pointer(&refusal));
    return folder;
}

char *cli_find_run(const char *store, const char *name, GError **error)
{
    return find_run(store, name, TRUE, error);
}

char *cli_find_records(const char *store, const char *name, GError **error)
{
    return find_run(store, name, FALSE, error);
}
