#include "runs/store/writer.h"

#include <string.h>

#include "base/flag.h"
#include "runs/store/record.h"
#include "runs/store/store.h"
#include "runs/store/trace.h"

typedef struct {
    int64_t time_ns;
    gboolean kept;
} PendingSample;

struct RunWriter {
    RunPlace place;
    json_t *record;
    Meter *meter;
    Accumulator *accumulator;
    int64_t start_ns;
    GArray *samples; /* that wait for late readings */

    SampleListener listener;
    gpointer listener_data;

    TraceWriter *trace;
    gboolean has_component[N_COMPONENTS];
    GPtrArray *names;
    guint n_columns, n_further;
    GArray *cells; /* for rows to come: a time, then a value for each further column */
    int64_t *row, *provisional_row;
    double *totals_uj;
    int64_t cpu_time_us, written_cpu_time_us; /* the job's, or TRACE_ABSENT */

    gboolean is_outdated;
    char *folder, *stem, *trace_path;
    json_t *own_flags;   /* that are not the meter's */
    json_t *saved_flags; /* as on disk; NULL before the first save */
};

static GPtrArray *name_columns(RunWriter *writer, const GArray *channels)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(names, g_strdup("time_us"));
    for (guint i = 0; i < channels->len; i++) {
        const Channel *channel = channel_at(channels, i);
        if (channel_is_traced(channel))
            g_ptr_array_add(names, record_channel_column(channel));
        writer->has_component[channel->component] |= channel_is_added(channel);
    }
    for (Component component = 0; component < N_COMPONENTS; component++) {
        if (writer->has_component[component])
            g_ptr_array_add(names, record_job_column(component));
    }
    g_ptr_array_add(names, g_strdup(CPU_TIME_COLUMN));
    writer->n_columns = names->len;
    return names;
}

static void clear_cells(const RunWriter *writer, int64_t *row)
{
    for (guint i = 0; i < writer->n_further; i++)
        row[writer->n_columns + i] = TRACE_ABSENT;
}

/* The columns are settled when the first row is due. */
static void begin_trace(RunWriter *writer)
{
    writer->row = g_new0(int64_t, writer->names->len);
    writer->provisional_row = g_new0(int64_t, writer->names->len);
    clear_cells(writer, writer->row);
    clear_cells(writer, writer->provisional_row);
    writer->row[writer->n_columns - 1] = TRACE_ABSENT;
    g_ptr_array_add(writer->names, NULL);
    writer->trace = trace_writer_new(g_strdupv((GStrv)writer->names->pdata));
    trace_writer_add(writer->trace, writer->row);
}

void run_writer_add_column(RunWriter *writer, const char *name)
{
    g_ptr_array_add(writer->names, g_strdup(name));
    writer->n_further++;
}

void run_writer_set_cells(RunWriter *writer, int64_t time_ns, const int64_t *values)
{
    g_array_append_val(writer->cells, time_ns);
    g_array_append_vals(writer->cells, values, writer->n_further);
}

/* Where rows are further apart than values, a row has the latest. */
static void take_cells(RunWriter *writer, int64_t time_ns)
{
    guint taken = 0, stride = 1 + writer->n_further;
    while (taken < writer->cells->len && g_array_index(writer->cells, int64_t, taken) <= time_ns)
        taken += stride;
    clear_cells(writer, writer->row);
    if (taken == 0)
        return;
    memcpy(writer->row + writer->n_columns,
           &g_array_index(writer->cells, int64_t, taken - writer->n_further),
           writer->n_further * sizeof(int64_t));
    g_array_remove_range(writer->cells, 0, taken);
}

RunWriter *run_writer_new(const RunPlace *place, json_t *record, Meter *meter, GArray *channels,
                          int64_t start_ns)
{
    RunWriter *writer = g_new(RunWriter, 1);
    *writer = (RunWriter){.place = *place,
                          .record = json_incref(record),
                          .meter = meter,
                          .accumulator = accumulator_new(channels),
                          .start_ns = start_ns,
                          .samples = g_array_new(FALSE, FALSE, sizeof(PendingSample))};
    writer->names = name_columns(writer, channels);
    writer->cells = g_array_new(FALSE, FALSE, sizeof(int64_t));
    writer->totals_uj = g_new0(double, channels->len);
    writer->own_flags = json_array();
    writer->cpu_time_us = writer->written_cpu_time_us = TRACE_ABSENT;

    g_autofree char *id = store_id_for((gint64)json_get_number(record, "start_unix_us"));
    json_object_set_new(record, "id", json_string(id));
    return writer;
}

