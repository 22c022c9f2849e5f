#include "meter/tree.h"

#include <string.h>

typedef enum {
    LEVEL_NODE,
    LEVEL_PLATFORM,
    LEVEL_MODULE,
    LEVEL_COMPONENT,
} PartLevel;

static gboolean parts_overlap(const Channel *a, const Channel *b)
{
    const char *left = a->whole ? a->whole : a->part, *right = b->whole ? b->whole : b->part;
    return part_within(left, right) || part_within(right, left);
}

/* Whether a channel lies within the part that another source's pieces add up to. */
static gboolean lies_within_pieces(const Channel *channel, const Channel *piece)
{
    return piece->whole && channel_is_sensor(piece) &&
           strcmp(piece->source, channel->source) != 0 &&
           part_within(channel->part, piece->whole) && strcmp(channel->part, piece->whole) != 0 &&
           (g_strcmp0(channel->whole, piece->whole) != 0 || piece < channel);
}

/* Two counters of a processor are two views of one register, and fail together. */
static gboolean share_a_register(const Channel *a, const Channel *b)
{
    return a->kind == CHANNEL_COUNTER && b->kind == CHANNEL_COUNTER && !a->is_streamed &&
           a->component != COMPONENT_GPU;
}

static PartLevel level_of(const Channel *channel)
{
    static const char *const names[] = {"node", "platform", "module"};
    PartLevel level = LEVEL_NODE;
    while (level < LEVEL_COMPONENT && !part_within(channel->part, names[level]))
        level++;
    return level;
}

static Component component_of(const Channel *channel)
{
    Component component = COMPONENT_CPU;
    while (component < COMPONENT_OTHER && !part_within(channel->part, COMPONENT_NAMES[component]))
        component++;
    return component;
}

/* Whether it is of processors or memory that a GPU's sensor covers. */
static gboolean lies_within_gpu(const GArray *channels, const Channel *channel)
{
    for (guint i = 0; channel->component <= COMPONENT_DRAM && i < channels->len; i++) {
        if (channel_at(channels, i)->includes_cpu && channel_is_sensor(channel_at(channels, i)))
            return TRUE;
    }
    return FALSE;
}

static gboolean is_covered(const GArray *channels, const Channel *channel)
{
    for (guint i = 0; i < channels->len; i++) {
        if (channel_is_sensor(channel_at(channels, i)) &&
            parts_overlap(channel_at(channels, i), channel))
            return TRUE;
    }
    return lies_within_gpu(channels, channel);
}

gboolean tree_is_missed(const GArray *channels, const Channel *channel)
{
    return channel->denied && !channel->is_fragment && !is_covered(channels, channel);
}

int tree_estimate_for(const GArray *channels, const Channel *channel)
{
    for (guint i = 0; i < channels->len; i++) {
        const Channel *estimate = channel_at(channels, i);
        if (estimate->is_estimate && estimate->role == ROLE_STANDBY &&
            estimate->component != COMPONENT_OTHER && part_within(channel->part, estimate->part))
            return (int)i;
    }
    return -1;
}

gboolean tree_is_contained(const GArray *channels, const Channel *channel)
{
    while (channel->parent >= 0) {
        channel = channel_at(channels, channel->parent);
        if (channel->role == ROLE_CONTAINER)
            return TRUE;
    }
    return FALSE;
}

static Role role_of_estimate(const GArray *channels, const Channel *estimate)
{
    if (lies_within_gpu(channels, estimate))
        return ROLE_UNUSED;
    gboolean has_node_meter = FALSE;
    for (guint i = 0; i < channels->len; i++) {
        const Channel *sensor = channel_at(channels, i);
        if (!channel_is_sensor(sensor))
            continue;
        if (estimate->component == COMPONENT_DRAM && sensor->includes_dram)
            return ROLE_UNUSED;
        /* An estimate of the rest of the machine would swamp the measured figures with its
         * error. */
        if (estimate->component == COMPONENT_OTHER &&
            (((sensor->component == COMPONENT_CPU || sensor->includes_cpu) &&
              !estimate->is_calibrated) ||
             level_of(sensor) == LEVEL_PLATFORM || level_of(sensor) == LEVEL_MODULE))
            return ROLE_UNUSED;
        has_node_meter |= level_of(sensor) == LEVEL_NODE;
    }
    if (has_node_meter && estimate->component == COMPONENT_OTHER)
        return ROLE_STANDBY;
    return is_covered(channels, estimate) ? ROLE_STANDBY : ROLE_COUNTED;
}

