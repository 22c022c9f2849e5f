#include "cli/views/phases_view.h"

#include "base/quantity.h"
#include "base/text.h"

static const struct {
    const char *heading, *key;
    Unit unit;
} COLUMNS[] = {
    {"time", "time_s", UNIT_S},
    {"power", "power_w", UNIT_W},
    {"energy", "energy_j", UNIT_J},
    {"overlap", "overlap_s", UNIT_S},
    {"own energy", "own_energy_j", UNIT_J},
};
#define COLUMNS_WITHOUT_OVERLAP 3

static void print_params(json_t *params, FILE *stream)
{
    g_autoptr(TextGrid) grid = text_grid_new("ll");
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (params, name, value) {
        text_grid_cell(grid, "%s", name);
        if (json_is_string(value))
            text_grid_cell(grid, "%s", json_string_value(value));
        else
            text_grid_cell(grid, "%.13g", json_number_value(value));
    }
    fputc('\n', stream);
    text_grid_print(grid, "  ", stream);
}

void phases_print(const json_t *summary, FILE *stream)
{
    const json_t *phases = json_object_get(summary, "phases"), *phase = NULL;
    if (!phases)
        return;
    size_t n_columns = COLUMNS_WITHOUT_OVERLAP, i = 0;
    json_array_foreach (phases, i, phase) {
        if (json_get_number(phase, "overlap_s") > 0)
            n_columns = G_N_ELEMENTS(COLUMNS);
    }
    g_autofree char *align = g_strndup("lrrrrr", n_columns + 1);
    g_autoptr(TextGrid) grid = text_grid_new(align);
    text_grid_cell(grid, "phase");
    for (size_t column = 0; column < n_columns; column++)
        text_grid_cell(grid, "%s", COLUMNS[column].heading);
    json_array_foreach (phases, i, phase) {
        text_grid_cell(grid, "%s", json_get_string(phase, "name", ""));
        for (size_t column = 0; column < n_columns; column++) {
            const json_t *value = json_object_get(phase, COLUMNS[column].key);
            text_grid_cell(
                grid, "%s",
                value ? quantity_format(json_number_value(value), COLUMNS[column].unit).text : "-");
        }
    }
    fputc('\n', stream);
    text_grid_print(grid, "  ", stream);
    if (n_columns > COLUMNS_WITHOUT_OVERLAP)
        fputs("  Phases overlap. Own energy shares that time evenly, and adds up to the total.\n",
              stream);
    print_params(json_object_get(summary, "params"), stream);
}
