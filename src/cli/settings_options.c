#include "cli/settings_options.h"

#include "base/hostlist.h"
#include "base/protocol/request.h"

void settings_options_clear(SettingsOptions *options)
{
    for (Control control = 0; control < N_CONTROLS; control++)
        g_free(options->values[control]);
    g_free(options->cpus);
    g_free(options->policy);
    g_free(options->max_slowdown);
    g_free(options->vary);
    g_clear_pointer(&options->cpu_list, g_array_unref);
}

GOptionEntry *settings_options_append(SettingsOptions *options, const GOptionEntry *own)
{
    static const char *const placeholders[] = {
        [VALUE_MHZ] = "F", [VALUE_W] = "W", [VALUE_GOVERNOR] = "NAME", [VALUE_FLAG] = NULL};
    GArray *entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    for (; own->long_name; own++)
        g_array_append_val(entries, *own);
    for (Control control = 0; control < N_CONTROLS; control++) {
        const ControlInfo *info = &CONTROLS[control];
        gboolean is_flag = info->kind == VALUE_FLAG;
        GOptionEntry entry = {info->name,
                              0,
                              0,
                              is_flag ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME,
                              is_flag ? (gpointer)&options->is_proportional
                                      : &options->values[control],
                              info->help,
                              placeholders[info->kind]};
        g_array_append_val(entries, entry);
    }
    const GOptionEntry rest[] = {
        {"cpus", 0, 0, G_OPTION_ARG_FILENAME, &options->cpus,
         "Set the clock or governor of these CPUs only", "LIST"},
        CLI_OPTIONS_POLICY(&options->policy, &options->max_slowdown),
        CLI_OPTION_VARY(&options->vary),
    };
    g_array_append_vals(entries, rest, G_N_ELEMENTS(rest));
    return (GOptionEntry *)g_array_free(entries, FALSE);
}

static gboolean parse_cpus(SettingsOptions *options, JobSettings *job_settings, GError **error)
{
    GArray *cpus = options->cpu_list = cpulist_expand(options->cpus);
    gboolean is_valid = cpus && cpus->len > 0;
    for (guint i = 0; is_valid && i < cpus->len; i++)
        is_valid = g_array_index(cpus, int, i) < REQUEST_MAX_CPUS;
    job_settings->cpus = cpus;
    if (!options->values[CONTROL_FREQ] && !options->values[CONTROL_GOVERNOR] && !options->policy)
        return error_input(
            error, "--cpus goes with --freq, --governor or --policy; to pin a job, use taskset");
    return is_valid ||
           error_input(error, "--cpus: cannot read '%s' (write it like 0-3,8)", options->cpus);
}

static gboolean parse_policy(const SettingsOptions *options, const char *tag,
                             JobSettings *job_settings, GError **error)
{
    if (!options->policy)
        return !(options->max_slowdown || options->vary) ||
               error_input(error, "--max-slowdown and --vary go with --policy");
    if (!policy_parse(&job_settings->policy, options->policy, options->max_slowdown, error) ||
        !job_settings_parse_varied(options->vary, &job_settings->varied, error))
        return FALSE;
    if (options->values[job_settings->varied])
        return error_input(error, "--policy chooses --%s, so give only one of them",
                           CONTROLS[job_settings->varied].name);
    return tag ||
           error_input(error,
                       "--policy learns from a job's earlier runs, so name the job with --tag");
}

gboolean settings_options_parse(SettingsOptions *options, const char *tag,
                                JobSettings *job_settings, GError **error)
{
    *job_settings =
        (JobSettings){.settings.values[CONTROL_PROPORTIONAL] = options->is_proportional};
    for (Control control = 0; control < N_CONTROLS; control++) {
        g_autofree char *option = g_strconcat("--", CONTROLS[control].name, NULL);
        if (options->values[control] &&
            !control_parse(control, option, options->values[control],
                           &job_settings->settings.values[control], error))
            return FALSE;
    }
    return (!options->cpus || parse_cpus(options, job_settings, error)) &&
           parse_policy(options, tag, job_settings, error);
}
