#include "regions/watch.h"

#include <math.h>
#include <unistd.h>

#include "base/error.h"
#include "base/flag.h"
#include "base/install.h"
#include "regions/probed.h"
#include "regions/stages.h"

/* Asking whether a process lives takes a system call, so at high rates not every sample asks. */
#define LIVENESS_PERIOD_NS (15 * NS_PER_MS)
#define MAX_HELD_UP 2

struct Watch {
    const Folder *folder;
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

Watch *watch_new(const Folder *folder, const GArray *gauges, int64_t start_ns)
{
    Watch *watch = g_new(Watch, 1);
    *watch = (Watch){
        .folder = folder,
        .start_ns = start_ns,
        .sampled_ns = start_ns,
        .first_ns = clock_now_ns(),
        .first_tick = probe_tick(),
        .totals = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(GaugeTotal)), gauges->len),
        .elapsed_s = g_array_new(FALSE, TRUE, sizeof(double)),
        .processes =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)probed_free),
        .stages = stages_new(folder->path),
        .of_threads = profile_new(gauges),
        .of_stages = profile_new(gauges),
    };
    watch->sampled_tick = watch->first_tick;
    return watch;
}

void watch_free(Watch *watch)
{
    g_array_unref(watch->totals);
    g_array_unref(watch->elapsed_s);
    g_hash_table_unref(watch->processes);
    stages_free(watch->stages);
    profile_free(watch->of_threads);
    profile_free(watch->of_stages);
    g_free(watch);
}

static void admit_processes(Watch *watch)
{
    g_autoptr(GDir) dir = g_dir_open(watch->folder->path, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(watch->folder->path, name, NULL);
        if (!g_str_has_prefix(name, PROBE_FILE_PREFIX) ||
            g_hash_table_contains(watch->processes, path))
            continue;
        Probed *probed = probed_open(path);
        if (probed)
            g_hash_table_insert(watch->processes, g_steal_pointer(&path), probed);
    }
}

static void sample_processes(Watch *watch, int64_t now_ns, gboolean is_last)
{
    Profile *profile = watch->of_threads;
    Step step = {watch->sampled_tick, probe_tick(), 0, g_array_set_size(watch->elapsed_s, 0)};
    step.tick_s =
        ns_to_s(clock_now_ns() - watch->first_ns) / (double)(step.to_tick - watch->first_tick);
    watch->sampled_tick = step.to_tick;
    gboolean checks = now_ns - watch->checked_ns >= LIVENESS_PERIOD_NS;
    if (checks)
        watch->checked_ns = now_ns;

    double free_s = (double)(step.to_tick - step.from_tick) * step.tick_s;
    GHashTableIter iter;
    gpointer path, probed;
    g_hash_table_iter_init(&iter, watch->processes);
    while (g_hash_table_iter_next(&iter, &path, &probed)) {
        gboolean has_ended = is_last || (checks && !probed_is_alive(probed));
        free_s -= probed_sample(probed, profile, &step);
        if (has_ended) {
            watch->work += probed_finish(probed, profile);
            unlink(path);
            g_hash_table_iter_remove(&iter);
        }
    }
    profile_at(profile, PROFILE_ROOT)->share_s += MAX(free_s, 0);
    for (guint state = 0; state < watch->elapsed_s->len; state++)
        profile_at(profile, state)->elapsed_s += g_array_index(watch->elapsed_s, double, state);
}

static void settle(Watch *watch)
{
    profile_settle(watch->of_threads, watch->settled_s, (GaugeTotal *)watch->totals->data);
    profile_settle(watch->of_stages, watch->settled_s, (GaugeTotal *)watch->totals->data);
}

/* If the meter was held up between the sensors and the threads, they show different moments, and
 * the fit is better off with one longer window. */
static gboolean was_held_up(Watch *watch, int64_t now_ns)
{
    double took_ns = (double)(clock_now_ns() - now_ns);
    double usual_ns = watch->usual_ns > 0 ? watch->usual_ns : took_ns;
    watch->usual_ns = usual_ns * (took_ns > usual_ns ? 1.05 : 1 / 1.05); /* tracks the median */
    double allowed_ns = 1.5 * usual_ns + (double)(now_ns - watch->sampled_ns) / 50;
    watch->held_up = took_ns > allowed_ns ? (watch->held_up + 1) % (MAX_HELD_UP + 1) : 0;
    return watch->held_up > 0;
}

