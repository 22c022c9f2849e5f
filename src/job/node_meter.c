#include "job/node_meter.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "job/rank_socket.h"
#include "job/recorder.h"

/* A rank writes each message at once, so one that takes longer is broken. */
#define MESSAGE_PATIENCE_S 5

/* A rank that vanishes without a word was killed. */
#define STATUS_KILLED (128 + SIGKILL)

typedef struct {
    RankSocket *link;
    int number; /* -1 until it has said */
} ConnectedRank;

typedef struct {
    JobUsage *usage;
    Recorder *recorder;
    json_t *numbers;          /* of the ranks that have joined */
    GArray *ranks;            /* that are connected */
    RankSocket *first, *last; /* rank 0 and the last to leave, which wait for the record */
    int exit_status;
} NodeMeter;

static gboolean has_started(const NodeMeter *meter)
{
    return json_array_size(meter->numbers) > 0;
}

static void add_rank(NodeMeter *meter, ConnectedRank *rank, const json_t *message)
{
    job_usage_add_root(meter->usage, rank->link->peer, json_object_get(message, "environment"));
    recorder_join(meter->recorder, rank->link->peer);
    if (!has_started(meter))
        recorder_start(meter->recorder);
    rank->number = (int)json_get_number(message, "rank");
    json_array_append_new(meter->numbers, json_integer(rank->number));
    rank_socket_send(rank->link, json_pack("{sO}", "handout", recorder_handout(meter->recorder)));
}

static void remove_rank(NodeMeter *meter, ConnectedRank rank, const json_t *message)
{
    ResourceUse spent = {json_get_number(message, "cpu_s"), json_get_number(message, "io_bytes")};
    int status = message ? (int)json_get_number(message, "exit_status") : STATUS_KILLED;
    job_usage_end_root(meter->usage, rank.link->peer, message ? &spent : NULL);
    if (meter->exit_status == 0)
        meter->exit_status = status;

    /* A rank that failed is released at once, because the other ranks may be blocked waiting for
     * it. */
    if (rank.number == 0 && status == 0 && !meter->first)
        meter->first = rank.link;
    else if (meter->ranks->len == 0)
        meter->last = rank.link;
    else
        rank_socket_close(rank.link);
}

static void read_message(NodeMeter *meter, guint index)
{
    ConnectedRank *rank = &g_array_index(meter->ranks, ConnectedRank, index), copy = *rank;
    g_autoptr(json_t) message = rank_socket_receive(rank->link, MESSAGE_PATIENCE_S);
    if (message && rank->number < 0) {
        add_rank(meter, rank, message);
        return;
    }
    g_array_remove_index(meter->ranks, index);
    if (copy.number < 0)
        rank_socket_close(copy.link);
    else
        remove_rank(meter, copy, message);
}

/* Returns FALSE if nothing happened before the deadline. */
static gboolean wait_for_ranks(NodeMeter *meter, int listener, int64_t deadline_ns)
{
    guint n = meter->ranks->len;
    g_autofree struct pollfd *fds = g_new(struct pollfd, n + 1);
    for (guint i = 0; i < n; i++)
        fds[i] = (struct pollfd){fileno(g_array_index(meter->ranks, ConnectedRank, i).link->stream),
                                 POLLIN};
    fds[n] = (struct pollfd){listener, POLLIN};
    struct timespec patience = ns_to_timespec(MAX(0, deadline_ns - clock_now_ns()));
    if (ppoll(fds, n + 1, &patience, NULL) <= 0)
        return FALSE;

    RankSocket *link = fds[n].revents ? rank_socket_accept(listener) : NULL;
    if (link)
        g_array_append_val(meter->ranks, ((ConnectedRank){link, -1}));
    for (guint i = n; i-- > 0;) {
        if (fds[i].revents)
            read_message(meter, i);
    }
    return TRUE;
}

static void serve(int listener, const Launch *launch, const JobOptions *options)
{
    Sysroot *root = sysroot_new(options->sysroot, NULL);
    if (!root)
        return;
    g_autoptr(Sensors) sensors = sensors_open(root, options->per_core ? SENSORS_PER_CORE : 0);
    g_autoptr(JobUsage) usage = job_usage_new(sensors, options->command, TRUE);
    g_autoptr(Recorder) recorder = recorder_new(sensors, options, usage, launch);
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(ConnectedRank));
    NodeMeter meter = {
        .usage = usage, .recorder = recorder, .numbers = json_array(), .ranks = ranks};

    const Recording *recording = recorder_recording(recorder);
    json_object_set_new(recording->record, "launch",
                        json_pack("{ss si si so}", "key", launch->key, "world_size",
                                  launch->world_size, "local_size", launch->local_size, "ranks",
                                  meter.numbers));
    json_object_set_new(recording->record, "expected_nodes", json_text(launch->nodes));

    while (!has_started(&meter)) {
        if (!wait_for_ranks(&meter, listener, clock_now_ns() + MESSAGE_PATIENCE_S * NS_PER_S))
            return;
    }
    while (ranks->len > 0) {
        wait_for_ranks(&meter, listener, recorder_due_ns(recorder));
        recorder_tick(recorder);
    }

    json_t *record = recorder_finish(recorder, meter.exit_status);
    close(listener);
    g_autoptr(json_t) report = json_pack("{sO so*}", "record", record, "folder",
                                         json_text(run_writer_folder(recording->writer)));
    if (!(meter.first && rank_socket_send(meter.first, json_incref(report))) && meter.last)
        rank_socket_send(meter.last, json_incref(report));
}

/* Closes what the meter inherited. A launcher considers a rank finished only when its pipes and
 * sockets are closed. */
static void detach(int listener)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    g_autoptr(GDir) fds = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; fds && (name = g_dir_read_name(fds));) {
        int fd = (int)strtol(name, NULL, 10);
        if (fd != listener && !(fcntl(fd, F_GETFD) & FD_CLOEXEC))
            dup2(null, fd);
    }
}

void node_meter_start(int listener, const Launch *launch, const JobOptions *options)
{
    pid_t pid = fork();
    if (pid == 0) {
        if (fork() == 0) {
            detach(listener);
            serve(listener, launch, options);
        }
        _exit(0);
    }
    close(listener);
    if (pid > 0)
        waitpid(pid, NULL, 0);
}
