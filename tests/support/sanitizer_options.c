/* Linked into every program of a sanitized build. See cmake/Sanitize.cmake. */
#include <glib.h>
#include <sanitizer/lsan_interface.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
const char *__asan_default_options(void);
const char *__ubsan_default_options(void);
gboolean __real_g_option_context_parse(GOptionContext *, int *, char ***, GError **);
gboolean __wrap_g_option_context_parse(GOptionContext *, int *, char ***, GError **);

const char *__asan_default_options(void)
{
    return "log_path=" REPORTS "/report:log_exe_name=1:handle_abort=1";
}

const char *__ubsan_default_options(void)
{
    return "log_path=" REPORTS "/report:log_exe_name=1:print_stacktrace=1";
}

/* The text of options is read once and may last as long as the program, as argv does. */
gboolean __wrap_g_option_context_parse(GOptionContext *context, int *argc, char ***argv,
                                       GError **error)
{
    __lsan_disable();
    gboolean is_parsed = __real_g_option_context_parse(context, argc, argv, error);
    __lsan_enable();
    return is_parsed;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
