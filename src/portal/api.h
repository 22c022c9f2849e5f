/* The JSON API, which docs/portal-api.md describes. A route is a function and a row in api.c. */
#pragma once

#include "portal/http_error.h"
#include "portal/portal.h"

typedef struct {
    Portal *portal;
    HttpRequest *http;
    json_t *user; /* NULL on a route that needs no login */
    json_t *body;
    json_int_t id; /* the number in the path */

    char *cookie; /* a Set-Cookie header for the reply */
    FILE *file;   /* from request_download */
    char *file_name;
} PortalRequest;

/* Returns the reply's document, or NULL after an error. */
typedef json_t *Route(PortalRequest *request, GError **error);

void api_answer(Portal *portal, HttpRequest *http);
void api_refuse(HttpRequest *http, const GError *error);

/* Makes the reply a download, in place of the JSON document, and returns the stream to write it
 * to. Takes ownership of the name. */
FILE *request_download(PortalRequest *request, char *name, GError **error);

/* A job's row. Another user's job gives 404, unless the request is a lecturer's. */
json_t *request_job(const PortalRequest *request, json_int_t id, GError **error);

Route api_get_server, api_get_session, api_log_in, api_log_out, api_change_password;
Route api_list_languages, api_list_programs, api_save_program, api_get_program, api_delete_program;
Route api_submit, api_list_jobs, api_get_job, api_get_job_program, api_cancel_job, api_delete_job;
Route api_get_power, api_download_power, api_get_report, api_download_report;
Route api_get_class, api_download_class;
