#include "profile/probe_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/install.h"

#define PREFIX "joulery-probes-"
#define PROBE_PREFIX "joulery-probe-"

static void remove_with_files(const char *path, int fd)
{
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));)
        unlinkat(fd, name, 0);
    rmdir(path);
}

static void remove_abandoned(const char *base)
{
    g_autoptr(GDir) dir = g_dir_open(base, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        if (!g_str_has_prefix(name, PREFIX))
            continue;
        g_autofree char *path = g_build_filename(base, name, NULL);
        int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (fd < 0)
            continue;
        /* A meter takes the lock before it makes the page. */
        struct stat status;
        if (fstat(fd, &status) == 0 && status.st_uid == getuid() &&
            faccessat(fd, PROBE_METER_FILE, F_OK, 0) == 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
            remove_with_files(path, fd);
        close(fd);
    }
}

MeterPage *probe_folder_map_page(const char *path, int flags)
{
    g_autofree char *file = g_build_filename(path, PROBE_METER_FILE, NULL);
    int fd = open(file, O_RDWR | O_CLOEXEC | flags, 0600);
    if (fd < 0)
        return NULL;
    void *page = MAP_FAILED;
    if ((errno = posix_fallocate(fd, 0, sizeof(MeterPage))) == 0)
        page = mmap(NULL, sizeof(MeterPage), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return page == MAP_FAILED ? NULL : page;
}

void probe_folder_unmap_page(MeterPage *page)
{
    munmap(page, sizeof *page);
}

ProbeFolder *probe_folder_create(GError **error)
{
    const char *base = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : g_get_tmp_dir();
    g_autofree char *path = g_build_filename(base, PREFIX "XXXXXX", NULL);
    remove_abandoned(base);
    int lock = mkdtemp(path) ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    MeterPage *page =
        lock >= 0 && flock(lock, LOCK_EX) == 0 ? probe_folder_map_page(path, O_CREAT) : NULL;
    if (!page) {
        error_system(error, "cannot make %s", path);
        if (lock >= 0) {
            remove_with_files(path, lock);
            close(lock);
        }
        return NULL;
    }
    page->version = PROBE_VERSION;
    ProbeFolder *folder = g_new(ProbeFolder, 1);
    *folder = (ProbeFolder){g_steal_pointer(&path), lock, page};
    return folder;
}

void probe_folder_remove(ProbeFolder *folder)
{
    probe_folder_unmap_page(folder->page);
    remove_with_files(folder->path, folder->lock);
    close(folder->lock);
    g_free(folder->path);
    g_free(folder);
}

void probe_folder_publish(ProbeFolder *folder, int64_t time_ns, double energy_j, double power_w)
{
    MeterPage *page = folder->page;
    page->sequence++;
    page->time_ns = time_ns;
    page->energy_j = energy_j;
    page->power_w = power_w;
    page->sequence++;
}

/* Puts an item first in a list, in place of any probe that an outer run put there. */
static char **prepend(char **environment, const char *variable, const char *item)
{
    const char *old = g_environ_getenv(environment, variable);
    g_auto(GStrv) items = g_strsplit(old ? old : "", ":", -1);
    g_autoptr(GString) list = g_string_new(item);
    for (char **next = items; *next; next++) {
        if (!strstr(*next, PROBE_PREFIX))
            g_string_append_printf(list, ":%s", *next);
    }
    return g_environ_setenv(environment, variable, list->str, TRUE);
}

char **probe_folder_environment(const char *path, gboolean openmp, gboolean mpi, char **environment)
{
    environment = g_environ_setenv(environment, PROBE_VARIABLE, path, TRUE);
    g_autofree char *prefix = install_path("", ""); /* where Python finds libjoulery */
    environment = g_environ_setenv(environment, "JOULERY_PREFIX", prefix, TRUE);
    if (!openmp && !mpi)
        return environment;

    const char *name = !mpi     ? PROBE_PREFIX "openmp.so"
                       : openmp ? PROBE_PREFIX "openmp-mpi.so"
                                : PROBE_PREFIX "mpi.so";
    g_autofree char *library = install_path("libexec/joulery", name);
    g_autofree char *link = g_build_filename(path, name, NULL);
    /* LD_PRELOAD has no way to quote these. */
    gboolean is_linked =
        strpbrk(library, " :$") && (symlink(library, link) == 0 || errno == EEXIST);
    environment = prepend(environment, "LD_PRELOAD", is_linked ? link : library);
    if (openmp)
        environment = prepend(environment, "OMP_TOOL_LIBRARIES", is_linked ? link : library);
    /* A program built with GCC's AddressSanitizer would refuse to start after a preload. */
    return prepend(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
}
