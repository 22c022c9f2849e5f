#include "node/metrics.h"

static void add_heading(GString *text, const char *name, const char *type, const char *help)
{
    g_string_append_printf(text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

/* Rounded to joules, so that the file reveals no more of the counters than the socket does. */
static void add_energy(GString *text, const Monitor *monitor)
{
    Total totals[N_COMPONENTS];
    monitor_components(monitor, totals);

    add_heading(text, "joulery_energy_joules_total", "counter", "Energy since jouleryd started.");
    for (Component component = 0; component < N_COMPONENTS; component++) {
        const Total *total = &totals[component];
        if (total->is_known)
            g_string_append_printf(
                text, "joulery_energy_joules_total{component=\"%s\",basis=\"%s\"} %.0f\n",
                COMPONENT_NAMES[component], total_basis(total), total->energy_uj / 1e6);
    }
    add_heading(text, "joulery_power_watts", "gauge", "The node's power.");
    g_string_append_printf(text, "joulery_power_watts %.0f\n", monitor_node_w(monitor));
}

gboolean metrics_write(const char *path, const Monitor *monitor, const KnobSet *knob_set,
                       GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    add_energy(text, monitor);
    add_heading(text, "joulery_setting", "gauge",
                "Each clock in MHz and cap in watts that jouleryd has set.");
    FOR_EACH_KNOB (knob_set, state) {
        if (state->saved && state->knob->control != CONTROL_GOVERNOR)
            g_string_append_printf(text, "joulery_setting{control=\"%s\",knob=\"%s\"} %g\n",
                                   CONTROLS[state->knob->control].name, state->knob->id,
                                   state->effective);
    }
    add_heading(text, "joulery_restore_failed", "gauge", "1 while a setting cannot be restored.");
    g_string_append_printf(text, "joulery_restore_failed %d\n", knob_set->restore_error != NULL);
    return g_file_set_contents(path, text->str, (gssize)text->len, error);
}
