#include "portal/runner/bwrap.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/install.h"
#include "portal/runner/init.h"
#include "portal/runner/job_folder.h"

#define WORK_FOLDER "/tmp/program"
#define INSIDE_ID "1000"

#define add(bwrap, ...) add_words(bwrap, (const char *const[]){__VA_ARGS__, NULL})

static void add_words(BwrapCommand *bwrap, const char *const *words)
{
    for (; *words; words++)
        g_ptr_array_add(bwrap->command, g_strdup(*words));
}

/* Takes the descriptor. The sandbox gets a copy, so its user need not be able to open the file. */
static void add_file(BwrapCommand *bwrap, int fd, const char *mode, const char *path)
{
    g_autofree char *number = g_strdup_printf("%d", fd);
    g_array_append_val(bwrap->fds, fd);
    add(bwrap, "--perms", mode, "--file", number, path);
}

static gboolean add_text(BwrapCommand *bwrap, const char *text, const char *path, GError **error)
{
    int fd = memfd_create("text", MFD_CLOEXEC);
    if (fd < 0 || pwrite(fd, text, strlen(text), 0) != (ssize_t)strlen(text))
        return error_system(error, "cannot pass on %s", path);
    add_file(bwrap, fd, "0644", path);
    return TRUE;
}

static gboolean is_visible(const BwrapCommand *bwrap, const char *path)
{
    for (guint i = 0; i < bwrap->visible->len; i++) {
        const char *folder = bwrap->visible->pdata[i];
        if (g_str_has_prefix(path, folder) && strchr("/", path[strlen(folder)]))
            return TRUE;
    }
    return FALSE;
}

/* Symbolic links are recreated as links, since compilers find their files through "..". */
static void show(BwrapCommand *bwrap, const char *path, const char *binding)
{
    g_autofree char *real = realpath(path, NULL);
    if (real && !is_visible(bwrap, real)) {
        add(bwrap, binding, real, real);
        g_ptr_array_add(bwrap->visible, g_strdup(real));
    }
    if (real && !is_visible(bwrap, path)) {
        add(bwrap, "--symlink", real, path);
        g_ptr_array_add(bwrap->visible, g_strdup(path));
    }
}

static void show_matches(BwrapCommand *bwrap, const json_t *patterns, const char *binding)
{
    for (size_t i = 0; i < json_array_size(patterns); i++) {
        glob_t found = {0};
        glob(json_string_value(json_array_get(patterns, i)), 0, NULL, &found);
        for (size_t j = 0; j < found.gl_pathc; j++)
            show(bwrap, found.gl_pathv[j], binding);
        globfree(&found);
    }
}

/* Applies an option to each hidden folder. One may be inside another, so all are mounted before any
 * is made read-only. */
static void hide(BwrapCommand *bwrap, const json_t *folders, const char *option)
{
    for (size_t i = 0; i < json_array_size(folders); i++) {
        g_autofree char *real = realpath(json_string_value(json_array_get(folders, i)), NULL);
        if (real && is_visible(bwrap, real))
            add(bwrap, option, real);
    }
}

static gboolean add_texts(BwrapCommand *bwrap, const json_t *spec, GError **error)
{
    const char *const texts[][2] = {
        {"/etc/passwd", "guest:x:" INSIDE_ID ":" INSIDE_ID "::/tmp:/bin/sh\n"},
        {"/etc/group", "guest:x:" INSIDE_ID ":\n"},
        {"/etc/hosts", "127.0.0.1 localhost sandbox\n"},
        {INIT_COMPILE_SCRIPT, json_get_string(spec, "compile", "")},
        {INIT_RUN_SCRIPT, json_get_string(spec, "run", "")},
        {INIT_INPUT, json_get_string(spec, "input", "")},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (!add_text(bwrap, texts[i][1], texts[i][0], error))
            return FALSE;
    }
    const char *name = NULL;
    const json_t *text = NULL;
    json_object_foreach (json_object_get(spec, "files"), name, text) {
        g_autofree char *path = g_build_filename(WORK_FOLDER, name, NULL);
        if (!add_text(bwrap, json_string_value(text), path, error))
            return FALSE;
    }
    return TRUE;
}

gboolean bwrap_command_make(BwrapCommand *bwrap, const json_t *spec, gboolean limits_processes,
                            GError **error)
{
    *bwrap = (BwrapCommand){.command = g_ptr_array_new_with_free_func(g_free),
                            .fds = g_array_new(FALSE, FALSE, sizeof(int)),
                            .visible = g_ptr_array_new_with_free_func(g_free)};
    g_autofree char *program = g_find_program_in_path("bwrap");
    g_autofree char *init = install_path("libexec/joulery", "joulery-sandbox-init");
    g_autofree char *disk = g_strdup_printf("%.0f", job_spec_limit(spec, "disk_bytes"));
    g_autofree char *processes = g_strdup_printf("%.0f", job_spec_limit(spec, "processes"));
    if (!program)
        return error_failed(error, "there is no 'bwrap': install bubblewrap 0.8 or later");
    int init_fd = open(init, O_RDONLY | O_CLOEXEC);
    if (init_fd < 0)
        return error_system(error, "cannot read %s", init);

    add(bwrap, program, "--unshare-all", "--unshare-user", "--disable-userns", "--as-pid-1");
    add(bwrap, "--die-with-parent", "--hostname", "sandbox");
    add(bwrap, "--uid", INSIDE_ID, "--gid", INSIDE_ID, "--proc", "/proc", "--dev", "/dev");
    add(bwrap, "--size", disk, "--tmpfs", "/tmp", "--size", disk, "--tmpfs", "/dev/shm");
    add(bwrap, "--dir", WORK_FOLDER, "--chdir", WORK_FOLDER);
    show_matches(bwrap, json_object_get(spec, "folders"), "--ro-bind-try");
    show_matches(bwrap, json_object_get(spec, "devices"), "--dev-bind");
    hide(bwrap, json_object_get(spec, "hidden"), "--tmpfs");
    hide(bwrap, json_object_get(spec, "hidden"), "--remount-ro");
    add_file(bwrap, init_fd, "0555", INIT_PROGRAM);
    if (!add_texts(bwrap, spec, error))
        return FALSE;

    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (json_object_get(spec, "environment"), name, value)
        add(bwrap, "--setenv", name, json_string_value(value));
    add(bwrap, "--remount-ro", "/dev", "--remount-ro", "/");
    add(bwrap, "--", INIT_PROGRAM, disk, limits_processes ? processes : "0");
    g_ptr_array_add(bwrap->command, NULL);
    return TRUE;
}

void bwrap_command_clear(BwrapCommand *bwrap)
{
    for (guint i = 0; bwrap->fds && i < bwrap->fds->len; i++)
        close(g_array_index(bwrap->fds, int, i));
    g_clear_pointer(&bwrap->fds, g_array_unref);
    g_clear_pointer(&bwrap->visible, g_ptr_array_unref);
    g_clear_pointer(&bwrap->command, g_ptr_array_unref);
}
