/* The accounts: jobs that ended in a period, one by one or in groups, and the cluster's total. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/users.h"
#include "cluster/accounting/queries.h"

/* What every query selects after the name of the row's group, or its summary. */
enum {
    COLUMN_NAME,
    COLUMN_START,
    COLUMN_END,
    COLUMN_ENERGY,
    COLUMN_ESTIMATED,
    COLUMN_SAVED,
    COLUMN_COVERS,
    COLUMN_IS_WHOLE,
};
#define FIGURES "start_s, end_s, energy_j, estimated_j, saved_j, covers, is_whole"

static const struct {
    const char *by, *selection;
} GROUPINGS[] = {
    {NULL, "summary, " FIGURES " FROM jobs JOIN documents USING (key)"},
    {"user", "uid, " FIGURES " FROM jobs"},
    {"account", "account, " FIGURES " FROM jobs"},
    {"tag", "tag, " FIGURES " FROM jobs"},
    {"node",
     "node, parts.start_s, parts.end_s, parts.energy_j,"
     "  estimated_j * parts.energy_j / jobs.energy_j, saved_j * parts.energy_j / jobs.energy_j,"
     "  covers, is_whole FROM jobs LEFT JOIN parts ON job = key"},
};

typedef struct {
    int n_jobs, n_partial;
    double energy_j, estimated_j, saved_j;
    Bill bill;
    const char *covers; /* NULL at first, and "varies" once it has */
} GroupTotal;

static json_t *rates_to_json(const GArray *rates)
{
    json_t *steps = rates ? json_array() : NULL;
    for (guint i = 0; rates && i < rates->len; i++) {
        RateStep step = g_array_index(rates, RateStep, i);
        json_array_append_new(steps,
                              json_pack("[o?o?]", json_real(step.from_s), json_real(step.per_kwh)));
    }
    return steps;
}

json_t *tariff_to_json(const Tariff *tariff)
{
    return json_pack("{so* so* so* sf}", "price", rates_to_json(tariff->price), "carbon",
                     rates_to_json(tariff->carbon), "currency", json_text(tariff->currency), "pue",
                     tariff->pue);
}

static GArray *rates_from_json(const json_t *steps)
{
    GArray *rates = json_array_size(steps) ? g_array_new(FALSE, FALSE, sizeof(RateStep)) : NULL;
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *from = json_array_get(json_array_get(steps, i), 0),
                     *rate = json_array_get(json_array_get(steps, i), 1);
        RateStep step = {json_is_number(from) ? json_number_value(from) : -INFINITY,
                         json_is_number(rate) ? json_number_value(rate) : NAN};
        g_array_append_val(rates, step);
    }
    return rates;
}

static Tariff *tariff_from_json(const json_t *document)
{
    Tariff *tariff = g_new(Tariff, 1);
    *tariff = (Tariff){.price = rates_from_json(json_object_get(document, "price")),
                       .carbon = rates_from_json(json_object_get(document, "carbon")),
                       .currency = g_strdup(json_get_string(document, "currency", NULL)),
                       .pue = json_get_number(document, "pue")};
    return tariff;
}

static gboolean charge(const Tariff *tariff, double from_s, double to_s, double energy_j,
                       Bill *bill, GError **error)
{
    if (tariff_is_empty(tariff) || tariff_charge(tariff, from_s, to_s, energy_j, bill))
        return TRUE;
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local((gint64)from_s);
    g_autofree char *when = g_date_time_format(time, "%F %R");
    return error_input(error, "the rates do not cover %s; extend them, or give --since and --until",
                       when);
}

static void sum_add(GroupTotal *sum, const GroupTotal *more)
{
    sum->n_jobs += more->n_jobs;
    sum->n_partial += more->n_partial;
    sum->energy_j += more->energy_j;
    sum->estimated_j += more->estimated_j;
    sum->saved_j += more->saved_j;
    sum->bill = (Bill){sum->bill.facility_j + more->bill.facility_j,
                       sum->bill.cost + more->bill.cost, sum->bill.carbon_g + more->bill.carbon_g};
    if (more->covers && !sum->covers)
        sum->covers = g_intern_string(more->covers);
    else if (more->covers && strcmp(sum->covers, more->covers) != 0)
        sum->covers = "varies";
}

static json_t *energy_to_json(double energy_j, const Tariff *tariff, const Bill *bill)
{
    return json_pack("{sf sf so*}", "energy_j", energy_j, "energy_kwh", energy_j / J_PER_KWH,
                     "bill", bill_to_json(tariff, bill));
}

