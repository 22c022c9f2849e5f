/* Takes the probes into an Apptainer container, whose options may hide our folders and variables.
 *
 * This is done only where the command itself starts the container. A launcher would pass the binds
 * on to nodes that lack the folder, and the container would not start there.
 */
#include <string.h>

#include "job/observer.h"
#include "lib/protocol/format.h"

/* `singularity` may be either program. */
static const char *const RUNTIMES[] = {"APPTAINER", "SINGULARITY"};

static gboolean starts_container(const char *program)
{
    g_autofree char *name = g_path_get_basename(program);
    return strcmp(name, "apptainer") == 0 || strcmp(name, "singularity") == 0 ||
           g_str_has_suffix(name, ".sif");
}

/* Sets a variable of both runtimes, after any items that the user gave it. */
static void append(GStrv *environment, const char *suffix, const char *separator, const char *item)
{
    g_autofree char *list = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(RUNTIMES) && !list; i++) {
        g_autofree char *name = g_strconcat(RUNTIMES[i], suffix, NULL);
        const char *old = separator ? g_environ_getenv(*environment, name) : NULL;
        list = old && *old ? g_strconcat(old, separator, item, NULL) : NULL;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(RUNTIMES); i++) {
        g_autofree char *name = g_strconcat(RUNTIMES[i], suffix, NULL);
        *environment = g_environ_setenv(*environment, name, list ? list : item, TRUE);
    }
}

/* Whether an option may give the container a /dev/shm of its own. */
static gboolean is_contained(char *const *command)
{
    for (char *const *word = command + 1; *word; word++) {
        if (g_regex_match_simple("^(--contain(all)?|--compat|-[a-zA-Z]*[cC][a-zA-Z]*)$", *word, 0,
                                 0))
            return TRUE;
    }
    return FALSE;
}

/* Returns the path inside. It is at the top, since no mount point can be made in a contained /dev
 * or home. NULL for a path that a list of binds has no way to quote. */
static char *bind_path(GStrv *environment, const char *path)
{
    if (strpbrk(path, ",:"))
        return NULL;
    char *inside = g_strconcat("/.", strrchr(path, '/') + 1, NULL);
    g_autofree char *pair = g_strconcat(path, ":", inside, NULL);
    append(environment, "_BINDPATH", ",", pair);
    return inside;
}

static gboolean container_prepare(const JobOptions *options, const json_t *handout,
                                  GStrv *environment, G_GNUC_UNUSED GError **error)
{
    const char *folder = json_get_string(handout, "probes", NULL);
    if (!folder || !starts_container(options->command[0]))
        return TRUE;
    g_autofree char *bound = is_contained(options->command) ? bind_path(environment, folder) : NULL;
    append(environment, "ENV_" PROBE_VARIABLE, NULL, bound ? bound : folder);
    if (!options->openmp && !options->mpi)
        return TRUE;

    /* The regions' observer has put the probe first. */
    const char *preloads = g_environ_getenv(*environment, "LD_PRELOAD");
    g_autofree char *outside = g_strndup(preloads, strcspn(preloads, ":"));
    g_autofree char *probe = bind_path(environment, outside);
    if (probe)
        append(environment, "ENV_LD_PRELOAD", ":", probe);
    if (probe && options->openmp)
        append(environment, "ENV_OMP_TOOL_LIBRARIES", ":", probe);
    return TRUE;
}

const Observer CONTAINER_OBSERVER = {.prepare = container_prepare};
