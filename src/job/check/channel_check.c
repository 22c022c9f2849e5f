#include "job/check/channel_check.h"

#include <glib/gstdio.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/flag.h"
#include "base/install.h"
#include "base/stats.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "job/check/check_results.h"
#include "meter/bounds.h"

#define N_LOOKS 3
#define LEAST_RISE 1.1

/* How far two readings of the same power may differ. A GPU's sensors update slowly. */
#define CPU_TOLERANCE 0.1
#define SLOW_TOLERANCE 0.35

/* A meter around processors that rise by this many watts must show this part of the rise. It is
 * small because the meter may give a mean over many seconds. */
#define VISIBLE_RISE_W 10
#define LEAST_PART_SHOWN 0.02

/* Some BMCs have a new value only every ten seconds. */
#define SLOW_METER_US (10 * G_TIME_SPAN_SECOND)

static gboolean has(const json_t *channel, const char *key, const char *value)
{
    return strcmp(json_get_string(channel, key, ""), value) == 0;
}

static double power_of(const json_t *channel)
{
    return json_get_number(channel, "power_w");
}

static json_t *ask_joulery(char **words, GError **error)
{
    g_autofree char *program = words[0] = install_path("bin", "joulery");
    g_autofree char *output = subprocess_output(words, NULL, error);
    json_t *answer = output ? json_loads(output, 0, NULL) : NULL;
    if (output && !answer)
        error_failed(error, "%s gave no answer", program);
    return answer;
}

json_t *channel_check_survey(const char *sysroot, GError **error)
{
    g_autoptr(json_t) survey = json_object(), readings = json_object();
    const char *name = NULL;
    json_t *channel = NULL;
    for (int i = 0; i < N_LOOKS; i++) {
        g_autoptr(json_t) look =
            ask_joulery((char *[]){NULL, "sensors", "--json", sysroot ? "--sysroot" : NULL,
                                   (char *)sysroot, NULL},
                        error);
        if (!look)
            return NULL;
        size_t at = 0;
        json_array_foreach (json_object_get(look, "channels"), at, channel) {
            name = json_get_string(channel, "name", "");
            if (has(channel, "basis", "measured") && !json_object_get(survey, name)) {
                json_object_set(survey, name, channel);
                json_object_set_new(readings, name, json_array());
            }
            if (power_of(channel) > 0)
                json_array_append_new(json_object_get(readings, name),
                                      json_real(power_of(channel)));
        }
    }
    json_object_foreach (survey, name, channel) {
        const json_t *own = json_object_get(readings, name);
        double powers_w[N_LOOKS];
        size_t n = MIN(json_array_size(own), N_LOOKS);
        for (size_t i = 0; i < n; i++)
            powers_w[i] = json_number_value(json_array_get(own, i));
        json_object_set_new(channel, "power_w", json_real(n ? stats_median(powers_w, n) : 0));
    }
    return g_steal_pointer(&survey);
}

gboolean channel_check_has_sensor(json_t *survey)
{
    const char *name = NULL;
    const json_t *channel = NULL;
    json_object_foreach (survey, name, channel) {
        if (!json_object_get(channel, "denied"))
            return TRUE;
    }
    return FALSE;
}

/* Surveys a root that has this machine's perf events and no powercap. */
static json_t *survey_without_powercap(void)
{
    static const char *const folders[] = {"proc", "sys/bus", "sys/devices"};
    g_autofree char *root = g_dir_make_tmp("joulery-XXXXXX", NULL);
    if (!root)
        return NULL;
    g_autofree char *sys = g_build_filename(root, "sys", NULL);
    g_autofree char *real =
        realpath(g_getenv("JOULERY_SYSROOT") ? g_getenv("JOULERY_SYSROOT") : "/", NULL);
    g_autoptr(GPtrArray) links = g_ptr_array_new_with_free_func(g_free);
    gboolean is_made = real && g_mkdir(sys, 0700) == 0;
    for (size_t i = 0; is_made && i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *target = g_build_filename(real, folders[i], NULL);
        g_ptr_array_add(links, g_build_filename(root, folders[i], NULL));
        is_made = symlink(target, links->pdata[i]) == 0;
    }
    json_t *survey = is_made ? channel_check_survey(root, NULL) : NULL;
    for (guint i = 0; i < links->len; i++)
        unlink(links->pdata[i]);
    rmdir(sys);
    rmdir(root);
    return survey;
}