static json_t *sum_to_json(const GroupTotal *sum, const Tariff *tariff)
{
    json_t *document = energy_to_json(sum->energy_j, tariff, &sum->bill);
    g_autoptr(json_t) rest =
        json_pack("{si si sf sf ss*}", "jobs", sum->n_jobs, "incomplete_jobs", sum->n_partial,
                  "estimated_j", sum->estimated_j, "saved_j", sum->saved_j, "covers", sum->covers);
    json_object_update(document, rest);
    return document;
}

static void append_json(GString *text, const char *before, json_t *document)
{
    g_autofree char *dump = json_dumps(document, JSON_COMPACT);
    g_string_append(g_string_append(text, before), dump);
    json_decref(document);
}

/* The stored text is passed on as it is, since parsing it would take most of the time. */
static void append_job(GString *text, const char *summary, const Tariff *tariff, const Bill *bill)
{
    if (text->str[text->len - 1] != '[')
        g_string_append_c(text, ',');
    g_string_append_len(text, summary, (gssize)strlen(summary) - 1);
    if (!tariff_is_empty(tariff))
        append_json(text, ",\"bill\":", bill_to_json(tariff, bill));
    g_string_append_c(text, '}');
}

static int by_energy(gconstpointer a, gconstpointer b, gpointer groups)
{
    const GroupTotal *x = g_hash_table_lookup(groups, a), *y = g_hash_table_lookup(groups, b);
    return x->energy_j != y->energy_j ? (x->energy_j < y->energy_j ? 1 : -1) : strcmp(a, b);
}

static void append_groups(GString *text, GHashTable *groups, const char *by, const Tariff *tariff)
{
    g_autoptr(GList) names =
        g_list_sort_with_data(g_hash_table_get_keys(groups), by_energy, groups);
    for (const GList *name = names; name; name = name->next) {
        json_t *group = sum_to_json(g_hash_table_lookup(groups, name->data), tariff);
        gboolean is_uid = strcmp(by, "user") == 0;
        json_object_set_new(
            group, by,
            json_text(is_uid ? user_name((uid_t)strtoul(name->data, NULL, 10)) : name->data));
        append_json(text, name == names ? "" : ",", group);
    }
}

static sqlite3_stmt *select_jobs(sqlite3 *db, json_t *question, GError **error)
{
    const char *by = json_get_string(question, "by", NULL);
    size_t i = 0;
    while (i < G_N_ELEMENTS(GROUPINGS) && g_strcmp0(GROUPINGS[i].by, by) != 0)
        i++;
    if (i == G_N_ELEMENTS(GROUPINGS)) {
        error_input(error, "--by: give user, account, tag or node, not '%s'", by);
        return NULL;
    }
    g_autofree char *sql =
        g_strconcat("SELECT ", GROUPINGS[i].selection, " WHERE +jobs.end_s IS NOT NULL",
                    json_object_get(question, "job_id")
                        ? " AND (job_id = :job_id OR array_id = :job_id OR"
                          "  array_id BETWEEN :job_id || '_' AND :job_id || '_:')"
                        : "",
                    json_object_get(question, "uid") ? " AND uid = :uid" : "",
                    json_object_get(question, "since_s") ? " AND jobs.end_s >= :since_s" : "",
                    json_object_get(question, "until_s") ? " AND jobs.end_s < :until_s" : "",
                    by ? "" : " ORDER BY end_s", NULL);
    return database_prepare(db, sql, json_incref(question), error);
}

static GroupTotal *group_named(GHashTable *groups, const char *name)
{
    GroupTotal *sum = g_hash_table_lookup(groups, name);
    if (!sum)
        g_hash_table_insert(groups, g_strdup(name), sum = g_new0(GroupTotal, 1));
    return sum;
}

static gboolean add_jobs(sqlite3 *db, json_t *question, const Tariff *tariff, GString *text,
                         GroupTotal *total, int *n_unmetered, GError **error)
{
    const char *by = json_get_string(question, "by", NULL);
    g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(sqlite3_stmt) rows = select_jobs(db, question, error);
    if (!rows)
        return FALSE;
    g_string_append(text, by ? "\"groups\":[" : "\"jobs\":[");
    int result = 0;
    while ((result = sqlite3_step(rows)) == SQLITE_ROW) {
        const char *name = (const char *)sqlite3_column_text(rows, COLUMN_NAME);
        GroupTotal one = {.n_jobs = 1,
                          .n_partial = !sqlite3_column_int(rows, COLUMN_IS_WHOLE),
                          .energy_j = sqlite3_column_double(rows, COLUMN_ENERGY),
                          .estimated_j = sqlite3_column_double(rows, COLUMN_ESTIMATED),
                          .saved_j = sqlite3_column_double(rows, COLUMN_SAVED),
                          .covers = (const char *)sqlite3_column_text(rows, COLUMN_COVERS)};
        if (!one.covers) {
            ++*n_unmetered;
            continue;
        }
        if (!charge(tariff, sqlite3_column_double(rows, COLUMN_START),
                    sqlite3_column_double(rows, COLUMN_END), one.energy_j, &one.bill, error))
            return FALSE;
        sum_add(total, &one);
        if (by)
            sum_add(group_named(groups, name ? name : ""), &one);
        else if (total->n_jobs <= ACCT_MAX_JOBS)
            append_job(text, name, tariff, &one.bill);
        else
            return error_input(error, "that is over %d jobs; give --by, --user or --since",
                               ACCT_MAX_JOBS);
    }
    if (by)
        append_groups(text, groups, by, tariff);
    g_string_append_c(text, ']');
    return result == SQLITE_DONE || database_fail(db, error);
}

