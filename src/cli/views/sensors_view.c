#include "cli/views/sensors_view.h"

#include <string.h>

#include "base/protocol/settings.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/views/summary_view.h"

static gboolean has_role(const json_t *channel, const char *role)
{
    return strcmp(json_get_string(channel, "role", ""), role) == 0;
}

static char *describe_use(const json_t *channel)
{
    const char *component = json_get_string(channel, "component", "");
    const char *doubles = json_get_string(channel, "doubles", NULL);
    if (json_object_get(channel, "denied"))
        return g_strconcat("denied: ", json_get_string(channel, "denied", ""), NULL);
    if (json_object_get(channel, "silent"))
        return g_strdup("gives no value");
    if (has_role(channel, "counted"))
        return g_strconcat("counted as ", component, NULL);
    if (has_role(channel, "container"))
        return g_strdup("its remainder is counted as other");
    if (has_role(channel, "standby"))
        return g_strconcat("stands by for ", doubles ? doubles : component, NULL);
    if (doubles)
        return g_strconcat("the same as ", doubles, NULL);
    return g_strdup(g_str_has_prefix(json_get_string(channel, "part", ""), "other/")
                        ? "not counted: what it covers is unknown"
                        : "not counted again");
}

static void add_rows(TextGrid *grid, const json_t *channels, const char *parent, int depth)
{
    size_t i = 0;
    const json_t *channel = NULL;
    json_array_foreach (channels, i, channel) {
        const char *name = json_get_string(channel, "name", "");
        if (g_strcmp0(json_get_string(channel, "within", NULL), parent) != 0)
            continue;
        g_autofree char *use = describe_use(channel);
        gboolean has_power = json_object_get(channel, "power_w") != NULL;
        text_grid_cell(grid, "%*s%s", 2 * depth, "", name);
        text_grid_cell(grid, "%s", json_get_string(channel, "source", ""));
        text_grid_cell(grid, "%s",
                       has_power ? quantity_format(json_get_number(channel, "power_w"), UNIT_W).text
                                 : "");
        text_grid_cell(grid, "%s", use);
        text_grid_cell(grid, "%s", json_get_string(channel, "label", ""));
        add_rows(grid, channels, name, depth + 1);
    }
}

static QuantityText setting(const json_t *entry, const char *key)
{
    Control control = control_named(json_get_string(entry, "name", "")) % N_CONTROLS;
    const json_t *value = json_object_get(entry, key);
    return value ? control_format(control, control_from_json(value)) : (QuantityText){""};
}

static void print_controls(const json_t *controls, FILE *stream)
{
    if (json_array_size(controls) == 0) {
        fputs("\n  No clock or cap can be set: there is no cpufreq driver, and no power limit.\n",
              stream);
        return;
    }
    g_autoptr(TextGrid) grid = text_grid_new("lrrl");
    text_grid_row(grid, "CONTROL", "DEVICES", "NOW", "TAKES");
    size_t i = 0;
    const json_t *entry = NULL;
    json_array_foreach (controls, i, entry) {
        g_auto(GStrv) choices = json_to_strv(json_object_get(entry, "choices"));
        g_autofree char *takes = json_object_get(entry, "max")
                                     ? g_strdup_printf("%s to %s", setting(entry, "min").text,
                                                       setting(entry, "max").text)
                                     : g_strjoinv(", ", choices);
        text_grid_cell(grid, "--%s", json_get_string(entry, "name", ""));
        text_grid_cell(grid, "%.0f", json_get_number(entry, "devices"));
        text_grid_cell(grid, "%s", setting(entry, "now").text);
        text_grid_cell(grid, "%s", takes);
    }
    fputc('\n', stream);
    text_grid_print(grid, "  ", stream);
}

void sensors_print(const json_t *survey, FILE *stream)
{
    g_autofree char *type = text_printable(json_get_string(survey, "node_type", ""));
    fprintf(stream, "%s\n\n", type);

    g_autoptr(TextGrid) grid = text_grid_new("llrll");
    text_grid_row(grid, "CHANNEL", "SOURCE", "POWER", "USE", "");
    add_rows(grid, json_object_get(survey, "channels"), NULL, 0);
    text_grid_print(grid, "  ", stream);
    if (json_object_get(survey, "controls"))
        print_controls(json_object_get(survey, "controls"), stream);
    summary_print_flags(json_object_get(survey, "flags"), stream);
}
