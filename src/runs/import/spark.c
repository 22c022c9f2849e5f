/* A Spark event log: one JSON event a line. Each attempt at a stage is a span of its phase. */
#include <string.h>

#include "runs/import/formats.h"

static gboolean recognise(const char *head)
{
    return log_matches("\"event\" *: *\"sparklistener", head);
}

static void add_to(json_t *params, const char *key, double value)
{
    json_object_set_new(params, key,
                        json_integer((json_int_t)(json_get_number(params, key) + value)));
}

static void read_stage(Log *log, const json_t *stage)
{
    static const char *const metrics[][2] = {
        {"internal.metrics.input.bytesRead", "input_bytes"},
        {"internal.metrics.shuffle.write.bytesWritten", "shuffle_bytes"},
        {"internal.metrics.output.bytesWritten", "output_bytes"},
    };
    g_autofree char *name = g_strdup_printf("stage %.0f: %s", json_get_number(stage, "Stage ID"),
                                            json_get_string(stage, "Stage Name", ""));
    log_span(log, name, json_get_number(stage, "Submission Time"),
             json_get_number(stage, "Completion Time"));
    add_to(log->params, "stages", 1);
    add_to(log->params, "tasks", json_get_number(stage, "Number of Tasks"));
    size_t i = 0;
    const json_t *total = NULL;
    json_array_foreach (json_object_get(stage, "Accumulables"), i, total) {
        for (size_t m = 0; m < G_N_ELEMENTS(metrics); m++) {
            if (strcmp(json_get_string(total, "Name", ""), metrics[m][0]) == 0)
                add_to(log->params, metrics[m][1], json_get_number(total, "Value"));
        }
    }
}

static void read_events(Log *log)
{
    lines_set_limit(log->lines, JOB_LOG_LINE_LIMIT);
    for (char *line; (line = log_next_line(log));) {
        /* Nearly all of a log is about tasks, and need not be parsed. */
        if (!strstr(line, "SparkListenerStageCompleted") &&
            !strstr(line, "SparkListenerApplicationStart"))
            continue;
        g_autoptr(json_t) event = log_parse_event(log, line);
        if (json_object_get(event, "Stage Info"))
            read_stage(log, json_object_get(event, "Stage Info"));
        json_object_set(log->params, "job", json_object_get(event, "App ID"));
        json_object_set(log->params, "job_name", json_object_get(event, "App Name"));
    }
    if (json_object_size(log->spans) == 0)
        log_fail(log, "has no finished stage");
}

const LogFormat SPARK_FORMAT = {
    .name = "spark", .rank = 0, .recognise = recognise, .read = read_events};
