#include "control.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>

#include "devices/devices.h"
#include "mount.h"
#include "sensor.h"
#include "tree.h"
#include "world.h"

enum {
    PATIENCE_S = 60
};

static void set_use(double level)
{
    world.use = fmin(level, 1);
}

static void set_scale(double factor)
{
    world.scale = factor;
}

static void forget(G_GNUC_UNUSED double unused)
{
    sensors_forget_reads();
}

static void set_power(Load *load, double power_w)
{
    g_array_set_size(load->script, 0);
    load->power_w = power_w;
}

static void set_sensitivity(Load *load, double sensitivity)
{
    load->sensitivity = fmin(sensitivity, 1);
}

static void set_work(Load *load, double work_s)
{
    load->work_s = work_s;
}

static void finish_work(G_GNUC_UNUSED double unused)
{
    for (guint i = 0; i < world.loads->len; i++) {
        while (((Load *)world.loads->pdata[i])->work_s > 0 && mount_wait())
            continue;
    }
}

static int reset(Sensor *sensor, double to_j)
{
    sensor->offset_j += to_j - sensor_peek_j(sensor);
    return 0;
}

static int wrap_in(Sensor *sensor, double energy_j)
{
    return sensor->wrap_j > energy_j ? reset(sensor, sensor->wrap_j - energy_j) : EINVAL;
}

static int freeze(Sensor *sensor, G_GNUC_UNUSED double unused)
{
    sensor->frozen_j = sensor_peek_j(sensor);
    sensor->frozen_w = sensor_peek_w(sensor);
    sensor->frozen = TRUE;
    return 0;
}

static int glitch(Sensor *sensor, double value)
{
    sensor->glitches = TRUE;
    sensor->glitch = value;
    return 0;
}

static int fail(Sensor *sensor, double error)
{
    sensor->error = (int)error;
    return 0;
}

static int hang(Sensor *sensor, double duration_s)
{
    sensor->hangs_until_s = world.now_s + duration_s;
    return 0;
}

static int slow(Sensor *sensor, double update_ms)
{
    sensor->update_s = update_ms / 1e3;
    return 0;
}

static int vanish(Sensor *sensor, G_GNUC_UNUSED double unused)
{
    sensor->vanished = TRUE;
    return 0;
}

static int heal(Sensor *sensor, G_GNUC_UNUSED double unused)
{
    sensor->frozen = sensor->glitches = sensor->vanished = FALSE;
    sensor->error = 0;
    sensor->hangs_until_s = 0;
    return 0;
}

static int await_reads(Sensor *sensor, double reads)
{
    guint64 goal = sensor->reads + (guint64)reads;
    double deadline_s = world.now_s + PATIENCE_S;
    while (sensor->reads < goal && world.now_s < deadline_s)
        if (!mount_wait())
            return EINTR;
    return sensor->reads < goal ? ETIMEDOUT : 0;
}

/* A command acts on the world, or on the loads or sensors that a pattern names. */
typedef struct {
    const char *name;
    double fallback; /* for its last argument; NAN if that is required */
    void (*on_world)(double value);
    void (*on_load)(Load *load, double value);
    int (*on_sensor)(Sensor *sensor, double value);
} Command;

static const Command commands[] = {
    {"use", NAN, .on_world = set_use},
    {"scale", NAN, .on_world = set_scale},
    {"forget", 0, .on_world = forget},
    {"power", NAN, .on_load = set_power},
    {"spend", NAN, .on_load = load_spend},
    {"reset", 0, .on_sensor = reset},
    {"wrap-in", NAN, .on_sensor = wrap_in},
    {"freeze", 0, .on_sensor = freeze},
    {"glitch", 0, .on_sensor = glitch},
    {"fail", EIO, .on_sensor = fail},
    {"hang", INFINITY, .on_sensor = hang},
    {"slow", NAN, .on_sensor = slow},
    {"vanish", 0, .on_sensor = vanish},
    {"heal", 0, .on_sensor = heal},
    {"work", NAN, .on_load = set_work},
    {"sensitivity", NAN, .on_load = set_sensitivity},
    {"follow", NAN, .on_world = world_follow},
    {"finish", 0, .on_world = finish_work},
    {"offline", NAN, .on_world = cpufreq_set_offline},
    {"online", NAN, .on_world = cpufreq_set_online},
    {"await", 1, .on_sensor = await_reads},
};

static int apply(const Command *command, const char *pattern, double value)
{
    if (command->on_world) {
        command->on_world(value);
        return 0;
    }
    int result = ENOENT;
    for (guint i = 0; command->on_load && i < world.loads->len; i++) {
        Load *load = world.loads->pdata[i];
        if (fnmatch(pattern, load->name, 0) == 0) {
            command->on_load(load, value);
            result = 0;
        }
    }
    for (guint i = 0; command->on_sensor && i < sensors_all()->len; i++) {
        Sensor *sensor = sensors_all()->pdata[i];
        if (fnmatch(pattern, sensor->name, 0) != 0)
            continue;
        result = command->on_sensor(sensor, value);
        if (result)
            break;
    }
    return result;
}

static int run_line(const char *line)
{
    int count = 0;
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(line, &count, &words, NULL))
        return EINVAL;
    if (count == 2 && (g_str_equal(words[0], "load") || g_str_equal(words[0], "unload")))
        return tree_set_loaded(words[1], g_str_equal(words[0], "load")) ? 0 : ENOENT;
    for (const Command *command = commands; command < commands + G_N_ELEMENTS(commands);
         command++) {
        int last = command->on_world ? 1 : 2;
        if (!g_str_equal(words[0], command->name) || count < last || count > last + 1)
            continue;
        double value = command->fallback;
        if (words[last] && !parse_number(words[last], &value))
            value = errno_named(words[last]) ? (double)errno_named(words[last]) : NAN;
        return isnan(value) ? EINVAL : apply(command, words[1], value);
    }
    return EINVAL;
}

static int store_commands(G_GNUC_UNUSED void *data, const char *text)
{
    g_auto(GStrv) lines = g_strsplit_set(text, "\n;", -1);
    int error = 0;
    for (char **line = lines; *line && !error; line++) {
        error = run_line(*line);
        world_changed();
    }
    return error;
}

void control_build(void)
{
    *tree_file("/emulator/control") = (File){0222, .store = store_commands};
}
