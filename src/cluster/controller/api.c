#include "cluster/controller/api.h"

#include <string.h>

#include "base/error.h"
#include "base/users.h"
#include "cluster/accounting/queries.h"
#include "cluster/controller/hold.h"
#include "cluster/controller/job_reason.h"
#include "cluster/controller/labels.h"
#include "cluster/controller/node_sleep.h"
#include "cluster/controller/power.h"
#include "cluster/controller/reports.h"
#include "cluster/controller/slurm.h"
#include "cluster/controller/slurm_sync.h"
#include "cluster/controller/status.h"
#include "cluster/controller/totals.h"
#include "model/tables/rates.h"

/* Users' queries are refused while this many are waiting. */
#define MAX_BACKLOG 200

typedef struct {
    Cluster *cluster;
    ControllerCall *call;
    uid_t uid;
    gboolean is_administrator;
    json_t *request;
    Work query; /* from the route */
} ApiCall;

/* A handler that returns NULL without an error replies later. */
typedef json_t *(*ApiHandler)(const ApiCall *api, GError **error);

static json_t *take_report(const ApiCall *api, GError **error)
{
    return reports_take(api->cluster, api->request, error);
}

static ApiCall *copy_call(const ApiCall *api)
{
    ApiCall *copy = g_new(ApiCall, 1);
    *copy = *api;
    json_incref(copy->request);
    return copy;
}

static void on_record_saved(gpointer data, json_t *delivery, json_t *summaries, const GError *error)
{
    g_autofree ApiCall *api = data;
    g_autoptr(json_t) receipt = json_object();
    labels_on_summaries(api->cluster, delivery, summaries, error);
    if (!error)
        reports_note_delivery(api->cluster, json_object_get(delivery, "record"));
    controller_call_finish(api->call, delivery, receipt, error);
}

static json_t *take_record(const ApiCall *api, G_GNUC_UNUSED GError **error)
{
    worker_push(api->cluster->accounting_writer, accounting_take_record, api->request,
                on_record_saved, copy_call(api));
    return NULL;
}

static const ClusterJob *requested_job(const ApiCall *api)
{
    const char *id = json_get_string(api->request, "job_id", NULL);
    const ClusterJob *job = id ? g_hash_table_lookup(api->cluster->jobs, id) : NULL;
    if (id && !job && strchr(id, '_')) {
        FOR_EACH_JOB (api->cluster, task)
            job = task->row && g_strcmp0(task->row->array_id, id) == 0 ? task : job;
    }
    return job && (api->is_administrator || job_uid(job) == api->uid) ? job : NULL;
}

static void on_writes_done(gpointer data, json_t *input, json_t *summaries, const GError *error)
{
    g_autofree ApiCall *api = data;
    labels_on_summaries(api->cluster, input, summaries, error);
    worker_push(api->cluster->accounting_readers, api->query, api->request, controller_call_finish,
                api->call);
}

/* A query first passes through the writer's queue, so that it sees every earlier write. */
static json_t *read_accounting(const ApiCall *api, GError **error)
{
    Cluster *cluster = api->cluster;
    const ClusterJob *job = requested_job(api);
    const json_t *wanted = json_object_get(api->request, "uid");
    if (!api->is_administrator && wanted && json_number_value(wanted) != api->uid) {
        error_failed(error, "only administrators can see other users' jobs");
        return NULL;
    }
    if (worker_backlog(cluster->accounting_readers) > MAX_BACKLOG) {
        error_failed(error, "the controller is busy with other queries; try again");
        return NULL;
    }
    if (job && reports_are_awaited(job) &&
        json_is_true(json_object_get(api->request, "can_wait"))) {
        slurm_sync_look_up(cluster, job);
        return json_pack("{sb}", "again", TRUE);
    }
    if (!api->is_administrator)
        json_object_set_new(api->request, "uid", json_integer(api->uid));
    worker_push(cluster->accounting_writer, accounting_settle, NULL, on_writes_done,
                copy_call(api));
    return NULL;
}

static json_t *read_run(const ApiCall *api, GError **error)
{
    const ClusterJob *job = requested_job(api);
    if (job && job_is_running(job) && !reports_are_awaited(job) &&
        json_object_size(job->attempt.records) > 0)
        return reports_describe_job(job);
    if (job && job_is(job, SLURM_JOB_PENDING) && job->row->n_restarts <= 0) {
        error_failed(error, "job %s has not started (see 'joulery budget --explain %s')", job->id,
                     job->id);
        return NULL;
    }
    return read_accounting(api, error);
}

/* The site's tariff is read for each query, since its table of prices may have grown. */
static json_t *read_accounts(const ApiCall *api, GError **error)
{
    const Config *config_file = api->cluster->config->config_file;
    if (!json_object_get(api->request, "tariff")) {
        TariffOptions options = {
            .price = (char *)config_get(config_file, "tariff", "price", NULL),
            .price_unit = (char *)config_get(config_file, "tariff", "price-unit", NULL),
            .carbon = (char *)config_get(config_file, "tariff", "carbon", NULL),
            .pue = (char *)config_get(config_file, "tariff", "pue", NULL),
            .table = {.timezone = (char *)config_get(config_file, "tariff", "timezone", NULL)}};
        g_autoptr(Tariff) tariff = tariff_read(&options, error);
        if (!tariff) {
            g_prefix_error(error, "the site's [tariff]: ");
            return NULL;
        }
        json_object_set_new(api->request, "tariff", tariff_to_json(tariff));
    }
    if (api->is_administrator && !json_object_get(api->request, "job_id") &&
        !json_object_get(api->request, "uid")) {
        totals_flush(api->cluster);
        json_object_set_new(api->request, "running_j", json_real(reports_running_j(api->cluster)));
    }
    return read_accounting(api, error);
}

