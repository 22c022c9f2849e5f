#include "base/progress_bar.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/quantity.h"

#define BAR_WIDTH 30
#define CLEAR_LINE "\r\033[K"

ProgressBar progress_bar_start(const char *noun, int total, gboolean shares_screen)
{
    return (ProgressBar){.noun = noun,
                         .total = total,
                         .shares_screen = shares_screen,
                         .start_ns = clock_now_ns(),
                         .is_shown = total > 1 && isatty(STDERR_FILENO)};
}

void progress_bar_update(ProgressBar *progress, int done)
{
    if (!progress->is_shown)
        return;
    g_autoptr(GString) line = g_string_new(CLEAR_LINE);
    for (int i = 0; i < BAR_WIDTH; i++)
        g_string_append(line, i < BAR_WIDTH * (int64_t)done / progress->total ? "█" : "░");
    g_string_append_printf(line, " %d/%d %s", done, progress->total, progress->noun);
    if (done > 0 && done < progress->total) {
        double left_s =
            ns_to_s(clock_now_ns() - progress->start_ns) / done * (progress->total - done);
        g_string_append_printf(line, ", %s left", quantity_format(left_s, UNIT_S).text);
    }
    fprintf(stderr, "%s%c", line->str, progress->shares_screen ? '\n' : '\r');
    fflush(stderr);
}

void progress_bar_finish(ProgressBar *progress)
{
    if (progress->is_shown)
        fputs(CLEAR_LINE, stderr);
    progress->is_shown = FALSE;
}