static void assign_sensor(GArray *channels, guint index, PartLevel outermost)
{
    Channel *channel = channel_at(channels, index);
    PartLevel level = level_of(channel);
    channel->role = level == LEVEL_COMPONENT ? ROLE_COUNTED : ROLE_CONTAINER;
    if (channel->is_fragment || (level < LEVEL_COMPONENT && level > outermost) ||
        lies_within_gpu(channels, channel))
        channel->role = ROLE_DETAIL;

    for (guint i = 0; i < channels->len; i++) {
        const Channel *other = channel_at(channels, i);
        if (lies_within_pieces(channel, other))
            channel->role = ROLE_DETAIL;
        if (other->denied || other->is_estimate || !part_within(channel->part, other->part))
            continue;
        if (strcmp(other->part, channel->part) != 0) {
            if (!other->is_fragment)
                channel->role = ROLE_DETAIL;
        } else if (i < index && other->is_fragment == channel->is_fragment) {
            channel->role = share_a_register(channel, other) ? ROLE_UNUSED : ROLE_STANDBY;
            channel->doubles = (int)i;
            return;
        }
    }
}

/* A socket that is denied beside one that is not must still be counted, from the estimate. */
static Role role_of_denied(const GArray *channels, const Channel *channel)
{
    for (guint i = 0; i < channels->len; i++) {
        const Channel *other = channel_at(channels, i);
        if (other->denied && other->role == ROLE_COUNTED && parts_overlap(other, channel))
            return ROLE_UNUSED;
    }
    gboolean is_needed =
        tree_is_missed(channels, channel) && tree_estimate_for(channels, channel) >= 0;
    return is_needed ? ROLE_COUNTED : ROLE_UNUSED;
}

/* Modules are identical, so a component's counted channels are divided among them in order. */
static int module_of(const GArray *channels, const Channel *channel)
{
    g_autoptr(GArray) modules = g_array_new(FALSE, FALSE, sizeof(int));
    guint n_peers = 0, position = 0;
    for (int i = 0; i < (int)channels->len; i++) {
        const Channel *other = channel_at(channels, i);
        if (level_of(other) == LEVEL_MODULE && channel_is_traced(other))
            g_array_append_val(modules, i);
        if (other->role == ROLE_COUNTED && other->component == channel->component) {
            position += other < channel;
            n_peers++;
        }
    }
    if (modules->len == 0 || position >= n_peers)
        return -1;
    return g_array_index(modules, int, position * modules->len / n_peers);
}

static int parent_of(const GArray *channels, const Channel *channel)
{
    int by_path = -1, by_level = -1;
    PartLevel level = level_of(channel);
    for (int i = 0; i < (int)channels->len; i++) {
        const Channel *other = channel_at(channels, i);
        if (!channel_is_traced(other) || strcmp(other->part, channel->part) == 0)
            continue;
        if (part_within(channel->part, other->part) &&
            (by_path < 0 || part_within(other->part, channel_at(channels, by_path)->part)))
            by_path = i;
        if (level_of(other) < MIN(level, LEVEL_MODULE) &&
            (by_level < 0 || level_of(other) > level_of(channel_at(channels, by_level))))
            by_level = i;
    }
    if (by_path < 0 && channel->role == ROLE_COUNTED && channel->component <= COMPONENT_GPU)
        by_path = module_of(channels, channel);
    return by_path >= 0 ? by_path : by_level;
}

/* Names become column headings, so they hold nothing that CSV would have to quote. */
static void make_names_unique(GArray *channels)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < channels->len; i++) {
        Channel *channel = channel_at(channels, i);
        g_autofree char *stem = g_strcanon(g_strdup(channel->name),
                                           G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_./:", '_');
        channel->name = g_intern_string(stem);
        for (int n = 2; g_hash_table_contains(taken, channel->name); n++)
            channel->name = channel_text("%s.%d", stem, n);
        g_hash_table_add(taken, (gpointer)channel->name);
    }
}

void tree_arrange(GArray *channels)
{
    PartLevel outermost = LEVEL_COMPONENT;
    for (guint i = 0; i < channels->len; i++) {
        Channel *channel = channel_at(channels, i);
        channel->component = component_of(channel);
        channel->role = ROLE_UNUSED;
        channel->doubles = -1;
        if (channel_is_sensor(channel))
            outermost = MIN(outermost, level_of(channel));
    }
    for (guint i = 0; i < channels->len; i++) {
        Channel *channel = channel_at(channels, i);
        if (channel->is_estimate)
            channel->role = role_of_estimate(channels, channel);
        else if (!channel->denied)
            assign_sensor(channels, i, outermost);
    }
    for (guint i = 0; i < channels->len; i++) {
        Channel *channel = channel_at(channels, i);
        if (channel->denied)
            channel->role = role_of_denied(channels, channel);
    }
    for (guint i = 0; i < channels->len; i++)
        channel_at(channels, i)->parent = parent_of(channels, channel_at(channels, i));
    make_names_unique(channels);
}
