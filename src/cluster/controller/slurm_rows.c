#include "cluster/controller/slurm_rows.h"

#include <math.h>
#include <string.h>
#include <sys/wait.h>

#include "base/hostlist.h"
#include "base/quantity.h"

typedef enum {
    JOB_ID,
    JOB_ARRAY_ID,
    JOB_NAME,
    JOB_ACCOUNT,
    JOB_ADMIN_COMMENT,
    JOB_PARTITION,
    JOB_NODE_LIST,
    JOB_UID,
    JOB_STATE,
    JOB_START,
    JOB_END,
    JOB_EXIT_CODE,
    N_SACCT_FIELDS,
    JOB_REASON = N_SACCT_FIELDS,
    JOB_NODES,
    JOB_MAX_NODES,
    JOB_CPUS,
    JOB_MIN_CPUS,
    JOB_TASKS_PER_NODE,
    JOB_RESTARTS,
    JOB_PRIORITY,
    JOB_TIME_LIMIT,
    JOB_SUBMIT,
    JOB_ELIGIBLE,
    JOB_DEADLINE,
    JOB_DEPENDENCY,
    JOB_REQUEUE,
    N_SQUEUE_FIELDS,
} SlurmJobField;

static const struct {
    const char *squeue, *sacct;
} JOB_FIELDS[N_SQUEUE_FIELDS] = {
    [JOB_ID] = {"JobID", "JobIDRaw"},
    [JOB_ARRAY_ID] = {"JobArrayID", "JobID"},
    [JOB_NAME] = {"Name", "JobName"},
    [JOB_ACCOUNT] = {"Account", "Account"},
    [JOB_ADMIN_COMMENT] = {"admin_comment", "AdminComment"},
    [JOB_PARTITION] = {"Partition", "Partition"},
    [JOB_NODE_LIST] = {"NodeList", "NodeList"},
    [JOB_UID] = {"UserID", "UID"},
    [JOB_STATE] = {"State", "State"},
    [JOB_START] = {"StartTime", "Start"},
    [JOB_END] = {"EndTime", "End"},
    [JOB_EXIT_CODE] = {"exit_code", "ExitCode"},
    [JOB_REASON] = {"Reason"},
    [JOB_NODES] = {"NumNodes"},
    [JOB_MAX_NODES] = {"MaxNodes"},
    [JOB_CPUS] = {"NumCPUs"},
    [JOB_MIN_CPUS] = {"MinCpus"},
    [JOB_TASKS_PER_NODE] = {"NTPerNode"},
    [JOB_RESTARTS] = {"RestartCnt"},
    [JOB_PRIORITY] = {"PriorityLong"},
    [JOB_TIME_LIMIT] = {"TimeLimit"},
    [JOB_SUBMIT] = {"SubmitTime"},
    [JOB_ELIGIBLE] = {"EligibleTime"},
    [JOB_DEADLINE] = {"Deadline"},
    [JOB_DEPENDENCY] = {"Dependency"},
    [JOB_REQUEUE] = {"Requeue"},
};

typedef enum {
    SINFO_NODE_LIST,
    SINFO_PARTITION,
    SINFO_STATE,
    SINFO_CPUS,
    SINFO_REASON,
    SINFO_JOB_SIZE,
    N_SINFO_FIELDS,
} SlurmNodeField;

static const char *const NODE_FIELDS[N_SINFO_FIELDS] = {
    [SINFO_NODE_LIST] = "NodeList",  [SINFO_PARTITION] = "PartitionName",
    [SINFO_STATE] = "StateComplete", [SINFO_CPUS] = "CPUs",
    [SINFO_REASON] = "Reason",       [SINFO_JOB_SIZE] = "Size",
};

static const int N_FIELDS[] = {[SLURM_SQUEUE] = N_SQUEUE_FIELDS,
                               [SLURM_SACCT] = N_SACCT_FIELDS,
                               [SLURM_SINFO] = N_SINFO_FIELDS};

