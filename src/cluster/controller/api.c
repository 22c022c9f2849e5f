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

/* Users' questions beyond this many are turned away, and not queued. */
#define MAX_BACKLOG 200

typedef struct {
    Cluster *cluster;
    ControllerCall *call;
    uid_t uid;
    gboolean is_administrator;
    json_t *request;
    Work query; /* the route's */
} ApiCall;

/* One that gives NULL and no error replies later. */
typedef json_t *(*ApiHandler)(const ApiCall *ask, GError **error);

static json_t *take_report(const ApiCall *ask, GError **error)
{
    return reports_take(ask->cluster, ask->request, error);
}

static ApiCall *keep(const ApiCall *ask)
{
    ApiCall *copy = g_new(ApiCall, 1);
    *copy = *ask;
    json_incref(copy->request);
    return copy;
}

static void on_filed(gpointer data, json_t *parcel, json_t *summaries, const GError *error)
{
    g_autofree ApiCall *ask = data;
    g_autoptr(json_t) receipt = json_object();
    labels_settled(ask->cluster, parcel, summaries, error);
    if (!error)
        reports_note_delivery(ask->cluster,
                              json_get_string(json_object_get(parcel, "record"), "job_id", ""));
    controller_call_finish(ask->call, parcel, receipt, error);
}

static json_t *take_record(const ApiCall *ask, G_GNUC_UNUSED GError **error)
{
    worker_push(ask->cluster->accounting_writer, accounting_take_record, ask->request, on_filed,
                keep(ask));
    return NULL;
}

static const ClusterJob *job_asked_for(const ApiCall *ask)
{
    const char *id = json_get_string(ask->request, "job_id", NULL);
    const ClusterJob *job = id ? g_hash_table_lookup(ask->cluster->jobs, id) : NULL;
    if (id && !job && strchr(id, '_')) {
        FOR_EACH_JOB (ask->cluster, task)
            job = strcmp(slurm_text(task->row, "JobArrayID"), id) == 0 ? task : job;
    }
    return job && (ask->is_administrator || job_uid(job) == ask->uid) ? job : NULL;
}

static void on_settled(gpointer data, json_t *input, json_t *summaries, const GError *error)
{
    g_autofree ApiCall *ask = data;
    labels_settled(ask->cluster, input, summaries, error);
    worker_push(ask->cluster->readers, ask->query, ask->request, controller_call_finish, ask->call);
}

/* A question goes by way of the clerk, so that it sees all that has come in before it. */
static json_t *read_accounting(const ApiCall *ask, GError **error)
{
    Cluster *cluster = ask->cluster;
    const ClusterJob *job = job_asked_for(ask);
    const json_t *wanted = json_object_get(ask->request, "uid");
    if (!ask->is_administrator && wanted && json_number_value(wanted) != ask->uid) {
        error_failed(error, "only administrators can see other users' jobs");
        return NULL;
    }
    if (worker_backlog(cluster->readers) > MAX_BACKLOG) {
        error_failed(error, "the controller is busy with other questions; try again");
        return NULL;
    }
    if (job && reports_are_awaited(job) &&
        json_is_true(json_object_get(ask->request, "can_wait"))) {
        slurm_sync_look_up(cluster, job);
        return json_pack("{sb}", "again", TRUE);
    }
    if (!ask->is_administrator)
        json_object_set_new(ask->request, "uid", json_integer(ask->uid));
    worker_push(cluster->accounting_writer, accounting_settle, NULL, on_settled, keep(ask));
    return NULL;
}

static json_t *read_run(const ApiCall *ask, GError **error)
{
    const ClusterJob *job = job_asked_for(ask);
    if (job && job_is_running(job) && !reports_are_awaited(job) &&
        json_object_size(job->attempt.parts) > 0)
        return reports_describe_job(job);
    if (job && job_is(job, "PENDING") && slurm_number(job->row, "RestartCnt") == 0) {
        error_failed(error, "job %s has not started (see 'joulery budget --explain %s')", job->id,
                     job->id);
        return NULL;
    }
    return read_accounting(ask, error);
}

