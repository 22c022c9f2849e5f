#include "meter/sensors/placement.h"

#include "base/flag.h"
#include "meter/sensors/source.h"

#define DISMISSED "other/dismissed"

static void assign(Sysroot *root, Channel *channel, const char *section, json_t *flags)
{
    const Config *config = sysroot_config(root);
    g_autofree char *part = g_ascii_strdown(config_get(config, section, "part", ""), -1);
    if (g_str_equal(part, "none")) {
        channel->part = channel_text(DISMISSED "/%s", channel->name);
        channel->whole = NULL;
        channel->is_fragment = TRUE;
    } else if (part_is_valid(part)) {
        channel->part = g_intern_string(part);
        channel->whole = part_whole(root, part);
        channel->is_fragment = FALSE;
    } else {
        flag_add(flags, FLAG_BAD_SETTING,
                 "%s must be none or a part, such as node, cpu/0, dram, gpu/1 or disk/sda",
                 config_where(config, section, "part"));
    }
}

/* Different nodes share one file, so a section may name a channel that this node lacks. */
void placement_assign(Sysroot *root, GArray *channels, json_t *flags)
{
    g_auto(GStrv) names = config_names(sysroot_config(root), "channel");
    for (char **name = names; *name; name++) {
        g_autofree char *section = g_strconcat("channel ", *name, NULL);
        for (guint i = 0; i < channels->len; i++) {
            Channel *channel = channel_at(channels, i);
            if (!channel->is_estimate && g_ascii_strcasecmp(channel->name, *name) == 0)
                assign(root, channel, section, flags);
        }
    }
}

void placement_flag_unplaced(const GArray *channels, json_t *flags)
{
    const Channel *unplaced = NULL;
    for (guint i = 0; i < channels->len; i++) {
        const Channel *channel = channel_at(channels, i);
        if (channel_is_sensor(channel) && channel_is_added(channel))
            return;
        if (!unplaced && channel->is_fragment && !channel->denied &&
            part_within(channel->part, "other") && !part_within(channel->part, DISMISSED))
            unplaced = channel;
    }
    if (unplaced)
        flag_add(flags, FLAG_SENSOR_UNPLACED,
                 "%s can be read, but nothing says what it covers; to count it, put "
                 "'[channel %s]' and 'part = node' (or cpu, dram, gpu, none) in joulery.conf",
                 unplaced->name, unplaced->name);
}
