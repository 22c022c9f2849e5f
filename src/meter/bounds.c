#include "meter/bounds.h"

#define SOCKET_MAX_W 1000
#define BOARD_MAX_W 3000

/* This is below 32,767 and 65,535, which BMCs give when they have no reading. */
#define NODE_MAX_W 30000

#define RUNNING_MIN_W 0.001
#define BUSY_GPU_MIN_W 2

#define X86_MIN_W 0.1
#define X86_CORE_MIN_W 0.01
#define X86_BUSY_THREAD_MIN_W 0.1

/* A small processor in turbo draws several times its rating, and its owner can lift the limit. */
#define X86_RATINGS 5
#define X86_LEAST_MAX_W 400

/* Whether it covers at least a whole processor, which draws something while the machine runs. One
 * of several supplies can stand idle. */
static gboolean holds_a_processor(const Channel *channel)
{
    const char *part = channel->part;
    return !channel->is_fragment && !channel->whole &&
           (g_str_equal(part, "node") || g_str_equal(part, "platform") ||
            part_within(part, "module") || part_within(part, "cpu"));
}

static double most_w(const char *part)
{
    if (g_str_has_prefix(part, "cpu/") || g_str_has_prefix(part, "dram/"))
        return SOCKET_MAX_W;
    if (g_str_has_prefix(part, "gpu/") || g_str_has_prefix(part, "accelerator/"))
        return BOARD_MAX_W;
    return NODE_MAX_W;
}

void bounds_set(Channel *channel)
{
    if (channel->max_w == 0)
        channel->max_w = most_w(channel->part);
    channel->min_w = channel->busy_min_w = holds_a_processor(channel) ? RUNNING_MIN_W : 0;
    if (part_within(channel->part, "gpu") && !channel->is_fragment && !channel->whole)
        channel->busy_min_w = BUSY_GPU_MIN_W;
}

void bounds_narrow_to_x86(Channel *channel, int cores, int threads, double tdp_w)
{
    if (!holds_a_processor(channel))
        return;
    channel->min_w = MAX(X86_MIN_W, X86_CORE_MIN_W * cores);
    channel->busy_min_w = channel->min_w + X86_BUSY_THREAD_MIN_W * threads;
    if (tdp_w > 0 && g_str_has_prefix(channel->part, "cpu/"))
        channel->max_w = MIN(channel->max_w, MAX(X86_LEAST_MAX_W, X86_RATINGS * tdp_w));
}
