#include "profile/region_tracker.h"

#include <math.h>
#include <unistd.h>

#include "base/error.h"
#include "base/flag.h"
#include "base/install.h"
#include "base/subprocess.h"
#include "profile/probed_process.h"
#include "profile/stages.h"

/* Asking whether a process lives takes a system call, so at high rates not every sample asks. */
#define LIVENESS_PERIOD_NS (15 * NS_PER_MS)
#define MAX_HELD_UP 2

struct RegionTracker {
    const ProbeFolder *folder;
    uint32_t arrivals;
    gboolean is_active, has_marks_ahead;
    int64_t start_ns, sampled_ns, checked_ns;
    int64_t first_ns; /* when the tick was first_tick, which gives the ticks' rate */
    uint64_t first_tick, sampled_tick;
    double usual_ns; /* that a sample takes */
    int held_up;     /* samples in a row */
    double settled_s;
    GArray *totals; /* at that time */
    GArray *elapsed_s;
    GHashTable *processes; /* by path */
    Stages *stages;
    Profile *of_threads, *of_stages;
    double work;
};

RegionTracker *region_tracker_new(const ProbeFolder *folder, const GArray *gauges, int64_t start_ns)
{
    RegionTracker *tracker = g_new(RegionTracker, 1);
    *tracker = (RegionTracker){
        .folder = folder,
        .start_ns = start_ns,
        .sampled_ns = start_ns,
        .first_ns = clock_now_ns(),
        .first_tick = probe_tick(),
        .totals = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(GaugeTotal)), gauges->len),
        .elapsed_s = g_array_new(FALSE, TRUE, sizeof(double)),
        .processes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                           (GDestroyNotify)probed_process_free),
        .stages = stages_new(folder->path),
        .of_threads = profile_new(gauges),
        .of_stages = profile_new(gauges),
    };
    tracker->sampled_tick = tracker->first_tick;
    return tracker;
}

void region_tracker_free(RegionTracker *tracker)
{
    g_array_unref(tracker->totals);
    g_array_unref(tracker->elapsed_s);
    g_hash_table_unref(tracker->processes);
    stages_free(tracker->stages);
    profile_free(tracker->of_threads);
    profile_free(tracker->of_stages);
    g_free(tracker);
}

static void admit_processes(RegionTracker *tracker)
{
    g_autoptr(GDir) dir = g_dir_open(tracker->folder->path, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(tracker->folder->path, name, NULL);
        if (!g_str_has_prefix(name, PROBE_FILE_PREFIX) ||
            g_hash_table_contains(tracker->processes, path))
            continue;
        ProbedProcess *probed = probed_process_open(path);
        if (probed)
            g_hash_table_insert(tracker->processes, g_steal_pointer(&path), probed);
    }
}

static void sample_processes(RegionTracker *tracker, int64_t now_ns, gboolean is_last)
{
    Profile *profile = tracker->of_threads;
    SampleInterval step = {.from_tick = tracker->sampled_tick,
                           .to_tick = probe_tick(),
                           .tick_s = 0,
                           .elapsed_s = g_array_set_size(tracker->elapsed_s, 0)};
    step.tick_s =
        ns_to_s(clock_now_ns() - tracker->first_ns) / (double)(step.to_tick - tracker->first_tick);
    tracker->sampled_tick = step.to_tick;
    gboolean checks = now_ns - tracker->checked_ns >= LIVENESS_PERIOD_NS;
    if (checks)
        tracker->checked_ns = now_ns;

    double free_s = (double)(step.to_tick - step.from_tick) * step.tick_s;
    GHashTableIter iter;
    gpointer path, probed;
    g_hash_table_iter_init(&iter, tracker->processes);
    while (g_hash_table_iter_next(&iter, &path, &probed)) {
        gboolean has_ended = is_last || (checks && !probed_process_is_alive(probed));
        free_s -= probed_process_sample(probed, profile, &step);
        if (has_ended) {
            tracker->work += probed_process_finish(probed, profile);
            unlink(path);
            g_hash_table_iter_remove(&iter);
        }
    }
    profile_at(profile, PROFILE_ROOT)->share_s += MAX(free_s, 0);
    for (guint state = 0; state < tracker->elapsed_s->len; state++)
        profile_at(profile, state)->elapsed_s += g_array_index(tracker->elapsed_s, double, state);
}

