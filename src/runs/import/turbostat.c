/* turbostat, in watts or with --Joules. Each block of rows covers the interval that it ends: first
 * the whole machine, and then, unless it ran with --Summary, each CPU. */
#include <math.h>
#include <string.h>

#include "base/flag.h"
#include "runs/import/formats.h"

#define DEFAULT_INTERVAL_NS (5 * NS_PER_S)
#define PACKAGE_COLUMNS "PkgWatt|Pkg_J"
#define IN_HEADER "(^|[\\s,;\"])(pkg|cor|ram|sys)( ?watt|[_ ]j)([\\s,;\"]|$)"

enum {
    PACKAGE,
    CORES,
    GRAPHICS,
    MEMORY,
    PLATFORM,
    N_DOMAINS
};

static const struct {
    const char *columns;
    const char *whole;             /* the part for the first row of a block */
    const char *component, *piece; /* the same for a package's row */
} DOMAINS[] = {
    [PACKAGE] = {PACKAGE_COLUMNS, "cpu", "cpu", ""},
    [CORES] = {"CorWatt|Cor_J", "cpu/cores", "cpu", "/core"},
    [GRAPHICS] = {"GFXWatt|GFX_J", "cpu/graphics", "cpu", "/graphics"},
    [MEMORY] = {"RAMWatt|RAM_J", "dram", "dram", ""},
    [PLATFORM] = {"SysWatt|Sys_J", "platform"},
};

typedef struct {
    Feed *feed;
    double value;
} Pending;

typedef struct {
    Log *log;
    Table *table;
    int time, package, core, cpu, columns[N_DOMAINS];
    gboolean in_joules, is_per_core;
    int64_t interval_ns; /* as the user or the log states it, or 0 */
    int64_t n_blocks, from_ns, to_ns;
    GArray *pending; /* a block's values, until its interval is known */
    GHashTable *feeds;
} TurbostatReader;

static gboolean recognise(const char *head)
{
    return log_matches(IN_HEADER, head) || g_str_has_prefix(head, "turbostat");
}

