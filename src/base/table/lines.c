#include "base/table/lines.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/error.h"

#define BLOCK_SIZE (1 << 17)

struct Lines {
    char *name;
    gzFile file;
    GIConv from_utf16; /* NULL for any other file */
    char block[BLOCK_SIZE];
    size_t undecoded; /* the start of a character, left in the block */
    GString *text;
    size_t position;
    gboolean is_all;
    long number;
    size_t limit;
    gboolean drops_nuls;
};

static gboolean decode(Lines *lines, size_t size, GError **error)
{
    size_t start = lines->text->len;
    size_t room = 2 * size;
    g_string_set_size(lines->text, start + room);
    char *in = lines->block;
    char *out = lines->text->str + start;
    gboolean failed = g_iconv(lines->from_utf16, &in, &size, &out, &room) == (gsize)-1 &&
                      (errno != EINVAL || lines->is_all);
    g_string_truncate(lines->text, out - lines->text->str);
    memmove(lines->block, in, size);
    lines->undecoded = size;
    return !failed || error_input(error, "%s is not valid UTF-16 (save it as UTF-8)", lines->name);
}

static void drop_nuls(GString *text, size_t from)
{
    size_t length = from;
    for (size_t i = from; i < text->len; i++) {
        if (text->str[i])
            text->str[length++] = text->str[i];
    }
    g_string_truncate(text, length);
}

static gboolean read_block(Lines *lines, GError **error)
{
    gboolean is_first = gztell(lines->file) == 0;
    unsigned wanted = BLOCK_SIZE - lines->undecoded;
    int n = gzread(lines->file, lines->block + lines->undecoded, wanted);
    int status = Z_OK;
    gzerror(lines->file, &status);
    if (status == Z_ERRNO)
        return error_input(error, "cannot read %s: %s", lines->name, g_strerror(errno));
    if (status != Z_OK)
        return error_input(error, "%s is a damaged or unfinished gzip file", lines->name);

    lines->is_all = (unsigned)n < wanted;
    g_string_erase(lines->text, 0, (gssize)lines->position);
    lines->position = 0;
    if (is_first &&
        (g_str_has_prefix(lines->block, "\xff\xfe") || g_str_has_prefix(lines->block, "\xfe\xff")))
        lines->from_utf16 = g_iconv_open("UTF-8", "UTF-16");
    if (lines->from_utf16)
        return decode(lines, lines->undecoded + n, error);
    g_string_append_len(lines->text, lines->block, n);
    if (lines->drops_nuls)
        drop_nuls(lines->text, 0);
    return TRUE;
}

static gboolean refuse_binary(const Lines *lines, GError **error)
{
    return error_input(error, "%s, line %ld: this is not text (save it as CSV, in UTF-8)",
                       lines->name, lines->number + 1);
}

Lines *lines_open(const char *path, GError **error)
{
    gboolean is_stdin = strcmp(path, "-") == 0;
    gzFile file = is_stdin ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rbe");
    if (!file) {
        error_input(error, "cannot read %s: %s", path, g_strerror(errno));
        return NULL;
    }
    g_autoptr(Lines) lines = g_new0(Lines, 1);
    lines->name = g_strdup(is_stdin ? "standard input" : path);
    lines->file = file;
    lines->limit = LINE_LIMIT;
    lines->text = g_string_new(NULL);
    if (!read_block(lines, error))
        return NULL;
    if (strlen(lines->text->str) < MIN(lines->text->len, 16)) {
        refuse_binary(lines, error);
        return NULL;
    }
    if (g_str_has_prefix(lines->text->str, "\xef\xbb\xbf"))
        lines->position = 3;
    return g_steal_pointer(&lines);
}

void lines_free(Lines *lines)
{
    if (lines->from_utf16)
        g_iconv_close(lines->from_utf16);
    gzclose(lines->file);
    g_string_free(lines->text, TRUE);
    g_free(lines->name);
    g_free(lines);
}

char *lines_next(Lines *lines, size_t *length, GError **error)
{
    for (size_t n = 0;;) {
        char *line = lines->text->str + lines->position;
        size_t available = lines->text->len - lines->position;
        n += strcspn(line + n, "\r\n");
        if (n > lines->limit) {
            error_input(error, "%s, line %ld: longer than the limit of %zu MiB", lines->name,
                        lines->number + 1, lines->limit >> 20);
            return NULL;
        }
        if (n < available && line[n] == '\0') {
            refuse_binary(lines, error);
            return NULL;
        }
        /* A CR at the end of the text may be half of a CRLF. */
        if (n + 1 >= available && !lines->is_all) {
            if (!read_block(lines, error))
                return NULL;
            continue;
        }
        if (available == 0)
            return NULL;
        lines->position += MIN(available, n + 1 + (line[n] == '\r' && line[n + 1] == '\n'));
        lines->number++;
        line[n] = '\0';
        *length = n;
        return line;
    }
}

const char *lines_ahead(const Lines *lines, gboolean *is_all)
{
    *is_all = lines->is_all;
    return lines->text->str + lines->position;
}

long lines_number(const Lines *lines)
{
    return lines->number;
}

const char *lines_name(const Lines *lines)
{
    return lines->name;
}

void lines_rename(Lines *lines, const char *name)
{
    g_free(lines->name);
    lines->name = g_strdup(name);
}

void lines_set_limit(Lines *lines, size_t bytes)
{
    lines->limit = bytes;
}

void lines_drop_nuls(Lines *lines)
{
    lines->drops_nuls = TRUE;
    drop_nuls(lines->text, lines->position);
}

static gboolean have_bytes(Lines *lines, size_t size, GError **error)
{
    while (lines->text->len - lines->position < size) {
        if (lines->is_all || !read_block(lines, error))
            return FALSE;
    }
    return TRUE;
}

const char *lines_take(Lines *lines, size_t size, GError **error)
{
    if (size > lines->limit || !have_bytes(lines, size, error))
        return NULL;
    lines->position += size;
    return lines->text->str + lines->position - size;
}

gboolean lines_has_more(Lines *lines, GError **error)
{
    return have_bytes(lines, 1, error);
}
