#include "job/check/check_results.h"

#include "base/text.h"

/* Each check has an array, with null for a pass and the detail for a failure. */
void check_results_add(json_t *results, const char *check, gboolean has_passed, const char *format,
                       ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *detail = g_strdup_vprintf(format, args);
    va_end(args);
    if (!json_object_get(results, check))
        json_object_set_new(results, check, json_array());
    json_array_append_new(json_object_get(results, check),
                          has_passed ? json_null() : json_text(detail));
}

gboolean check_results_print(json_t *results, FILE *stream)
{
    gboolean have_passed = TRUE;
    const char *check = NULL;
    const json_t *outcomes = NULL;
    json_object_foreach (results, check, outcomes) {
        g_auto(GStrv) failures = json_to_strv(outcomes);
        size_t n = json_array_size(outcomes);
        fprintf(stream, "%-4s  %s (%zu of %zu)\n", *failures ? "FAIL" : "ok", check,
                n - g_strv_length(failures), n);
        for (char **failure = failures; *failure; failure++) {
            g_autofree char *printable = text_printable(*failure);
            fprintf(stream, "        %s\n", printable);
        }
        have_passed &= !*failures;
    }
    return have_passed;
}
