#include "meter/usage/task_clocks.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/* Each thread takes a descriptor, and the meter must keep some for itself. */
#define MOST_THREADS 512

struct TaskClocks {
    GArray *fds;
};

/* A thread that has just ended is no failure. */
static gboolean add_thread(TaskClocks *clocks, pid_t thread)
{
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .inherit = 1,
                                    .exclude_kernel =
                                        1}; /* lets users open it; it counts all time */
    int fd = (int)syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return errno == ESRCH;
    g_array_append_val(clocks->fds, fd);
    return clocks->fds->len <= MOST_THREADS;
}

static gboolean add_process(TaskClocks *clocks, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    for (const char *name; threads && (name = g_dir_read_name(threads));) {
        if (!add_thread(clocks, (pid_t)strtol(name, NULL, 10)))
            return FALSE;
    }
    return TRUE;
}

TaskClocks *task_clocks_open(GHashTable *pids)
{
    TaskClocks *clocks = g_new(TaskClocks, 1);
    clocks->fds = g_array_new(FALSE, FALSE, sizeof(int));
    GHashTableIter each;
    g_hash_table_iter_init(&each, pids);
    for (gpointer pid; g_hash_table_iter_next(&each, &pid, NULL);) {
        if (!add_process(clocks, GPOINTER_TO_INT(pid))) {
            task_clocks_close(clocks);
            return NULL;
        }
    }
    return clocks;
}

void task_clocks_close(TaskClocks *clocks)
{
    for (guint i = 0; i < clocks->fds->len; i++)
        close(g_array_index(clocks->fds, int, i));
    g_array_unref(clocks->fds);
    g_free(clocks);
}

double task_clocks_cpu_s(const TaskClocks *clocks)
{
    int64_t total_ns = 0;
    for (guint i = 0; i < clocks->fds->len; i++) {
        int64_t time_ns = 0;
        if (read(g_array_index(clocks->fds, int, i), &time_ns, sizeof time_ns) == sizeof time_ns)
            total_ns += time_ns;
    }
    return ns_to_s(total_ns);
}
