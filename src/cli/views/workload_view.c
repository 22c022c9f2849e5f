#include "cli/views/workload_view.h"

#include <math.h>

#include "base/quantity.h"
#include "base/text.h"

typedef enum {
    AS_NUMBER,
    AS_COUNT,
    AS_PERCENT,
    AS_RATE,
    AS_BYTES,
    AS_MHZ,
} Style;

/* Neighbouring rows with the same heading make one line. */
typedef struct {
    const char *heading, *key;
    Style style;
    const char *words;
} Phrase;

static const Phrase ACTIVITY[] = {
    {"CPUs", "cpu_percent", AS_PERCENT, " busy"},
    {"CPUs", "cpu_mhz", AS_MHZ, ""},
    {"CPUs", "peak_temperature_c", AS_NUMBER, " °C at most"},
    {"memory", "peak_memory_bytes", AS_BYTES, " in use at most"},
    {"GPUs", "gpu_percent", AS_PERCENT, " busy"},
    {"GPUs", "peak_gpu_memory_bytes", AS_BYTES, " of memory in use"},
    {"I/O", "disk_read_bytes", AS_BYTES, " read"},
    {"I/O", "disk_written_bytes", AS_BYTES, " written"},
    {"I/O", "net_received_bytes", AS_BYTES, " received"},
    {"I/O", "net_sent_bytes", AS_BYTES, " sent"},
    {NULL},
};

static const Phrase DERIVED[] = {
    {"CPI", "cpi", AS_NUMBER, ""},
    {"misses", "l1_miss_rate", AS_RATE, " of L1 loads"},
    {"misses", "cache_miss_rate", AS_RATE, " of cache references"},
    {"misses", "llc_miss_rate", AS_RATE, " of last-level loads"},
    {"misses", "tlb_miss_rate", AS_RATE, " of TLB loads"},
    {"misses", "branch_miss_rate", AS_RATE, " of branches"},
    {"memory", "memory_bytes", AS_BYTES, " fetched, estimated from cache misses"},
    {"FLOPS", "flops_per_s", AS_COUNT, ""},
    {"FLOPS", "flops_per_w", AS_COUNT, " per watt"},
    {NULL},
};

static char *format_value(double value, Style style)
{
    static const char *const prefixes[] = {"", " k", " M", " G", " T", " P", " E"};
    int step = value >= 999.5 ? MIN((int)(log10(value / 0.9995) / 3), 6) : 0;
    switch (style) {
    case AS_COUNT:
        return g_strdup_printf("%.3g%s", value / pow(1000, step), prefixes[step]);
    case AS_PERCENT:
        return g_strdup_printf("%.0f%%", value);
    case AS_RATE:
        return g_strdup_printf("%.3g%%", 100 * value);
    case AS_BYTES:
    case AS_MHZ:
        return g_strdup(quantity_format(value, style == AS_MHZ ? UNIT_MHZ : UNIT_BYTE).text);
    default:
        return g_strdup_printf("%.3g", value);
    }
}

static void add_phrases(TextGrid *grid, const Phrase *phrases, const json_t *figures)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (const Phrase *phrase = phrases; phrase->heading; phrase++) {
        double value = json_get_number(figures, phrase->key);
        g_autofree char *text = format_value(value, phrase->style);
        if (json_object_get(figures, phrase->key) && (value > 0 || phrase->style != AS_BYTES))
            g_string_append_printf(line, "%s%s%s", line->len ? ", " : "", text, phrase->words);
        if (line->len > 0 && g_strcmp0(phrase[1].heading, phrase->heading) != 0) {
            text_grid_row(grid, phrase->heading, line->str);
            g_string_truncate(line, 0);
        }
    }
}

static void print_counters(const json_t *counters, FILE *stream)
{
    g_autoptr(TextGrid) grid = text_grid_new("ll");
    const char *name = NULL;
    const json_t *count = NULL;
    json_object_foreach (json_object_get(counters, "events"), name, count) {
        g_autofree char *text = format_value(json_number_value(count), AS_COUNT);
        text_grid_row(grid, name, text);
    }
    add_phrases(grid, DERIVED, counters);
    fputc('\n', stream);
    text_grid_print(grid, "  ", stream);
    if (json_get_number(counters, "coverage") < 0.995)
        fprintf(stream,
                "  The counters took turns, and are scaled from as little as %.0f%% of the time.\n",
                100 * json_get_number(counters, "coverage"));
    if (json_is_true(json_object_get(counters, "user_only")))
        fputs("  Time in the kernel is not counted.\n", stream);
}

void workload_print(const json_t *summary, FILE *stream)
{
    if (json_object_get(summary, "activity")) {
        g_autoptr(TextGrid) grid = text_grid_new("ll");
        add_phrases(grid, ACTIVITY, json_object_get(summary, "activity"));
        fputs("\n  On the whole node, with any other work:\n", stream);
        text_grid_print(grid, "  ", stream);
    }
    if (json_object_get(summary, "counters"))
        print_counters(json_object_get(summary, "counters"), stream);
}