GStrv slurm_rows_fields(SlurmListing listing)
{
    GStrv names = g_new0(char *, N_FIELDS[listing] + 1);
    for (int i = 0; i < N_FIELDS[listing]; i++)
        names[i] = g_strdup(listing == SLURM_SINFO   ? NODE_FIELDS[i]
                            : listing == SLURM_SACCT ? JOB_FIELDS[i].sacct
                                                     : JOB_FIELDS[i].squeue);
    return names;
}

/* The text goes into JSON, which must be UTF-8. */
static char *text_of(const char *cell)
{
    return *cell ? g_utf8_make_valid(cell, -1) : NULL;
}

static gint64 integer_of(const char *cell, gint64 max)
{
    gint64 number = SLURM_ABSENT;
    g_ascii_string_to_signed(cell, 10, 0, max, &number, NULL);
    return number;
}

static int count_of(const char *cell)
{
    return (int)integer_of(cell, G_MAXINT);
}

static double number_of(const char *cell)
{
    gint64 number = integer_of(cell, G_MAXINT64);
    return number == SLURM_ABSENT ? NAN : (double)number;
}

static double time_limit_of(const char *cell)
{
    if (strcmp(cell, "UNLIMITED") == 0)
        return INFINITY;
    return g_ascii_isdigit(*cell) ? quantity_clock_duration_s(cell, 60) : NAN;
}

/* sacct prints "STATUS:SIGNAL", and so does squeue from Slurm 23.02 on. Before that, squeue printed
 * the status as wait(2) gives it. */
