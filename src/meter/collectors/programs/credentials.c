#include "meter/collectors/programs/credentials.h"

#include <sys/stat.h>

#include "base/error.h"

gboolean credentials_load(const char *path, Credentials *credentials, GError **error)
{
    struct stat status;
    g_autofree char *text = NULL;
    if (stat(path, &status) != 0 || !g_file_get_contents(path, &text, NULL, NULL))
        return error_system(error, "cannot read the credentials in %s", path);
    if (status.st_mode & S_IROTH)
        return error_input(error, "anyone may read %s; run 'chmod o-r' on it", path);

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) pair = g_strsplit(*line, "=", 2);
        if (!pair[0] || !pair[1])
            continue;
        g_autofree char *key = g_ascii_strdown(g_strstrip(pair[0]), -1);
        if (g_str_equal(key, "user") || g_str_equal(key, "username"))
            credentials->user = g_strdup(g_strstrip(pair[1]));
        else if (g_str_equal(key, "password"))
            credentials->password = g_strdup(g_strstrip(pair[1]));
    }
    return (credentials->user && credentials->password) ||
           error_input(error, "%s needs the lines 'user = NAME' and 'password = TEXT'", path);
}