/* A stretch that is partly in the period counts in proportion. */
static json_t *describe_cluster(sqlite3 *db, json_t *question, const Tariff *tariff,
                                const GroupTotal *jobs, GError **error)
{
    static const char *const kinds[] = {"idle", "asleep", "gaps"};
    enum {
        GAP_S = G_N_ELEMENTS(kinds),
        METERED_J,
        FROM_S,
        TO_S
    };
    g_autoptr(sqlite3_stmt) rows = database_prepare(
        db,
        "SELECT idle_j * part, asleep_j * part, gap_j * part, gap_s * part, metered_j * part, a, b "
        "FROM"
        "  (SELECT *, (b - a) / (to_s - from_s) AS part FROM (SELECT *,"
        "     max(from_s, coalesce(:since_s, 0)) AS a, min(to_s, coalesce(:until_s, 1e18)) AS b"
        "   FROM totals) WHERE b > a)",
        json_incref(question), error);
    if (!rows)
        return NULL;
    GroupTotal sums[G_N_ELEMENTS(kinds)] = {0}, all = *jobs;
    double gap_node_s = 0, metered_j = 0;
    int result = 0;
    while ((result = sqlite3_step(rows)) == SQLITE_ROW) {
        for (int i = 0; i < (int)G_N_ELEMENTS(kinds); i++) {
            double energy_j = sqlite3_column_double(rows, i);
            sums[i].energy_j += energy_j;
            if (!charge(tariff, sqlite3_column_double(rows, FROM_S),
                        sqlite3_column_double(rows, TO_S), energy_j, &sums[i].bill, error))
                return NULL;
        }
        gap_node_s += sqlite3_column_double(rows, GAP_S);
        metered_j += sqlite3_column_double(rows, METERED_J);
    }
    if (result != SQLITE_DONE) {
        database_fail(db, error);
        return NULL;
    }
    json_t *cluster =
        json_pack("{so}", "jobs", energy_to_json(jobs->energy_j, tariff, &jobs->bill));
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        json_object_set_new(cluster, kinds[i],
                            energy_to_json(sums[i].energy_j, tariff, &sums[i].bill));
        sum_add(&all, &sums[i]);
    }
    json_object_set_new(cluster, "total", energy_to_json(all.energy_j, tariff, &all.bill));
    json_object_set_new(cluster, "gap_node_s", json_real(gap_node_s));
    json_object_set_new(cluster, "metered_j", json_real(metered_j));
    json_object_set(cluster, "running_j", json_object_get(question, "running_j"));
    return cluster;
}

json_t *query_acct(gpointer accounting, json_t *question, GError **error)
{
    g_autoptr(sqlite3) db = database_open_to_read(((Accounting *)accounting)->path, error);
    g_autoptr(Tariff) tariff = tariff_from_json(json_object_get(question, "tariff"));
    g_autoptr(GString) text = g_string_new("{");
    GroupTotal total = {0};
    int n_unmetered = 0;
    if (!db || !database_do(db, "BEGIN", NULL, error) ||
        !add_jobs(db, question, tariff, text, &total, &n_unmetered, error))
        return NULL;
    json_t *figures = sum_to_json(&total, tariff);
    json_object_set_new(figures, "unmetered_jobs", json_integer(n_unmetered));
    /* By node, a job is counted once on each of its nodes. */
    if (g_strcmp0(json_get_string(question, "by", NULL), "node") == 0) {
        json_object_del(figures, "jobs");
        json_object_del(figures, "incomplete_jobs");
    }
    append_json(text, ",\"total\":", figures);

    if (!json_object_get(question, "uid") && !json_object_get(question, "job_id")) {
        json_t *cluster = describe_cluster(db, question, tariff, &total, error);
        if (!cluster)
            return NULL;
        append_json(text, ",\"cluster\":", cluster);
    }
    g_string_append_c(text, '}');
    return json_stringn_nocheck(text->str, text->len);
}
