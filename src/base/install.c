#include "base/install.h"

char *install_path(const char *folder, const char *name)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *home = g_path_get_dirname(program ? program : ".");
    const char *up = g_str_has_suffix(home, "/libexec/joulery") ? "../.." : "..";
    return g_build_filename(home, up, folder, name, NULL);
}
