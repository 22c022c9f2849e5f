#include "base/boot_id.h"

#include <glib.h>

const char *boot_id(void)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/sys/kernel/random/boot_id", &text, NULL, NULL);
    return g_intern_string(text ? g_strchomp(text) : "");
}
