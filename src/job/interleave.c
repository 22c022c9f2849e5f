#include "job/interleave.h"

#include "base/error.h"

static gboolean run_once(Sensors *sensors, JobOptions options, Streams *streams, char *command,
                         json_t *runs, int rounds, GError **error)
{
    const char *first = json_get_string(json_array_get(runs, 0), "id", NULL);
    g_autoptr(json_t) labels =
        json_pack("{s{si si ss*}}", "repeat", "number", (int)json_array_size(runs) + 1, "of",
                  rounds, "first", first);
    json_object_update(labels, options.labels);
    options.labels = labels;
    options.command = (char *[]){"sh", "-c", command, NULL};
    JobResult result = job_run_again(sensors, &options, streams, error);
    if (json_array_append_new(runs, result.summary) != 0)
        return FALSE;
    if (result.end.interrupt)
        return error_failed(error, "interrupted; the runs so far are stored");
    return result.end.status == 0 ||
           error_failed(error, "'%s' failed with status %d, so there is nothing to compare",
                        command, result.end.status);
}

json_t *job_interleave(char *const *commands, int rounds, JobOptions options, Streams *streams,
                       void (*on_run)(int done, void *data), void *data, GError **error)
{
    Sysroot *root = sysroot_new(options.sysroot, error);
    if (!root)
        return NULL;
    g_autoptr(Sensors) sensors = sensors_open(root, FALSE);
    g_autoptr(json_t) groups = json_array();
    int n = (int)g_strv_length((char **)commands);
    g_autofree int *order = g_new(int, n);
    for (int i = 0; i < n; i++) {
        order[i] = i;
        json_array_append_new(groups, json_array());
    }
    for (int done = 0; done < rounds * n; done++) {
        int turn = done % n, pick = g_random_int_range(turn, n), next = order[pick];
        order[pick] = order[turn];
        order[turn] = next;
        on_run(done, data);
        if (!run_once(sensors, options, streams, commands[next], json_array_get(groups, next),
                      rounds, error))
            return NULL;
    }
    return g_steal_pointer(&groups);
}