static void settle(RegionTracker *tracker)
{
    profile_settle(tracker->of_threads, tracker->settled_s, (GaugeTotal *)tracker->totals->data);
    profile_settle(tracker->of_stages, tracker->settled_s, (GaugeTotal *)tracker->totals->data);
}

/* If the meter was held up between the sensors and the threads, they show different moments, and
 * the fit is better off with one longer window. */
static gboolean was_held_up(RegionTracker *tracker, int64_t now_ns)
{
    double took_ns = (double)(clock_now_ns() - now_ns);
    double usual_ns = tracker->usual_ns > 0 ? tracker->usual_ns : took_ns;
    tracker->usual_ns = usual_ns * (took_ns > usual_ns ? 1.05 : 1 / 1.05); /* tracks the median */
    double allowed_ns = 1.5 * usual_ns + (double)(now_ns - tracker->sampled_ns) / 50;
    tracker->held_up = took_ns > allowed_ns ? (tracker->held_up + 1) % (MAX_HELD_UP + 1) : 0;
    return tracker->held_up > 0;
}

static void sample(RegionTracker *tracker, int64_t now_ns, gboolean is_last)
{
    uint32_t arrivals = tracker->folder->page->arrivals;
    gboolean has_news = arrivals != tracker->arrivals;
    tracker->arrivals = arrivals;
    double before_s = ns_to_s(tracker->sampled_ns - tracker->start_ns);
    double now_s = ns_to_s(now_ns - tracker->start_ns);

    /* Until a process reports, the profile has no samples, and all of that time belongs to its
     * root. */
    if (has_news && !tracker->is_active)
        profile_sample(tracker->of_threads, before_s, FALSE);
    tracker->is_active |= has_news;
    if (has_news)
        admit_processes(tracker);
    if (tracker->is_active) {
        sample_processes(tracker, now_ns, is_last);
        if (is_last || !was_held_up(tracker, now_ns))
            profile_sample(tracker->of_threads, now_s, is_last);
    } else {
        tracker->sampled_tick = probe_tick();
    }
    gboolean may_have_marks = has_news || tracker->has_marks_ahead;
    if (may_have_marks || tracker->stages->offset > 0) {
        profile_sample(tracker->of_stages, before_s, FALSE);
        tracker->has_marks_ahead = stages_sample(tracker->stages, tracker->of_stages,
                                                 tracker->sampled_ns, now_ns, may_have_marks);
        profile_sample(tracker->of_stages, now_s, is_last);
    }
    tracker->sampled_ns = now_ns;
    settle(tracker);
}

void region_tracker_sample(RegionTracker *tracker, int64_t now_ns)
{
    sample(tracker, now_ns, FALSE);
}

gboolean region_tracker_is_active(const RegionTracker *tracker)
{
    return tracker->is_active;
}

void region_tracker_settle(RegionTracker *tracker, int64_t time_ns, const GaugeTotal *totals)
{
    tracker->settled_s = ns_to_s(time_ns - tracker->start_ns);
    g_array_append_vals(g_array_set_size(tracker->totals, 0), totals,
                        tracker->of_threads->gauges->len);
    settle(tracker);
}

/* The fit and the debug information need large libraries, so a helper program does this. */
static json_t *explain(const RegionTracker *tracker, Profile *profile, const GArray *gauges,
                       GError **error)
{
    g_array_append_vals(g_array_set_size(profile->gauges, 0), gauges->data, gauges->len);
    g_autofree char *path = g_build_filename(tracker->folder->path, "profile", NULL);
    FILE *stream = fopen(path, "we");
    gboolean is_written = stream && profile_write(profile, stream);
    if (!is_written)
        error_system(error, "cannot write %s", path);
    if (stream)
        fclose(stream);

    g_autofree char *helper = install_path("libexec/joulery", "joulery-explain");
    SubprocessOptions options = {.inherits_stderr = TRUE, .inherits_descriptors = TRUE};
    g_autofree char *output =
        is_written ? subprocess_output((char *[]){helper, path, NULL}, &options, error) : NULL;
    if (!output)
        return NULL;
    json_t *explained = json_loads(output, 0, NULL);
    if (!explained)
        error_failed(error, "%s gave no answer", helper);
    return explained;
}

