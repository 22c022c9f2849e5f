#include "portal/runner/job_folder.h"

#include <ftw.h>

#define OPEN_FOLDERS 8

json_t *job_folder_load(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return json_load_file(path, JSON_DECODE_ANY, NULL);
}

gboolean job_folder_save(const char *folder, const char *name, const json_t *document,
                         GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return json_save(document, path, error);
}

json_t *job_folder_text(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL), *bytes = NULL;
    gsize length = 0;
    if (!g_file_get_contents(path, &bytes, &length, NULL))
        return json_string("");
    g_autofree char *text = g_utf8_make_valid(bytes, (gssize)length);
    return json_string_nocheck(text);
}

gboolean job_folder_has(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

double job_spec_limit(const json_t *spec, const char *name)
{
    return json_get_number(json_object_get(spec, "limits"), name);
}

json_t *submission_result(const char *outcome, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *message = g_strdup_vprintf(format, values);
    va_end(values);
    return json_pack("{ss so}", "outcome", outcome, "message", json_text(g_strchomp(message)));
}

json_t *submission_stopped(const char *folder)
{
    return job_folder_has(folder, JOB_CANCEL_FILE)
               ? submission_result("cancelled", "it was cancelled")
               : submission_result("interrupted",
                                   "the server or its queue was stopped; run it again");
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place)
{
    remove(path);
    return 0;
}

void job_folder_remove(const char *folder)
{
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