static json_t *show_budget(const ApiCall *api, G_GNUC_UNUSED GError **error)
{
    return status_budget(api->cluster);
}

static json_t *set_budget(const ApiCall *api, GError **error)
{
    const char *text = json_get_string(api->request, "budget", NULL);
    if (power_awaits_first_reports(api->cluster) &&
        json_is_true(json_object_get(api->request, "can_wait")))
        return json_pack("{sb}", "again", TRUE);
    if (!power_set_budget(api->cluster, text, error))
        return NULL;
    hold_step(api->cluster);
    cluster_log("%s set the budget to %s", user_name(api->uid),
                text ? text : "the configuration's");
    return status_budget(api->cluster);
}

static json_t *explain(const ApiCall *api, GError **error)
{
    const ClusterJob *job = requested_job(api);
    if (!job || !job->row) {
        error_input(error, "no job %s%s is queued or running (see squeue)",
                    json_get_string(api->request, "job_id", ""),
                    api->is_administrator ? "" : " of yours");
        return NULL;
    }
    g_autofree char *text = job_reason(api->cluster, job);
    return json_pack("{ss ss so}", "job_id", job->id, "state", job->row->state_name, "explanation",
                     json_sprintf("Job %s %s.", job->id, text));
}

static json_t *show_nodes(const ApiCall *api, G_GNUC_UNUSED GError **error)
{
    return status_nodes(api->cluster);
}

static json_t *run_updates(G_GNUC_UNUSED gpointer unused, json_t *commands, GError **error)
{
    for (size_t i = 0; i < json_array_size(commands); i++) {
        g_autoptr(json_t) words = json_pack("[ss]", "scontrol", "update");
        json_array_extend(words, json_array_get(commands, i));
        g_autoptr(json_t) output = slurm_command(NULL, words, error);
        if (!output)
            return NULL;
    }
    return json_object();
}

static json_t *command_nodes(const ApiCall *api, GError **error)
{
    json_t *commands = node_sleep_command(api->cluster, api->request, user_name(api->uid), error);
    if (commands)
        worker_push(api->cluster->slurm, run_updates, commands, controller_call_finish, api->call);
    return NULL;
}

static json_t *clear_for_boot(const ApiCall *api, GError **error)
{
    return node_sleep_clear_for_boot(api->cluster, api->request, error);
}

typedef enum {
    FOR_USERS,
    FOR_ADMINISTRATORS,
    FOR_AGENTS,
} ApiAccess;

static const struct {
    const char *path;
    ApiAccess access;
    ApiHandler handle;
    Work query;
} ROUTES[] = {
    {"/v1/report", FOR_AGENTS, take_report},
    {"/v1/record", FOR_AGENTS, take_record},
    {"/v1/acct", FOR_USERS, read_accounts, query_acct},
    {"/v1/run", FOR_USERS, read_run, query_run},
    {"/v1/trace", FOR_USERS, read_accounting, query_trace},
    {"/v1/tags", FOR_USERS, read_accounting, query_tags},
    {"/v1/history", FOR_USERS, read_accounting, query_history},
    {"/v1/nodes", FOR_USERS, show_nodes},
    {"/v1/budget", FOR_USERS, show_budget},
    {"/v1/explain", FOR_USERS, explain},
    {"/v1/budget/set", FOR_ADMINISTRATORS, set_budget},
    {"/v1/nodes/command", FOR_ADMINISTRATORS, command_nodes},
    {"/v1/nodes/boot", FOR_ADMINISTRATORS, clear_for_boot},
};

static json_t *route(ApiCall *api, const char *path, GError **error)
{
    const ControllerConfig *config = api->cluster->config;
    for (size_t i = 0; i < G_N_ELEMENTS(ROUTES); i++) {
        if (strcmp(ROUTES[i].path, path) != 0)
            continue;
        ApiAccess access = ROUTES[i].access;
        api->query = ROUTES[i].query;
        api->is_administrator =
            access != FOR_AGENTS && (api->uid == 0 || api->uid == config->address.controller_uid ||
                                     users_list_has(config->administrators, api->uid));
        if (access == FOR_AGENTS && api->uid != 0 && api->uid != config->agent_uid)
            error_failed(error, "only [cluster] agent-user may report for a node");
        else if (access == FOR_ADMINISTRATORS && !api->is_administrator)
            error_failed(error, "only root and [cluster] administrators may do that");
        else
            return ROUTES[i].handle(api, error);
        return NULL;
    }
    error_input(error, "the controller has no such request (use the same version of joulery)");
    return NULL;
}

void api_handle(gpointer cluster, ControllerCall *call, const char *path, uid_t uid,
                json_t *request)
{
    g_autoptr(GError) error = NULL;
    json_t *reply = route(
        &(ApiCall){.cluster = cluster, .call = call, .uid = uid, .request = request}, path, &error);
    if (reply)
        controller_call_reply(call, reply);
    else if (error)
        controller_call_refuse(call, error);
}