static void sample(Watch *watch, int64_t now_ns, gboolean is_last)
{
    uint32_t arrivals = watch->folder->page->arrivals;
    gboolean has_news = arrivals != watch->arrivals;
    watch->arrivals = arrivals;
    double before_s = ns_to_s(watch->sampled_ns - watch->start_ns);
    double now_s = ns_to_s(now_ns - watch->start_ns);

    /* A profile that has had no news has no samples: all of that time is its root's. */
    if (has_news && !watch->is_active)
        profile_sample(watch->of_threads, before_s, FALSE);
    watch->is_active |= has_news;
    if (has_news)
        admit_processes(watch);
    if (watch->is_active) {
        sample_processes(watch, now_ns, is_last);
        if (is_last || !was_held_up(watch, now_ns))
            profile_sample(watch->of_threads, now_s, is_last);
    } else {
        watch->sampled_tick = probe_tick();
    }
    gboolean may_have_marks = has_news || watch->has_marks_ahead;
    if (may_have_marks || watch->stages->offset > 0) {
        profile_sample(watch->of_stages, before_s, FALSE);
        watch->has_marks_ahead = stages_sample(watch->stages, watch->of_stages, watch->sampled_ns,
                                               now_ns, may_have_marks);
        profile_sample(watch->of_stages, now_s, is_last);
    }
    watch->sampled_ns = now_ns;
    settle(watch);
}

void watch_sample(Watch *watch, int64_t now_ns)
{
    sample(watch, now_ns, FALSE);
}

void watch_settle(Watch *watch, int64_t time_ns, const GaugeTotal *totals)
{
    watch->settled_s = ns_to_s(time_ns - watch->start_ns);
    g_array_append_vals(g_array_set_size(watch->totals, 0), totals, watch->of_threads->gauges->len);
    settle(watch);
}

/* The fit and the debug information need large libraries, so a helper program does this. */
static json_t *explain(const Watch *watch, Profile *profile, const GArray *gauges, GError **error)
{
    g_array_append_vals(g_array_set_size(profile->gauges, 0), gauges->data, gauges->len);
    g_autofree char *path = g_build_filename(watch->folder->path, "profile", NULL);
    FILE *stream = fopen(path, "we");
    gboolean is_written = stream && profile_write(profile, stream);
    if (!is_written)
        error_system(error, "cannot write %s", path);
    if (stream)
        fclose(stream);

    g_autofree char *helper = install_path("libexec/joulery", "joulery-explain");
    g_autofree char *output = NULL;
    if (!is_written ||
        !g_spawn_sync(NULL, (char *[]){helper, path, NULL}, NULL, G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
                      NULL, NULL, &output, NULL, NULL, error))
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

gboolean watch_finish(Watch *watch, int64_t end_ns, const GArray *gauges, json_t *record,
                      GError **error)
{
    watch->settled_s = INFINITY;
    sample(watch, MAX(end_ns, watch->sampled_ns + 1), TRUE);
    double work = watch->work + watch->stages->work;
    if (work != 0)
        json_object_set_new(record, "work", json_pack("{sf}", "units", work));

    Profile *profiles[] = {watch->of_threads, watch->of_stages};
    for (guint i = 0; i < G_N_ELEMENTS(profiles); i++) {
        if (profiles[i]->states->len <= PROFILE_COMPUTE + 1)
            continue;
        g_autoptr(json_t) explained = explain(watch, profiles[i], gauges, error);
        if (!explained)
            return FALSE;
        if (profiles[i] == watch->of_stages)
            add_stages(record, explained);
        else
            json_object_update(record, explained);
    }
    return TRUE;
}

void watch_flags(const Watch *watch, gboolean openmp, gboolean mpi, json_t *flags)
{
    static const struct {
        uint32_t bit;
        const char *code, *message;
    } EVENTS[] = {
        {PROBE_SAW_OVERFLOW, "regions-full",
         "a process had more regions or threads than there is room for, and the rest count "
         "towards the regions around them: keep numbers out of region names"},
        {PROBE_SAW_UNMATCHED_END, "region-unmatched",
         "a region was ended that was not open on that thread, in that OpenMP construct: check the "
         "names given to joulery_region_end"},
        {PROBE_SAW_WRONG_LAUNCHER, "mpi-mismatch",
         "the launcher and the program use different MPI libraries, so every rank ran alone: "
         "use the mpirun that belongs to the program's MPI"},
        {PROBE_SAW_NO_SPACE, "regions-lost",
         "a process or thread could not record its regions: check the space in /dev/shm, and that "
         "'ulimit -f' allows files of 65 MiB"},
        {PROBE_SAW_OTHER_VERSION, "regions-lost",
         "a process has a newer libjoulery than this meter: run it with the joulery that it was "
         "built with"},
    };
    uint32_t seen = watch->folder->page->seen;
    if (watch->of_threads->states->len == PROFILE_MAX_STATES)
        seen |= PROBE_SAW_OVERFLOW;
    for (guint i = 0; i < G_N_ELEMENTS(EVENTS); i++) {
        if (seen & EVENTS[i].bit)
            flag_add(flags, EVENTS[i].code, "%s", EVENTS[i].message);
    }
#define NOT_ATTACHED(what)                                                                         \
    "the " what " probe never attached: the program did not use " what ", links it statically, "   \
    "or ran where LD_PRELOAD did not reach, as in a container (put 'joulery run' inside it)"
    if (openmp && !(seen & (PROBE_SAW_GOMP | PROBE_SAW_OMPT)))
        flag_add(flags, "probe-not-attached", NOT_ATTACHED("OpenMP"));
    if (mpi && !(seen & PROBE_SAW_MPI))
        flag_add(flags, "probe-not-attached", NOT_ATTACHED("MPI"));
}
