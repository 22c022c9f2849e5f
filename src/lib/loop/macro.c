/* Running a pass on OpenMP's threads, for JOULERY_FOR. */
#include <string.h>

#include "lib/loop/part.h"
#include "lib/loop/pass.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz_"

/* Moves past `word` and any spaces, if the text starts with it. */
static bool take(const char **text, const char *word)
{
    size_t length = strlen(word);
    if (strncmp(*text, word, length) != 0 || (*word >= 'a' && strspn(*text, LETTERS) > length))
        return false;
    *text += length + strspn(*text + length, " ");
    return true;
}

static bool is_sharing(const char *clause)
{
    return take(&clause, "private") || take(&clause, "firstprivate") || take(&clause, "reduction");
}

/* Whether a clause is safe on the target construct alone: the host does not need it, and it does
 * not let one device overwrite the results of another. */
static bool is_only_offload(const char *clause)
{
    if (take(&clause, "map"))
        return take(&clause, "(") && (take(&clause, "to") || take(&clause, "alloc")) &&
               take(&clause, ":");
    static const char *const HINTS[] = {"collapse",    "schedule",     "dist_schedule", "num_teams",
                                        "num_threads", "thread_limit", "shared"};
    for (size_t i = 0; i < sizeof HINTS / sizeof *HINTS; i++) {
        if (take(&clause, HINTS[i]))
            return true;
    }
    return false;
}

/* The first clause that fails a test, in a list within parentheses. */
static const char *first_wrong(const char *list, bool (*is_right)(const char *clause))
{
    int depth = 0;
    for (const char *at = list; *at; at++) {
        if (depth == 1 && strchr(LETTERS, *at) && !strchr(LETTERS, at[-1]) && !is_right(at))
            return at;
        depth += (*at == '(') - (*at == ')');
    }
    return NULL;
}

static int check_usage(JouleryLoop *loop, const char *sharing, const char *offload)
{
    const char *wrong = first_wrong(sharing, is_sharing);
    if (wrong || (wrong = first_wrong(offload, is_only_offload)) != NULL)
        return loop_fail(loop, EINVAL,
                         "cannot share the loop with '%.60s': put private, firstprivate and "
                         "reduction in the first list, map only 'to' or 'alloc', and associate "
                         "the arrays that are written",
                         wrong);
    for (const Array *array = loop->arrays; array; array = array->next) {
        if (array->arithmetic)
            return loop_fail(
                loop, EINVAL,
                "a macro's body cannot use joulery_loop_reduce: give it a reduction clause");
    }
    FOR_EACH_DEVICE (device, loop->pass.allowed & loop->accelerators) {
        if (!loop->devices[device]->adapter.bind)
            return loop_fail(loop, EINVAL, "'%s' is no OpenMP device, so JOULERY_FOR cannot use it",
                             loop->devices[device]->name);
    }
    return 0;
}

static JouleryRound open_round(JouleryLoop *loop)
{
    if (!loop_pass_open_round(loop))
        return (JouleryRound){.status = loop_pass_end(loop)};
    JouleryRound round = {(int)loop->pass.n_busy, (int)loop->pass.n_busy};
    FOR_EACH_DEVICE (device, loop->accelerators) {
        if (loop->devices[device]->adapter.takes_turns)
            round.threads = 1;
    }
    return round;
}

JouleryRound joulery_loop_first_round(JouleryLoop *loop, size_t begin, size_t end,
                                      const char *sharing, const char *offload)
{
    KEEP_ERRNO;
    int status = loop_pass_begin(loop, (Span){begin, end});
    if (status)
        return (JouleryRound){.status = status};
    if (!loop->pass.status)
        loop->pass.status = check_usage(loop, sharing, offload);
    return open_round(loop);
}

JouleryRound joulery_loop_next_round(JouleryLoop *loop)
{
    KEEP_ERRNO;
    loop_pass_close_round(loop);
    return open_round(loop);
}

bool joulery_loop_enter(JouleryLoop *loop, int part, size_t *begin, size_t *end)
{
    KEEP_ERRNO;
    LoopWorker *worker = loop->pass.busy[part];
    *begin = worker->part.begin;
    *end = worker->part.end;
    return loop_part_enter(worker);
}

void joulery_loop_leave(JouleryLoop *loop, int part)
{
    KEEP_ERRNO;
    loop_part_leave(loop->pass.busy[part], 0);
}
