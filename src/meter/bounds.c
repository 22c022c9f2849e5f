#include "meter/bounds.h"

#include <string.h>

#define SOCKET_MAX_W 1000
#define BOARD_MAX_W 3000

/* This is below 32,767 and 65,535, which BMCs give when they have no reading. */
#define NODE_MAX_W 30000

/* A node may be full of drives, or of accelerators that no driver lists. */
#define UNLISTED_MAX_W 15000

#define RUNNING_MIN_W 0.001
#define BUSY_GPU_MIN_W 2

#define X86_MIN_W 0.1
#define X86_CORE_MIN_W 0.01
#define X86_BUSY_THREAD_MIN_W 0.1

/* A small processor in turbo draws several times its rating, and its owner can lift the limit. */
#define X86_RATINGS 5
#define X86_LEAST_MAX_W 400

/* A busy processor draws more than this part of its rating even at its lowest clock. */
#define X86_BUSY_MIN_RATINGS 0.05
#define SERVER_BUSY_MIN_RATINGS 0.1

/* A machine with several sockets, or with this many cores in one, has no deep idle state. */
#define SERVER_CORES 32
#define SERVER_MIN_W_PER_SOCKET 6

/* A GPU exceeds its power limit for milliseconds, which one reading can catch. */
#define GPU_LIMITS 3
#define GPU_LEAST_MAX_W 150
#define BUSY_GPU_MIN_LIMITS 0.02

/* A lower limit than this is a driver's way of giving none. */
#define LEAST_GPU_LIMIT_W 10

/* Laptops' GPUs are limited to 175 W at most, and those with HBM idle at over 20 W. */
#define LAPTOP_GPU_MAX_W 450
#define BUSY_HBM_GPU_MIN_W 10
static const char *const HBM_GPUS[] = {"Tesla ?100*",  "NVIDIA A100*", "NVIDIA A800*",
                                       "NVIDIA H?00*", "NVIDIA B?00*", "NVIDIA G??00*"};

/* Whether it covers at least a whole processor, which draws something while the machine runs. One
 * of several supplies can stand idle. */
static gboolean holds_a_processor(const Channel *channel)
{
    const char *part = channel->part;
    return !channel->is_fragment && !channel->whole &&
           (g_str_equal(part, "node") || g_str_equal(part, "platform") ||
            part_within(part, "module") || part_within(part, "cpu"));
}

static gboolean is_a_whole_gpu(const Channel *channel)
{
    return part_within(channel->part, "gpu") && !channel->is_fragment && !channel->whole;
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
    if (is_a_whole_gpu(channel))
        channel->busy_min_w = BUSY_GPU_MIN_W;
}

void bounds_narrow_to_x86(Channel *channel, Processors processors)
{
    if (!holds_a_processor(channel))
        return;
    gboolean is_server = processors.sockets > 1 || processors.cores >= SERVER_CORES;
    channel->min_w = MAX(X86_MIN_W, X86_CORE_MIN_W * processors.cores);
    channel->busy_min_w =
        MAX(channel->min_w + X86_BUSY_THREAD_MIN_W * processors.threads,
            (is_server ? SERVER_BUSY_MIN_RATINGS : X86_BUSY_MIN_RATINGS) * processors.tdp_w);
    if (g_str_equal(channel->part, "node")) {
        double board_w = is_server ? SERVER_MIN_W_PER_SOCKET : 0;
        channel->min_w = processors.sockets * (channel->min_w + board_w);
        channel->busy_min_w = processors.sockets * (channel->busy_min_w + board_w);
    } else if (processors.tdp_w > 0 && g_str_has_prefix(channel->part, "cpu/")) {
        channel->rated_w = processors.tdp_w;
        channel->max_w = MIN(channel->max_w, MAX(X86_LEAST_MAX_W, X86_RATINGS * processors.tdp_w));
    }
}

void bounds_narrow_to_node(Channel *channel, int sockets, int gpus)
{
    if (g_str_equal(channel->part, "node") || g_str_equal(channel->part, "platform"))
        channel->max_w =
            MIN(channel->max_w, UNLISTED_MAX_W + SOCKET_MAX_W * sockets + BOARD_MAX_W * gpus);
}

void bounds_narrow_to_gpu_limit(Channel *channel, double limit_w)
{
    if (!is_a_whole_gpu(channel) || limit_w < LEAST_GPU_LIMIT_W || limit_w > BOARD_MAX_W)
        return;
    channel->rated_w = limit_w;
    channel->max_w = MIN(channel->max_w, MAX(GPU_LEAST_MAX_W, GPU_LIMITS * limit_w));
    channel->busy_min_w = MAX(channel->busy_min_w, BUSY_GPU_MIN_LIMITS * limit_w);
}

void bounds_narrow_to_gpu_model(Channel *channel, const char *model)
{
    if (!is_a_whole_gpu(channel))
        return;
    if (strstr(model, "Laptop"))
        channel->max_w = MIN(channel->max_w, LAPTOP_GPU_MAX_W);
    for (size_t i = 0; i < G_N_ELEMENTS(HBM_GPUS); i++) {
        if (g_pattern_match_simple(HBM_GPUS[i], model))
            channel->busy_min_w = MAX(channel->busy_min_w, BUSY_HBM_GPU_MIN_W);
    }
}
