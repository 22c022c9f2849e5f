/* The SPANK plugin. It adds the submission options, and runs the `joulery-job` program from its own
 * folder when jobs and steps start and end. Everything else happens outside Slurm's processes. */
#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <slurm/spank.h>

SPANK_PLUGIN(joulery, 1)

#define STEP_INTERACTIVE 0xfffffffa
#define STEP_BATCH 0xfffffffb
#define STEP_EXTERN 0xfffffffc

/* The exit statuses of `joulery job` that the plugin acts on. */
#define STATUS_NOT_RESTORED 1
#define STATUS_BAD_INPUT 2

#define COUNT(array) (sizeof(array) / sizeof *(array))

static int on_option(int index, const char *value, int is_remote);

/* An option's key is its name without "energy-". */
static struct spank_option options[] = {
    {"energy-tag", "NAME", "Name this kind of job, so that joulery learns it", 1},
    {"energy-policy", "POLICY", "min-energy, min-time, min-edp, or none", 1},
    {"energy-max-slowdown", "P%", "How much slower the policy may make the job", 1},
    {"energy-vary", "CONTROL", "What the policy chooses: freq (default), cpu-cap, gpu-freq...", 1},
    {"energy-profile", "NAME", "Take the site's settings for this application", 1},
    {"energy-freq", "F", "The CPUs' highest clock, like 2.4GHz", 1},
    {"cpu-cap", "W", "The power cap of each CPU", 1},
    {"dram-cap", "W", "The power cap of each CPU's memory", 1},
    {"gpu-cap", "W", "The power cap of each GPU", 1},
    {"node-cap", "W", "The power cap of each node, like 300W", 1},
    {"energy-malleable", "TIME", "The job checkpoints when asked, and restarts within TIME", 2},
};
static char *values[COUNT(options)];

static char output[1024];

/* Set in an srun that has made its own allocation. */
static int is_whole_job;
static char whole_job[16];

/* Runs the helper that the first argument names, and leaves what it prints on one of its streams in
 * `output`. */
static int run_helper(char **arguments, char **environment, int stream)
{
    Dl_info self;
    char *path = NULL;
    int ends[2], status = -1;
    *output = '\0';
    if (!dladdr(options, &self) || !strrchr(self.dli_fname, '/') ||
        asprintf(&path, "%.*s/joulery-%s", (int)(strrchr(self.dli_fname, '/') - self.dli_fname),
                 self.dli_fname, arguments[0]) < 0)
        return -1;
    if (pipe2(ends, O_CLOEXEC) == 0) {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
        pid_t pid = 0;
        int failure = posix_spawn(&pid, path, &actions, NULL, arguments, environment);
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
        size_t length = 0;
        for (ssize_t size = 1; size > 0; length += size > 0 ? (size_t)size : 0)
            size = TEMP_FAILURE_RETRY(read(ends[0], output + length, sizeof output - 1 - length));
        output[length - (length > 0 && output[length - 1] == '\n')] = '\0';
        close(ends[0]);
        if (!failure)
            TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    }
    free(path);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static int on_option(int index, const char *value, int is_remote)
{
    free(values[index]);
    values[index] = is_remote ? NULL : strdup(value ? value : "");
    return 0;
}

int slurm_spank_init(spank_t spank, int argc __attribute__((unused)),
                     char **argv __attribute__((unused)))
{
    for (size_t i = 0; i < COUNT(options); i++) {
        options[i].val = (int)i;
        options[i].cb = on_option;
        spank_option_register(spank, &options[i]);
    }
    return 0;
}

/* The form is that of plan/tags/energy_options.h. */
static char *join_options(void)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    for (size_t i = 0; stream && i < COUNT(options); i++) {
        const char *name = options[i].name;
        if (!values[i])
            continue;
        fprintf(stream, "%s%s=", ftell(stream) ? "," : "",
                name + (strncmp(name, "energy-", 7) == 0 ? 7 : 0));
        for (const unsigned char *c = (unsigned char *)values[i]; *c; c++)
            fprintf(stream, (isascii(*c) && isalnum(*c)) || strchr("-._", *c) ? "%c" : "%%%02X",
                    *c);
    }
    if (stream)
        fclose(stream);
    return text;
}

