/* The lecturer's table of the class's submissions. */
#include <string.h>

#include "base/table/writer.h"
#include "portal/api.h"

#define SELECT_ROWS(which)                                                                         \
    "SELECT name AS user, full_name, jobs.id, title, language, "                                   \
    "  strftime('%Y-%m-%dT%H:%M:%SZ', submitted_s, 'unixepoch') AS submitted, "                    \
    "  coalesce(outcome, state) AS outcome, runs, time_s, job_energy_j, "                          \
    "  job_energy_j / time_s AS job_power_w, basis "                                               \
    "FROM users LEFT JOIN (" which ") AS jobs ON jobs.user = users.id "                            \
    "WHERE role = 'student' OR jobs.id IS NOT NULL ORDER BY name, jobs.id"

#define MATCHING "FROM jobs WHERE (:title IS NULL OR instr(lower(title), lower(:title)))"

/* In a query with max() or min(), SQLite takes the other columns from the row with that value. */
static const char *const VIEWS[][2] = {
    {"latest", SELECT_ROWS("SELECT *, max(id) " MATCHING " GROUP BY user")},
    {"best", SELECT_ROWS("SELECT *, min(job_energy_j) " MATCHING
                         " AND job_energy_j IS NOT NULL GROUP BY user")},
    {"all", SELECT_ROWS("SELECT * " MATCHING)},
};

static const char *const COLUMNS[] = {"user",     "full_name",    "id",          "title",
                                      "language", "submitted",    "outcome",     "runs",
                                      "time_s",   "job_energy_j", "job_power_w", "basis"};

/* A student with no matching submission still gets a row. */
static json_t *load_rows(const PortalRequest *request, GError **error)
{
    const char *show = http_query(request->http, "show"),
               *title = http_query(request->http, "title");
    for (size_t i = 0; i < G_N_ELEMENTS(VIEWS); i++) {
        if (!show || strcmp(show, VIEWS[i][0]) == 0)
            return portal_database_long_query(
                request->portal->database, VIEWS[i][1],
                json_pack("{so*}", "title", title && *title ? json_text(title) : NULL), error);
    }
    error_input(error, "'show' must be latest, best or all");
    return NULL;
}

json_t *api_get_class(PortalRequest *request, GError **error)
{
    return json_pack("{so}", "rows", load_rows(request, error));
}

json_t *api_download_class(PortalRequest *request, GError **error)
{
    g_autoptr(json_t) rows = load_rows(request, error), columns = json_object();
    TableWriter writer = {rows ? request_download(request, g_strdup("joulery-class.csv"), error)
                               : NULL};
    if (!writer.stream)
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(COLUMNS); i++)
        json_object_set_new(columns, COLUMNS[i], json_true());
    table_write_keys(&writer, columns);
    for (size_t i = 0; i < json_array_size(rows); i++)
        table_write_members(&writer, columns, json_array_get(rows, i));
    return json_object();
}
