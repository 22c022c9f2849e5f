#include "job/tune/template.h"

#include <string.h>

/* The word between the braces that open at `text`, or NULL. */
static char *name_at(const char *text)
{
    size_t length =
        *text == '{' ? strspn(text + 1, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_") : 0;
    return length && text[length + 1] == '}' ? g_strndup(text + 1, length) : NULL;
}

json_t *template_names(char *const *texts)
{
    json_t *names = json_object();
    for (; *texts; texts++) {
        for (const char *c = *texts; *c; c++) {
            g_autofree char *name = name_at(c);
            json_object_set(names, name, json_true());
        }
    }
    return names;
}

GStrv template_fill(char *const *words, const Space *space, const json_t *settings)
{
    GStrv filled = g_new0(char *, g_strv_length((GStrv)words) + 1);
    for (int i = 0; words[i]; i++) {
        GString *word = g_string_new(NULL);
        for (const char *c = words[i]; *c; c++) {
            g_autofree char *name = name_at(c);
            if (name && space_has(space, name, VARIABLE_PARAM)) {
                g_string_append(word, json_get_string(settings, name, ""));
                c += strlen(name) + 1;
            } else {
                g_string_append_c(word, *c);
            }
        }
        filled[i] = g_string_free(word, FALSE);
    }
    return filled;
}

char *template_script(const char *script, const Space *space)
{
    GString *result = g_string_new(NULL);
    char quote = 0;
    for (const char *c = script; *c; c++) {
        g_autofree char *name = name_at(c);
        if (name && space_has(space, name, VARIABLE_PARAM) && (c == script || c[-1] != '$')) {
            const char *open = quote == '"' ? "" : quote ? "'\"" : "\"";
            const char *close = quote == '\'' ? "\"'" : open;
            g_string_append_printf(result, "%s${%s}%s", open, name, close);
            c += strlen(name) + 1;
            continue;
        }
        if (*c == '\\' && quote != '\'' && c[1])
            g_string_append_c(result, *c++);
        else if (quote ? *c == quote : *c == '"' || *c == '\'')
            quote = quote ? 0 : *c;
        g_string_append_c(result, *c);
    }
    return g_string_free(result, FALSE);
}
