/* Flags processes that the command left running, whose later energy no run has. Orphans become the
 * meter's children, so they are those of its children that were not there at the start. */
#include <sys/wait.h>
#include <unistd.h>

#include "base/flag.h"
#include "job/observer.h"
#include "job/signal_probe.h"
#include "meter/usage/descendants.h"

/* Helpers of MPI libraries and of Python end a moment after their program does. */
#define GRACE_NS (250 * NS_PER_MS)

/* Keeps the name of each child that still runs, by its process id. */
static void note_child(pid_t pid, const ProcessStatus *status, gpointer children)
{
    static const char *const own_helpers[] = {SIGNAL_PROBE_NAME, "jouleryd", NULL};
    siginfo_t ended = {0};
    if (status->parent == getpid() && !g_strv_contains(own_helpers, status->name) &&
        waitid(P_PID, pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid == 0)
        g_hash_table_insert(children, GINT_TO_POINTER(pid), g_strdup(status->name));
}

static GHashTable *running_children(void)
{
    GHashTable *children = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    descendants_use(getpid(), FALSE, note_child, children);
    return children;
}

static gpointer leftovers_open(G_GNUC_UNUSED const Recording *recording,
                               G_GNUC_UNUSED json_t *handout)
{
    return running_children();
}

static gboolean was_there(gpointer pid, G_GNUC_UNUSED gpointer name, gpointer at_start)
{
    return g_hash_table_contains(at_start, pid);
}

static void leftovers_finish(gpointer at_start, const Recording *recording)
{
    g_autoptr(GHashTable) left = NULL;
    for (int64_t deadline_ns = clock_now_ns() + GRACE_NS; !left || clock_now_ns() < deadline_ns;
         g_usleep(2000)) {
        g_clear_pointer(&left, g_hash_table_unref);
        left = running_children();
        g_hash_table_foreach_remove(left, was_there, at_start);
        if (g_hash_table_size(left) == 0)
            return;
    }
    g_autoptr(GList) names = g_hash_table_get_values(left);
    flag_add(json_object_get(recording->record, "flags"), FLAG_LEFT_RUNNING,
             "the command left '%s'%s running, whose further energy is not counted; to count it, "
             "make the command wait",
             (char *)names->data, names->next ? " and more" : "");
}

const Observer LEFTOVERS_OBSERVER = {
    .open = leftovers_open,
    .finish = leftovers_finish,
    .close = (GDestroyNotify)g_hash_table_unref,
};
