#include "base/install.h"

#include <string.h>

char *install_path(const char *folder, const char *name)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *home = g_path_get_dirname(program ? program : ".");
    if (g_str_has_suffix(home, "/libexec/joulery"))
        *strrchr(home, '/') = '\0';
    g_autofree char *prefix = g_path_get_dirname(home);
    return g_build_filename(prefix, folder, name, NULL);
}
