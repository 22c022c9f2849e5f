#include "profile/probed_process.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

/* A state of the process. A program can overwrite its file, so this is a checked copy. */
typedef struct {
    guint parent, in_profile;
    StateKind kind;
    guint parallel; /* the innermost region that holds it, or 0 */
    guint team;
    gboolean is_hosted; /* its parent is another thread's region */
    double weight;      /* of one thread in it: a team counts as one */
    double total_share_s, total_thread_s;

    /* In the present step. */
    double own_s, inside_s, busy_s; /* of the thread being read */
    double thread_s, sum_busy_s, max_busy_s;
    double elapsed_s, shares_inside_s;
    gboolean was_open;
} ProcessState;

struct ProbedProcess {
    int fd;
    const ProbeFile *file;
    GArray *states;
    GPtrArray *ticks; /* for each thread, a GArray of each cell's at the last sample */
};

#define local_at(probed, state) (&g_array_index((probed)->states, ProcessState, state))

ProbedProcess *probed_process_open(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    uint32_t version = 0;
    void *file = MAP_FAILED;
    if (pread(fd, &version, sizeof version, 0) > 0 && version == PROBE_VERSION &&
        lseek(fd, 0, SEEK_END) == sizeof(ProbeFile))
        file = mmap(NULL, sizeof(ProbeFile), PROT_READ, MAP_SHARED, fd, 0);
    if (file == MAP_FAILED) {
        close(fd);
        return NULL;
    }
    ProbedProcess *probed = g_new(ProbedProcess, 1);
    *probed =
        (ProbedProcess){.fd = fd,
                        .file = file,
                        .states = g_array_new(FALSE, TRUE, sizeof(ProcessState)),
                        .ticks = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
    g_array_append_val(probed->states, (ProcessState){.weight = 1});
    return probed;
}

void probed_process_free(ProbedProcess *probed)
{
    munmap((void *)probed->file, sizeof *probed->file);
    close(probed->fd);
    g_array_unref(probed->states);
    g_ptr_array_unref(probed->ticks);
    g_free(probed);
}

gboolean probed_process_is_alive(const ProbedProcess *probed)
{
    return flock(probed->fd, LOCK_SH | LOCK_NB) != 0;
}

static gboolean probed_process_is_rank(const ProbedProcess *probed)
{
    return probed->file->rank >= 0;
}

static void learn_states(ProbedProcess *probed, Profile *profile)
{
    const ProbeFile *file = probed->file;
    guint n = file->n_states;
    for (guint i = probed->states->len; i < MIN(n, PROBE_MAX_STATES); i++) {
        ProbeState state = file->states[i];
        if (state.parent >= i || state.kind >= STATE_KINDS || state.text >= PROBE_TEXT_BYTES)
            return;
        g_autofree char *text =
            g_strndup(file->text + state.text,
                      strnlen(file->text + state.text, PROBE_TEXT_BYTES - state.text));
        const ProcessState *parent = local_at(probed, state.parent);
        gboolean is_in_team = parent->kind == STATE_PARALLEL;
        gboolean is_hosted = state.kind == STATE_USER && state.team;
        state.team -= is_hosted;
        ProcessState local = {
            .parent = state.parent,
            .in_profile = profile_state(profile, parent->in_profile, &state, text),
            .kind = state.kind,
            .parallel = is_in_team ? state.parent : parent->parallel,
            .team = MAX(state.team, 1),
            .is_hosted = is_hosted,
            .weight = parent->weight / (is_in_team ? parent->team : 1),
        };
        g_array_append_val(probed->states, local);
    }
}

/* Returns how long the thread was inside any state, apart from other threads' regions. */
static double read_thread(ProbedProcess *probed, guint thread, const SampleInterval *step,
                          uint64_t now)
{
    guint n = probed->states->len;
    int64_t *before = (int64_t *)g_array_set_size(probed->ticks->pdata[thread], n)->data;
    const ProbeCell *cells = probed->file->threads[thread].cells;
    ProcessState *states = local_at(probed, 0);
    for (guint i = 1; i < n; i++) {
        int64_t ticks = probe_cell_ticks(&cells[i], now);
        states[i].own_s = (double)(ticks - before[i]) * step->tick_s;
        before[i] = ticks;
    }

    states->inside_s = 0;
    for (guint i = n - 1; i > 0; i--) {
        ProcessState *state = &states[i];
        double inside_s = state->own_s + (state->kind == STATE_PARALLEL ? 0 : state->inside_s);
        state->thread_s += state->own_s;
        state->sum_busy_s += state->busy_s;
        state->max_busy_s = MAX(state->max_busy_s, state->busy_s);
        state->inside_s = state->busy_s = 0;
        state->was_open |= inside_s > 0;
        states[state->is_hosted ? 0 : state->parent].inside_s += inside_s;
        if (!state_is_waiting(state->kind) && state->kind != STATE_FORK &&
            state->kind != STATE_JOIN)
            states[state->parallel].busy_s += state->own_s;
        if (inside_s > state->elapsed_s || state->elapsed_s == 0)
            state->elapsed_s = inside_s;
    }
    return states->inside_s;
}

/* A region that is still open when its enclosing state ends is no longer counted inside that
 * state. */
static void follow_hosts(ProbedProcess *probed, Profile *profile)
{
    for (guint i = 1; i < probed->states->len; i++) {
        ProcessState *state = local_at(probed, i);
        guint parent = state->parent;
        while (state->is_hosted && parent && !local_at(probed, parent)->was_open)
            parent = local_at(probed, parent)->parent;
        parent = local_at(probed, parent)->in_profile;
        ProfileState old = *profile_at(profile, state->in_profile);
        if (!state->in_profile || old.parent == parent || (state->is_hosted && !state->was_open))
            continue;
        g_autofree char *text = g_strdup(profile_text(profile, state->in_profile));
        ProbeState key = {.kind = old.kind, .team = old.team, .address = old.address};
        state->in_profile = profile_state(profile, parent, &key, text);
    }
}

/* Ranks run side by side. Other processes are assumed to run one after another, as far as the
 * elapsed time allows. */
static void give_elapsed(ProbedProcess *probed, const SampleInterval *step)
{
    double step_s = (double)(step->to_tick - step->from_tick) * step->tick_s;
    for (guint i = 1; i < probed->states->len; i++) {
        ProcessState *state = local_at(probed, i);
        double *all_s = &g_array_index(step->elapsed_s, double, state->in_profile);
        double in_turn_s =
            probed_process_is_rank(probed) ? 0 : MIN(*all_s + state->elapsed_s, step_s);
        *all_s = *all_s == 0 ? state->elapsed_s : MAX(MAX(*all_s, state->elapsed_s), in_turn_s);
        state->elapsed_s = 0;
    }
}

static void give(Profile *profile, ProcessState *state, double share_s)
{
    profile_at(profile, state->in_profile)->share_s += share_s;
    profile_at(profile, state->in_profile)->thread_s += share_s / state->weight;
    state->total_share_s += share_s;
    state->total_thread_s += share_s / state->weight;
}

/* Moves the threads' sums to the profile, from the leaves inwards. */
static void give_shares(ProbedProcess *probed, Profile *profile)
{
    guint n = probed->states->len;
    for (guint i = n - 1; i > 0; i--) {
        ProcessState *state = local_at(probed, i);
        double share_s = state->thread_s * state->weight;
        guint end_barrier = i + STATE_END_BARRIER - STATE_PARALLEL;
        if (state->kind != STATE_PARALLEL) {
            give(profile, state, share_s);
            share_s += state->shares_inside_s;
        } else if (end_barrier < n) {
            give(profile, local_at(probed, end_barrier), share_s - state->shares_inside_s);
            ProfileState *region = profile_at(profile, state->in_profile);
            region->mean_busy_s += state->sum_busy_s / state->team;
            region->max_busy_s += state->max_busy_s;
        }
        local_at(probed, state->parent)->shares_inside_s += share_s;
        state->thread_s = state->sum_busy_s = state->max_busy_s = state->shares_inside_s = 0;
        state->was_open = FALSE;
    }
}

double probed_process_sample(ProbedProcess *probed, Profile *profile, const SampleInterval *step)
{
    const ProbeFile *file = probed->file;
    learn_states(probed, profile);
    guint n_threads = file->n_threads;
    while (probed->ticks->len < MIN(n_threads, PROBE_MAX_THREADS))
        g_ptr_array_add(probed->ticks, g_array_new(FALSE, TRUE, sizeof(int64_t)));

    uint64_t end_tick = file->end_tick;
    uint64_t now = end_tick ? end_tick : step->to_tick;
    double held_s = 0;
    for (guint thread = 0; thread < probed->ticks->len; thread++) {
        double inside_s = read_thread(probed, thread, step, now);
        held_s = MAX(held_s, inside_s);
    }
    follow_hosts(probed, profile);
    g_array_set_size(step->elapsed_s, profile->states->len);
    give_elapsed(probed, step);
    give_shares(probed, profile);
    if (!probed_process_is_rank(probed))
        return held_s;

    /* A rank gets its share of the node even if it reports no state. */
    int64_t alive = (int64_t)(now - MAX(file->start_tick, step->from_tick));
    double alive_s = (double)MAX(alive, 0) * step->tick_s;
    local_at(probed, 0)->in_profile = PROFILE_COMPUTE;
    give(profile, local_at(probed, 0), alive_s - held_s);
    local_at(probed, 0)->in_profile = PROFILE_ROOT;
    return alive_s;
}

/* Several processes in turn may have the same rank, and then add to its entries. */
static void add_rank_times(const ProbedProcess *probed, Profile *profile)
{
    GArray *times = profile->rank_times;
    int32_t rank = probed->file->rank;
    g_autofree guint *entry_of = g_new0(guint, profile->states->len); /* plus one */
    for (guint i = 0; i < times->len; i++) {
        if (g_array_index(times, RankTime, i).rank == rank)
            entry_of[g_array_index(times, RankTime, i).state] = i + 1;
    }
    for (guint i = 0; i < probed->states->len; i++) {
        const ProcessState *local = local_at(probed, i);
        guint state = i ? local->in_profile : PROFILE_COMPUTE;
        if (!entry_of[state])
            entry_of[state] = g_array_append_val(times, ((RankTime){rank, state}))->len;
        RankTime *time = &g_array_index(times, RankTime, entry_of[state] - 1);
        time->share_s += local->total_share_s;
        time->thread_s += local->total_thread_s;
    }
}

double probed_process_finish(ProbedProcess *probed, Profile *profile)
{
    double work = 0;
    for (guint thread = 0; thread < probed->ticks->len; thread++) {
        const ProbeThread *shared = &probed->file->threads[thread];
        work += shared->work;
        for (guint i = 1; i < probed->states->len; i++)
            profile_at(profile, local_at(probed, i)->in_profile)->calls += shared->cells[i].calls;
    }
    if (probed_process_is_rank(probed))
        add_rank_times(probed, profile);
    return work;
}
