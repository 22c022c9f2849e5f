/* A machine whose true energy is known, mounted as a folder. See docs/emulator.md. */
#include "control.h"
#include "devices/devices.h"
#include "mount.h"
#include "world.h"

/* The kinds of section. Each may rely on those above it. */
static const struct {
    const char *kind;
    void (*build)(const Section *section);
} kinds[] = {
    {"use", use_build},                   //
    {"load", load_build},                 //
    {"cpus", cpus_build},                 //
    {"proc", proc_build},                 //
    {"rapl", rapl_build},                 //
    {"perf", perf_build},                 //
    {"hwmon", hwmon_build},               //
    {"nvidia", nvidia_build},             //
    {"gpu", gpu_build},                   //
    {"cray", cray_build},                 //
    {"hsmp", hsmp_build},                 //
    {"micras", micras_build},             //
    {"battery", battery_build},           //
    {"tap", tap_build},                   //
    {"disk", disk_build},                 //
    {"file", file_build},                 //
    {"cpufreq", cpufreq_build},           //
    {"uncore", uncore_build},             //
    {"rapl-limit", rapl_limit_build},     //
    {"hwmon-cap", hwmon_cap_build},       //
    {"nvidia-limit", nvidia_limit_build}, //
};

static void ignore(G_GNUC_UNUSED const Section *section)
{
}

int main(int argc, char **argv)
{
    gboolean plain_folders = FALSE;
    const GOptionEntry options[] = {
        {"plain-folders", 0, 0, G_OPTION_ARG_NONE, &plain_folders,
         "Show links as folders, so that any folder can be bound elsewhere"},
        {NULL},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("FOLDER MACHINE.ini...");
    g_option_context_add_main_entries(context, options, NULL);
    if (!g_option_context_parse(context, &argc, &argv, NULL) || argc < 3) {
        g_printerr("usage: emulator [--plain-folders] FOLDER MACHINE.ini...\n");
        return 2;
    }

    for (int i = 2; i < argc; i++)
        description_add(argv[i]);
    world_start();
    description_build("machine", ignore);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        description_build(kinds[i].kind, kinds[i].build);
    description_finish();
    control_build();
    truth_build();
    return mount_serve(argv[1], plain_folders);
}
