#include "meter/sensors/sysroot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "meter/sensors/capture.h"

#define FILE_LIMIT (16 << 20)

struct Sysroot {
    char *folder; /* empty for the real machine */
    gboolean has_proc;
    Config *config;
    Capture *replayed;
    Capture *recorded;
};

Sysroot *sysroot_new(const char *path, GError **error)
{
    if (!path)
        path = g_getenv("JOULERY_SYSROOT");
    g_autoptr(Sysroot) root = g_new0(Sysroot, 1);
    root->folder = g_strdup(path ? path : "");
    if (*root->folder && !g_file_test(path, G_FILE_TEST_IS_DIR) &&
        !(root->replayed = capture_load(path, error)))
        return NULL;
    root->config =
        root->replayed ? config_new_empty() : config_load(root->folder, CONFIG_ALL, error);
    if (!root->config)
        return NULL;

    g_autofree char *proc = g_strconcat(root->folder, "/proc", NULL);
    root->has_proc = access(proc, F_OK) == 0;
    return g_steal_pointer(&root);
}

Sysroot *sysroot_copy(const Sysroot *root)
{
    Sysroot *copy = g_new(Sysroot, 1);
    *copy = (Sysroot){.folder = g_strdup(root->folder),
                      .has_proc = root->has_proc,
                      .config = config_copy(root->config),
                      .replayed = root->replayed ? capture_load(root->folder, NULL) : NULL};
    return copy;
}

void sysroot_free(Sysroot *root)
{
    g_clear_pointer(&root->replayed, capture_free);
    g_clear_pointer(&root->recorded, capture_free);
    g_clear_pointer(&root->config, config_free);
    g_free(root->folder);
    g_free(root);
}

const Config *sysroot_config(const Sysroot *root)
{
    return root->config;
}

gboolean sysroot_is_capture(const Sysroot *root)
{
    return root->replayed != NULL;
}

gboolean sysroot_has_own_proc(const Sysroot *root)
{
    return *root->folder && root->has_proc;
}

void sysroot_start_capture(Sysroot *root)
{
    root->recorded = capture_new();
}

json_t *sysroot_capture(Sysroot *root)
{
    return capture_document(root->recorded);
}

static char *locate(const Sysroot *root, const char *path)
{
    gboolean stays = !root->has_proc && g_str_has_prefix(path, "/proc/");
    return g_strconcat(stays ? "" : root->folder, path, NULL);
}

static int open_real(const Sysroot *root, const char *path, int flags)
{
    g_autofree char *real = locate(root, path);
    return open(real, flags | O_CLOEXEC);
}

static int open_quietly(Sysroot *root, const char *path)
{
    return root->replayed ? capture_open(root->replayed, path) : open_real(root, path, O_RDONLY);
}

static char *read_quietly(Sysroot *root, const char *path, size_t limit)
{
    int fd = open_quietly(root, path);
    if (fd < 0)
        return NULL;
    GString *text = g_string_new(NULL);
    char block[4096];
    ssize_t n = 0;
    while (text->len < limit && (n = read(fd, block, MIN(sizeof block, limit - text->len))) > 0)
        g_string_append_len(text, block, n);
    sysroot_close(fd);
    return g_string_free(text, n < 0);
}

static void record(Sysroot *root, const char *path)
{
    if (root->recorded) {
        g_autofree char *text = read_quietly(root, path, FILE_LIMIT);
        capture_add_file(root->recorded, path, text, errno);
    }
}

static int open_path(Sysroot *root, const char *path)
{
    record(root, path);
    return open_quietly(root, path);
}

static char *read_path(Sysroot *root, const char *path, size_t limit)
{
    record(root, path);
    char *text = read_quietly(root, path, limit);
    return text ? g_strstrip(text) : NULL;
}

/* Declares `path`, formatted from the enclosing function's variable arguments. */
#define FORMAT_PATH(path, format)                                                                  \
    char path[PATH_MAX];                                                                           \
    va_list args;                                                                                  \
    va_start(args, format);                                                                        \
    g_vsnprintf(path, sizeof(path), format, args);                                                 \
    va_end(args)

int sysroot_open(Sysroot *root, const char *format, ...)
{
    FORMAT_PATH(path, format);
    return open_path(root, path);
}

char *sysroot_read(Sysroot *root, const char *format, ...)
{
    FORMAT_PATH(path, format);
    return read_path(root, path, FILE_LIMIT);
}

char *sysroot_read_head(Sysroot *root, size_t limit, const char *format, ...)
{
    FORMAT_PATH(path, format);
    return read_path(root, path, limit);
}

int64_t sysroot_read_number(Sysroot *root, const char *format, ...)
{
    FORMAT_PATH(path, format);
    int fd = open_path(root, path);
    uint64_t value = 0;
    gboolean is_number = fd >= 0 && held_read_number(fd, &value);
    sysroot_close(fd);
    return is_number ? (int64_t)MIN(value, INT64_MAX) : -1;
}

int sysroot_access(Sysroot *root, const char *format, ...)
{
    FORMAT_PATH(path, format);
    g_autofree char *real = locate(root, path);
    return root->replayed || access(real, R_OK) == 0 ? 0 : errno;
}

int sysroot_open_device(Sysroot *root, const char *path, int access_mode)
{
    errno = ENOENT;
    return root->replayed ? -1 : open_real(root, path, access_mode);
}

void sysroot_close(int fd)
{
    int cause = errno;
    if (fd >= 0)
        close(fd);
    errno = cause;
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

GStrv sysroot_list(Sysroot *root, const char *format, ...)
{
    FORMAT_PATH(path, format);
    if (root->replayed)
        return capture_list(root->replayed, path);
    g_autofree char *real = locate(root, path);
    g_autoptr(GDir) folder = g_dir_open(real, 0, NULL);
    GPtrArray *names = g_ptr_array_new();
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_add(names, NULL);
    if (root->recorded && folder)
        capture_add_folder(root->recorded, path, (GStrv)names->pdata);
    return (GStrv)g_ptr_array_free(names, FALSE);
}

gboolean held_read_number(int fd, uint64_t *value)
{
    char text[32];
    ssize_t n = pread(fd, text, sizeof text - 1, 0);
    if (n < 0)
        return FALSE;
    text[n] = '\0';
    char *end = NULL;
    *value = strtoull(text, &end, 10);
    if (end > text && !memchr(text, '-', (size_t)(end - text)))
        return TRUE;
    errno = ENODATA;
    return FALSE;
}

const char *sysroot_folder(const Sysroot *root)
{
    return root->folder;
}

gboolean sysroot_write(Sysroot *root, const char *path, const char *text)
{
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    int fd = open_real(root, path, O_WRONLY | O_TRUNC);
    gboolean is_written = fd >= 0 && write(fd, line, strlen(line)) >= 0;
    sysroot_close(fd);
    return is_written;
}