/* The site's rates are read afresh, since a table of prices grows. */
static json_t *read_accounts(const ApiCall *ask, GError **error)
{
    const Config *config_file = ask->cluster->config->config_file;
    if (!json_object_get(ask->request, "tariff")) {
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
        json_object_set_new(ask->request, "tariff", tariff_to_json(tariff));
    }
    if (ask->is_administrator && !json_object_get(ask->request, "job_id") &&
        !json_object_get(ask->request, "uid")) {
        totals_flush(ask->cluster);
        json_object_set_new(ask->request, "running_j", json_real(reports_running_j(ask->cluster)));
    }
    return read_accounting(ask, error);
}

static json_t *show_budget(const ApiCall *ask, G_GNUC_UNUSED GError **error)
{
    return status_budget(ask->cluster);
}

static json_t *set_budget(const ApiCall *ask, GError **error)
{
    const char *text = json_get_string(ask->request, "budget", NULL);
    if (power_is_meeting_nodes(ask->cluster) &&
        json_is_true(json_object_get(ask->request, "can_wait")))
        return json_pack("{sb}", "again", TRUE);
    if (!power_set_budget(ask->cluster, text, error))
        return NULL;
    hold_step(ask->cluster);
    cluster_log("%s set the budget to %s", user_name(ask->uid),
                text ? text : "the configuration's");
    return status_budget(ask->cluster);
}

static json_t *explain(const ApiCall *ask, GError **error)
{
    const ClusterJob *job = job_asked_for(ask);
    if (!job || !job->row) {
        error_input(error, "no job %s%s is queued or running (see squeue)",
                    json_get_string(ask->request, "job_id", ""),
                    ask->is_administrator ? "" : " of yours");
        return NULL;
    }
    g_autofree char *text = job_reason(ask->cluster, job);
    return json_pack("{ss ss so}", "job_id", job->id, "state", slurm_text(job->row, "State"),
                     "explanation", json_sprintf("Job %s %s.", job->id, text));
}

static json_t *show_nodes(const ApiCall *ask, G_GNUC_UNUSED GError **error)
{
    return status_nodes(ask->cluster);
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

static json_t *command_nodes(const ApiCall *ask, GError **error)
{
    json_t *commands = node_sleep_command(ask->cluster, ask->request, user_name(ask->uid), error);
    if (commands)
        worker_push(ask->cluster->slurm, run_updates, commands, controller_call_finish, ask->call);
    return NULL;
}

static json_t *clear_for_boot(const ApiCall *ask, GError **error)
{
    return node_sleep_clear_for_boot(ask->cluster, ask->request, error);
}

typedef enum {
    FOR_USERS,
    FOR_ADMINISTRATORS,
    FOR_AGENTS,
} ApiAccess;

static const struct {
    const char *path;
    ApiAccess audience;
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

static json_t *route(ApiCall *ask, const char *path, GError **error)
{
    const ControllerConfig *config = ask->cluster->config;
    for (size_t i = 0; i < G_N_ELEMENTS(ROUTES); i++) {
        if (strcmp(ROUTES[i].path, path) != 0)
            continue;
        ApiAccess audience = ROUTES[i].audience;
        ask->query = ROUTES[i].query;
        ask->is_administrator = audience != FOR_AGENTS &&
                                (ask->uid == 0 || ask->uid == config->address.controller_uid ||
                                 users_list_has(config->administrators, ask->uid));
        if (audience == FOR_AGENTS && ask->uid != 0 && ask->uid != config->agent_uid)
            error_failed(error, "only [cluster] agent-user may speak for a node");
        else if (audience == FOR_ADMINISTRATORS && !ask->is_administrator)
            error_failed(error, "only root and [cluster] administrators may do that");
        else
            return ROUTES[i].handle(ask, error);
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
