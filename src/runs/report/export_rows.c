#include "runs/report/export_rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/digits.h"
#include "base/error.h"
#include "base/table/writer.h"

#define CSV_HEADER "time_s,interval_s,level,name,component,basis,power_w,energy_j\n"
#define BLOCK_BYTES (1 << 17)
#define NUMBERS_BYTES 256 /* more than the numbers and the keys of any row */
#define PHASES_PID 1

/* The text that all rows of a series have in common, ready to copy. */
typedef struct {
    char *text;
    size_t length;
    FILE *stream;
} Label;

struct ExportRows {
    ExportOptions options;
    GArray *labels;
    int pid;
    int64_t end_us;
    gboolean has_rows;
    GString *block;
};

static int64_t nearest(double value)
{
    return (int64_t)CLAMP(value + copysign(0.5, value), -9e18, 9e18);
}

static void flush_block(ExportRows *rows, FILE *stream)
{
    fwrite(rows->block->str, 1, rows->block->len, stream);
    g_string_truncate(rows->block, 0);
}

static void add_event(ExportRows *rows, json_t *event)
{
    g_autofree char *text = json_dumps(event, JSON_COMPACT);
    g_string_append_printf(rows->block, "%s\n%s", rows->has_rows ? "," : "", text);
    rows->has_rows = TRUE;
    json_decref(event);
}

static void name_track(ExportRows *rows, const char *what, int pid, int tid, const char *name)
{
    add_event(rows, json_pack("{ss ss si si s{so}}", "ph", "M", "name", what, "pid", pid, "tid",
                              tid, "args", "name", json_text(name)));
}

/* Each phase has a track of its own, since slices on one track must nest. */
static void add_phases(ExportRows *rows, const json_t *phases)
{
    size_t i = 0, j = 0;
    const json_t *phase = NULL, *span = NULL;
    if (phases)
        name_track(rows, "process_name", PHASES_PID, 0, "phases");
    json_array_foreach (phases, i, phase) {
        const char *name = json_get_string(phase, "name", "");
        name_track(rows, "thread_name", PHASES_PID, (int)i + 1, name);
        json_array_foreach (json_object_get(phase, "spans_s"), j, span) {
            json_int_t from_us = nearest(1e6 * json_number_value(json_array_get(span, 0)));
            json_int_t to_us = nearest(1e6 * json_number_value(json_array_get(span, 1)));
            add_event(rows,
                      json_pack("{ss ss si si sI sI}", "ph", "X", "name", name, "pid", PHASES_PID,
                                "tid", (int)i + 1, "ts", from_us, "dur", to_us - from_us));
        }
    }
}

char *export_rows_json_head(const StoredRun *run)
{
    g_autofree char *id = json_dumps(json_object_get(run->summary, "id"), JSON_ENCODE_ANY);
    return g_strdup_printf("{\"format\":1,\"id\":%s,\"start_unix_s\":%.6f,\"rows\":[", id,
                           run->start_unix_s);
}

ExportRows *export_rows_open(const StoredRun *run, const ExportOptions *options)
{
    ExportRows *rows = g_new(ExportRows, 1);
    *rows = (ExportRows){.options = *options,
                         .labels = g_array_new(FALSE, FALSE, sizeof(Label)),
                         .pid = PHASES_PID,
                         .block = g_string_new(NULL)};
    if (options->format == EXPORT_JSON) {
        g_autofree char *head = export_rows_json_head(run);
        g_string_assign(rows->block, head);
    } else if (options->format == EXPORT_PERFETTO) {
        g_string_assign(rows->block, "{\"traceEvents\":[");
        add_phases(rows, json_object_get(run->summary, "phases"));
    } else if (!options->folder) {
        g_string_assign(rows->block, CSV_HEADER);
    }
    return rows;
}

void export_rows_close(ExportRows *rows)
{
    if (rows->options.format != EXPORT_CSV)
        g_string_append(rows->block, "\n]}\n");
    flush_block(rows, rows->options.stream);
    g_string_free(rows->block, TRUE);
    g_array_unref(rows->labels);
    g_free(rows);
}

static Label make_label(const ExportRows *rows, const PowerSeries *series)
{
    Label label = {0};
    FILE *text = open_memstream(&label.text, &label.length);
    const char *level = LEVEL_NAMES[series->level], *component = COMPONENT_NAMES[series->component];
    if (rows->options.format == EXPORT_CSV) {
        TableWriter writer = {text, TRUE};
        const char *const cells[] = {level, series->name, component, BASIS_NAMES[series->basis],
                                     ""};
        for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
            table_write_text(&writer, cells[i]);
    } else {
        gboolean is_json = rows->options.format == EXPORT_JSON;
        g_autoptr(json_t) members =
            is_json ? json_pack("{ss so ss ss}", "level", level, "name", json_text(series->name),
                                "component", component, "basis", BASIS_NAMES[series->basis])
                    : json_pack("{ss si so}", "ph", "C", "pid", rows->pid, "name",
                                json_text(channel_text("%s %s", series->name, component)));
        fputc(',', text);
        json_dumpf(members, text, JSON_COMPACT | JSON_EMBED);
        fputs(is_json ? ",\"power_w\":" : ",\"args\":{\"power_w\":", text);
    }
    fclose(text);
    return label;
}

