#include "cluster/controller/doctor.h"

#include <glob.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/hostlist.h"
#include "base/install.h"
#include "base/users.h"
#include "cluster/client/client.h"
#include "cluster/controller/config.h"
#include "cluster/controller/slurm.h"
#include "plan/leases.h"

#define MAX_INCLUDE_DEPTH 4

static gboolean check(json_t *findings, gboolean is_ok, const char *what, const char *remedy, ...)
    G_GNUC_PRINTF(4, 5);

static gboolean check(json_t *findings, gboolean is_ok, const char *what, const char *remedy, ...)
{
    va_list arguments;
    va_start(arguments, remedy);
    g_autofree char *text = is_ok ? NULL : g_strdup_vprintf(remedy, arguments);
    va_end(arguments);
    json_array_append_new(
        findings, json_pack("{ss sb so*}", "check", what, "ok", is_ok, "remedy", json_text(text)));
    return is_ok;
}

/* Empty for a parameter of slurm.conf that is not set. */
static const char *parameter(const json_t *slurm_conf, const char *key)
{
    return json_get_string(slurm_conf, key, "");
}

/* From a value such as "10 sec". NAN for one such as "INFINITE". */
static double parameter_s(const json_t *slurm_conf, const char *key)
{
    const char *text = parameter(slurm_conf, key);
    return g_ascii_isdigit(*text) ? g_ascii_strtod(text, NULL) : NAN;
}

static gboolean has(const json_t *slurm_conf, const char *key, const char *word)
{
    return strcasestr(parameter(slurm_conf, key), word) != NULL;
}

/* Whether the text is in the file, or in a file that it includes, outside comments. */
static gboolean file_mentions(const char *path, const char *wanted, int depth)
{
    g_autofree char *text = NULL;
    g_auto(GStrv) lines =
        g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", -1);
    gboolean is_found = FALSE;
    for (char **line = lines; *line && !is_found; line++) {
        g_strstrip(*line);
        is_found = **line != '#' && !g_str_has_prefix(*line, "--") && strstr(*line, wanted);
        glob_t paths = {0};
        if (g_str_has_prefix(*line, "include ") && depth < MAX_INCLUDE_DEPTH)
            glob(g_strchug(*line + strlen("include ")), 0, NULL, &paths);
        for (size_t i = 0; i < paths.gl_pathc; i++)
            is_found |= file_mentions(paths.gl_pathv[i], wanted, depth + 1);
        globfree(&paths);
    }
    return is_found;
}

static void check_hooks(json_t *findings, const ControllerConfig *config, const json_t *slurm_conf)
{
    g_autofree char *folder = g_path_get_dirname(parameter(slurm_conf, "SLURM_CONF"));
    g_autofree char *usual = g_build_filename(folder, "plugstack.conf", NULL);
    const char *stack = json_get_string(slurm_conf, "PlugStackConfig", usual);
    g_autofree char *plugin = install_path("libexec/joulery", "joulery-spank.so");
    check(findings, access(plugin, R_OK) == 0, "the plugin is built",
          "install Slurm's headers and build joulery again: %s is missing", plugin);
    check(findings, file_mentions(stack, "joulery-spank.so", 0), "Slurm loads the plugin",
          "add to %s: optional %s", stack, plugin);
    check(findings, has(slurm_conf, "PrologFlags", "Alloc"), "every node of a job runs the prolog",
          "add to slurm.conf: PrologFlags=Alloc");
    check(findings, strcmp(json_get_string(slurm_conf, "CpuFreqDef", "Unknown"), "Unknown") == 0,
          "Slurm sets no clock of its own",
          "remove CpuFreqDef from slurm.conf, and give [jobs] freq in joulery.conf");

    g_autofree char *script = g_build_filename(folder, "job_submit.lua", NULL);
    g_autofree char *ours = install_path("share/joulery/slurm", "job_submit.lua");
    check(findings, has(slurm_conf, "JobSubmitPlugins", "lua"), "Slurm runs job_submit.lua",
          "add to slurm.conf: JobSubmitPlugins=lua");
    check(findings, file_mentions(script, "joulery", 0), "job_submit.lua calls joulery's",
          "put in %s on slurmctld's machine: dofile(\"%s\")", script, ours);
    if (strcmp(config->state_folder, CONTROLLER_STATE_FOLDER) != 0)
        check(findings, file_mentions(script, config->state_folder, 0),
              "job_submit.lua knows the controller's folder",
              "put in %s, before joulery's: joulery_folder = \"%s\"", script, config->state_folder);
    const char *user = user_name(config->address.controller_uid);
    g_autofree char *as_slurm_user = g_strconcat(user, "(", NULL);
    check(findings, g_str_has_prefix(parameter(slurm_conf, "SlurmUser"), as_slurm_user),
          "the controller runs as SlurmUser",
          "set [cluster] controller-user in joulery.conf to %s, not %s",
          parameter(slurm_conf, "SlurmUser"), user);
}

