/* A Hadoop job history (.jhist): a line that names the encoding, an Avro schema, and events. Each
 * attempt at a task is a span of the phase map, or of shuffle, sort and reduce. */
#include <string.h>

#include "runs/import/avro.h"
#include "runs/import/formats.h"

typedef struct {
    Log *log;
    json_t *starts; /* by attempt */
    double submit_ms, split_bytes;
} HadoopReader;

static gboolean recognise(const char *head)
{
    return g_str_has_prefix(head, "avro-") ||
           strstr(head, "\"org.apache.hadoop.mapreduce.jobhistory");
}

/* In JSON, Avro wraps the value of a union in an object that names its type. */
static json_t *unwrap(json_t *value)
{
    return json_object_size(value) == 1 ? json_object_iter_value(json_object_iter(value)) : value;
}

static double counter(const json_t *event, const char *set, const char *name)
{
    size_t i = 0, j = 0;
    const json_t *group = NULL, *count = NULL;
    json_array_foreach (json_object_get(unwrap(json_object_get(event, set)), "groups"), i, group) {
        json_array_foreach (json_object_get(group, "counts"), j, count) {
            if (strcmp(json_get_string(count, "name", ""), name) == 0)
                return json_get_number(count, "value");
        }
    }
    return 0;
}

static void set_count(Log *log, const char *key, double value)
{
    json_object_set_new(log->params, key, json_integer((json_int_t)value));
}

/* An attempt that failed or was killed used energy too, but does not say how far it came. */
static void end_attempt(HadoopReader *reader, const char *type, const json_t *event)
{
    Log *log = reader->log;
    double start_ms = json_get_number(reader->starts, json_get_string(event, "attemptId", ""));
    double shuffled_ms = json_get_number(event, "shuffleFinishTime");
    double sorted_ms = json_get_number(event, "sortFinishTime");
    double finish_ms = json_get_number(event, "finishTime");
    if (g_str_has_prefix(type, "MAP")) {
        log_span(log, "map", start_ms, finish_ms);
        reader->split_bytes = MAX(reader->split_bytes, counter(event, "counters", "BYTES_READ"));
    } else if (shuffled_ms > 0) {
        log_span(log, "shuffle", start_ms, shuffled_ms);
        log_span(log, "sort", shuffled_ms, sorted_ms);
        log_span(log, "reduce", sorted_ms, finish_ms);
    } else {
        log_span(log, "failed reduce", start_ms, finish_ms);
    }
}

static void end_job(HadoopReader *reader, const json_t *event)
{
    Log *log = reader->log;
    double finish_ms = json_get_number(event, "finishTime");
    double reducers = json_get_number(log->params, "reducers");
    if (reader->submit_ms > 0) {
        json_object_set_new(log->params, "job_start_unix_s", json_real(reader->submit_ms / 1e3));
        json_object_set_new(log->params, "job_duration_s",
                            json_real((finish_ms - reader->submit_ms) / 1e3));
    }
    if (!json_object_get(event, "totalCounters"))
        return;
    set_count(log, "input_split_bytes", reader->split_bytes);
    set_count(log, "shuffle_bytes", counter(event, "totalCounters", "REDUCE_SHUFFLE_BYTES"));
    if (reducers > 0)
        set_count(log, "bytes_per_reducer",
                  counter(event, "reduceCounters", "BYTES_WRITTEN") / reducers);
}

static void read_event(const json_t *record, void *data)
{
    static const char *const endings[] = {"JOB_FINISHED", "JOB_FAILED", "JOB_KILLED", NULL};
    HadoopReader *reader = data;
    Log *log = reader->log;
    const char *type = json_get_string(record, "type", "");
    const json_t *event = unwrap(json_object_get(record, "event"));
    if (strcmp(type, "JOB_SUBMITTED") == 0) {
        reader->submit_ms = json_get_number(event, "submitTime");
        json_object_set(log->params, "job", json_object_get(event, "jobid"));
        json_object_set(log->params, "job_name", json_object_get(event, "jobName"));
    } else if (strcmp(type, "JOB_INITED") == 0) {
        set_count(log, "mappers", json_get_number(event, "totalMaps"));
        set_count(log, "reducers", json_get_number(event, "totalReduces"));
    } else if (g_str_has_suffix(type, "_ATTEMPT_STARTED")) {
        json_object_set(reader->starts, json_get_string(event, "attemptId", ""),
                        json_object_get(event, "startTime"));
    } else if (g_str_has_prefix(type, "MAP_ATTEMPT_") ||
               g_str_has_prefix(type, "REDUCE_ATTEMPT_")) {
        end_attempt(reader, type, event);
    } else if (g_strv_contains(endings, type)) {
        end_job(reader, event);
    }
}

static void read_binary(HadoopReader *reader)
{
    Log *log = reader->log;
    const char *line = log_next_line(log);
    g_autoptr(json_t) schema = line ? log_parse_event(log, line) : NULL;
    if (!log->failure && !avro_decode_all(schema, log->lines, read_event, reader, &log->failure))
        log_fail(log, "is a damaged or unfinished job history");
}

static void read_history(Log *log)
{
    g_autoptr(json_t) starts = json_object();
    HadoopReader reader = {.log = log, .starts = starts};
    lines_set_limit(log->lines, JOB_LOG_LINE_LIMIT);
    for (char *line; (line = log_next_line(log));) {
        g_autoptr(json_t) record = *g_strchug(line) == '{' ? log_parse_event(log, line) : NULL;
        if (record)
            read_event(record, &reader);
        else if (strcmp(line, "Avro-Binary") == 0)
            read_binary(&reader);
    }
    if (json_object_size(log->spans) == 0)
        log_fail(log, "has no finished task");
}

const LogFormat HADOOP_FORMAT = {
    .name = "hadoop", .rank = 0, .recognise = recognise, .read = read_history};
