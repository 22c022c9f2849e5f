#include "meter/usage/slurm_steps.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "meter/usage/launch.h"

/* Polling takes at most 1/500 of a CPU. */
#define GLANCE_BUDGET 500

typedef struct {
    pid_t pid;
    double cpu_s;
} StepUsage;

struct SlurmSteps {
    pid_t own;
    char *siblings; /* the file that lists all slurmstepds, which detach to one parent */
    char *title;
    GArray *living;
    GHashTable *unrelated; /* siblings that are known not to be steps of the job */
    double ended_s;
    int64_t glance_due_ns;
};

static gboolean is_of_job(const char *title, pid_t pid)
{
    g_auto(GStrv) arguments = process_arguments(pid);
    return arguments[0] && g_str_has_prefix(arguments[0], title);
}

/* A slurmstepd takes its title only a moment after it has detached. */
static gboolean is_unrelated(const char *title, pid_t pid)
{
    g_auto(GStrv) arguments = process_arguments(pid);
    const char *name = arguments[0];
    return name && !g_str_has_prefix(name, title) && (strchr(name, '[') || !strstr(name, "slurm"));
}

static StepUsage look_at(SlurmSteps *steps, pid_t pid, ProcessVisitor visit, gpointer data)
{
    StepUsage step = {pid};
    for (guint i = 0; i < steps->living->len; i++) {
        if (g_array_index(steps->living, StepUsage, i).pid == pid) {
            step = g_array_index(steps->living, StepUsage, i);
            g_array_remove_index_fast(steps->living, i);
            break;
        }
    }
    double cpu_s = descendants_use(pid, FALSE, visit, data).cpu_s;
    step.cpu_s = MAX(step.cpu_s, cpu_s);
    return step;
}

static double sum_cpu_s(const GArray *steps)
{
    double cpu_s = 0;
    for (guint i = 0; i < steps->len; i++)
        cpu_s += g_array_index(steps, StepUsage, i).cpu_s;
    return cpu_s;
}

double slurm_steps_cpu_s(SlurmSteps *steps, ProcessVisitor visit, gpointer data)
{
    g_autofree char *list = NULL;
    char *next = g_file_get_contents(steps->siblings, &list, NULL, NULL) ? list : "";
    GArray *living = g_array_new(FALSE, FALSE, sizeof(StepUsage));
    g_autoptr(GHashTable) known = steps->unrelated;
    steps->unrelated = g_hash_table_new(NULL, NULL);
    for (pid_t pid; (pid = (pid_t)strtol(next, &next, 10)) > 0;) {
        gpointer key = GINT_TO_POINTER(pid); /* NOLINT(performance-no-int-to-ptr) */
        if (pid == steps->own || g_hash_table_contains(known, key) ||
            is_unrelated(steps->title, pid)) {
            g_hash_table_add(steps->unrelated, key);
        } else if (is_of_job(steps->title, pid)) {
            StepUsage step = look_at(steps, pid, visit, data);
            g_array_append_val(living, step);
        }
    }
    steps->ended_s += sum_cpu_s(steps->living);
    g_array_unref(steps->living);
    steps->living = living;
    return steps->ended_s + sum_cpu_s(living);
}

SlurmSteps *slurm_steps_open(void)
{
    if (!launch_job_id())
        return NULL;
    g_autofree char *title = g_strdup_printf("slurmstepd: [%s.", launch_job_id());
    ProcessStatus status;
    for (pid_t pid = getppid(); pid > 1 && process_status(pid, &status); pid = status.parent) {
        if (!is_of_job(title, pid))
            continue;
        SlurmSteps *steps = g_new(SlurmSteps, 1);
        *steps = (SlurmSteps){
            .own = pid,
            .siblings = g_strdup_printf("/proc/%d/task/%d/children", status.parent, status.parent),
            .title = g_steal_pointer(&title),
            .living = g_array_new(FALSE, FALSE, sizeof(StepUsage)),
            .unrelated = g_hash_table_new(NULL, NULL)};
        steps->ended_s = -slurm_steps_cpu_s(steps, NULL, NULL);
        return steps;
    }
    return NULL;
}

void slurm_steps_close(SlurmSteps *steps)
{
    g_free(steps->siblings);
    g_free(steps->title);
    g_array_unref(steps->living);
    g_hash_table_unref(steps->unrelated);
    g_free(steps);
}

void slurm_steps_poll(SlurmSteps *steps, int64_t now_ns)
{
    if (now_ns < steps->glance_due_ns)
        return;
    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    slurm_steps_cpu_s(steps, NULL, NULL);
    steps->glance_due_ns =
        now_ns + GLANCE_BUDGET * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
}