static void check_power_saving(json_t *findings, const ControllerConfig *config,
                               const json_t *slurm_conf, gboolean binds)
{
    g_autofree char *boot = install_path("libexec/joulery", "joulery-boot");
    gboolean can_wake = *parameter(slurm_conf, "ResumeProgram") != '\0';
    if (isfinite(config->sleep.idle_s)) {
        check(findings, *parameter(slurm_conf, "SuspendProgram") != '\0', "Slurm can suspend nodes",
              "add to slurm.conf: SuspendProgram=, with your script");
        check(findings, can_wake, "Slurm can wake nodes", "add to slurm.conf: ResumeProgram=%s",
              boot);
        check(findings, parameter_s(slurm_conf, "SuspendTime") > config->sleep.idle_s,
              "power saving is on, and left to joulery", "add to slurm.conf: SuspendTime=31536000");
    }
    if (config->resume_program || (can_wake && binds))
        check(findings, config->resume_program && has(slurm_conf, "ResumeProgram", "joulery-boot"),
              "nodes boot within the budget",
              "give your own script as [sleep] resume in joulery.conf, and put in slurm.conf: "
              "ResumeProgram=%s",
              boot);
    double wait_s =
        MAX(binds * LEASES_LOWERED_FACTOR * REPORTS_PER_LEASE * config->address.report_s,
            config->sleep.safe_s);
    check(findings, parameter_s(slurm_conf, "BatchStartTimeout") >= wait_s,
          "a job may wait in its prolog", "add to slurm.conf: BatchStartTimeout=%.0f",
          ceil(wait_s) + 10);
}

static void check_nodes(json_t *findings, const json_t *nodes, gboolean binds)
{
    size_t n = json_array_size(nodes), n_silent = 0, n_fixed = 0;
    g_autofree char **silent = g_new0(char *, n + 1), **fixed = g_new0(char *, n + 1);
    for (size_t i = 0; i < n; i++) {
        const json_t *node = json_array_get(nodes, i);
        char *name = (char *)json_get_string(node, "node", "");
        if (strcmp(json_get_string(node, "state", ""), "silent") == 0)
            silent[n_silent++] = name;
        else if (json_is_true(json_object_get(node, "has_reported")) &&
                 json_get_number(node, "floor_w") >= json_get_number(node, "peak_w"))
            fixed[n_fixed++] = name;
    }
    g_autofree char *silent_list = hostlist_compress(silent),
                    *fixed_list = hostlist_compress(fixed);
    check(findings, n > 0 && n_silent == 0, "every node that is up reports",
          "on %s, run: systemctl enable --now jouleryd joulery-agent",
          n ? silent_list : "the nodes");
    if (binds)
        check(
            findings, n_fixed == 0, "every node can be capped",
            "a job on %s is charged the node's peak; run 'joulery sensors' there as root, and see "
            "whether the firmware has locked its limits",
            fixed_list);
}

/* Nodes with the same cause are named together. */
static void check_unused(json_t *findings, const json_t *nodes)
{
    g_autoptr(json_t) by_cause = json_object();
    size_t i = 0, j = 0;
    json_t *node = NULL, *cause = NULL, *names = NULL;
    json_array_foreach (nodes, i, node) {
        json_array_foreach (json_object_get(node, "unused"), j, cause) {
            const char *text = json_string_value(cause);
            if (!json_object_get(by_cause, text))
                json_object_set_new(by_cause, text, json_array());
            json_array_append(json_object_get(by_cause, text), json_object_get(node, "node"));
        }
    }
    g_autoptr(GString) remedy = g_string_new(NULL);
    const char *text = NULL;
    json_object_foreach (by_cause, text, names) {
        g_auto(GStrv) hosts = json_to_strv(names);
        g_autofree char *list = hostlist_compress(hosts);
        g_string_append_printf(remedy, "on %s, %s; ", list, text);
    }
    check(findings, remedy->len == 0, "every node uses its sensors and the site's settings",
          "%srun 'joulery sensors' there as root", remedy->str);
}

/* Returns whether a budget binds. */
static gboolean check_controller(json_t *findings)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ControllerClient) client = controller_client_open(&error);
    g_autoptr(json_t) budget =
        client ? controller_client_ask(client, "/v1/budget", json_object(), &error) : NULL;
    g_autoptr(json_t) status =
        budget ? controller_client_ask(client, "/v1/nodes", json_object(), &error) : NULL;
    if (!check(findings, status != NULL, "the controller answers", "%s",
               error ? error->message : ""))
        return FALSE;
    gboolean binds = json_is_true(json_object_get(budget, "binds"));
    check(findings, !json_object_get(budget, "slurm_trouble"),
          "the controller reaches the scheduler", "%s",
          json_get_string(budget, "slurm_trouble", ""));
    check_nodes(findings, json_object_get(status, "nodes"), binds);
    check_unused(findings, json_object_get(status, "nodes"));
    if (binds)
        check(findings, !json_object_get(budget, "trouble"), "the budget can be held", "%s",
              json_get_string(budget, "trouble", ""));
    return binds;
}

json_t *doctor_examine(void)
{
    json_t *findings = json_array();
    g_autoptr(GError) error = NULL, slurm_error = NULL;
    const ControllerConfig *config = controller_config_load(&error);
    check(findings, config != NULL, "joulery.conf is right", "%s", error ? error->message : "");
    gboolean binds = config && check_controller(findings);
    if (config && !config->has_slurm)
        return findings;

    /* Slurm is checked even if joulery.conf is wrong, so that one run lists every problem. */
    ControllerConfig usual = {.state_folder = CONTROLLER_STATE_FOLDER, .sleep.idle_s = INFINITY};
    user_find(CONFIG_CONTROLLER_USER, &usual.address.controller_uid);
    g_autoptr(json_t) slurm_conf = slurm_config(NULL, NULL, &slurm_error);
    if (check(findings, slurm_conf != NULL, "Slurm answers", "%s",
              slurm_error ? slurm_error->message : "")) {
        check_hooks(findings, config ? config : &usual, slurm_conf);
        check_power_saving(findings, config ? config : &usual, slurm_conf, binds);
    }
    return findings;
}