static FILE *open_own_file(const char *folder, const PowerSeries *series, GError **error)
{
    g_autofree char *name =
        g_strcanon(g_strdup(series->name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.", '_');
    g_autofree char *path =
        g_strdup_printf("%s/%s_%s-power.csv", folder, name, COMPONENT_NAMES[series->component]);
    FILE *stream = g_mkdir_with_parents(folder, 0777) == 0 ? fopen(path, "we") : NULL;
    if (stream)
        fputs(CSV_HEADER, stream);
    else
        error_system(error, "cannot write %s", path);
    return stream;
}

gboolean export_rows_begin_group(ExportRows *rows, const SeriesGroup *group, GError **error)
{
    rows->pid++;
    if (rows->options.format == EXPORT_PERFETTO)
        name_track(rows, "process_name", rows->pid, 0, group->name);
    for (guint i = 0; i < group->series_list->len; i++) {
        const PowerSeries *series = &g_array_index(group->series_list, PowerSeries, i);
        const char *folder = rows->options.folder;
        FILE *stream = folder ? open_own_file(folder, series, error) : NULL;
        if (folder && !stream)
            return FALSE;
        Label label = make_label(rows, series);
        label.stream = stream;
        g_array_append_val(rows->labels, label);
    }
    return TRUE;
}

/* The start of a row, which is the same for every series. */
static char *put_times(char *out, ExportFormat format, int64_t from_us, int64_t to_us)
{
    if (format == EXPORT_PERFETTO)
        return digits_put(stpcpy(out, ",\n{\"ts\":"), from_us, 0);
    gboolean is_json = format == EXPORT_JSON;
    out = digits_put(is_json ? stpcpy(out, ",\n{\"time_s\":") : out, to_us, 6);
    return digits_put(is_json ? stpcpy(out, ",\"interval_s\":") : stpcpy(out, ","), to_us - from_us,
                      6);
}

static char *put_values(char *out, ExportFormat format, double power_w, double energy_uj)
{
    out = digits_put(out, nearest(power_w * 1e4), 4);
    if (format == EXPORT_PERFETTO)
        return stpcpy(out, "}}");
    if (format == EXPORT_JSON)
        return stpcpy(digits_put(stpcpy(out, ",\"energy_j\":"), nearest(energy_uj), 6), "}");
    return stpcpy(digits_put(stpcpy(out, ","), nearest(energy_uj), 6), "\n");
}

void export_rows_add(ExportRows *rows, int64_t from_us, int64_t to_us, const double *energy_uj)
{
    ExportFormat format = rows->options.format;
    GString *block = rows->block;
    char times[NUMBERS_BYTES];
    size_t times_length = (size_t)(put_times(times, format, from_us, to_us) - times);
    double per_us = 1 / (double)(to_us - from_us);
    for (guint i = 0; i < rows->labels->len; i++) {
        const Label *label = &g_array_index(rows->labels, Label, i);
        size_t length = block->len, comma = format != EXPORT_CSV && !rows->has_rows;
        if (length + label->length + NUMBERS_BYTES >= block->allocated_len)
            g_string_set_size(block, length + label->length + NUMBERS_BYTES);
        char *out = mempcpy(block->str + length, times + comma, times_length - comma);
        out = put_values(mempcpy(out, label->text, label->length), format, energy_uj[i] * per_us,
                         energy_uj[i]);
        block->len = (size_t)(out - block->str);
        rows->has_rows = TRUE;
        if (label->stream || block->len >= BLOCK_BYTES)
            flush_block(rows, label->stream ? label->stream : rows->options.stream);
    }
    rows->end_us = to_us;
}

void export_rows_add_counter(ExportRows *rows, const char *name, int64_t time_us, double value)
{
    if (isnan(value))
        return;
    add_event(rows,
              json_pack("{sI ss si ss s{sI}}", "ts", (json_int_t)time_us, "ph", "C", "pid",
                        rows->pid, "name", name, "args", "value", (json_int_t)nearest(value)));
    if (rows->block->len >= BLOCK_BYTES)
        flush_block(rows, rows->options.stream);
}

gboolean export_rows_end_group(ExportRows *rows, GError **error)
{
    /* In Perfetto a counter keeps its value until the next, so a closing value follows the last. */
    g_autofree double *zeros = g_new0(double, rows->labels->len);
    if (rows->options.format == EXPORT_PERFETTO)
        export_rows_add(rows, rows->end_us, rows->end_us + 1, zeros);
    gboolean is_written = TRUE;
    for (guint i = 0; i < rows->labels->len; i++) {
        Label *label = &g_array_index(rows->labels, Label, i);
        if (label->stream) {
            is_written &= !ferror(label->stream);
            is_written &= fclose(label->stream) == 0;
        }
        free(label->text);
    }
    g_array_set_size(rows->labels, 0);
    return is_written || error_system(error, "cannot write in %s", rows->options.folder);
}
