#include "portal/pages.h"

#include <string.h>

#include "base/install.h"

static const char NO_PAGES[] =
    "This installation has the API but no pages: build it again with npm.\n";

static struct {
    const char *path, *file, *type;
    char *text, *tag;
    gsize size;
} FILES[] = {
    {"/", "portal.html", "text/html; charset=utf-8"},
    {"/portal.js", "portal.js", "text/javascript; charset=utf-8"},
    {"/portal.css", "portal.css", "text/css; charset=utf-8"},
};

void pages_load(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(FILES); i++) {
        g_autofree char *path = install_path("share/joulery/web", FILES[i].file);
        if (!g_file_get_contents(path, &FILES[i].text, &FILES[i].size, NULL))
            continue;
        g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, FILES[i].text, -1);
        FILES[i].tag = g_strdup_printf("\"%s\"", digest);
    }
}

gboolean pages_answer(HttpRequest *http)
{
    size_t i = 0;
    while (i < G_N_ELEMENTS(FILES) && strcmp(http->path, FILES[i].path) != 0)
        i++;
    if (i == G_N_ELEMENTS(FILES) ||
        (strcmp(http->method, "GET") != 0 && strcmp(http->method, "HEAD") != 0))
        return FALSE;
    if (!FILES[i].text) {
        http_reply(http, HTTP_NOT_FOUND, "text/plain", NO_PAGES, strlen(NO_PAGES));
        return TRUE;
    }
    gboolean is_cached = g_strcmp0(http_header(http, "If-None-Match"), FILES[i].tag) == 0;
    http_reply(http, is_cached ? HTTP_NOT_MODIFIED : HTTP_OK, FILES[i].type, FILES[i].text,
               is_cached ? 0 : FILES[i].size);
    http_reply_add_header(http, "ETag", FILES[i].tag);
    http_reply_add_header(http, "Cache-Control", "no-cache");
    return TRUE;
}
