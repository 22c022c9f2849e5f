#include "portal/api.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "portal/accounts.h"
#include "portal/auth.h"

typedef enum {
    ANYONE,
    USERS,
    LECTURERS
} RouteAccess;

typedef struct {
    const char *method, *path; /* '#' stands for a number */
    RouteAccess access;
    Route *route;
} RouteRow;

static const RouteRow ROUTES[] = {
    {"GET", "/api/server", ANYONE, api_get_server},
    {"POST", "/api/session", ANYONE, api_log_in},
    {"GET", "/api/session", USERS, api_get_session},
    {"DELETE", "/api/session", USERS, api_log_out},
    {"POST", "/api/password", USERS, api_change_password},
    {"GET", "/api/languages", USERS, api_list_languages},
    {"GET", "/api/programs", USERS, api_list_programs},
    {"POST", "/api/programs", USERS, api_save_program},
    {"GET", "/api/programs/#", USERS, api_get_program},
    {"DELETE", "/api/programs/#", USERS, api_delete_program},
    {"GET", "/api/jobs", USERS, api_list_jobs},
    {"POST", "/api/jobs", USERS, api_submit},
    {"GET", "/api/jobs/#", USERS, api_get_job},
    {"DELETE", "/api/jobs/#", USERS, api_delete_job},
    {"POST", "/api/jobs/#/cancel", USERS, api_cancel_job},
    {"GET", "/api/jobs/#/program", USERS, api_get_job_program},
    {"GET", "/api/jobs/#/power", USERS, api_get_power},
    {"GET", "/api/jobs/#/power.csv", USERS, api_download_power},
    {"GET", "/api/report", USERS, api_get_report},
    {"GET", "/api/report.html", USERS, api_download_report},
    {"GET", "/api/class", LECTURERS, api_get_class},
    {"GET", "/api/class.csv", LECTURERS, api_download_class},
};

static gboolean path_matches(const char *pattern, const char *path, json_int_t *id)
{
    for (; *pattern; pattern++) {
        if (*pattern == '#' && g_ascii_isdigit(*path))
            *id = strtoll(path, (char **)&path, 10);
        else if (*pattern == '#' || *pattern != *path++)
            return FALSE;
    }
    return !*path;
}

static const RouteRow *find_route(PortalRequest *request, GError **error)
{
    const HttpRequest *http = request->http;
    const char *other_method = NULL;
    for (const RouteRow *row = ROUTES; row < ROUTES + G_N_ELEMENTS(ROUTES); row++) {
        if (!path_matches(row->path, http->path, &request->id))
            continue;
        if (strcmp(row->method, http->method) == 0)
            return row;
        other_method = row->method;
    }
    if (other_method)
        http_error(error, HTTP_METHOD_NOT_ALLOWED, "%s takes %s, not %s", http->path, other_method,
                   http->method);
    else
        http_error(error, HTTP_NOT_FOUND, "there is no %s", http->path);
    return NULL;
}

static gboolean authorize(PortalRequest *request, RouteAccess access, GError **error)
{
    if (access == ANYONE)
        return TRUE;
    if (!(request->user = auth_identify(request->portal, request->http, error)))
        return FALSE;
    if (account_is_lecturer(request->user))
        return TRUE;
    if (throttle_take(request->portal->requests, json_get_string(request->user, "name", ""),
                      clock_now_ns()))
        return http_error(error, HTTP_TOO_MANY_REQUESTS,
                          "too many requests; try again in a second");
    return access != LECTURERS ||
           http_error(error, HTTP_FORBIDDEN, "only a lecturer may see the class");
}

static gboolean parse_body(PortalRequest *request, GError **error)
{
    const GString *body = request->http->body;
    if (!body)
        return http_error(
            error, HTTP_CONTENT_TOO_LARGE,
            "a request, with all its files and input, may be at most %s",
            quantity_format(portal_settings_limit(request->portal->settings, "request_bytes"),
                            UNIT_BYTE)
                .text);
    json_error_t cause = {.text = "it is an array"};
    request->body = body->len ? json_loadb(body->str, body->len, 0, &cause) : json_object();
    return json_is_object(request->body) ||
           error_input(error, "the request must be a JSON object: %s",
                       request->body ? "it is an array" : cause.text);
}

static void reply(HttpRequest *http, HttpStatus status, const json_t *document)
{
    g_autofree char *text = json_dumps(document, JSON_COMPACT | JSON_REAL_PRECISION(15));
    http_reply(http, status, "application/json", text, strlen(text));
}

static gboolean reply_with_file(const PortalRequest *request, GError **error)
{
    g_autoptr(GMappedFile) file =
        fflush(request->file) == 0 || error_system(error, "cannot make the file")
            ? g_mapped_file_new_from_fd(fileno(request->file), FALSE, error)
            : NULL;
    if (!file)
        return FALSE;
    g_autofree char *disposition =
        g_strdup_printf("attachment; filename=\"%s\"", request->file_name);
    http_reply(request->http, HTTP_OK,
               g_str_has_suffix(request->file_name, ".csv") ? "text/csv; charset=utf-8"
                                                            : "application/octet-stream",
               g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
    http_reply_add_header(request->http, "Content-Disposition", disposition);
    return TRUE;
}

static gboolean serve(PortalRequest *request, GError **error)
{
    const RouteRow *row = find_route(request, error);
    if (!row || !authorize(request, row->access, error) ||
        !auth_check_origin(request->portal, request->http, error) || !parse_body(request, error))
        return FALSE;
    g_autoptr(json_t) document = row->route(request, error);
    if (!document || (strcmp(row->method, "GET") != 0 &&
                      !portal_database_flush(request->portal->database, error)))
        return FALSE;
    if (request->file)
        return reply_with_file(request, error);
    reply(request->http, HTTP_OK, document);
    if (request->cookie)
        http_reply_add_header(request->http, "Set-Cookie", request->cookie);
    return TRUE;
}

void api_answer(Portal *portal, HttpRequest *http)
{
    PortalRequest request = {.portal = portal, .http = http};
    g_autoptr(GError) error = NULL;
    if (!serve(&request, &error))
        api_refuse(http, error);
    http_reply_add_header(http, "Cache-Control", "no-store");
    json_decref(request.user);
    json_decref(request.body);
    g_clear_pointer(&request.file, fclose);
    g_free(request.file_name);
    g_free(request.cookie);
}

void api_refuse(HttpRequest *http, const GError *error)
{
    g_autoptr(json_t) document = json_pack("{so}", "error", json_text(error->message));
    if (http_error_status(error) == HTTP_INTERNAL_SERVER_ERROR)
        fprintf(stderr, "joulery: %s\n", error->message);
    reply(http, http_error_status(error), document);
}

FILE *request_download(PortalRequest *request, char *name, GError **error)
{
    request->file_name = name;
    if (!(request->file = fdopen(memfd_create("download", MFD_CLOEXEC), "w")))
        error_system(error, "cannot make %s", name);
    return request->file;
}