void channel_check_add_perf(json_t *survey)
{
    g_autoptr(json_t) alone = NULL;
    const char *name = NULL;
    json_t *channel = NULL;
    json_object_foreach (survey, name, channel) {
        if (!has(channel, "source", "perf") || !json_object_get(channel, "doubles"))
            continue;
        alone = alone ? alone : survey_without_powercap();
        json_object_set_new(channel, "power_w", json_real(power_of(json_object_get(alone, name))));
    }
}

gboolean channel_check_run(json_t *results, GError **error)
{
    /* No run can be stored under a device, so nothing is left behind. */
    g_autoptr(json_t) summary = ask_joulery((char *[]){NULL, "run", "--store", "/dev/null/store",
                                                       "--export-json", "-", "sleep", "1", NULL},
                                            error);
    g_autoptr(json_t) faults = json_array();
    flags_copy_with_effect(faults, json_object_get(summary, "flags"), EFFECT_SENSOR_FAULT);
    size_t i = 0, n_faults = 0;
    const json_t *flag = NULL;
    json_array_foreach (faults, i, flag) {
        if (flag_code(flag) == FLAG_SLOW_METER)
            continue;
        check_results_add(results, "no faults in a run", FALSE, "%s", flag_message(flag));
        if (flag_code(flag) == FLAG_SENSOR_IMPLAUSIBLE)
            check_results_add(results, "believable", FALSE, "%s", flag_message(flag));
        n_faults++;
    }
    if (n_faults == 0)
        check_results_add(results, "no faults in a run", TRUE, "none");
    return summary != NULL;
}

static void check_reading(const char *name, const json_t *channel, double idle_w, json_t *results)
{
    double power_w = power_of(channel);
    Channel bounded = {.part = json_get_string(channel, "part", "")};
    bounds_set(&bounded);
    if (power_w > 0)
        check_results_add(results, "believable", bounds_allow(&bounded, power_w), "%s draws %.1f W",
                          name, power_w);
    /* A channel that is only a detail, such as an integrated GPU's, may be switched off. */
    gboolean is_counted = has(channel, "role", "counted");
    if ((is_counted || has(channel, "role", "container")) && !json_object_get(channel, "denied"))
        check_results_add(results, "advances", power_w > 0, "%s shows no power", name);
    if (is_counted && has(channel, "component", "cpu") && idle_w > 0 && power_w > 0)
        check_results_add(results, "rises under load", power_w >= LEAST_RISE * idle_w,
                          "%s goes from %.1f W to %.1f W", name, idle_w, power_w);
}

/* How much more the measured processors inside a container draw under load. */
static double rise_inside_w(const char *container, json_t *idle, json_t *busy)
{
    double rise_w = 0;
    const char *name = NULL;
    const json_t *channel = NULL;
    json_object_foreach (busy, name, channel) {
        double idle_w = power_of(json_object_get(idle, name));
        if (!has(channel, "within", container))
            continue;
        if (!has(channel, "role", "counted"))
            rise_w += rise_inside_w(name, idle, busy);
        else if (has(channel, "component", "cpu") && idle_w > 0 && power_of(channel) > 0)
            rise_w += power_of(channel) - idle_w;
    }
    return rise_w;
}

static void check_container_rises(const char *name, json_t *idle, json_t *busy, json_t *results)
{
    double idle_w = power_of(json_object_get(idle, name));
    double rise_w = rise_inside_w(name, idle, busy);
    json_t *container = json_object_get(busy, name);
    if (idle_w <= 0 || power_of(container) <= 0 || rise_w < VISIBLE_RISE_W)
        return;
    double least_w = idle_w + LEAST_PART_SHOWN * rise_w;
    int64_t until_us = g_get_monotonic_time() + SLOW_METER_US;
    while (power_of(container) < least_w && g_get_monotonic_time() < until_us) {
        g_usleep(G_USEC_PER_SEC);
        g_autoptr(json_t) later = channel_check_survey(NULL, NULL);
        json_object_update(container, json_object_get(later, name));
    }
    check_results_add(results, "rises under load", power_of(container) >= least_w,
                      "%s goes from %.1f W to %.1f W while its processors rise by %.1f W", name,
                      idle_w, power_of(container), rise_w);
}

