#include "job/tune/trial_log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "runs/store/searches.h"
#include "runs/store/store.h"

/* Returns the length of the whole lines. A kill may have left half of another. */
static off_t read_past(TrialLog *trial_log)
{
    char *text = NULL;
    size_t room = 0;
    off_t whole = 0;
    for (ssize_t length; (length = getline(&text, &room, trial_log->file)) > 0 &&
                         text[length - 1] == '\n' &&
                         json_array_append_new(trial_log->past, json_loads(text, 0, NULL)) == 0;)
        whole += length;
    free(text);
    trial_log->start = json_incref(json_array_get(trial_log->past, 0));
    json_array_remove(trial_log->past, 0);
    return whole;
}

gboolean trial_log_open(TrialLog *trial_log, const char *store, const char *digest, guint32 seed,
                        gboolean is_fresh, GError **error)
{
    g_autofree char *name = g_strdup_printf("%.24s.jsonl", digest);
    *trial_log = (TrialLog){.path = searches_path(store, name), .past = json_array()};
    int fd = open(trial_log->path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0 || !(trial_log->file = fdopen(fd, "a+")))
        return error_system(error, "cannot write to the store %s", store);
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        g_clear_pointer(&trial_log->file, fclose);
    else if (ftruncate(fd, is_fresh ? 0 : read_past(trial_log)) != 0 ||
             fseek(trial_log->file, 0, SEEK_END) != 0)
        return error_system(error, "cannot write %s", trial_log->path);
    if (trial_log->start)
        return TRUE;

    g_autofree char *id = store_id_for(g_get_real_time());
    trial_log->start =
        json_pack("{si ss sI}", "format", SEARCH_FORMAT, "id", id, "seed",
                  (json_int_t)(seed ? seed : (guint32)g_random_int_range(1, G_MAXINT32)));
    return trial_log_append(trial_log, trial_log->start, error);
}

void trial_log_close(TrialLog *trial_log)
{
    g_free(trial_log->path);
    g_clear_pointer(&trial_log->file, fclose);
    json_decref(trial_log->start);
    json_decref(trial_log->past);
}

gboolean trial_log_append(TrialLog *trial_log, const json_t *line, GError **error)
{
    FILE *file = trial_log->file;
    return !file ||
           (json_dumpf(line, file, JSON_COMPACT) == 0 && fputc('\n', file) != EOF &&
            fflush(file) == 0) ||
           error_system(error, "cannot write %s", trial_log->path);
}

void trial_log_remove(TrialLog *trial_log)
{
    if (trial_log->file)
        unlink(trial_log->path);
}
