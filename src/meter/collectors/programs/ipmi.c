/* A BMC's DCMI power reading, through FreeIPMI's ipmi-dcmi.
 *
 * Only the current power is taken. The average beside it is over a period of the BMC's choosing,
 * often five minutes, and says nothing of a job.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/subprocess.h"
#include "meter/collectors/programs/credentials.h"
#include "meter/collectors/programs/kit.h"
#include "meter/collectors/programs/port.h"

#define PROGRAM "ipmi-dcmi"

/* What a session with a remote BMC asks for, in the order in which they are tried. Old BMCs lack
 * suite 17, and new ones refuse 3. A read-only account has only the first privilege, and some BMCs
 * give their power only to a higher one. */
static const char *const SUITES[] = {"--cipher-suite-id=17", "--cipher-suite-id=3"};
static const char *const PRIVILEGES[] = {"--privilege-level=USER", "--privilege-level=OPERATOR",
                                         "--privilege-level=ADMIN"};

typedef struct {
    GPtrArray *command; /* for a remote BMC, the suite and the privilege come last */
    gboolean is_remote, has_answered;
    size_t suite, privilege;
} IpmiBmc;

/* What follows the colon on the line that starts with a key, or NULL. */
static const char *value_of(char *const *lines, const char *key)
{
    for (char *const *line = lines; *line; line++) {
        const char *colon = strchr(*line, ':');
        if (colon && g_str_has_prefix(*line, key))
            return colon + 1 + strspn(colon + 1, " ");
    }
    return NULL;
}

/* ipmi-dcmi's message about a bad configuration can quote the password, so it is not passed on. */
static gboolean explain_failure(char *complaint, GError **error)
{
    complaint[strcspn(complaint, "\n")] = '\0';
    if (strcasestr(complaint, "config"))
        return error_failed(error, PROGRAM " does not accept these credentials");
    return error_failed(error, PROGRAM " gave no power%s%s", *complaint ? ": " : "", complaint);
}

/* Moves on to another privilege or suite, until the BMC has answered once. BMCs refuse a suite in
 * many ways, silence among them. Returns whether to try at once, which a refused account is not. */
static gboolean choose_next_session(IpmiBmc *bmc, const char *complaint)
{
    if (!bmc->is_remote || bmc->has_answered)
        return FALSE;
    if (strcasestr(complaint, "privilege") && ++bmc->privilege < G_N_ELEMENTS(PRIVILEGES))
        return TRUE;
    bmc->privilege = 0;
    bmc->suite = (bmc->suite + 1) % G_N_ELEMENTS(SUITES);
    return bmc->suite > 0 && !strcasestr(complaint, "password") &&
           !strcasestr(complaint, "username");
}

static gboolean run_dcmi(IpmiBmc *bmc, SubprocessResult *dcmi, GError **error)
{
    const char **words = (const char **)bmc->command->pdata;
    if (bmc->is_remote) {
        words[bmc->command->len - 3] = SUITES[bmc->suite];
        words[bmc->command->len - 2] = PRIVILEGES[bmc->privilege];
    }
    return subprocess_run((gpointer)words, &(SubprocessOptions){.inherits_descriptors = TRUE}, dcmi,
                          error);
}

static gboolean poll_bmc(gpointer data, GError **error)
{
    IpmiBmc *bmc = data;
    g_auto(SubprocessResult) dcmi = {0};
    if (!run_dcmi(bmc, &dcmi, error))
        return FALSE;
    g_auto(GStrv) lines = g_strsplit(dcmi.out, "\n", -1);
    const char *power = value_of(lines, "Current Power");
    const char *state = value_of(lines, "Power Measurement");
    if (!power || !g_ascii_isdigit(*power))
        return choose_next_session(bmc, dcmi.err) ? poll_bmc(bmc, error)
                                                  : explain_failure(dcmi.err, error);
    bmc->has_answered = TRUE;
    double power_w = g_ascii_strtod(power, NULL);
    if (power_w == 0 || (state && !g_str_has_prefix(state, "Active")))
        return error_failed(error, "the BMC's power measurement is not active");
    kit_print_power(power_w);
    return TRUE;
}

static void append_setting(GString *text, const char *key, const char *value)
{
    g_string_append_printf(text, "%s \"", key);
    for (const char *at = value; *at; at++)
        g_string_append_printf(text, "%s%c", strchr("\"#\\", *at) ? "\\" : "", *at);
    g_string_append(text, "\"\n");
}

/* The account reaches ipmi-dcmi as a file that exists only in memory. */
static gboolean add_remote_options(GPtrArray *command, const char *host, const char *path,
                                   GError **error)
{
    static Credentials credentials;
    if (!kit_require("credentials", path, error) || !credentials_load(path, &credentials, error) ||
        !kit_drop_root(error))
        return FALSE;
    g_autoptr(GString) text = g_string_new(NULL);
    append_setting(text, "username", credentials.user);
    append_setting(text, "password", credentials.password);
    int fd = memfd_create("freeipmi.conf", 0);
    if (!port_send(fd, text->str, error))
        return FALSE;
    g_ptr_array_add(command, g_strdup_printf("--config-file=/proc/self/fd/%d", fd));
    g_ptr_array_add(command, g_strconcat("--hostname=", host, NULL));
    g_ptr_array_add(command, "--driver-type=LAN_2_0");
    g_ptr_array_add(command, "--session-timeout=5000");
    g_ptr_array_add(command, (gpointer)SUITES[0]);
    g_ptr_array_add(command, (gpointer)PRIVILEGES[0]);
    return TRUE;
}

static char *find_program(GError **error)
{
    char *path = g_find_program_in_path(PROGRAM);
    if (!path && !(path = g_find_program_in_path("/usr/sbin/" PROGRAM)))
        error_failed(error, "there is no " PROGRAM "; install FreeIPMI (freeipmi-tools)");
    return path;
}

int main(int argc, char **argv)
{
    static char *host, *credentials, *rate, *window, *part, *program;
    const GOptionEntry settings[] = {
        KIT_SETTING("host", &host), KIT_SETTING("credentials", &credentials),
        KIT_SETTING("rate", &rate), KIT_SETTING("window", &window),
        KIT_SETTING("part", &part), {NULL}};
    g_autoptr(GError) error = NULL;
    double rate_hz = 1;
    if (!kit_begin(settings, argc, argv, &error) ||
        !kit_parse_rate(rate, KIT_SLOWEST_HZ, KIT_FASTEST_HZ, &rate_hz, &error) ||
        !(program = find_program(&error)))
        return kit_fail(error);

    g_autoptr(GPtrArray) command = g_ptr_array_new();
    g_ptr_array_add(command, program);
    g_ptr_array_add(command, "--get-system-power-statistics");
    if ((host && !add_remote_options(command, host, credentials, &error)) ||
        !kit_declare_meter(part, 1 / rate_hz, window ? window : "1s", &error))
        return kit_fail(error);
    g_ptr_array_add(command, NULL);
    IpmiBmc bmc = {.command = command, .is_remote = host != NULL};
    return kit_serve(&(Instrument){.data = &bmc, .poll = poll_bmc, .period_s = 1 / rate_hz});
}