/* Slurm ignores the failure of a plugin that is optional, so a refusal has to end the command. */
static void submit(spank_t spank)
{
    char *energy_options = join_options();
    if (energy_options && *energy_options) {
        if (run_helper((char *[]){"job", "check", energy_options, NULL}, environ, STDERR_FILENO) ==
            STATUS_BAD_INPUT) {
            slurm_error("%s", output);
            exit(1);
        }
        spank_job_control_setenv(spank, "JOULERY", energy_options, 1);
    }
    free(energy_options);
}

/* slurmstepd's environment is partly the user's, so the helper gets none of it. */
static void tell_step(spank_t spank, char *verb)
{
    uint32_t job = 0, step = 0;
    uint16_t cpus = 0;
    char id[16], name[16], count[16], clock[64];
    spank_get_item(spank, S_JOB_ID, &job);
    spank_get_item(spank, S_JOB_STEPID, &step);
    spank_get_item(spank, S_JOB_NCPUS, &cpus);
    if (step == STEP_EXTERN)
        return;
    snprintf(id, sizeof id, "%u", job);
    snprintf(name, sizeof name, "%u", step);
    snprintf(count, sizeof count, "%u", cpus);
    char *arguments[10] = {"job", verb, id, "--cpus", count, "--step", name};
    char **more = arguments + 7;
    if (step >= STEP_INTERACTIVE)
        arguments[6] = step == STEP_BATCH ? "batch" : "interactive";
    if (step != STEP_BATCH)
        *more++ = "--quiet";
    if (spank_getenv(spank, "SLURM_CPU_FREQ_REQ", clock, sizeof clock) == ESPANK_SUCCESS && *clock)
        *more = "--sets-clock";
    run_helper(arguments, (char *[]){NULL}, STDOUT_FILENO);
}

int slurm_spank_init_post_opt(spank_t spank, int argc __attribute__((unused)),
                              char **argv __attribute__((unused)))
{
    is_whole_job = spank_context() == S_CTX_LOCAL && !getenv("SLURM_JOB_ID");
    if (spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR)
        submit(spank);
    if (spank_context() == S_CTX_REMOTE)
        tell_step(spank, "start");
    return 0;
}

int slurm_spank_local_user_init(spank_t spank, int argc __attribute__((unused)),
                                char **argv __attribute__((unused)))
{
    uint32_t job = 0;
    if (is_whole_job && spank_get_item(spank, S_JOB_ID, &job) == ESPANK_SUCCESS)
        snprintf(whole_job, sizeof whole_job, "%u", job);
    return 0;
}

/* What is logged here goes to the job's standard error. */
int slurm_spank_exit(spank_t spank, int argc __attribute__((unused)),
                     char **argv __attribute__((unused)))
{
    *output = '\0';
    if (spank_context() == S_CTX_REMOTE)
        tell_step(spank, "stop");
    else if (*whole_job && isatty(STDERR_FILENO))
        run_helper((char *[]){"fetch", "--line", whole_job, NULL}, environ, STDOUT_FILENO);
    if (*output)
        slurm_spank_log("%s", output);
    return 0;
}

int slurm_spank_job_prolog(spank_t spank __attribute__((unused)), int argc __attribute__((unused)),
                           char **argv __attribute__((unused)))
{
    run_helper((char *[]){"job", "start", "--pid=0", NULL}, environ, STDERR_FILENO);
    if (*output)
        slurm_error("%s", output);
    return 0;
}

/* A failing epilog drains the node, so fail only if a setting could not be restored. */
int slurm_spank_job_epilog(spank_t spank __attribute__((unused)), int argc __attribute__((unused)),
                           char **argv __attribute__((unused)))
{
    int status = run_helper((char *[]){"job", "stop", "--quiet", NULL}, environ, STDERR_FILENO);
    if (*output)
        slurm_error("%s", output);
    return status == STATUS_NOT_RESTORED ? -1 : 0;
}