static int exit_status_of(const char *cell)
{
    const char *colon = strchr(cell, ':');
    if (colon) {
        g_autofree char *status = g_strndup(cell, colon - cell);
        int signal_number = (int)integer_of(colon + 1, 127);
        return signal_number > 0 ? 128 + signal_number : count_of(status);
    }
    int status = count_of(cell);
    if (status == SLURM_ABSENT)
        return SLURM_ABSENT;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

SlurmJobState slurm_job_state_parse(const char *name)
{
    static const struct {
        const char *name;
        SlurmJobState state;
    } states[] = {
        {"PENDING", SLURM_JOB_PENDING},      {"CONFIGURING", SLURM_JOB_CONFIGURING},
        {"RUNNING", SLURM_JOB_RUNNING},      {"SUSPENDED", SLURM_JOB_PAUSED},
        {"STOPPED", SLURM_JOB_PAUSED},       {"RESIZING", SLURM_JOB_PAUSED},
        {"SIGNALING", SLURM_JOB_PAUSED},     {"COMPLETING", SLURM_JOB_COMPLETING},
        {"COMPLETED", SLURM_JOB_COMPLETED},  {"CANCELLED", SLURM_JOB_FAILED},
        {"FAILED", SLURM_JOB_FAILED},        {"TIMEOUT", SLURM_JOB_FAILED},
        {"NODE_FAIL", SLURM_JOB_FAILED},     {"PREEMPTED", SLURM_JOB_FAILED},
        {"BOOT_FAIL", SLURM_JOB_FAILED},     {"DEADLINE", SLURM_JOB_FAILED},
        {"OUT_OF_MEMORY", SLURM_JOB_FAILED},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
        if (g_str_has_prefix(name, states[i].name))
            return states[i].state;
    }
    return SLURM_JOB_OTHER;
}

static SlurmReason reason_of(const char *cell)
{
    static const char *const ordinary[] = {"",          "None",     "Resources",   "Priority",
                                           "BeginTime", "Cleaning", "JobHeldUser", "JobHeldAdmin",
                                           NULL};
    if (g_strv_contains(ordinary, cell))
        return SLURM_REASON_ORDINARY;
    return strcmp(cell, "BadConstraints") == 0 ? SLURM_REASON_BAD_CONSTRAINTS : SLURM_REASON_OTHER;
}

static SlurmJobRow *parse_job(const char *const *cells)
{
    SlurmJobRow *row = g_new(SlurmJobRow, 1);
    const char *nodes = cells[JOB_NODE_LIST];
    int tasks_per_node = count_of(cells[JOB_TASKS_PER_NODE]);
    *row = (SlurmJobRow){
        .id = g_strdup(cells[JOB_ID]),
        .array_id = strchr(cells[JOB_ARRAY_ID], '_') ? g_strdup(cells[JOB_ARRAY_ID]) : NULL,
        .name = text_of(cells[JOB_NAME]),
        .account = text_of(cells[JOB_ACCOUNT]),
        .admin_comment = text_of(cells[JOB_ADMIN_COMMENT]),
        .partition = text_of(cells[JOB_PARTITION]),
        .node_list = strcmp(nodes, "None assigned") == 0 ? NULL : text_of(nodes),
        .uid = integer_of(cells[JOB_UID], G_MAXUINT32),
        .state = slurm_job_state_parse(cells[JOB_STATE]),
        .state_name = g_strdup(cells[JOB_STATE]),
        .start_unix_s = number_of(cells[JOB_START]),
        .end_unix_s = number_of(cells[JOB_END]),
        .exit_status = exit_status_of(cells[JOB_EXIT_CODE]),
        .partitions = g_strsplit(cells[JOB_PARTITION], ",", -1),
        .reason = reason_of(cells[JOB_REASON]),
        .reason_name = g_utf8_make_valid(cells[JOB_REASON], -1),
        .n_nodes = count_of(cells[JOB_NODES]),
        .max_nodes = count_of(cells[JOB_MAX_NODES]),
        .n_cpus = count_of(cells[JOB_CPUS]),
        .min_cpus_per_node = count_of(cells[JOB_MIN_CPUS]),
        /* squeue prints 0 for a job without --ntasks-per-node. */
        .tasks_per_node = tasks_per_node == 0 ? SLURM_ABSENT : tasks_per_node,
        .n_restarts = count_of(cells[JOB_RESTARTS]),
        .priority = number_of(cells[JOB_PRIORITY]),
        .time_limit_s = time_limit_of(cells[JOB_TIME_LIMIT]),
        .submit_unix_s = number_of(cells[JOB_SUBMIT]),
        .eligible_unix_s = number_of(cells[JOB_ELIGIBLE]),
        .deadline_unix_s = number_of(cells[JOB_DEADLINE]),
        .has_dependency = *cells[JOB_DEPENDENCY] != '\0',
        .may_requeue = count_of(cells[JOB_REQUEUE]) > 0,
    };
    return row;
}

void slurm_job_row_free(SlurmJobRow *row)
{
    if (!row)
        return;
    char *texts[] = {row->id,        row->array_id,      row->name,
                     row->account,   row->admin_comment, row->partition,
                     row->node_list, row->state_name,    row->reason_name};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_strfreev(row->partitions);
    g_free(row);
}

static SlurmNodeState node_state_of(const char *const *flags)
{
    /* Slurm allocates a sleeping node to a job a moment before it begins to wake the node. */
    if (g_strv_contains(flags, "powered_down") &&
        (g_strv_contains(flags, "allocated") || g_strv_contains(flags, "mixed")))
        return SLURM_NODE_WAKING;
    static const struct {
        const char *flag;
        SlurmNodeState state;
    } by_precedence[] = {
        {"future", SLURM_NODE_UNLISTED},
        {"powering_up", SLURM_NODE_WAKING},
        {"power_up", SLURM_NODE_WAKING},
        {"reboot_issued", SLURM_NODE_WAKING},
        {"allocated", SLURM_NODE_BUSY},
        {"mixed", SLURM_NODE_BUSY},
        {"powered_down", SLURM_NODE_ASLEEP},
        {"powering_down", SLURM_NODE_SUSPENDING},
        {"power_down", SLURM_NODE_SUSPENDING},
        {"down", SLURM_NODE_DOWN},
        {"completing", SLURM_NODE_BUSY},
        {"not_responding", SLURM_NODE_DOWN},
        {"idle", SLURM_NODE_IDLE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(by_precedence); i++) {
        if (g_strv_contains(flags, by_precedence[i].flag))
            return by_precedence[i].state;
    }
    return SLURM_NODE_DOWN;
}

static gboolean is_drained(const char *const *flags)
{
    static const char *const closed[] = {"drain",    "down",        "fail", "maintenance",
                                         "reserved", "invalid_reg", NULL};
    while (*flags && !g_strv_contains(closed, *flags))
        flags++;
    return *flags != NULL;
}

/* A state looks like "idle+drain+powered_down", and a job size like "4", "1-16" or "1-infinite". */
static SlurmNodeRow *parse_nodes(const char *const *cells)
{
    g_autofree char *state = g_ascii_strdown(cells[SINFO_STATE], -1);
    g_auto(GStrv) words = g_strsplit(state, "+", -1);
    const char *const *flags = (const char *const *)words;
    const char *size = cells[SINFO_JOB_SIZE], *dash = strchr(size, '-');
    g_autofree char *smallest = g_strndup(size, strcspn(size, "-"));
    int min_nodes = count_of(smallest), max_nodes = count_of(dash ? dash + 1 : size);
    /* A "+" follows the smallest count of CPUs where the nodes differ. */
    g_autofree char *cpus = g_strndup(cells[SINFO_CPUS], strcspn(cells[SINFO_CPUS], "+"));
    GStrv names = hostlist_expand(cells[SINFO_NODE_LIST], NULL);

    SlurmNodeRow *row = g_new(SlurmNodeRow, 1);
    *row = (SlurmNodeRow){
        .names = names ? names : g_new0(char *, 1),
        .partition = g_strdup(cells[SINFO_PARTITION]),
        .min_nodes = MAX(min_nodes, 1),
        .max_nodes = max_nodes > 0 ? max_nodes : G_MAXINT,
        .cpus = count_of(cpus),
        .state = node_state_of(flags),
        .is_drained = is_drained(flags),
        .is_reserved = g_strv_contains(flags, "reserved") && !g_strv_contains(flags, "maintenance"),
        .is_kept_asleep = strstr(cells[SINFO_REASON], KEPT_ASLEEP_REASON) != NULL,
        .missed_resume_timeout = strstr(cells[SINFO_REASON], "ResumeTimeout") != NULL,
    };
    return row;
}

static void free_job_row(gpointer row)
{
    slurm_job_row_free(row);
}

static void free_node_row(gpointer data)
{
    SlurmNodeRow *row = data;
    g_strfreev(row->names);
    g_free(row->partition);
    g_free(row);
}

GPtrArray *slurm_rows_parse(SlurmListing listing, char *output, const char *delimiter)
{
    GPtrArray *rows =
        g_ptr_array_new_with_free_func(listing == SLURM_SINFO ? free_node_row : free_job_row);
    const char *cells[N_SQUEUE_FIELDS];
    for (int i = 0; i < N_SQUEUE_FIELDS; i++)
        cells[i] = "";
    int field = 0;
    for (char *cell = output, *end; (end = strstr(cell, delimiter));
         cell = end + strlen(delimiter)) {
        *end = '\0';
        cells[field++] = strcmp(g_strstrip(cell), "(null)") == 0 ? "" : cell;
        if (field < N_FIELDS[listing])
            continue;
        field = 0;
        if (listing == SLURM_SINFO)
            g_ptr_array_add(rows, parse_nodes(cells));
        else if (*cells[JOB_ID])
            g_ptr_array_add(rows, parse_job(cells));
    }
    return rows;
}
