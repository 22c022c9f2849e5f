/* Linked into every program of a sanitized build. See cmake/Sanitize.cmake. */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
const char *__asan_default_options(void);
const char *__ubsan_default_options(void);

const char *__asan_default_options(void)
{
    return "log_path=" REPORTS "/report:log_exe_name=1:handle_abort=1";
}

const char *__ubsan_default_options(void)
{
    return "log_path=" REPORTS "/report:log_exe_name=1:print_stacktrace=1";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
