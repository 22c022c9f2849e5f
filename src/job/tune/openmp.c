#include "job/tune/openmp.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/error.h"
#include "job/tune/binary.h"
#include "runs/store/searches.h"

#define PARALLEL "^(GOMP_parallel|GOMP_teams|__kmpc_fork_)"
#define TASKS "^(GOMP_task|__kmpc_omp_task|__kmpc_taskloop)"
/* Clang calls one function for every schedule except static, so we can only guess whether a loop
 * uses schedule(runtime). */
#define RUNTIME_LOOPS "^(GOMP_.*loop.*_runtime|GOMP_loop_(ull_)?start|__kmpc_dispatch_init)"

/* Each level is "NAME=VALUE ...". A level that sets nothing is added, because both runtimes'
 * default way of waiting is neither active nor passive. */
static const struct {
    const char *name;
    const char *import;    /* that the program must have */
    OpenmpRuntime runtime; /* the only one that it is for */
    gboolean needs_check;
    const char *levels[7];
    const char *absence;
} KNOBS[] = {
    {"waiting", .runtime = RUNTIME_GNU,
     .levels = {"OMP_WAIT_POLICY=active", "OMP_WAIT_POLICY=passive", "GOMP_SPINCOUNT=10000"}},
    {"waiting", .runtime = RUNTIME_LLVM,
     .levels = {"OMP_WAIT_POLICY=active", "OMP_WAIT_POLICY=passive", "KMP_BLOCKTIME=1"}},
    {"waiting", .levels = {"OMP_WAIT_POLICY=active", "OMP_WAIT_POLICY=passive"}},
    {"placement",
     .levels = {"OMP_PROC_BIND=close OMP_PLACES=cores", "OMP_PROC_BIND=spread OMP_PLACES=cores"}},
    {"schedule", RUNTIME_LOOPS,
     .levels = {"OMP_SCHEDULE=static", "OMP_SCHEDULE=static,10", "OMP_SCHEDULE=dynamic,1",
                "OMP_SCHEDULE=dynamic,100", "OMP_SCHEDULE=guided,1", "OMP_SCHEDULE=guided,100"},
     .absence = "OMP_SCHEDULE is left out: no loop with schedule(runtime) was found"},
    {"tasks", TASKS, RUNTIME_LLVM,
     .levels = {"KMP_TASK_STEALING_CONSTRAINT=0", "KMP_ENABLE_TASK_THROTTLING=0"}},
    {"team size", .needs_check = TRUE, .levels = {"OMP_DYNAMIC=true"},
     .absence =
         "OMP_DYNAMIC is left out without --check: some programs go wrong in a smaller team"},
};

/* Every level names every variable, so that none is inherited. */
static json_t *make_levels(const char *const *texts)
{
    json_t *levels = json_pack("[{}]"), *unset = json_array_get(levels, 0), *level = NULL;
    for (; *texts; texts++) {
        g_auto(GStrv) words = g_strsplit_set(*texts, " =", -1);
        json_array_append_new(levels, level = json_object());
        for (char **word = words; *word; word += 2) {
            json_object_set_new(level, word[0], json_string(word[1]));
            json_object_set_new(unset, word[0], json_string(""));
        }
    }
    for (size_t i = 1; (level = json_array_get(levels, i)); i++)
        json_object_update_missing(level, unset);
    return levels;
}

static gboolean offer(Space *space, const char *name, json_t *levels, GError **error)
{
    g_autoptr(json_t) owned = levels;
    const char *variable = NULL;
    const json_t *value = NULL;
    json_object_foreach (json_array_get(levels, 0), variable, value) {
        if (json_object_get(space->kinds, variable))
            return TRUE;
    }
    return space_add(space, VARIABLE_ENV, name, g_steal_pointer(&owned), error);
}

/* Powers of two, and quarters of the CPUs that we may use. A runtime uses all of them by
 * default, so the default is one of the levels. */
static json_t *thread_levels(void)
{
    cpu_set_t allowed;
    int cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                   : (int)g_get_num_processors();
    int inherited = environment_number("OMP_NUM_THREADS", 0);
    json_t *levels = json_array();
    for (int n = MAX(cpus, inherited); n > 0; n--) {
        if (n == inherited || (n <= cpus && ((n & (n - 1)) == 0 || 4 * n % cpus == 0)))
            json_array_append_new(
                levels,
                json_pack("{so}", "OMP_NUM_THREADS",
                          n == cpus && !inherited ? json_string("") : json_sprintf("%d", n)));
    }
    return levels;
}

