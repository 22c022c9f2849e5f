#include "runs/report/page.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/install.h"

json_t *page_new(const char *title)
{
    return json_pack("{si so ss s[]}", "format", 1, "title", json_text(title), "version",
                     JOULERY_VERSION, "sections");
}

void page_add(json_t *page, const char *type, json_t *members)
{
    json_object_set_new(members, "type", json_string(type));
    json_array_append_new(json_object_get(page, "sections"), members);
}

static char *read_view(const char *name, GError **error)
{
    g_autofree char *path = install_path("share/joulery/web", name);
    char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        error_failed(error, "this installation has no pages (%s): build it again with npm", path);
    return text;
}

/* With no "<" in it, no text of the user's can end the script that holds the document. */
static int write_inert(const char *text, size_t length, void *stream)
{
    for (const char *mark; (mark = memchr(text, '<', length)); text = mark + 1) {
        fwrite(text, 1, (size_t)(mark - text), stream);
        fputs("\\u003c", stream);
        length -= (size_t)(mark + 1 - text);
    }
    return fwrite_unlocked(text, 1, length, stream) == length ? 0 : -1;
}

gboolean page_write(const json_t *page, const char *path, GError **error)
{
    if (g_regex_match_simple("\\.(pdf|png|svg|csv|json)$", path, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return error_input(error,
                           "%s: a page is HTML, so end its name in .html (a browser prints it, and "
                           "saves its figures)",
                           path);
    g_autofree char *script = read_view("report.js", error);
    g_autofree char *style = script ? read_view("report.css", error) : NULL;
    if (!style)
        return FALSE;
    FILE *stream = file_open_output(path);
    if (!stream)
        return error_system(error, "cannot write %s", path);

    g_autofree char *title = g_markup_escape_text(json_get_string(page, "title", ""), -1);
    fprintf(stream,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:\">\n"
            "<title>%s</title>\n<style>%s</style>\n"
            "<main><noscript>This report is drawn with JavaScript.</noscript></main>\n"
            "<script id=\"document\" type=\"application/json\">",
            title, style);
    json_dump_callback(page, write_inert, stream, JSON_COMPACT | JSON_REAL_PRECISION(15));
    fprintf(stream, "</script>\n<script>%s</script>\n</html>\n", script);
    gboolean is_written = !ferror(stream);
    return (fclose(stream) == 0 && is_written) || error_system(error, "cannot write %s", path);
}
