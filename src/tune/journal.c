#include "tune/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "store/searches.h"
#include "store/store.h"

/* Returns the length of the whole lines. A kill may have left half of another. */
static off_t read_past(Journal *journal)
{
    char *text = NULL;
    size_t room = 0;
    off_t whole = 0;
    for (ssize_t length; (length = getline(&text, &room, journal->file)) > 0 &&
                         text[length - 1] == '\n' &&
                         json_array_append_new(journal->past, json_loads(text, 0, NULL)) == 0;)
        whole += length;
    free(text);
    journal->start = json_incref(json_array_get(journal->past, 0));
    json_array_remove(journal->past, 0);
    return whole;
}

gboolean journal_open(Journal *journal, const char *store, const char *digest, guint32 seed,
                      gboolean is_fresh, GError **error)
{
    g_autofree char *name = g_strdup_printf("%.24s.jsonl", digest);
    *journal = (Journal){searches_path(store, name), .past = json_array()};
    int fd = open(journal->path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0 || !(journal->file = fdopen(fd, "a+")))
        return error_system(error, "cannot write to the store %s", store);
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        g_clear_pointer(&journal->file, fclose);
    else if (ftruncate(fd, is_fresh ? 0 : read_past(journal)) != 0 ||
             fseek(journal->file, 0, SEEK_END) != 0)
        return error_system(error, "cannot write %s", journal->path);
    if (journal->start)
        return TRUE;

    g_autofree char *id = store_id_for(g_get_real_time());
    journal->start =
        json_pack("{si ss sI}", "format", SEARCH_FORMAT, "id", id, "seed",
                  (json_int_t)(seed ? seed : (guint32)g_random_int_range(1, G_MAXINT32)));
    return journal_append(journal, journal->start, error);
}

void journal_close(Journal *journal)
{
    g_free(journal->path);
    g_clear_pointer(&journal->file, fclose);
    json_decref(journal->start);
    json_decref(journal->past);
}

gboolean journal_append(Journal *journal, const json_t *line, GError **error)
{
    FILE *file = journal->file;
    return !file ||
           (json_dumpf(line, file, JSON_COMPACT) == 0 && fputc('\n', file) != EOF &&
            fflush(file) == 0) ||
           error_system(error, "cannot write %s", journal->path);
}

void journal_remove(Journal *journal)
{
    if (journal->file)
        unlink(journal->path);
}