void run_writer_free(RunWriter *writer)
{
    json_decref(writer->record);
    json_decref(writer->own_flags);
    json_decref(writer->saved_flags);
    accumulator_free(writer->accumulator);
    g_clear_pointer(&writer->trace, trace_writer_free);
    g_ptr_array_unref(writer->names);
    g_array_unref(writer->cells);
    g_array_unref(writer->samples);
    g_free(writer->row);
    g_free(writer->provisional_row);
    g_free(writer->totals_uj);
    g_free(writer->folder);
    g_free(writer->stem);
    g_free(writer->trace_path);
    g_free(writer);
}

void run_writer_sample(RunWriter *writer, int64_t time_ns, gboolean kept)
{
    PendingSample sample = {time_ns, kept};
    g_array_append_val(writer->samples, sample);
}

void run_writer_set_cpu_time(RunWriter *writer, double cpu_s)
{
    writer->cpu_time_us = llround(cpu_s * 1e6);
}

double *run_writer_weights(RunWriter *writer)
{
    return writer->accumulator->weights;
}

void run_writer_listen(RunWriter *writer, SampleListener listener, gpointer data)
{
    writer->listener = listener;
    writer->listener_data = data;
}

const Accumulator *run_writer_accumulator(const RunWriter *writer)
{
    return writer->accumulator;
}

const char *run_writer_folder(const RunWriter *writer)
{
    return writer->folder;
}

char *run_writer_path(const RunWriter *writer, const char *suffix)
{
    return writer->folder ? g_strconcat(writer->folder, "/", writer->stem, suffix, NULL) : NULL;
}

static void complain(RunWriter *writer, FlagCode code, const GError *error, const char *outcome)
{
    if (flag_is_set(writer->own_flags, code))
        return;
    flag_add(writer->own_flags, code, "%s; %s", error->message, outcome);
    flag_add(json_object_get(writer->record, "flags"), code, "%s; %s", error->message, outcome);
}

static void make_folder(RunWriter *writer)
{
    const RunPlace *place = &writer->place;
    g_autoptr(GError) error = NULL;
    writer->folder = run_place_claim(place, writer->record, &writer->stem, &error);
    if (!writer->folder) {
        complain(writer, FLAG_NOT_STORED, error, "the run is not kept (choose one with --store)");
        return;
    }
    writer->trace_path = run_writer_path(writer, ".csv");
    json_object_set_new(writer->record, "id", json_string(strrchr(writer->folder, '/') + 1));
    if (json_object_get(writer->record, "tag"))
        store_link_tag(place->store, json_get_string(writer->record, "tag", ""), writer->folder);
    if (place->job_id)
        store_link_job(place->store, place->job_id, writer->folder);
}

static void save_record(RunWriter *writer)
{
    g_autofree char *path = run_writer_path(writer, ".json");
    g_autoptr(GError) error = NULL;
    if (path && !json_save(writer->record, path, &error))
        complain(writer, FLAG_NOT_STORED, error, "the run is not kept in full");
}

/* A late reading can revise a provisional total downwards, but a column never falls. */
static void fill_row(const RunWriter *writer, int64_t time_ns, const double *job_uj, int64_t *row)
{
    const GArray *channels = writer->accumulator->channels;
    guint column = 0;
    row[column++] = (time_ns - writer->start_ns) / NS_PER_US;
    for (guint i = 0; i < channels->len; i++) {
        if (channel_is_traced(channel_at(channels, i))) {
            row[column] = MAX(writer->row[column], (int64_t)(writer->totals_uj[i] + 0.5));
            column++;
        }
    }
    for (Component component = 0; component < N_COMPONENTS; component++) {
        if (writer->has_component[component]) {
            row[column] = MAX(writer->row[column], (int64_t)(job_uj[component] + 0.5));
            column++;
        }
    }
    row[column] = writer->cpu_time_us;
}

