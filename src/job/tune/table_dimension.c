#include "job/tune/table_dimension.h"

#include <math.h>
#include <string.h>

#include "base/error.h"

#define SWIM_COLUMNS "job,submit_s,gap_s,input_bytes,shuffle_bytes,output_bytes"

static GStrv names_from_list(const char *columns)
{
    GStrv names = g_strsplit(g_ascii_strcasecmp(columns, "swim") ? columns : SWIM_COLUMNS, ",", -1);
    for (char **name = names; *name; name++)
        g_strstrip(*name);
    return names;
}

static GStrv names_from_header(Table *table, char *const *wanted)
{
    GStrv names = g_new0(char *, table_n_columns(table) + 1);
    for (; *wanted; wanted++) {
        int column = table_column(table, *wanted);
        if (column >= 0 && !names[column])
            names[column] = g_strdup(*wanted);
    }
    for (int column = 0; column < table_n_columns(table); column++) {
        if (!names[column])
            names[column] = g_strcanon(g_strdup(table_heading(table, column)),
                                       G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    }
    return names;
}

/* A cell stays as it is, unless it is a number that a program would misread, such as "1,5". */
static json_t *read_cell(Table *table, int column)
{
    const char *text = table_text(table, column);
    gboolean is_spelled = text[strspn(text, G_CSET_DIGITS "-")] &&
                          !text[strspn(text, G_CSET_DIGITS "-,.\u00a0\u202f")];
    double number = is_spelled ? table_number_or_text(table, column) : NAN;
    char *end = NULL;
    gboolean is_misread = isfinite(number) && (g_ascii_strtod(text, &end) != number || *end);
    json_t *value = is_misread ? json_sprintf("%.15g", number) : json_string(text);
    if (!value)
        table_reject(table, column, "is not UTF-8; save the table as that");
    return value;
}

static gboolean is_blank(const Table *table)
{
    for (int column = 0; column < table_n_cells(table); column++) {
        if (!table_is_missing(table, column))
            return FALSE;
    }
    return TRUE;
}

gboolean table_dimension_add(Space *space, const char *path, const char *columns,
                             char *const *wanted, TableOptions options, GError **error)
{
    options.no_header = columns != NULL;
    options.columns = columns || !*wanted ? NULL : (const char *const *)wanted;
    g_autoptr(Table) table = table_open(path, &options, error);
    if (!table)
        return FALSE;
    g_auto(GStrv) names = columns ? names_from_list(columns) : names_from_header(table, wanted);
    for (int column = 0; !columns && names[column]; column++) {
        if (g_ascii_isdigit(*names[column]))
            return error_input(error,
                               "%s: '%s' cannot name a parameter; if the table has no header, give "
                               "--columns A,B,... or --columns swim",
                               table_name(table), table_heading(table, column));
    }

    g_autoptr(json_t) levels = json_array();
    while (json_array_size(levels) <= SPACE_MAX_LEVELS && table_next(table)) {
        if (is_blank(table))
            continue;
        if (columns && table_n_cells(table) < (int)g_strv_length(names))
            table_reject(table, -1, "has fewer cells than --columns has names");
        json_t *level = json_object();
        for (int column = 0; names[column]; column++) {
            if (json_object_get(level, names[column]))
                table_reject(table, -1, "has two columns called %s; rename one", names[column]);
            if (*names[column])
                json_object_set_new(level, names[column], read_cell(table, column));
        }
        json_array_append_new(levels, level);
    }
    return table_finish(table, error) &&
           (json_array_size(levels) > 0 ||
            error_input(error, "%s has no rows", table_name(table))) &&
           space_add(space, VARIABLE_PARAM, table_name(table), g_steal_pointer(&levels), error);
}
