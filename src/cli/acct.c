#include <string.h>

#include "base/table/date.h"
#include "base/table/writer.h"
#include "base/users.h"
#include "cli/cli.h"
#include "cli/views/cluster_view.h"
#include "cluster/accounting/queries.h"
#include "cluster/client/fetch.h"
#include "model/tables/rates.h"

static const Usage USAGE = {
    .name = "acct",
    .description =
        "Gives the energy, cost and carbon of the cluster's jobs that ended in a period, from the\n"
        "records of the nodes' daemons. Users see their own jobs. Administrators see all, and the\n"
        "idle nodes and gaps that make up the cluster's total. TIME is a date, a date and a time, "
        "or\n"
        "how long ago, like 30d. Without rates of your own, those of the site's [tariff] apply.",
    .examples = "  joulery acct --job 4711\n"
                "  joulery acct --since 2027-01-01 --until 2027-02-01 --by account --csv\n",
};

static gboolean put_time(json_t *question, const char *key, const char *option, const char *text,
                         const TableOptions *options, GError **error)
{
    Date date;
    double ago_s = 0;
    if (!text)
        return TRUE;
    g_autoptr(GTimeZone) zone = date_zone_new(options->timezone, error);
    if (!zone)
        return FALSE;
    if (date_parse(text, ORDER_UNKNOWN, &date) && !date.is_ambiguous)
        return json_object_set_new(
                   question, key,
                   json_real((double)date_series_next(&(DateSeries){.zone = zone}, &date) / 1e9)) ==
               0;
    if (*text && g_ascii_isalpha(text[strlen(text) - 1]) &&
        quantity_parse(option, text, UNIT_S, &ago_s, NULL))
        return json_object_set_new(question, key,
                                   json_real((double)g_get_real_time() / 1e6 - ago_s)) == 0;
    return error_input(
        error, "%s: cannot tell when '%s' is (write it like 2027-01-31, '2027-01-31 18:00' or 30d)",
        option, text);
}

static void write_csv(const json_t *accounts, const char *by)
{
    static const char *const job_keys[] = {
        "job_id", "array_id", "attempt", "user",    "account",      "partition",  "tag",
        "state",  "started",  "time_s",  "n_nodes", "job_energy_j", "energy_kwh", "basis",
        "covers", "is_whole", "saved_j", "cost",    "currency",     "carbon_g",   NULL};
    const char *const group_keys[] = {
        by,        "jobs", "energy_j", "energy_kwh", "estimated_j", "covers", "incomplete_jobs",
        "saved_j", "cost", "currency", "carbon_g",   NULL};
    g_autoptr(json_t) columns = json_object();
    for (const char *const *key = by ? group_keys : job_keys; *key; key++)
        json_object_set(columns, *key, json_true());
    TableWriter writer = {stdout};
    table_write_keys(&writer, columns);
    const json_t *rows = json_object_get(accounts, by ? "groups" : "jobs");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        json_object_update(row, json_object_get(row, "bill"));
        json_object_set_new(
            row, "n_nodes",
            json_integer((json_int_t)json_array_size(json_object_get(row, "nodes"))));
        table_write_members(&writer, columns, row);
    }
}

int main(int argc, char **argv)
{
    g_autofree char *job = NULL, *user = NULL, *since = NULL, *until = NULL, *by = NULL;
    gboolean json = FALSE, csv = FALSE;
    TariffOptions rates = {0};
    const GOptionEntry entries[] = {
        {"job", 'j', 0, G_OPTION_ARG_FILENAME, &job, "One job, or all of an array", "ID"},
        {"user", 'u', 0, G_OPTION_ARG_FILENAME, &user, "One user's jobs", "NAME"},
        {"since", 0, 0, G_OPTION_ARG_FILENAME, &since, "Jobs that ended at or after", "TIME"},
        {"until", 0, 0, G_OPTION_ARG_FILENAME, &until, "Jobs that ended before", "TIME"},
        {"by", 0, 0, G_OPTION_ARG_FILENAME, &by, "Add jobs up", "user|account|tag|node"},
        TARIFF_OPTIONS(&rates),
        {"csv", 0, 0, G_OPTION_ARG_NONE, &csv, "Print CSV", NULL},
        CLI_OPTION_JSON(&json),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(Tariff) tariff = NULL;
    g_autoptr(ControllerClient) client = NULL;
    g_autoptr(json_t) question = json_object();
    uid_t uid = 0;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error) ||
        (csv && json && !error_input(&error, "give only one of --csv and --json")) ||
        (user && !user_find(user, &uid) &&
         !error_input(&error, "--user: there is no user '%s'", user)) ||
        !put_time(question, "since_s", "--since", since, &rates.table, &error) ||
        !put_time(question, "until_s", "--until", until, &rates.table, &error) ||
        !(tariff = tariff_read(&rates, &error)) || !(client = controller_client_open(&error)))
        return cli_fail(error);

    json_object_set_new(question, "job_id", json_text(job));
    json_object_set_new(question, "by", json_text(by));
    json_object_set_new(question, "uid", user ? json_integer(uid) : NULL);
    json_object_set_new(question, "tariff",
                        tariff_is_empty(tariff) ? NULL : tariff_to_json(tariff));
    g_autoptr(json_t) accounts = fetch_settled(client, "/v1/acct", json_incref(question), &error);
    if (!accounts)
        return cli_fail(error);
    if (json)
        return cli_print_json(accounts);
    if (csv)
        write_csv(accounts, by);
    else
        accounts_print(accounts, by, stdout);
    return cli_done();
}