static void enter_samples(RunWriter *writer, int64_t settled_ns)
{
    if (!writer->trace)
        begin_trace(writer);
    guint n = 0;
    for (; n < writer->samples->len; n++) {
        PendingSample sample = g_array_index(writer->samples, PendingSample, n);
        if (sample.time_ns > settled_ns)
            break;
        meter_totals_at(writer->meter, sample.time_ns, writer->totals_uj);
        accumulator_add(writer->accumulator, sample.time_ns - writer->start_ns, writer->totals_uj);
        if (writer->listener)
            writer->listener(writer->accumulator, writer->listener_data);
        if (sample.kept && (sample.time_ns - writer->start_ns) / NS_PER_US > writer->row[0]) {
            fill_row(writer, sample.time_ns, writer->accumulator->job_uj, writer->row);
            if (writer->cpu_time_us == writer->written_cpu_time_us)
                writer->row[writer->n_columns - 1] = TRACE_ABSENT;
            writer->written_cpu_time_us = writer->cpu_time_us;
            take_cells(writer, sample.time_ns);
            trace_writer_add(writer->trace, writer->row);
        }
    }
    g_array_remove_range(writer->samples, 0, n);
    meter_forget(writer->meter, settled_ns);
}

static void write_trace(RunWriter *writer, const int64_t *provisional)
{
    if (!writer->saved_flags && writer->place.store)
        make_folder(writer);
    g_autoptr(GError) error = NULL;
    trace_writer_flush(writer->trace, writer->trace_path, provisional, &error);
    if (error)
        complain(writer, FLAG_TRACE_LOST, error, "the trace has a gap, but the totals do not");
}

static json_t *gather_flags(const RunWriter *writer)
{
    json_t *flags = json_copy(writer->own_flags);
    meter_flags(writer->meter, flags);
    return flags;
}

static void set_figures(RunWriter *writer, json_t *flags)
{
    const GArray *channels = writer->accumulator->channels;
    g_autofree Total *totals = g_new(Total, channels->len);
    for (guint i = 0; i < channels->len; i++)
        totals[i] = meter_total(writer->meter, (int)i);
    json_object_set_new(writer->record, "flags", json_copy(flags));
    record_set_figures(writer->record, totals, writer->accumulator);
}

void run_writer_flush(RunWriter *writer, int64_t now_ns)
{
    enter_samples(writer, meter_settle(writer->meter, now_ns));

    double job_uj[N_COMPONENTS];
    meter_totals_at(writer->meter, now_ns, writer->totals_uj);
    accumulator_preview(writer->accumulator, writer->totals_uj, job_uj);
    fill_row(writer, now_ns, job_uj, writer->provisional_row);
    gboolean is_ahead = writer->provisional_row[0] > writer->row[0];
    write_trace(writer, is_ahead ? writer->provisional_row : NULL);

    /* The record is written again when a new flag is raised, so that a kill cannot hide it. */
    g_autoptr(json_t) flags = gather_flags(writer);
    if (writer->saved_flags && !writer->is_outdated &&
        json_array_size(flags) == json_array_size(writer->saved_flags))
        return;
    set_figures(writer, flags);
    writer->is_outdated = FALSE;
    json_object_del(writer->record, "time_s");
    save_record(writer);
    json_decref(writer->saved_flags);
    writer->saved_flags = g_steal_pointer(&flags);
}

void run_writer_finish(RunWriter *writer, int64_t end_ns)
{
    run_writer_sample(writer, end_ns, TRUE);
    enter_samples(writer, end_ns);
    write_trace(writer, NULL);
    run_writer_update_figures(writer);
}

void run_writer_commit(RunWriter *writer)
{
    json_object_set(writer->record, "complete", json_true());
    save_record(writer);
}

void run_writer_flag(RunWriter *writer, FlagCode code, const char *message)
{
    flag_add(writer->own_flags, code, "%s", message);
}

void run_writer_save_soon(RunWriter *writer)
{
    writer->is_outdated = TRUE;
}

void run_writer_update_figures(RunWriter *writer)
{
    g_autoptr(json_t) flags = gather_flags(writer);
    set_figures(writer, flags);
}