/* The remarks above the header may be many, and may state the interval or a command's time. */
static void read_preamble(TurbostatReader *reader)
{
    Log *log = reader->log;
    g_autoptr(GRegex) interval = g_regex_new("^\"?(?:measurement interval: )?([\\d.]+) sec",
                                             G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    for (;;) {
        const char *ahead = lines_ahead(log->lines, &(gboolean){0});
        g_autofree char *line = g_strndup(ahead, strcspn(ahead, "\r\n"));
        if (log_matches(IN_HEADER, line))
            return;
        g_autoptr(GMatchInfo) match = NULL;
        g_autofree char *seconds =
            g_regex_match(interval, line, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
        if (seconds && !reader->interval_ns)
            reader->interval_ns = llround(fmin(g_ascii_strtod(seconds, NULL), 1e8) * 1e9);
        if (!log_next_line(log)) {
            log_fail(log, "has no column PkgWatt: turbostat must run as root, on a CPU with RAPL");
            return;
        }
    }
}

static void close_block(TurbostatReader *reader)
{
    double length_s = ns_to_s(reader->to_ns - reader->from_ns);
    for (guint i = 0; i < reader->pending->len; i++) {
        Pending one = g_array_index(reader->pending, Pending, i);
        log_energy(reader->log, one.feed, reader->from_ns, reader->to_ns,
                   reader->in_joules ? one.value : one.value * length_s);
    }
    g_array_set_size(reader->pending, 0);
}

static void open_block(TurbostatReader *reader)
{
    int64_t interval_ns = reader->interval_ns ? reader->interval_ns : DEFAULT_INTERVAL_NS;
    int64_t time_ns = reader->time < 0 ? (reader->n_blocks + 1) * interval_ns
                                       : table_time_ns(reader->table, reader->time);
    if (time_ns == TABLE_NO_TIME) {
        log_reject(reader->log, "a reading has no time");
        return;
    }
    /* Unless it is stated, the first interval is as long as the second. */
    if (reader->n_blocks == 1 && !reader->interval_ns)
        reader->from_ns = reader->to_ns - (time_ns - reader->to_ns);
    close_block(reader);
    reader->from_ns = reader->n_blocks++ ? reader->to_ns : time_ns - interval_ns;
    reader->to_ns = time_ns;
}

static Feed *feed_for(TurbostatReader *reader, int domain, gboolean is_whole)
{
    gboolean is_core = !is_whole && domain == CORES && reader->is_per_core;
    const char *package = reader->package < 0 ? "0" : table_text(reader->table, reader->package);
    const char *core = table_text(reader->table, reader->core < 0 ? reader->cpu : reader->core);
    char part[64];
    char *end = g_stpcpy(part, is_whole ? DOMAINS[domain].whole : DOMAINS[domain].component);
    if (!is_whole)
        g_snprintf(end, 40, "/%.8s%s%.8s", package, DOMAINS[domain].piece, is_core ? core : "");
    Feed *feed = g_hash_table_lookup(reader->feeds, part);
    if (!feed) {
        feed = log_feed(reader->log, CHANNEL_COUNTER, part);
        g_hash_table_insert(reader->feeds, g_strdup(part), feed);
    }
    return feed;
}

static void read_row(TurbostatReader *reader)
{
    Table *table = reader->table;
    int place = MAX(reader->package, MAX(reader->core, reader->cpu));
    gboolean is_whole = table_is_missing(table, place);
    /* The header comes again before each block, and remarks can come between blocks. */
    const char *first = table_text(table, is_whole ? MAX(reader->columns[PACKAGE], 0) : place);
    if (!g_ascii_isdigit(*first) && strcmp(table_text(table, place), "-") != 0)
        return;
    if (is_whole)
        open_block(reader);
    for (int domain = 0; domain < N_DOMAINS && reader->n_blocks > 0; domain++) {
        if (!*table_text(table, reader->columns[domain]) || (!is_whole && domain == PLATFORM))
            continue;
        Pending one = {feed_for(reader, domain, is_whole),
                       table_number(table, reader->columns[domain])};
        g_array_append_val(reader->pending, one);
    }
}

static void read_blocks(Log *log)
{
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(Pending));
    g_autoptr(GHashTable) feeds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    TurbostatReader reader = {
        .log = log, .interval_ns = log->options->interval_ns, .pending = pending, .feeds = feeds};
    read_preamble(&reader);
    Table *table = reader.table =
        log_open_table(log, (TableOptions){.columns = (const char *const[]){PACKAGE_COLUMNS, NULL},
                                           .is_ragged = TRUE});
    if (!table)
        return;
    reader.time = table_column(table, "Time_Of_Day_Seconds");
    reader.package = table_column(table, "Package|Pkg");
    reader.core = table_column(table, "Core");
    reader.cpu = table_column(table, "CPU");
    for (int domain = 0; domain < N_DOMAINS; domain++)
        reader.columns[domain] = table_column(table, DOMAINS[domain].columns);
    reader.in_joules = table_column(table, "Pkg_J") >= 0 || table_column(table, "Cor_J") >= 0;
    /* Columns go from the thread's to the package's, and only AMD counts energy for each core. */
    reader.is_per_core = reader.columns[CORES] < reader.columns[PACKAGE];

    while (table_next(table))
        read_row(&reader);
    close_block(&reader);
    log->clock = reader.time < 0 ? LOG_CLOCK_ELAPSED : LOG_CLOCK_UNIX;
    if (!reader.interval_ns && (reader.time < 0 || reader.n_blocks == 1))
        flag_add(log->flags, FLAG_CLOCK_ASSUMED,
                 "%s does not say how long its intervals are, so turbostat's default of 5 s is "
                 "taken (see --interval)",
                 log->path);
}

const LogFormat TURBOSTAT_FORMAT = {
    .name = "turbostat", .rank = 3, .recognise = recognise, .read = read_blocks};
