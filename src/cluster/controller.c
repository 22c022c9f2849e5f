#include "cluster/controller.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/users.h"
#include "cluster/admission.h"
#include "cluster/api.h"
#include "cluster/gate.h"
#include "cluster/labels.h"
#include "cluster/ledger.h"
#include "cluster/naps.h"
#include "cluster/power.h"
#include "cluster/progress.h"
#include "cluster/roster.h"
#include "cluster/slurm.h"
#include "cluster/status.h"
#include "cluster/totals.h"

#define TICK_MS 50

/* Deciding and dividing each take at most this part of the time. */
#define PACE_SHARE 0.05

/* The books get the totals once in so many report intervals. */
#define REPORTS_PER_FLUSH 6

static void run_paced(Cluster *cluster, Pace *pace, void (*step)(Cluster *cluster))
{
    double began_s = steady_s();
    if (!pace->is_wanted || began_s < pace->next_s)
        return;
    pace->is_wanted = FALSE;
    step(cluster);
    pace->took_s = steady_s() - began_s;
    pace->next_s = began_s + MIN(pace->took_s / PACE_SHARE, cluster->charter->address.report_s);
}

static gboolean on_tick(gpointer data)
{
    Cluster *cluster = data;
    cluster->poll.is_wanted |= cluster->binds && gate_has_arrival(cluster);
    roster_poll(cluster);
    run_paced(cluster, &cluster->decision, admission_decide);
    run_paced(cluster, &cluster->division, power_divide);
    return G_SOURCE_CONTINUE;
}

static gboolean on_step(gpointer data)
{
    Cluster *cluster = data;
    double now_s = steady_s();
    progress_step(cluster, now_s - cluster->stepped_s);
    cluster->stepped_s = now_s;
    gate_step(cluster);
    naps_step(cluster);
    cluster->division.is_wanted = TRUE;
    return G_SOURCE_CONTINUE;
}

static gboolean on_flush(gpointer data)
{
    Cluster *cluster = data;
    totals_flush(cluster);
    worker_push(cluster->clerk, books_settle, NULL, labels_settled, cluster);
    return G_SOURCE_CONTINUE;
}

static gboolean ask_config(gpointer data);

static void on_config(gpointer data, G_GNUC_UNUSED json_t *input, json_t *config,
                      const GError *error)
{
    Cluster *cluster = data;
    cluster->has_accounting =
        strstr(slurm_text(config, "AccountingStorageType"), "slurmdbd") != NULL;
    if (error)
        g_timeout_add_seconds(10, ask_config, cluster);
}

static gboolean ask_config(gpointer data)
{
    worker_push(((Cluster *)data)->slurm, slurm_config, NULL, on_config, data);
    return G_SOURCE_REMOVE;
}

static gboolean quit(gpointer loop)
{
    g_main_loop_quit(loop);
    return G_SOURCE_CONTINUE;
}

/* Two controllers would each hand out the whole budget. The lock lasts as long as the process. */
static gboolean take_folder(const Charter *charter, GError **error)
{
    const char *folder = charter->state_folder;
    if (geteuid() != charter->address.controller_uid)
        return error_failed(error,
                            "the controller must run as %s, for whom the nodes seal their keys (or "
                            "set [cluster] controller-user everywhere)",
                            user_name(charter->address.controller_uid));
    int fd = g_mkdir_with_parents(folder, 0700) == 0 ? open(folder, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return error_system(error, "cannot make %s", folder);
    return flock(fd, LOCK_EX | LOCK_NB) == 0 ||
           error_failed(error, "another controller is using %s", folder);
}

gboolean controller_run(gboolean is_advisory, GError **error)
{
    static Cluster cluster;
    Charter *charter = charter_load(error);
    umask(077);
    if (!charter || !take_folder(charter, error))
        return FALSE;
    charter->is_advisory |= is_advisory;
    g_autofree char *path = g_build_filename(charter->state_folder, "books.db", NULL);
    cluster = (Cluster){
        .charter = charter,
        .books = books_open(path, charter->store, error),
        .stepped_s = steady_s(),
        .members = g_hash_table_new(g_str_hash, g_str_equal),
        .jobs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, job_free),
        .models = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .partitions = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, partition_free),
        .lookups = json_object(),
        .poll.is_wanted = TRUE,
    };
    HttpOptions options = {charter->listen_host,
                           charter->listen_port,
                           charter->address.munge_socket,
                           charter->agent_uid,
                           api_handle,
                           status_metrics,
                           &cluster};
    if (!cluster.books || !ledger_open(&cluster, error) || !totals_open(&cluster, error))
        return FALSE;
    cluster.slurm = worker_new(1, NULL);
    cluster.clerk = worker_new(1, cluster.books);
    cluster.readers = worker_new(2, cluster.books);
    power_divide(&cluster);
    if (charter->has_slurm)
        ask_config(&cluster);

    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
    guint report_ms = (guint)(charter->address.report_s * 1e3);
    signal(SIGPIPE, SIG_IGN);
    g_timeout_add(TICK_MS, on_tick, &cluster);
    g_timeout_add(MIN(report_ms / 2, 1000), on_step, &cluster);
    g_timeout_add(REPORTS_PER_FLUSH * report_ms, on_flush, &cluster);
    /* The first questions get better answers once Slurm has given its own. */
    while (charter->has_slurm && cluster.polled_s == 0 && !cluster.slurm_trouble &&
           steady_s() < cluster.recovered_s)
        g_main_context_iteration(NULL, TRUE);
    if (!(cluster.http = http_start(&options, error)))
        return FALSE;
    cluster_log("listening on %s:%s", charter->listen_host, charter->listen_port);
    g_unix_signal_add(SIGTERM, quit, loop);
    g_unix_signal_add(SIGINT, quit, loop);
    g_main_loop_run(loop);

    totals_flush(&cluster);
    worker_free(cluster.clerk);
    books_close(cluster.books);
    return TRUE;
}
