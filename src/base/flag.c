#include "base/flag.h"

#include <string.h>

const FlagInfo FLAGS[N_FLAGS] = {
    [FLAG_UNKNOWN] = {"unknown", "A flag from a later release"},
    [FLAG_COUNTER_RESET] = {"counter-reset",
                            "A counter restarted. The step is bridged at the power before it",
                            EFFECT_SENSOR_FAULT},
    [FLAG_COUNTER_STUCK] = {"counter-stuck",
                            "A counter stood still. A second sensor or the model stands in",
                            EFFECT_SENSOR_FAULT},
    [FLAG_SENSOR_LOST] = {"sensor-lost",
                          "A sensor stopped answering. A second sensor or the model stands in. "
                          "Without either, the part is left out and the range allows for that",
                          EFFECT_SENSOR_FAULT},
    [FLAG_SENSOR_IMPLAUSIBLE] = {"sensor-implausible",
                                 "A sensor gave a power that cannot be true. Its other readings, a "
                                 "second sensor or the model stand in, or else it is left out",
                                 EFFECT_SENSOR_FAULT},
    [FLAG_SENSORS_DISAGREE] = {"sensors-disagree",
                               "Two sensors of one part differ, and either may be right. The first "
                               "is used, and the range covers both",
                               EFFECT_SENSOR_FAULT},
    [FLAG_SENSOR_LATE] = {"sensor-late", "A driver was still starting when the job did. Its first "
                                         "power is assumed for the time before"},
    [FLAG_SENSOR_DENIED] =
        {"sensor-denied",
         "A sensor may not be read. Its part is estimated, and the message says how to unlock it"},
    [FLAG_SENSOR_UNPLACED] =
        {"sensor-unplaced",
         "Everything is estimated, although there is a sensor, because it is not known what that "
         "sensor covers. The message says how to configure it"},
    [FLAG_SENSORS_CHANGED] = {"sensors-changed",
                              "A sensor's driver came or went during the job, so some or all of "
                              "the figures lack what it measures",
                              EFFECT_MISSES_ENERGY},
    [FLAG_NO_SENSOR] = {"no-sensor",
                        "The machine has no processor sensor, so the processor is estimated"},
    [FLAG_FEW_READINGS] = {"few-readings",
                           "A sensor that updates every 0.5 s or more slowly gave fewer than 20 "
                           "readings. The range allows for the start and the end of the run"},
    [FLAG_SHORT_RUN] = {"short-run", "The run ended before a sensor had a new value. Its part is "
                                     "estimated, or has a wide range"},
    [FLAG_SLOW_METER] =
        {"slow-meter",
         "A whole-node meter averages over a longer time than the run took, so it is not used",
         EFFECT_SENSOR_FAULT},
    [FLAG_SHORTFALL] =
        {"shortfall", "A whole-node meter gave less than the parts inside it, so 'other' is zero"},
    [FLAG_SAMPLING_GAP] =
        {"sampling-gap",
         "The meter was stopped for too long to count wraps, and the energy is guessed with a wide "
         "range. Or the machine slept, which counts as no energy",
         EFFECT_MISSES_ENERGY},
    [FLAG_BAD_SETTING] =
        {"bad-setting",
         "A setting in the configuration, or a calibration, is wrong and is not used"},
    [FLAG_INCOMPLETE] = {"incomplete",
                         "A meter is still running, or was killed. The figures are those so far",
                         EFFECT_MISSES_ENERGY},
    [FLAG_NODES_MISSING] =
        {"nodes-missing",
         "The job could reach nodes that were not measured. The totals leave them out",
         EFFECT_MISSES_ENERGY},
    [FLAG_NODES_CUT] =
        {"nodes-cut",
         "A meter on another node started late or ended early. The totals lack that time",
         EFFECT_MISSES_ENERGY},
    [FLAG_NO_METERS] = {"no-meters", "Slurm would not start meters on the allocation's other "
                                     "nodes. The message has its reason"},
    [FLAG_HIDDEN_GPUS] = {"hidden-gpus", "A whole-node meter includes GPUs that the job cannot "
                                         "read, so none of 'other' is in the job's share"},
    [FLAG_GPUS_UNCLEAR] = {"gpus-unclear",
                           "Unlike NVIDIA boards were given by number. The job's share is of those "
                           "that it is seen to use, and may be of the wrong ones until then"},
    [FLAG_IDLE_GPUS] = {"idle-gpus", "GPUs that the job was given sat idle. They are in its share"},
    [FLAG_TASKS_UNSEEN] = {"tasks-unseen", "Some of the job's CPU time cannot be seen, so its "
                                           "share is too low. The message says why"},
    [FLAG_END_UNSEEN] = {"end-unseen",
                         "The meter was stopped when the command ended. The time and energy reach "
                         "to when it was continued",
                         EFFECT_MISSES_ENERGY},
    [FLAG_LEFT_RUNNING] =
        {"left-running",
         "The command left processes running. Their energy after its end is not counted"},
    [FLAG_STORAGE_UNMETERED] = {"storage-unmetered",
                                "The job used a network file system whose server was not measured. "
                                "The totals leave the server out"},
    [FLAG_NO_COUNTERS] = {"no-counters", "A hardware event cannot be counted, and is left out"},
    [FLAG_REPEATS_CUT] =
        {"repeats-cut", "A repeat failed or was interrupted. The means are of the runs before it"},
    [FLAG_NOT_STORED] = {"not-stored",
                         "The run could not be written to the store. The summary is whole"},
    [FLAG_TRACE_LOST] = {"trace-lost",
                         "Part of the trace could not be written or read. The totals are whole"},
    [FLAG_SETTING_LOST] = {"setting-lost", "A clock or cap ended before the job did",
                           EFFECT_SETTINGS_CHANGED},
    [FLAG_SETTING_DISTURBED] =
        {"setting-disturbed",
         "Another program overwrote a clock or cap, or a new device went without it",
         EFFECT_SETTINGS_CHANGED},
    [FLAG_SETTING_REFUSED] = {"setting-refused",
                              "The site did not allow a setting that a Slurm job asked for. The "
                              "job ran with the site's defaults"},
    [FLAG_NOT_RESTORED] = {"not-restored", "A clock or cap could not be undone after the job"},
    [FLAG_CAP_ESTIMATED] =
        {"cap-estimated",
         "A node cap began before a slow node meter had been watched for all of its window. Until "
         "then the rest of the node was estimated, and the cap may have been missed"},
    [FLAG_PROBE_NOT_ATTACHED] = {"probe-not-attached",
                                 "No process used OpenMP or MPI where the probe could see it. The "
                                 "program may be static, or in a container that drops LD_PRELOAD"},
    [FLAG_MPI_MISMATCH] =
        {"mpi-mismatch",
         "mpirun belongs to another MPI library than the program, so each rank ran alone"},
    [FLAG_REGION_UNMATCHED] = {"region-unmatched",
                               "A region was ended that was not open on that thread"},
    [FLAG_REGIONS_FULL] = {"regions-full", "There were more regions or threads than there is room "
                                           "for. The rest count towards the regions around them"},
    [FLAG_REGIONS_LOST] =
        {"regions-lost",
         "Some regions could not be recorded, as when /dev/shm is full or 'ulimit -f' is too low"},
    [FLAG_NO_WORK] = {"no-work", "--work-pattern matched no line of the output"},
    [FLAG_CLOCK_ASSUMED] = {"clock-assumed",
                            "A log has no dates or no times. See --start and --interval"},
    [FLAG_LOG_DOUBLES] =
        {"log-doubles",
         "A log measures the same part as another, and is used only where that one fails"},
    [FLAG_LOG_PARTIAL] = {"log-partial", "A log misses some of the run"},
    [FLAG_LOG_CUT] = {"log-cut",
                      "A log goes beyond the whole node's log, and that part of it is left out"},
    [FLAG_ESTIMATED_FROM_LOAD] = {"estimated-from-load",
                                  "A log holds CPU use and no power, so its energy is estimated"},
    [FLAG_PHASES_CUT] = {"phases-cut", "A job's phases go beyond the run, and are cut short"},
    [FLAG_ESTIMATED] = {"estimated", "The processor's energy is estimated, so a difference in it "
                                     "only reflects time and CPU use"},
    [FLAG_UNLIKE_HARDWARE] =
        {"unlike-hardware",
         "The runs that are compared were on different kinds or numbers of nodes",
         EFFECT_UNFAIR_COMPARISON},
    [FLAG_UNLIKE_BASES] = {"unlike-bases",
                           "A component was measured in one run, and estimated or read from "
                           "another source in another",
                           EFFECT_UNFAIR_COMPARISON},
    [FLAG_FAILED_RUN] =
        {"failed-run",
         "A run in a comparison failed or is incomplete, so it may have done less work",
         EFFECT_UNFAIR_COMPARISON},
    [FLAG_TRIAL_FAILED] =
        {"trial-failed",
         "A trial of 'tune' failed, was cut short or failed its check. It cannot win"},
    [FLAG_DEFAULT_FAILED] = {"default-failed", "In 'tune', the command failed with nothing set, so "
                                               "the first values stand for the default"},
    [FLAG_NOT_BUILT] = {"not-built",
                        "In 'tune', the program was left built with other settings than the best"},
};

