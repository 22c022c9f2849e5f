#include "meter/sensors/capture.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"

#define CAPTURE_FORMAT 1

struct Capture {
    GMutex lock;
    json_t *document;
};

static Capture *wrap(json_t *document)
{
    Capture *capture = g_new0(Capture, 1);
    capture->document = document;
    return capture;
}

Capture *capture_new(void)
{
    return wrap(json_pack("{si s{} s{}}", "format", CAPTURE_FORMAT, "files", "folders"));
}

Capture *capture_load(const char *path, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) document = json_read(path, JSON_LIMIT_MIB, &cause);
    if (!json_is_object(json_object_get(document, "files"))) {
        error_input(error, "the sysroot %s is neither a folder nor a file from '%s'%s%s", path,
                    "joulery sensors --capture", document ? "" : ": ",
                    document ? "" : cause->message);
        return NULL;
    }
    if (json_get_number(document, "format") > CAPTURE_FORMAT) {
        error_input(error, "the capture %s is from a newer joulery; upgrade to read it", path);
        return NULL;
    }
    return wrap(g_steal_pointer(&document));
}

void capture_free(Capture *capture)
{
    json_decref(capture->document);
    g_free(capture);
}

static void add(Capture *capture, const char *section, const char *path, json_t *value)
{
    g_mutex_lock(&capture->lock);
    json_object_set_new(json_object_get(capture->document, section), path, value);
    g_mutex_unlock(&capture->lock);
}

void capture_add_file(Capture *capture, const char *path, const char *text, int cause)
{
    if (text || cause != ENOENT)
        add(capture, "files", path, text ? json_text(text) : json_pack("{si}", "errno", cause));
}

void capture_add_folder(Capture *capture, const char *path, char *const *names)
{
    add(capture, "folders", path, json_texts(names));
}

json_t *capture_document(Capture *capture)
{
    g_mutex_lock(&capture->lock);
    json_t *copy = json_deep_copy(capture->document);
    g_mutex_unlock(&capture->lock);
    return copy;
}

int capture_open(const Capture *capture, const char *path)
{
    const json_t *file = json_object_get(json_object_get(capture->document, "files"), path);
    if (!json_is_string(file)) {
        errno = file ? (int)json_get_number(file, "errno") : ENOENT;
        return -1;
    }
    int fd = memfd_create("capture", MFD_CLOEXEC);
    if (fd >= 0 && pwrite(fd, json_string_value(file), json_string_length(file), 0) < 0) {
        close(fd);
        return -1;
    }
    return fd;
}

GStrv capture_list(const Capture *capture, const char *path)
{
    return json_to_strv(json_object_get(json_object_get(capture->document, "folders"), path));
}
