#include "cluster/controller/controller.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/users.h"
#include "cluster/controller/admission.h"
#include "cluster/controller/api.h"
#include "cluster/controller/budget_state.h"
#include "cluster/controller/hold.h"
#include "cluster/controller/labels.h"
#include "cluster/controller/node_sleep.h"
#include "cluster/controller/power.h"
#include "cluster/controller/slowdown.h"
#include "cluster/controller/slurm.h"
#include "cluster/controller/slurm_sync.h"
#include "cluster/controller/status.h"
#include "cluster/controller/totals.h"

#define TICK_MS 50

/* Planning jobs and dividing the budget each take at most this fraction of the time. */
#define DUTY_SHARE 0.05

/* The cluster's totals are saved once in this many report intervals. */
#define REPORTS_PER_FLUSH 6

static void run_if_due(Cluster *cluster, DutyCycle *cycle, void (*step)(Cluster *cluster))
{
    double began_s = steady_s();
    if (!cycle->is_wanted || began_s < cycle->next_s)
        return;
    cycle->is_wanted = FALSE;
    step(cluster);
    cycle->took_s = steady_s() - began_s;
    cycle->next_s = began_s + MIN(cycle->took_s / DUTY_SHARE, cluster->config->address.report_s);
}

static gboolean on_tick(gpointer data)
{
    Cluster *cluster = data;
    cluster->poll.is_wanted |= cluster->binds && hold_has_arrival(cluster);
    slurm_sync_poll(cluster);
    run_if_due(cluster, &cluster->decision, admission_decide);
    run_if_due(cluster, &cluster->division, power_divide);
    return G_SOURCE_CONTINUE;
}

static gboolean on_step(gpointer data)
{
    Cluster *cluster = data;
    double now_s = steady_s();
    slowdown_step(cluster, now_s - cluster->stepped_s);
    cluster->stepped_s = now_s;
    hold_step(cluster);
    node_sleep_step(cluster);
    cluster->division.is_wanted = TRUE;
    return G_SOURCE_CONTINUE;
}

static gboolean on_flush(gpointer data)
{
    Cluster *cluster = data;
    totals_flush(cluster);
    worker_push(cluster->accounting_writer, accounting_settle, NULL, labels_on_summaries, cluster);
    return G_SOURCE_CONTINUE;
}

static gboolean read_slurm_conf(gpointer data);

static void on_slurm_conf(gpointer data, G_GNUC_UNUSED json_t *input, json_t *slurm_conf,
                          const GError *error)
{
    Cluster *cluster = data;
    cluster->has_slurmdbd =
        strstr(json_get_string(slurm_conf, "AccountingStorageType", ""), "slurmdbd") != NULL;
    if (error)
        g_timeout_add_seconds(10, read_slurm_conf, cluster);
}

static gboolean read_slurm_conf(gpointer data)
{
    worker_push(((Cluster *)data)->slurm, slurm_config, NULL, on_slurm_conf, data);
    return G_SOURCE_REMOVE;
}

static gboolean quit(gpointer loop)
{
    g_main_loop_quit(loop);
    return G_SOURCE_CONTINUE;
}

/* Two controllers would each hand out the whole budget. The lock lasts as long as the process. */
static gboolean lock_state_folder(const ControllerConfig *config, GError **error)
{
    const char *folder = config->state_folder;
    if (geteuid() != config->address.controller_uid)
        return error_failed(
            error,
            "the controller must run as %s, the only user who can decode the nodes' "
            "MUNGE credentials (or set [cluster] controller-user everywhere)",
            user_name(config->address.controller_uid));
    int fd = g_mkdir_with_parents(folder, 0700) == 0 ? open(folder, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return error_system(error, "cannot make %s", folder);
    return flock(fd, LOCK_EX | LOCK_NB) == 0 ||
           error_failed(error, "another controller is using %s", folder);
}

gboolean controller_run(gboolean is_advisory, GError **error)
{
    static Cluster cluster;
    ControllerConfig *config = controller_config_load(error);
    umask(077);
    if (!config || !lock_state_folder(config, error))
        return FALSE;
    config->is_advisory |= is_advisory;
    g_autofree char *path = g_build_filename(config->state_folder, "books.db", NULL);
    cluster = (Cluster){
        .config = config,
        .accounting = accounting_open(path, config->store, error),
        .stepped_s = steady_s(),
        .nodes = g_hash_table_new(g_str_hash, g_str_equal),
        .jobs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, job_free),
        .models = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .partitions = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, partition_free),
        .lookups = json_object(),
        .poll.is_wanted = TRUE,
    };
    ControllerHttpOptions options = {.host = config->listen_host,
                                     .port = config->listen_port,
                                     .munge_socket = config->address.munge_socket,
                                     .agent_uid = config->agent_uid,
                                     .on_call = api_handle,
                                     .metrics = status_metrics,
                                     .data = &cluster};
    if (!cluster.accounting || !budget_state_open(&cluster, error) || !totals_open(&cluster, error))
        return FALSE;
    cluster.slurm = worker_new(1, NULL);
    cluster.accounting_writer = worker_new(1, cluster.accounting);
    cluster.accounting_readers = worker_new(2, cluster.accounting);
    power_divide(&cluster);
    if (config->has_slurm)
        read_slurm_conf(&cluster);

    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
    guint report_ms = (guint)(config->address.report_s * 1e3);
    signal(SIGPIPE, SIG_IGN);
    g_timeout_add(TICK_MS, on_tick, &cluster);
    g_timeout_add(MIN(report_ms / 2, 1000), on_step, &cluster);
    g_timeout_add(REPORTS_PER_FLUSH * report_ms, on_flush, &cluster);
    /* Wait for the first poll of Slurm, so that the first requests see its jobs and nodes. */
    while (config->has_slurm && cluster.polled_s == 0 && !cluster.slurm_warning &&
           steady_s() < cluster.recovered_s)
        g_main_context_iteration(NULL, TRUE);
    if (!controller_http_start(&options, error))
        return FALSE;
    cluster_log("listening on %s:%s", config->listen_host, config->listen_port);
    g_unix_signal_add(SIGTERM, quit, loop);
    g_unix_signal_add(SIGINT, quit, loop);
    g_main_loop_run(loop);

    totals_flush(&cluster);
    worker_free(cluster.accounting_writer);
    accounting_close(cluster.accounting);
    return TRUE;
}