static G_GNUC_PRINTF(3, 0) void append(json_t *flags, const char *name, const char *format,
                                       va_list args)
{
    g_autofree char *message = g_strdup_vprintf(format, args);
    json_array_append_new(flags, json_pack("{ss so}", "code", name, "message", json_text(message)));
}

void flag_add(json_t *flags, FlagCode code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    append(flags, FLAGS[code].name, format, args);
    va_end(args);
}

void flag_add_like(json_t *flags, const json_t *model, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    append(flags, flag_name(model), format, args);
    va_end(args);
}

gboolean flag_is_set(const json_t *flags, FlagCode code)
{
    for (size_t i = 0; i < json_array_size(flags); i++) {
        if (strcmp(flag_name(json_array_get(flags, i)), FLAGS[code].name) == 0)
            return TRUE;
    }
    return FALSE;
}

const json_t *flag_with_effect(const json_t *flags, unsigned effects)
{
    for (size_t i = 0; i < json_array_size(flags); i++) {
        if (FLAGS[flag_code(json_array_get(flags, i))].effects & effects)
            return json_array_get(flags, i);
    }
    return NULL;
}

void flags_copy_with_effect(json_t *to, const json_t *from, unsigned effects)
{
    for (size_t i = 0; i < json_array_size(from); i++) {
        if (FLAGS[flag_code(json_array_get(from, i))].effects & effects)
            json_array_append(to, json_array_get(from, i));
    }
}

FlagCode flag_code(const json_t *flag)
{
    const char *name = flag_name(flag);
    for (FlagCode code = 0; code < N_FLAGS; code++) {
        if (strcmp(name, FLAGS[code].name) == 0)
            return code;
    }
    return FLAG_UNKNOWN;
}

const char *flag_name(const json_t *flag)
{
    return json_get_string(flag, "code", "");
}

const char *flag_message(const json_t *flag)
{
    return json_get_string(flag, "message", "");
}
