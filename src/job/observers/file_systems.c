/* Notes the network file systems that a job uses, from its first flush on. */
#include "job/observer.h"
#include "job/observers/mounts.h"
#include "runs/store/figures.h"

typedef struct {
    Mounts *mounts;
    int64_t due_ns;
} MountsObserver;

static gpointer file_systems_open(G_GNUC_UNUSED const Recording *recording,
                                  G_GNUC_UNUSED json_t *handout)
{
    return g_new0(MountsObserver, 1);
}

/* The interval between checks grows as the job ages. */
static void file_systems_flush(gpointer state, const Recording *recording, int64_t now_ns)
{
    MountsObserver *observer = state;
    if (!observer->mounts)
        observer->mounts = mounts_open(recording->sensors->root);
    if (now_ns < observer->due_ns || !recording->pids)
        return;
    mounts_look(observer->mounts, recording->pids);
    observer->due_ns = now_ns + MIN((now_ns - recording->start_ns) / 16, 10 * NS_PER_S);
}

static void file_systems_finish(gpointer state, const Recording *recording)
{
    MountsObserver *observer = state;
    if (observer->mounts)
        mounts_describe(observer->mounts, figures_read(recording->record).time_s,
                        recording->record);
}

static void file_systems_close(gpointer state)
{
    g_autofree MountsObserver *observer = state;
    g_clear_pointer(&observer->mounts, mounts_close);
}

const Observer MOUNTS_OBSERVER = {
    .open = file_systems_open,
    .flush = file_systems_flush,
    .finish = file_systems_finish,
    .close = file_systems_close,
};
