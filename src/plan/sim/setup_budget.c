/* The budget, and the calendar that it and the prices are tied to. */
#include <math.h>
#include <string.h>

#include "base/table/date.h"
#include "plan/sim/setup_reader.h"

#define MONDAY_S (4 * DAY_S) /* the start of a log that has no date */

static double first_submit_s(const SetupReader *reader)
{
    return g_array_index(reader->log->jobs, LoggedJob, 0).submit_s;
}

/* Ties the simulation's time to the calendar. The offset from UTC is that of the first day. */
void setup_read_calendar(SetupReader *reader)
{
    const JobLog *log = reader->log;
    Scenario *scenario = reader->scenario;
    scenario->arrival_scale = reader_number(reader, SET_ARRIVAL_SCALE, 0, 1000, FALSE);
    gboolean has_date = reader_word(reader, SET_START) || !isnan(log->origin_s);
    g_autoptr(GTimeZone) zone =
        reader->reading->timezone || !log->zone ? NULL : date_zone_new(log->zone, NULL);
    if (reader->error ||
        (!zone && !(zone = date_zone_new(reader->reading->timezone, &reader->error))))
        return;
    double start_s = first_submit_s(reader) + (isnan(log->origin_s) ? MONDAY_S : log->origin_s);
    Date date;
    if (reader_word(reader, SET_START)) {
        if (date_parse(reader_word(reader, SET_START), ORDER_UNKNOWN, &date) && !date.is_ambiguous)
            start_s = (double)date_series_next(&(DateSeries){.zone = zone}, &date) / 1e9;
        else
            reader_reject(reader, SET_START, "is not a date like 2024-01-31 or 2024-01-31T14:00");
    }
    scenario->unix_s = start_s - first_submit_s(reader) * scenario->arrival_scale;
    int interval = g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, (gint64)start_s);
    scenario->utc_offset_s = has_date ? g_time_zone_get_offset(zone, interval) : 0;
}

/* Its times are dates, or seconds from the first job's arrival. */
static GArray *read_budget_table(SetupReader *reader)
{
    const char *const columns[] = {"time_s|time|start_s|start|date|timestamp",
                                   "budget_w|budget|power_w|power", NULL};
    TableOptions options = *reader->reading;
    options.columns = columns;
    options.row_limit = TABLE_ROW_LIMIT;
    g_autoptr(Table) table = table_open(reader_word(reader, SET_BUDGET), &options, &reader->error);
    int time = 0, power = 0;
    if (!table || !table_require(table, columns[0], &time, &reader->error) ||
        !table_require(table, columns[1], &power, &reader->error))
        return NULL;
    const Scenario *scenario = reader->scenario;
    GArray *steps = g_array_new(FALSE, FALSE, sizeof(BudgetStep));
    while (table_next(table)) {
        BudgetStep step = {0, table_quantity(table, power, UNIT_W, "W")};
        if (table_number_or_text(table, time) < LOG_UNIX_TIMES_FROM_S)
            step.from_s = first_submit_s(reader) * scenario->arrival_scale +
                          table_quantity(table, time, UNIT_S, "s");
        else
            step.from_s = (double)table_time_ns(table, time) / 1e9 - scenario->unix_s;
        if (!(step.power_w >= 0) || table_is_missing(table, time))
            table_reject(table, -1, "needs a time and a budget that is not negative");
        g_array_append_val(steps, step);
    }
    if (table_finish(table, &reader->error) && steps->len == 0)
        reader_reject(reader, SET_BUDGET, "has no rows");
    budget_sort(steps);
    return steps;
}

gboolean setup_is_schedule(const char *budget)
{
    return strchr(budget, '=') || (g_file_test(budget, G_FILE_TEST_EXISTS) &&
                                   !quantity_parse("", budget, UNIT_W, &(double){0}, NULL));
}

/* The total is the budget and the storage together. */
static void move_from_storage(SetupReader *reader, GArray *steps, json_t *labels)
{
    double percent = reader_quantity(reader, SET_TO_COMPUTE, UNIT_PERCENT, 0);
    double storage_w = reader_quantity(reader, SET_STORAGE_POWER, UNIT_W, 0);
    for (guint i = 0; i < steps->len && percent > 0; i++) {
        double *power_w = &g_array_index(steps, BudgetStep, i).power_w;
        double moved_w = percent / 100 * (*power_w + storage_w);
        if (!(moved_w <= storage_w + 1e-6))
            reader_reject(reader, SET_TO_COMPUTE,
                          "of --budget and --storage-power together is more than --storage-power");
        *power_w += moved_w;
    }
    if (reader_word(reader, SET_TO_COMPUTE))
        json_object_set_new(labels, "to_compute_percent", json_real(percent));
}

void setup_read_budget(SetupReader *reader, Setup *setup)
{
    const char *text = reader_word(reader, SET_BUDGET);
    Budget *budget = &setup->scenario.site.budget;
    if (!setup_is_schedule(text)) {
        BudgetStep step = {0, reader_says(reader, SET_BUDGET, "none")
                                  ? INFINITY
                                  : reader_quantity(reader, SET_BUDGET, UNIT_W, 0)};
        setup->steps = g_array_append_val(g_array_new(FALSE, FALSE, sizeof step), step);
    } else if (g_file_test(text, G_FILE_TEST_EXISTS)) {
        setup->steps = read_budget_table(reader);
    } else {
        setup->steps = budget_parse_daily("--budget", text, &reader->error);
        budget->period_s = DAY_S;
        for (guint i = 0; setup->steps && i < setup->steps->len; i++)
            g_array_index(setup->steps, BudgetStep, i).from_s -=
                round(setup->scenario.unix_s + setup->scenario.utc_offset_s);
    }
    if (reader->error || !setup->steps)
        return;
    move_from_storage(reader, setup->steps, setup->labels);
    budget->steps = (BudgetStep *)setup->steps->data;
    budget->n_steps = (int)setup->steps->len;
    json_object_set_new(setup->labels, budget->n_steps == 1 ? "budget_w" : "budget",
                        budget->n_steps == 1 ? json_real(budget->steps->power_w) : json_text(text));
}
