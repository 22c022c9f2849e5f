#include "meter/usage/remote_nodes.h"

#include <string.h>

#include "base/hostlist.h"

static const char *const LAUNCHERS[] = {"srun",           "mpirun",
                                        "mpiexec",        "mpiexec.hydra",
                                        "mpirun.openmpi", "mpiexec.openmpi",
                                        "mpirun.mpich",   "mpiexec.mpich",
                                        "orterun",        "prterun",
                                        "aprun",          "jsrun",
                                        "ibrun",          NULL};
static const char *const HOST_OPTIONS[] = {"-H",      "-host", "--host",     "-hosts",
                                           "--hosts", "-w",    "--nodelist", NULL};
static const char *const FILE_OPTIONS[] = {"-hostfile",     "--hostfile", "-machinefile",
                                           "--machinefile", "-f",         NULL};

gboolean remote_nodes_is_launcher(const char *program)
{
    const char *slash = strrchr(program, '/');
    return g_strv_contains(LAUNCHERS, slash ? slash + 1 : program);
}

/* A name may be followed by a count of slots, as in n1:4. */
static guint add_hosts(RemoteNodes *remote, const char *list)
{
    g_auto(GStrv) names = list ? hostlist_expand(list, NULL) : NULL;
    for (char **name = names; name && *name; name++) {
        (*name)[strcspn(*name, ":")] = '\0';
        if (!g_hostname_is_ip_address(*name))
            (*name)[strcspn(*name, ".")] = '\0';
        if (**name && strcmp(*name, "localhost") != 0 && !g_str_has_prefix(*name, "127."))
            json_object_set(remote->nodes, *name, json_true());
    }
    return names ? g_strv_length(names) : 0;
}

/* Only a regular file is read: a pipe's contents are the launcher's. */
static guint add_hosts_of_file(RemoteNodes *remote, const char *path)
{
    g_autofree char *text = NULL;
    if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        !g_file_get_contents(path, &text, NULL, NULL))
        return 0;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    guint n_hosts = 0;
    for (char **line = lines; *line; line++) {
        g_strstrip(*line);
        (*line)[strcspn(*line, " \t#")] = '\0';
        n_hosts += add_hosts(remote, *line);
    }
    return n_hosts;
}

/* The launcher's options end at its program: a word that is neither an option nor follows one. */
static guint add_hosts_of_options(RemoteNodes *remote, char *const *arguments)
{
    guint n_hosts = 0;
    for (char *const *word = arguments + 1; *word && (**word == '-' || *word[-1] == '-'); word++) {
        g_autofree char *option = g_strndup(*word, strcspn(*word, "="));
        const char *value = strchr(*word, '=') ? strchr(*word, '=') + 1 : word[1];
        if (g_strv_contains(HOST_OPTIONS, option))
            n_hosts += add_hosts(remote, value);
        else if (g_strv_contains(FILE_OPTIONS, option))
            n_hosts += add_hosts_of_file(remote, value);
        else if (g_str_has_suffix(option, "mca") && word[1] && word[2])
            word += 2;
    }
    return n_hosts;
}

void remote_nodes_add_command(RemoteNodes *remote, char *const *arguments)
{
    if (!arguments[0] || !remote_nodes_is_launcher(arguments[0]))
        return;
    if (add_hosts_of_options(remote, arguments) ||
        add_hosts(remote, g_getenv("SLURM_JOB_NODELIST")) ||
        add_hosts(remote, g_getenv("SLURM_NODELIST")) || add_hosts(remote, g_getenv("LSB_HOSTS")) ||
        add_hosts_of_file(remote, g_getenv("PBS_NODEFILE")) ||
        add_hosts_of_file(remote, g_getenv("PE_HOSTFILE")))
        return;
    if (g_str_has_suffix(arguments[0], "srun"))
        remote->launcher = "srun";
}

void remote_nodes_describe(const RemoteNodes *remote, json_t *record)
{
    if (remote->launcher)
        json_object_set_new(record, "remote_launcher", json_string(remote->launcher));
    if (json_object_size(remote->nodes) == 0)
        return;
    g_autoptr(json_t) joined = json_join_keys(remote->nodes, ",");
    g_auto(GStrv) names = g_strsplit(json_string_value(joined), ",", -1);
    g_autofree char *list = hostlist_compress(names);
    json_object_set_new(record, "expected_nodes", json_string(list));
}
