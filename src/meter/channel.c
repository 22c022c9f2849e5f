#include "meter/channel.h"

#include <string.h>

const char *const COMPONENT_NAMES[] = {"cpu", "dram", "gpu", "accelerator", "disk", "other", NULL};
const char *const ROLE_NAMES[] = {"counted", "container", "detail", "standby", "unused", NULL};

GArray *channels_new(void)
{
    return g_array_new(FALSE, TRUE, sizeof(Channel));
}

const char *channel_text(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return g_intern_string(text);
}

gboolean part_within(const char *part, const char *outer)
{
    size_t length = strlen(outer);
    return strncmp(part, outer, length) == 0 && (part[length] == '\0' || part[length] == '/');
}

gboolean part_is_valid(const char *part)
{
    gboolean is_known =
        part_within(part, "node") || part_within(part, "platform") || part_within(part, "module");
    for (Component component = 0; component < N_COMPONENTS; component++)
        is_known |= part_within(part, COMPONENT_NAMES[component]);
    return is_known && !strpbrk(part, " \t") && !strstr(part, "//") && !g_str_has_suffix(part, "/");
}

const char *total_basis(const Total *total)
{
    if (total->estimated_uj <= 0)
        return "measured";
    return total->estimated_uj >= total->energy_uj * (1 - 1e-9) ? "estimated" : "mixed";
}

void total_add(Total *sum, const Total *term, double scale)
{
    sum->is_known |= term->is_known;
    sum->energy_uj += scale * term->energy_uj;
    sum->estimated_uj += scale * term->estimated_uj;
    sum->low_uj += scale * term->low_uj;
    sum->high_uj += scale * term->high_uj;
}

gboolean channels_have_sensor(const GArray *channels, const char *part)
{
    for (guint i = 0; i < channels->len; i++) {
        const Channel *channel = channel_at(channels, i);
        if (channel_is_sensor(channel) && (g_str_has_prefix(channel->part, part) ||
                                           (channel->includes_cpu && part_within(part, "cpu"))))
            return TRUE;
    }
    return FALSE;
}

gboolean channels_have_part(const GArray *channels, const char *part)
{
    for (guint i = 0; i < channels->len; i++) {
        if (strcmp(channel_at(channels, i)->part, part) == 0)
            return TRUE;
    }
    return FALSE;
}
