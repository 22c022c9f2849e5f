#include "meter/usage/launch.h"

#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/hostlist.h"
#include "meter/usage/descendants.h"

typedef struct {
    const char *name;
    const char *rank, *world_size, *local_size, *nodes;
    const char *identity[6]; /* variables that together tell one launch from another */
} Launcher;

/* MPI's own come first: under mpirun in an allocation, Slurm's variables describe its daemons. */
static const Launcher LAUNCHERS[] = {
    {"ompi",
     "OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_SIZE",
     NULL,
     {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"}},
    {"hydra", "MPI_LOCALRANKID", "PMI_SIZE", "MPI_LOCALNRANKS", NULL, {"I_MPI_HYDRA_UUID"}},
    {"slurm",
     "SLURM_PROCID",
     "SLURM_STEP_NUM_TASKS",
     NULL,
     "SLURM_STEP_NODELIST",
     {"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT", "SLURM_CLUSTER_NAME"}},
    {"pals", "PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_SIZE", NULL, {"PALS_APID"}},
    {"pmi", "PMI_RANK", "PMI_SIZE", NULL, NULL, {"PMI_JOBID", "PMI_KVSNAME", "FLUX_JOB_ID"}},
};

const char *launch_node_name(void)
{
    const char *name = g_getenv("SLURMD_NODENAME");
    if (name && *name)
        return name;
    g_autofree char *host = g_strndup(g_get_host_name(), strcspn(g_get_host_name(), "."));
    return g_intern_string(host);
}

const char *launch_job_id(void)
{
    return environment_number("SLURM_JOB_ID", -1) >= 0 ? g_getenv("SLURM_JOB_ID") : NULL;
}

GStrv launch_allocated_nodes(void)
{
    const char *list = g_getenv("SLURM_JOB_NODELIST");
    return list && launch_job_id() && environment_number("SLURM_STEP_ID", -1) < 0 &&
                   !launch_detect(&(Launch){0}) && !g_getenv(LAUNCH_VARIABLE)
               ? hostlist_expand(list, NULL)
               : NULL;
}

gboolean launch_is_on_a_node(void)
{
    return g_getenv("SLURMD_NODENAME") != NULL;
}

/* MPICH's launcher puts no id in the environment, so this uses the control address on the command
 * line of the node's proxy. Without one it uses the parent, which a node's ranks have in common. */
static char *identity_from_ancestors(void)
{
    ProcessStatus status;
    for (pid_t pid = getppid(); pid > 1 && process_status(pid, &status); pid = status.parent) {
        g_auto(GStrv) arguments = process_arguments(pid);
        for (char **argument = arguments; argument[0] && argument[1]; argument++) {
            if (strcmp(*argument, "--control-port") == 0)
                return g_strdup(argument[1]);
        }
    }
    return g_strdup_printf("%s-%d", launch_node_name(), getppid());
}

static void make_key(const Launcher *launcher, Launch *launch)
{
    g_autoptr(GString) identity = g_string_new(NULL);
    for (const char *const *name = launcher->identity; *name; name++) {
        if (g_getenv(*name))
            g_string_append_printf(identity, "%s-", g_getenv(*name));
    }
    if (identity->len == 0) {
        g_autofree char *found = identity_from_ancestors();
        g_string_append_printf(identity, "%s-", found);
    }
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, identity->str, -1);
    g_snprintf(launch->key, sizeof launch->key, "%s-%.32s%.8s", launcher->name, identity->str,
               digest);
    g_strcanon(launch->key, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '-');
}

/* A batch script has SLURM_PROCID too, but no step. */
static int world_size_of(const Launcher *launcher)
{
    int size = environment_number(launcher->world_size, 0);
    if (size == 0 && strcmp(launcher->name, "slurm") == 0 &&
        environment_number("SLURM_STEP_ID", -1) >= 0)
        size = environment_number("SLURM_NTASKS", 0);
    return size;
}

gboolean launch_detect(Launch *launch)
{
    for (const Launcher *launcher = LAUNCHERS; launcher < LAUNCHERS + G_N_ELEMENTS(LAUNCHERS);
         launcher++) {
        *launch = (Launch){
            .rank = environment_number(launcher->rank, -1),
            .world_size = world_size_of(launcher),
            .local_size = environment_number(launcher->local_size, 0),
            .nodes = launcher->nodes ? g_getenv(launcher->nodes) : NULL,
        };
        if (launch->rank < 0 || launch->world_size == 0)
            continue;
        if (strcmp(launcher->name, "hydra") == 0)
            launch->rank = environment_number("PMI_RANK", launch->rank);
        make_key(launcher, launch);
        return launch->world_size > 1 && g_strcmp0(g_getenv(LAUNCH_VARIABLE), launch->key) != 0;
    }
    return FALSE;
}
