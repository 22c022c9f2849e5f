#include "base/protocol/settings.h"

#include <string.h>

#include "base/error.h"

const ControlInfo CONTROLS[] = {
    [CONTROL_FREQ] = {"freq", "freq_mhz", VALUE_MHZ, "The highest clock of the job's cores",
                      "no cpufreq driver"},
    [CONTROL_GOVERNOR] = {"governor", "governor", VALUE_GOVERNOR,
                          "The cpufreq governor of the job's cores", "no cpufreq driver"},
    [CONTROL_UNCORE_FREQ] = {"uncore-freq", "uncore_freq_mhz", VALUE_MHZ,
                             "The highest clock of the caches and memory controllers",
                             "no intel_uncore_frequency driver"},
    [CONTROL_GPU_FREQ] = {"gpu-freq", "gpu_freq_mhz", VALUE_MHZ, "The highest clock of each GPU",
                          "no GPU whose clock can be locked"},
    [CONTROL_CPU_CAP] = {"cpu-cap", "cpu_cap_w", VALUE_W, "A power cap for each processor",
                         "no processor power limit, in RAPL or HSMP"},
    [CONTROL_DRAM_CAP] = {"dram-cap", "dram_cap_w", VALUE_W,
                          "A power cap for each processor's memory", "no RAPL limit for memory"},
    [CONTROL_GPU_CAP] = {"gpu-cap", "gpu_cap_w", VALUE_W, "A power cap for each GPU",
                         "no GPU with a power limit"},
    [CONTROL_NODE_CAP] = {"node-cap", "node_cap_w", VALUE_W,
                          "One budget for the node, moved to whichever device is held back",
                          "no device that can be both capped and measured"},
    [CONTROL_PROPORTIONAL] = {"proportional", "proportional", VALUE_FLAG,
                              "Lower the processors' caps while they have time to spare",
                              "no processor that can be both capped and measured"},
};

const char *const GOVERNORS[] = {"other",        "performance", "powersave", "ondemand",
                                 "conservative", "schedutil",   NULL};

gboolean settings_are_empty(const Settings *settings)
{
    for (Control control = 0; control < N_CONTROLS; control++) {
        if (settings->values[control] != 0)
            return FALSE;
    }
    return TRUE;
}

Control control_named(const char *name)
{
    Control control = 0;
    while (control < N_CONTROLS && g_ascii_strcasecmp(CONTROLS[control].name, name) != 0)
        control++;
    return control;
}

int governor_named(const char *name)
{
    int index = (int)G_N_ELEMENTS(GOVERNORS) - 2;
    while (index > 0 && g_ascii_strcasecmp(GOVERNORS[index], name) != 0)
        index--;
    return index;
}

gboolean control_parse(Control control, const char *what, const char *text, double *value,
                       GError **error)
{
    if (CONTROLS[control].kind == VALUE_GOVERNOR) {
        g_autofree char *names = g_strjoinv(", ", (char **)GOVERNORS + 1);
        *value = governor_named(text);
        return *value > 0 || error_input(error, "%s: no governor '%s' (use %s)", what, text, names);
    }
    return quantity_parse(what, text, CONTROLS[control].kind == VALUE_MHZ ? UNIT_MHZ : UNIT_W,
                          value, error) &&
           (*value > 0 || error_input(error, "%s: '%s' must be above zero", what, text));
}

static const char *governor_name(double value)
{
    return GOVERNORS[value > 0 && value < G_N_ELEMENTS(GOVERNORS) - 1 ? (int)value : 0];
}

QuantityText control_format(Control control, double value)
{
    QuantityText result = {"on"};
    ValueKind kind = CONTROLS[control].kind;
    if (kind == VALUE_GOVERNOR)
        g_strlcpy(result.text, governor_name(value), sizeof result.text);
    else if (kind == VALUE_MHZ && value >= 1000)
        g_snprintf(result.text, sizeof result.text, "%g GHz", value / 1000);
    else if (kind != VALUE_FLAG)
        g_snprintf(result.text, sizeof result.text, "%g %s", value, kind == VALUE_W ? "W" : "MHz");
    return result;
}

json_t *control_to_json(Control control, double value)
{
    if (CONTROLS[control].kind == VALUE_GOVERNOR)
        return json_string(governor_name(value));
    return CONTROLS[control].kind == VALUE_FLAG ? json_true() : json_real(value);
}

double control_from_json(const json_t *value)
{
    if (json_is_string(value))
        return governor_named(json_string_value(value));
    return json_is_true(value) ? 1 : json_number_value(value);
}
