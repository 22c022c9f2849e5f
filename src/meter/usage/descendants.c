#include "meter/usage/descendants.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define BLOCK_BYTES 512

typedef struct {
    gboolean with_io;
    ProcessVisitor visit;
    gpointer data;
    ResourceUse spent;
} ProcessWalk;

static gboolean read_proc(pid_t pid, const char *name, char *text, size_t size)
{
    char path[64];
    g_snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FALSE;
    ssize_t n = read(fd, text, size - 1);
    close(fd);
    text[MAX(n, 0)] = '\0';
    return n > 0;
}

gboolean process_status(pid_t pid, ProcessStatus *status)
{
    char text[1024];
    if (!read_proc(pid, "stat", text, sizeof text))
        return FALSE;
    /* The name may itself hold brackets and spaces. */
    char *name = strchr(text, '('), *next = strrchr(text, ')');
    if (!name || !next || strlen(next) < 4)
        return FALSE;
    *next = '\0';
    g_strlcpy(status->name, name + 1, sizeof status->name);

    uint64_t fields[34]; /* numbered as in proc(5) */
    next += strlen(") S");
    for (size_t i = 4; i < G_N_ELEMENTS(fields); i++)
        fields[i] = strtoull(next, &next, 10);
    double ticks_per_s = (double)sysconf(_SC_CLK_TCK);
    status->parent = (pid_t)fields[4];
    status->own_cpu_s = (double)(fields[14] + fields[15]) / ticks_per_s;
    status->children_cpu_s = (double)(fields[16] + fields[17]) / ticks_per_s;
    status->n_threads = (int)fields[20];
    status->started_s = (double)fields[22] / ticks_per_s;
    status->ignores_sigchld = (fields[33] >> (SIGCHLD - 1) & 1) != 0;
    return TRUE;
}

GStrv process_arguments(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
    g_autofree char *text = NULL;
    gsize length = 0;
    GPtrArray *arguments = g_ptr_array_new();
    g_file_get_contents(path, &text, &length, NULL);
    for (gsize at = 0; at < length; at += strlen(text + at) + 1)
        g_ptr_array_add(arguments, g_strdup(text + at));
    g_ptr_array_add(arguments, NULL);
    return (GStrv)g_ptr_array_free(arguments, FALSE);
}

/* Includes the children that it has waited for. */
static double io_bytes_of(pid_t pid)
{
    static const char *const keys[] = {"\nread_bytes: ", "\nwrite_bytes: "};
    char text[512];
    double bytes = 0;
    gboolean is_read = read_proc(pid, "io", text, sizeof text);
    for (size_t i = 0; is_read && i < G_N_ELEMENTS(keys); i++) {
        const char *line = strstr(text, keys[i]);
        bytes += line ? (double)strtoull(line + strlen(keys[i]), NULL, 10) : 0;
    }
    return bytes;
}

static void walk_process(ProcessWalk *walk, pid_t pid);

static int walk_thread(ProcessWalk *walk, pid_t pid, const char *thread)
{
    char path[96];
    g_snprintf(path, sizeof path, "/proc/%d/task/%s/children", pid, thread);
    g_autofree char *list = NULL;
    int n_children = 0;
    char *next = g_file_get_contents(path, &list, NULL, NULL) ? list : "";
    for (long child; (child = strtol(next, &next, 10)) > 0; n_children++)
        walk_process(walk, (pid_t)child);
    return n_children;
}

static int walk_children(ProcessWalk *walk, pid_t pid, gboolean has_threads)
{
    char name[48];
    g_snprintf(name, sizeof name, has_threads ? "/proc/%d/task" : "%d", pid);
    if (!has_threads)
        return walk_thread(walk, pid, name);

    g_autoptr(GDir) threads = g_dir_open(name, 0, NULL);
    int n_children = 0;
    for (const char *thread; threads && (thread = g_dir_read_name(threads));)
        n_children += walk_thread(walk, pid, thread);
    return n_children;
}

/* A parent is read after its children, so one that ends meanwhile is never lost between the two. */
static void walk_process(ProcessWalk *walk, pid_t pid)
{
    ProcessStatus status;
    if (!process_status(pid, &status))
        return;
    if (walk->visit)
        walk->visit(pid, &status, walk->data);
    if (walk_children(walk, pid, status.n_threads > 1) > 0)
        process_status(pid, &status);
    walk->spent.cpu_s += status.own_cpu_s + status.children_cpu_s;
    walk->spent.io_bytes += walk->with_io ? io_bytes_of(pid) : 0;
}

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

ResourceUse descendants_use(pid_t root, gboolean with_io, ProcessVisitor visit, gpointer data)
{
    ProcessWalk walk = {.with_io = with_io, .visit = visit, .data = data};
    if (root == getpid()) {
        /* For our own children getrusage is exact, whereas /proc counts in ticks. */
        siginfo_t unused;
        struct rusage usage;
        if (waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) == 0)
            walk_children(&walk, root, FALSE);
        getrusage(RUSAGE_CHILDREN, &usage);
        walk.spent.cpu_s += seconds(usage.ru_utime) + seconds(usage.ru_stime);
        walk.spent.io_bytes += (double)(usage.ru_inblock + usage.ru_oublock) * BLOCK_BYTES;
        return walk.spent;
    }
    ProcessStatus status;
    walk_children(&walk, root, process_status(root, &status) && status.n_threads > 1);
    walk.spent.cpu_s += process_status(root, &status) ? status.children_cpu_s : 0;
    walk.spent.io_bytes += with_io ? io_bytes_of(root) : 0;
    return walk.spent;
}