static void add_stages(json_t *record, json_t *explained)
{
    size_t i;
    json_t *row;
    json_array_foreach (json_object_get(explained, "regions"), i, row)
        json_object_set_new(row, "stage", json_true());
    if (!json_object_get(record, "regions")) {
        json_object_update(record, explained);
        return;
    }
    json_array_extend(json_object_get(record, "regions"), json_object_get(explained, "regions"));
    json_array_extend(json_object_get(json_object_get(record, "profile"), "timeline"),
                      json_object_get(json_object_get(explained, "profile"), "timeline"));
}

gboolean region_tracker_finish(RegionTracker *tracker, int64_t end_ns, const GArray *gauges,
                               json_t *record, GError **error)
{
    tracker->settled_s = INFINITY;
    sample(tracker, MAX(end_ns, tracker->sampled_ns + 1), TRUE);
    double work = tracker->work + tracker->stages->work;
    if (work != 0)
        json_object_set_new(record, "work", json_pack("{sf}", "units", work));

    Profile *profiles[] = {tracker->of_threads, tracker->of_stages};
    for (guint i = 0; i < G_N_ELEMENTS(profiles); i++) {
        if (profiles[i]->states->len <= PROFILE_COMPUTE + 1)
            continue;
        g_autoptr(json_t) explained = explain(tracker, profiles[i], gauges, error);
        if (!explained)
            return FALSE;
        if (profiles[i] == tracker->of_stages)
            add_stages(record, explained);
        else
            json_object_update(record, explained);
    }
    return TRUE;
}

void region_tracker_flags(const RegionTracker *tracker, gboolean openmp, gboolean mpi,
                          json_t *flags)
{
    static const struct {
        uint32_t bit;
        FlagCode code;
        const char *message;
    } EVENTS[] = {
        {PROBE_SAW_OVERFLOW, FLAG_REGIONS_FULL,
         "a process had more regions or threads than there is room for, and the rest count "
         "towards the regions around them: keep numbers out of region names"},
        {PROBE_SAW_UNMATCHED_END, FLAG_REGION_UNMATCHED,
         "a region was ended that was not open on that thread, in that OpenMP construct: check the "
         "names given to joulery_region_end"},
        {PROBE_SAW_WRONG_LAUNCHER, FLAG_MPI_MISMATCH,
         "the launcher and the program use different MPI libraries, so every rank ran alone: "
         "use the mpirun that belongs to the program's MPI"},
        {PROBE_SAW_NO_SPACE, FLAG_REGIONS_LOST,
         "a process or thread could not record its regions: check the space in /dev/shm, and that "
         "'ulimit -f' allows files of 65 MiB"},
        {PROBE_SAW_OTHER_VERSION, FLAG_REGIONS_LOST,
         "a process has a newer libjoulery than this meter: run it with the joulery that it was "
         "built with"},
    };
    uint32_t seen = tracker->folder->page->seen;
    if (tracker->of_threads->states->len == PROFILE_MAX_STATES)
        seen |= PROBE_SAW_OVERFLOW;
    for (guint i = 0; i < G_N_ELEMENTS(EVENTS); i++) {
        if (seen & EVENTS[i].bit)
            flag_add(flags, EVENTS[i].code, "%s", EVENTS[i].message);
    }
#define NOT_ATTACHED(what)                                                                         \
    "the " what " probe never attached: the program did not use " what ", links it statically, "   \
    "or ran where LD_PRELOAD did not reach, as in a container (put 'joulery run' inside it)"
    if (openmp && !(seen & (PROBE_SAW_GOMP | PROBE_SAW_OMPT)))
        flag_add(flags, FLAG_PROBE_NOT_ATTACHED, NOT_ATTACHED("OpenMP"));
    if (mpi && !(seen & PROBE_SAW_MPI))
        flag_add(flags, FLAG_PROBE_NOT_ATTACHED, NOT_ATTACHED("MPI"));
}
