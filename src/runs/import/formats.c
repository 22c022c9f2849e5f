#include "runs/import/formats.h"

#include <string.h>

#include "base/error.h"
#include "base/subprocess.h"

#define UNZSTD "zstd -dcqf"

/* The first that recognises a file reads it. */
static const LogFormat *const FORMATS[] = {
    &HADOOP_FORMAT,    &SPARK_FORMAT,        &SAR_FORMAT,         &PERF_FORMAT,
    &TURBOSTAT_FORMAT, &POWER_GADGET_FORMAT, &NVIDIA_DMON_FORMAT, &NVIDIA_SMI_FORMAT,
    &IPMITOOL_FORMAT,  &WATTSUP_FORMAT,      &TABLE_FORMAT,
};

/* Binary files that a standard program makes readable. It is given the file after `command`. */
static const struct {
    const char *magic, *command;
} CONVERTERS[] = {
    {"\x96\xd5", "sadf -d -U"},
    {"\x28\xb5\x2f\xfd", UNZSTD},
};

const LogFormat *formats_choose(const char *name, const Lines *lines, GError **error)
{
    g_autofree char *head = g_ascii_strdown(lines_ahead(lines, &(gboolean){0}), -1);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(FORMATS); i++) {
        if (name ? g_ascii_strcasecmp(name, FORMATS[i]->name) == 0 : FORMATS[i]->recognise(head))
            return FORMATS[i];
        g_string_append_printf(names, "%s%s", i ? ", " : "", FORMATS[i]->name);
    }
    error_input(error, "--format: '%s' is none of %s", name, names->str);
    return NULL;
}

static int compare_versions(gconstpointer a, gconstpointer b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* Spark rolls its log over into a folder of files, which zstd joins, compressed or not. */
static GPtrArray *operands_for(const char *path)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    const char *here = *path == '/' ? "" : "./";
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        if (g_str_has_prefix(name, "events_"))
            g_ptr_array_add(files, g_strconcat(here, path, "/", name, NULL));
    }
    g_ptr_array_sort(files, compare_versions);
    if (files->len == 0)
        g_ptr_array_add(files, g_strconcat(here, path, NULL));
    return files;
}

static GStrv converter_for(const char *path)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return strstr(path, "eventlog_v2_") ? g_strsplit(UNZSTD, " ", -1) : NULL;
    const char *extension = strrchr(path, '.');
    g_autofree char *name = extension && !strchr(extension, '/')
                                ? g_strconcat("joulery-import-", extension + 1, NULL)
                                : NULL;
    g_autofree char *program = name ? g_find_program_in_path(name) : NULL;
    if (program)
        return g_strdupv((char *[]){program, NULL});

    char magic[8] = "";
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    if (file) {
        magic[fread(magic, 1, sizeof magic - 1, file)] = '\0';
        fclose(file);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(CONVERTERS); i++) {
        if (g_str_has_prefix(magic, CONVERTERS[i].magic))
            return g_strsplit(CONVERTERS[i].command, " ", -1);
    }
    return NULL;
}

/* The converter's output is read only after it has succeeded, so that a partial log is never
 * imported. */
static gboolean convert(char **converter, const char *path, FILE *output, GError **error)
{
    g_autoptr(GPtrArray) operands = operands_for(path);
    g_autoptr(GPtrArray) command = g_ptr_array_new();
    for (char **word = converter; *word; word++)
        g_ptr_array_add(command, *word);
    for (guint i = 0; i < operands->len; i++)
        g_ptr_array_add(command, operands->pdata[i]);
    g_ptr_array_add(command, NULL);
    SubprocessOptions options = {.stdout_file = output, .inherits_stderr = TRUE};
    g_auto(SubprocessResult) result = {0};
    if (!subprocess_run((char **)command->pdata, &options, &result, NULL))
        return error_input(error, "%s needs %s, which cannot be run (install it)", path,
                           *converter);
    return result.exit_status == 0 || error_input(error, "%s failed on %s", *converter, path);
}

Lines *formats_open(const char *path, GError **error)
{
    g_auto(GStrv) converter = converter_for(path);
    if (!converter)
        return lines_open(path, error);
    FILE *output = tmpfile();
    if (!output) {
        error_system(error, "cannot make a temporary file");
        return NULL;
    }
    g_autofree char *converted = g_strdup_printf("/dev/fd/%d", fileno(output));
    Lines *lines = convert(converter, path, output, error) ? lines_open(converted, error) : NULL;
    fclose(output);
    if (lines)
        lines_rename(lines, path);
    return lines;
}