/* A link under GNU's name replaces that runtime outright. Preloading would leave both in the
 * process, and they then give wrong answers. */
static gboolean offer_libomp(Space *space, const Binary *binary, const OpenmpOptions *wanted,
                             GError **error)
{
    if (binary->runtime != RUNTIME_GNU)
        return error_input(error, "--libomp replaces GNU's runtime, and %s is not linked with that",
                           wanted->command[0]);
    if (!wanted->is_checked)
        return error_input(
            error, "--libomp needs --check, since another runtime can change a program's answer");
    g_autofree char *library = realpath(wanted->libomp, NULL);
    g_autoptr(json_t) exports = library ? binary_exports(library) : NULL;
    if (!library || !json_object_get(exports, "__kmpc_fork_call"))
        return error_input(error, "--libomp: %s is not LLVM's OpenMP library", wanted->libomp);
    const char *symbol = NULL;
    const json_t *value = NULL;
    json_object_foreach (binary->imports, symbol, value) {
        if ((g_str_has_prefix(symbol, "GOMP_") || g_str_has_prefix(symbol, "omp_")) &&
            !json_object_get(exports, symbol))
            return error_input(error, "--libomp: the program calls %s, which %s lacks", symbol,
                               wanted->libomp);
    }

    g_autofree char *name = g_strdup_printf("libomp-%08x", g_str_hash(library));
    g_autofree char *folder = searches_path(wanted->store, name);
    g_autofree char *link = g_build_filename(folder, "libgomp.so.1", NULL);
    if (g_mkdir_with_parents(folder, 0700) != 0 || (symlink(library, link) != 0 && errno != EEXIST))
        return error_system(error, "cannot make %s", link);
    const char *inherited = g_getenv("LD_LIBRARY_PATH");
    g_autofree char *path =
        g_strjoin(":", folder, inherited && *inherited ? inherited : NULL, NULL);
    json_t *levels =
        json_pack("[{so} {so}]", "LD_LIBRARY_PATH", json_text(inherited ? inherited : ""),
                  "LD_LIBRARY_PATH", json_text(path));
    return space_add(space, VARIABLE_ENV, "runtime", levels, error);
}

gboolean openmp_propose(Space *space, const OpenmpOptions *wanted, json_t *notes, GError **error)
{
    g_autofree char *program = g_find_program_in_path(wanted->command[0]);
    if (!program)
        return error_input(error, "cannot find the program '%s'", wanted->command[0]);
    g_auto(Binary) binary = binary_inspect(wanted->command);
    gboolean is_seen = binary_imports(&binary, PARALLEL);
    if (!is_seen && !binary.is_opaque)
        return error_input(error,
                           "neither %s nor its libraries use OpenMP; build it with -fopenmp, or "
                           "give --env or --param",
                           wanted->command[0]);
    if (!is_seen)
        json_array_append_new(notes, json_string("no OpenMP code can be seen behind this command, "
                                                 "so only what every runtime heeds is tried"));
    if (!offer(space, "threads", thread_levels(), error))
        return FALSE;

    for (size_t i = 0; i < G_N_ELEMENTS(KNOBS); i++) {
        gboolean responds = (!KNOBS[i].runtime || KNOBS[i].runtime == binary.runtime) &&
                            (!KNOBS[i].import || binary_imports(&binary, KNOBS[i].import)) &&
                            (!KNOBS[i].needs_check || wanted->is_checked);
        if (!responds)
            json_array_append_new(notes, json_string(KNOBS[i].absence));
        else if (!offer(space, KNOBS[i].name, make_levels(KNOBS[i].levels), error))
            return FALSE;
    }
    if (wanted->libomp)
        return offer_libomp(space, &binary, wanted, error);
    if (binary.runtime == RUNTIME_GNU && binary_imports(&binary, TASKS))
        json_array_append_new(
            notes,
            json_string("GNU's runtime has no settings for its task queue; --libomp tries LLVM's"));
    return TRUE;
}
