/* Notes the network file systems that a job uses, from its first flush on. */
#include "job/observer.h"
#include "job/observers/mounts.h"
#include "runs/store/figures.h"

typedef struct {
    Mounts *mounts;
    int64_t due_ns;
} MountsObserver;

static gpointer lookout_open(G_GNUC_UNUSED const Recording *recording,
                             G_GNUC_UNUSED json_t *handout)
{
    return g_new0(MountsObserver, 1);
}

/* Looks grow rarer as the job ages. */
static void lookout_flush(gpointer state, const Recording *recording, int64_t now_ns)
{
    MountsObserver *lookout = state;
    if (!lookout->mounts)
        lookout->mounts = mounts_open(recording->sensors->root);
    if (now_ns < lookout->due_ns || !recording->pids)
        return;
    mounts_look(lookout->mounts, recording->pids);
    lookout->due_ns = now_ns + MIN((now_ns - recording->start_ns) / 16, 10 * NS_PER_S);
}

static void lookout_finish(gpointer state, const Recording *recording)
{
    MountsObserver *lookout = state;
    if (lookout->mounts)
        mounts_describe(lookout->mounts, figures_read(recording->record).time_s, recording->record);
}

static void lookout_close(gpointer state)
{
    g_autofree MountsObserver *lookout = state;
    g_clear_pointer(&lookout->mounts, mounts_close);
}

const Observer MOUNTS_OBSERVER = {
    .open = lookout_open,
    .flush = lookout_flush,
    .finish = lookout_finish,
    .close = lookout_close,
};