static void check_containment(const char *name, double power_w, json_t *survey, json_t *results)
{
    double inside_w = 0;
    const char *key = NULL;
    const json_t *other = NULL;
    json_object_foreach (survey, key, other) {
        if (has(other, "within", name) && !json_object_get(other, "doubles"))
            inside_w += power_of(other);
    }
    if (power_w > 0 && inside_w > 0)
        check_results_add(results, "parts fit the whole", inside_w <= power_w * (1 + CPU_TOLERANCE),
                          "%s draws %.1f W and holds %.1f W", name, power_w, inside_w);
}

static void check_agreement(const json_t *channel, const char *other_source, double other_w,
                            json_t *results)
{
    if (power_of(channel) <= 0 || other_w <= 0)
        return;
    gboolean is_quick = g_str_equal(other_source, "rapl") || g_str_equal(other_source, "perf");
    g_autofree char *check =
        g_strdup_printf("%s agrees with %s", json_get_string(channel, "source", ""), other_source);
    check_results_add(results, check,
                      fabs(power_of(channel) - other_w) <=
                          (is_quick ? CPU_TOLERANCE : SLOW_TOLERANCE) * other_w,
                      "%s draws %.1f W against %.1f W", json_get_string(channel, "name", ""),
                      power_of(channel), other_w);
}

/* nvidia-smi lists the boards in the order of the bus, as joulery numbers them. */
static void check_nvidia_smi(json_t *survey, json_t *results)
{
    g_autofree char *output = subprocess_output(
        (char *[]){"nvidia-smi", "--query-gpu=power.draw", "--format=csv,noheader,nounits", NULL},
        NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(output ? output : "", "\n", -1);
    char **line = lines;
    const char *name = NULL;
    const json_t *channel = NULL;
    json_object_foreach (survey, name, channel) {
        if (*line && has(channel, "source", "nvml") && !json_object_get(channel, "doubles") &&
            !json_object_get(channel, "denied"))
            check_agreement(channel, "nvidia-smi", g_ascii_strtod(*line++, NULL), results);
    }
}

void channel_check_compare(json_t *idle, json_t *busy, json_t *results)
{
    const char *name = NULL;
    const json_t *channel = NULL;
    json_object_foreach (busy, name, channel) {
        check_reading(name, channel, power_of(json_object_get(idle, name)), results);
        if (has(channel, "role", "container"))
            check_container_rises(name, idle, busy, results);
        check_containment(name, power_of(channel), busy, results);
        check_agreement(json_object_get(busy, json_get_string(channel, "doubles", "")),
                        json_get_string(channel, "source", ""), power_of(channel), results);
    }
    check_nvidia_smi(busy, results);
}

static void add_watts(TextGrid *grid, const json_t *channel)
{
    if (power_of(channel) > 0)
        text_grid_cell(grid, "%.1f", power_of(channel));
    else
        text_grid_cell(grid, "-");
}

void channel_check_print(json_t *idle, json_t *busy, FILE *stream)
{
    g_autoptr(TextGrid) grid = text_grid_new("llrrl");
    text_grid_row(grid, "sensor", "source", "idle W", "busy W", "");
    const char *name = NULL;
    const json_t *channel = NULL;
    json_object_foreach (busy, name, channel) {
        text_grid_cell(grid, "%s", name);
        text_grid_cell(grid, "%s", json_get_string(channel, "source", ""));
        add_watts(grid, json_object_get(idle, name));
        add_watts(grid, channel);
        text_grid_cell(grid, "%s", json_get_string(channel, "denied", ""));
    }
    text_grid_print(grid, "", stream);
    fputc('\n', stream);
}
