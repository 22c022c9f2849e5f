/* The observer that follows a job's regions, and tells its processes the energy used so far. */
#include "base/error.h"
#include "base/flag.h"
#include "job/observer.h"
#include "job/observers/event_gauges.h"
#include "job/observers/gauges.h"
#include "job/standby.h"
#include "profile/region_tracker.h"

/* The power that carries a reading forward is a mean over at least this long. */
#define POWER_WINDOW_NS (15 * NS_PER_MS)

/* Flushes come twice a second, so this is every other one. */
#define STANDBY_PERIOD_NS (750 * NS_PER_MS)

typedef struct {
    ProbeFolder *folder; /* NULL after `error` */
    GError *error;
    Gauges *gauges;
    EventGauges *events; /* may be NULL */
    RegionTracker *tracker;
    int64_t start_ns, sampled_ns;
    double *totals_uj;
    Point published;
    const Recording *recording;
    Standby standby;
    int64_t standby_due_ns;
} Regions;

static gpointer regions_open(const Recording *recording, json_t *handout)
{
    Regions *regions = g_new0(Regions, 1);
    regions->folder = probe_folder_create(&regions->error);
    regions->gauges = gauges_new(recording->sensors->channels);
    regions->totals_uj = g_new(double, recording->sensors->channels->len);
    if (regions->folder)
        json_object_set_new(handout, "probes", json_string(regions->folder->path));
    else
        json_object_set_new(handout, "probes_error", json_text(regions->error->message));
    return regions;
}

static gboolean regions_prepare(const JobOptions *options, const json_t *handout,
                                GStrv *environment, GError **error)
{
    const char *folder = json_get_string(handout, "probes", NULL);
    if (folder)
        *environment =
            probe_folder_environment(folder, options->openmp, options->mpi, *environment);
    else if (options->openmp || options->mpi || options->work_pattern)
        return error_failed(error, "the probes have nowhere to report: %s",
                            json_get_string(handout, "probes_error", ""));
    return TRUE;
}

static void settle(const Accumulator *accumulator, gpointer state)
{
    Regions *regions = state;
    int64_t time_ns = regions->start_ns + accumulator->latest.time_ns;
    GaugeTotal *totals = (GaugeTotal *)regions->gauges->totals->data;
    gauges_read(regions->gauges, accumulator);
    if (regions->events) {
        if (time_ns > regions->sampled_ns) /* the end, which is no sample of ours */
            event_gauges_sample(regions->events, time_ns, TRUE);
        event_gauges_at(regions->events, time_ns, totals);
    }
    region_tracker_settle(regions->tracker, time_ns, totals);
}

static void regions_start(gpointer state, const Recording *recording)
{
    Regions *regions = state;
    if (!regions->folder)
        return;
    regions->recording = recording;
    regions->start_ns = regions->published.time_ns = recording->start_ns;
    if (recording->options->openmp || recording->options->mpi)
        regions->events = event_gauges_open(recording->counters, regions->gauges->list);
    g_array_set_size(regions->gauges->totals, regions->gauges->list->len);
    regions->tracker =
        region_tracker_new(regions->folder, regions->gauges->list, recording->start_ns);
    run_writer_listen(recording->writer, settle, regions);
}

static void publish(Regions *regions, const Recording *recording, int64_t now_ns)
{
    double job_uj[N_COMPONENTS];
    meter_totals_at(recording->meter, now_ns, regions->totals_uj);
    accumulator_preview(run_writer_accumulator(recording->writer), regions->totals_uj, job_uj);
    Point now = {now_ns, 0}, before = regions->published;
    for (Component component = 0; component < N_COMPONENTS; component++)
        now.value += job_uj[component] / 1e6;
    /* Extrapolation is kept short, because the published energy can never be corrected
     * downwards. */
    double recent_w = (now.value - before.value) / ns_to_s(now_ns - before.time_ns);
    double mean_w = now.value / ns_to_s(now_ns - regions->start_ns);
    probe_folder_publish(regions->folder, now_ns, now.value, CLAMP(recent_w, 0, 2 * mean_w));
    regions->published = now;
}

static void regions_sample(gpointer state, const Recording *recording, int64_t now_ns)
{
    Regions *regions = state;
    if (!regions->tracker)
        return;
    region_tracker_sample(regions->tracker, now_ns);
    regions->sampled_ns = now_ns;
    if (regions->events)
        event_gauges_sample(regions->events, now_ns, FALSE);
    if (now_ns - regions->published.time_ns >= POWER_WINDOW_NS)
        publish(regions, recording, now_ns);
}

/* Adds the regions to a record whose figures are set. */
static void add_regions(Regions *regions, json_t *record)
{
    int64_t end_ns =
        regions->start_ns + run_writer_accumulator(regions->recording->writer)->latest.time_ns;
    gauges_set_ranges(regions->gauges, record);
    region_tracker_finish(regions->tracker, end_ns, regions->gauges->list, record, &regions->error);
}

/* In the standby, after the meter was killed: adds the regions so far to the stored record. */
static void rescue_regions(gpointer state)
{
    Regions *regions = state;
    g_autofree char *path = run_writer_path(regions->recording->writer, ".json");
    g_autoptr(json_t) record = json_load_file(path, 0, NULL);
    if (!record)
        return;
    add_regions(regions, record);
    json_save(record, path, NULL);
    probe_folder_remove(regions->folder);
}

static void regions_flush(gpointer state, const Recording *recording, int64_t now_ns)
{
    Regions *regions = state;
    /* A trial of `tune` has limits. If it is killed, it is run again. */
    if (now_ns < regions->standby_due_ns || recording->options->limits || !regions->tracker ||
        !region_tracker_is_active(regions->tracker) || !run_writer_folder(recording->writer))
        return;
    standby_renew(&regions->standby, rescue_regions, regions);
    regions->standby_due_ns = now_ns + STANDBY_PERIOD_NS;
}

static void regions_finish(gpointer state, const Recording *recording)
{
    Regions *regions = state;
    json_t *flags = json_object_get(recording->record, "flags");
    standby_stop(&regions->standby);
    if (regions->tracker) {
        add_regions(regions, recording->record);
        region_tracker_flags(regions->tracker, recording->options->openmp, recording->options->mpi,
                             flags);
    }
    if (recording->options->work_pattern && !json_object_get(recording->record, "work"))
        flag_add(flags, FLAG_NO_WORK, "no line of the output matched --work-pattern");
    if (regions->error)
        flag_add(flags, FLAG_REGIONS_LOST, "%s; any regions are left out", regions->error->message);
}

static void regions_close(gpointer state)
{
    Regions *regions = state;
    standby_stop(&regions->standby);
    g_clear_pointer(&regions->tracker, region_tracker_free);
    g_clear_pointer(&regions->folder, probe_folder_remove);
    g_clear_pointer(&regions->events, event_gauges_close);
    g_clear_error(&regions->error);
    gauges_free(regions->gauges);
    g_free(regions->totals_uj);
    g_free(regions);
}

const Observer REGIONS_OBSERVER = {
    .open = regions_open,
    .prepare = regions_prepare,
    .start = regions_start,
    .sample = regions_sample,
    .flush = regions_flush,
    .finish = regions_finish,
    .close = regions_close,
};
