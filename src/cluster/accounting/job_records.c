/* Stores the nodes' records and Slurm's labels as runs, and derives each run's row in the
 * accounts. */
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/flag.h"
#include "base/users.h"
#include "cluster/accounting/accounting.h"
#include "model/tariff.h"
#include "plan/tags/energy_options.h"
#include "plan/tags/scope.h"
#include "runs/store/record.h"
#include "runs/store/store.h"
#include "runs/store/summary.h"

/* A run with more parts than this is merged by the next accounting_settle, and not after each. */
#define FEW_PARTS 16

/* Slurm reuses job ids, and a record has no attempt number if the controller never answered for
 * the job. So times must match too, with some slack for the nodes' clocks. */
static const char FIND_ATTEMPT[] =
    "SELECT key, run, labels FROM jobs JOIN documents USING (key) WHERE job_id = :job_id"
    "  AND coalesce(attempt = :attempt, 1)"
    "  AND max(start_s - coalesce(:end_s, 1e18), :start_s - coalesce(end_s, 1e18))"
    "      < CASE WHEN attempt = :attempt THEN 3600 ELSE 2 END"
    "  ORDER BY abs(start_s - :start_s) LIMIT 1";

static const char UPDATE_ATTEMPT[] =
    "UPDATE jobs SET is_settled = run IS NULL, attempt = coalesce(attempt, :attempt),"
    "  array_id = coalesce(:array_id, array_id), uid = coalesce(:uid, uid),"
    "  account = coalesce(:account, account), tag = coalesce(:tag, tag),"
    "  end_s = coalesce(max(end_s, :end_s), end_s, :end_s) WHERE key = :key";

static json_t *find_or_add(Accounting *accounting, json_t *labels, GError **error)
{
    g_autoptr(json_t) rows = database_run(accounting->db, FIND_ATTEMPT, json_incref(labels), error);
    if (!rows || json_array_size(rows) > 0)
        return json_incref(json_array_get(rows, 0));
    if (!database_do(accounting->db,
                     "INSERT INTO jobs (job_id, start_s) VALUES (:job_id, :start_s)",
                     json_incref(labels), error))
        return NULL;
    return json_pack("{sI}", "key", (json_int_t)sqlite3_last_insert_rowid(accounting->db));
}

/* With `is_weak`, the labels fill gaps and replace nothing. */
static gboolean merge_labels(Accounting *accounting, json_t *row, json_t *labels, gboolean is_weak,
                             GError **error)
{
    g_autoptr(json_t) before = json_loads(json_get_string(row, "labels", "{}"), 0, NULL);
    g_autoptr(json_t) merged = before ? json_copy(before) : json_object();
    (is_weak ? json_object_update_missing : json_object_update)(merged, labels);
    if (!is_weak && json_equal(merged, before))
        return TRUE;
    g_autoptr(json_t) values = json_copy(merged);
    json_object_set(values, "key", json_object_get(row, "key"));
    json_object_set(values, "end_s", json_object_get(labels, "end_s"));
    json_object_set(values, "labels", merged);
    return database_do(accounting->db, UPDATE_ATTEMPT, json_incref(values), error) &&
           database_do(accounting->db,
                       "INSERT INTO documents (key, labels) VALUES (:key, :labels)"
                       "  ON CONFLICT (key) DO UPDATE SET labels = :labels",
                       json_incref(values), error);
}

json_t *accounting_label(gpointer data, json_t *labels, GError **error)
{
    Accounting *accounting = data;
    gboolean is_done = database_do(accounting->db, "BEGIN", NULL, error);
    for (size_t i = 0; is_done && i < json_array_size(labels); i++) {
        g_autoptr(json_t) row = find_or_add(accounting, json_array_get(labels, i), error);
        is_done = row && merge_labels(accounting, row, json_array_get(labels, i), FALSE, error);
    }
    return database_end(accounting->db, is_done, error) ? accounting_settle(accounting, NULL, error)
                                                        : NULL;
}

/* Labels taken from a node's record, for use until the scheduler gives its own. */
static json_t *labels_of_record(const json_t *record)
{
    g_autoptr(json_t) options = energy_options_parse(json_get_string(record, "wishes", ""));
    double start_s = json_get_number(record, "start_unix_us") / 1e6;
    const char *id = json_get_string(record, "job_id", "");
    uid_t uid = (uid_t)json_get_number(record, "uid");
    return json_pack("{ss sO* sI so sO* sO* sf sf s[ss]}", "job_id", id, "attempt",
                     json_object_get(record, "attempt"), "uid", (json_int_t)uid, "user",
                     json_text(user_name(uid)), "tag", json_object_get(options, "tag"),
                     "unmetered_w", json_object_get(record, "unmetered_w"), "start_s", start_s,
                     "end_s", start_s + fmax(figures_read(record).time_s, 0), "command", "job", id);
}

static char *folder_of(Accounting *accounting, json_t *row, const json_t *labels, GError **error)
{
    const char *run = json_get_string(row, "run", NULL);
    char *folder =
        run ? store_run_folder(accounting->store, run)
            : store_create_run(accounting->store,
                               (gint64)(json_get_number(labels, "start_s") * 1e6), error);
    if (folder && !run &&
        !database_do(accounting->db, "UPDATE jobs SET run = ? WHERE key = ?",
                     json_pack("[sO]", strrchr(folder, '/') + 1, json_object_get(row, "key")),
                     error))
        g_clear_pointer(&folder, g_free);
    return folder;
}

/* If the transaction fails after this, the next delivery overwrites the same files. */
static gboolean write_part(const char *folder, json_t *delivery, int number, GError **error)
{
    json_t *record = json_object_get(delivery, "record");
    g_autofree char *name = g_strdup(json_get_string(record, "node", ""));
    g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-", '_');
    g_autofree char *stem = number > 1 ? g_strdup_printf("%s/%s~%d", folder, name, number)
                                       : g_build_filename(folder, name, NULL);
    g_autofree char *record_path = g_strconcat(stem, ".json", NULL);
    g_autofree char *trace_path = g_strconcat(stem, ".csv", NULL);
    const char *trace = json_get_string(delivery, "trace", NULL);
    json_object_set_new(record, "id", json_string(strrchr(folder, '/') + 1));
    return (g_mkdir_with_parents(folder, 0700) == 0 ||
            error_system(error, "cannot make %s", folder)) &&
           (!trace ||
            (g_file_set_contents(trace_path, trace, -1, error) && file_sync(trace_path, error))) &&
           json_save(record, record_path, error) && file_sync(record_path, error);
}

static gboolean file_part(Accounting *accounting, json_t *delivery, double *n_parts, GError **error)
{
    json_t *record = json_object_get(delivery, "record");
    g_autoptr(json_t) labels = labels_of_record(record);
    g_autoptr(json_t) part =
        json_pack("{sO sO sO sf sO sO}", "job_id", json_object_get(labels, "job_id"), "node",
                  json_object_get(record, "node"), "record", json_object_get(record, "id"),
                  "energy_j", record_job_energy_j(record), "start_s",
                  json_object_get(labels, "start_s"), "end_s", json_object_get(labels, "end_s"));
    g_autoptr(json_t) twins =
        database_run(accounting->db,
                     "SELECT key FROM jobs JOIN parts ON job = key WHERE"
                     "  job_id = :job_id AND node = :node AND record = :record",
                     json_incref(part), error);
    if (!twins || json_array_size(twins) > 0)
        return twins != NULL;

    g_autoptr(json_t) row = find_or_add(accounting, labels, error);
    g_autofree char *folder = row ? folder_of(accounting, row, labels, error) : NULL;
    json_object_set(part, "key", json_object_get(row, "key"));
    if (!folder || !merge_labels(accounting, row, labels, TRUE, error) ||
        !database_do(accounting->db,
                     "INSERT INTO parts VALUES (:key, :node, :record, :start_s, :end_s, :energy_j)",
                     json_incref(part), error))
        return FALSE;
    g_autoptr(json_t) counts = database_run(
        accounting->db,
        "SELECT count(*) AS parts, sum(node = :node) AS own FROM parts WHERE job = :key",
        json_incref(part), error);
    *n_parts = json_get_number(json_array_get(counts, 0), "parts");
    return counts && write_part(folder, delivery,
                                (int)json_get_number(json_array_get(counts, 0), "own"), error);
}

json_t *accounting_take_record(gpointer data, json_t *delivery, GError **error)
{
    Accounting *accounting = data;
    const json_t *record = json_object_get(delivery, "record");
    if (json_get_number(record, "format") != RUN_FORMAT || !*json_get_string(record, "node", "") ||
        !json_get_string(record, "id", NULL) || !json_get_string(record, "job_id", NULL)) {
        error_input(error, "not a job's record of format %d; upgrade the controller", RUN_FORMAT);
        return NULL;
    }
    double n_parts = 0;
    gboolean is_filed = database_do(accounting->db, "BEGIN", NULL, error) &&
                        file_part(accounting, delivery, &n_parts, error);
    if (!database_end(accounting->db, is_filed, error))
        return NULL;
    json_t *settled = n_parts <= FEW_PARTS ? accounting_settle(accounting, NULL, NULL) : NULL;
    return settled ? settled : json_array();
}

/* The energy saved, against what the tag's runs at the default setting had used when this run's
 * setting was chosen. */
static double saved_j(const json_t *summary)
{
    double usual_j = json_get_number(json_object_get(summary, "policy"), "default_energy_j");
    g_auto(TagScope) scope = tag_scope_of_run(summary);
    TagRun tag_run = tag_scope_run(&scope, summary);
    if (usual_j == 0 || tag_run.has_failed || tag_run.run.setting == scope.default_setting)
        return 0;
    return (usual_j - tag_run.run.time_s * tag_run.run.power_w) *
           (double)json_array_size(json_object_get(summary, "nodes"));
}

static json_t *bill_of(json_t *summary)
{
    const json_t *flags = json_object_get(summary, "flags");
    RunFigures figures = figures_read(summary);
    g_autoptr(json_t) components = json_object();
    double estimated_j = 0, energy_j = figures.total.job.value_j;
    for (Component component = 0; component < N_COMPONENTS; component++) {
        Energy job = figures.components[component].job;
        if (!energy_is_known(job))
            continue;
        json_object_set(components, COMPONENT_NAMES[component], json_true());
        estimated_j += job.basis == BASIS_MEASURED ? 0 : job.value_j;
    }
    json_object_del(summary, "profile_w");
    json_object_set_new(summary, "energy_kwh", json_real(energy_j / J_PER_KWH));
    json_object_set_new(summary, "saved_j", json_real(saved_j(summary)));
    json_object_set_new(summary, "covers",
                        figures_have(&figures, COMPONENT_OTHER) ? json_string("whole node")
                                                                : json_join_keys(components, "+"));
    json_object_set_new(summary, "is_whole",
                        json_boolean(!flag_with_effect(flags, EFFECT_MISSES_ENERGY)));
    return json_pack("{sO sI sf sf sO sO sO}", "summary", summary, "nodes",
                     (json_int_t)figures.n_nodes, "energy_j", energy_j, "estimated_j", estimated_j,
                     "saved_j", json_object_get(summary, "saved_j"), "covers",
                     json_object_get(summary, "covers"), "is_whole",
                     json_object_get(summary, "is_whole"));
}

static json_t *summarise(Accounting *accounting, const json_t *row)
{
    g_autofree char *folder = store_run_folder(accounting->store, json_get_string(row, "run", ""));
    g_autofree char *path = g_build_filename(folder, LABELS_STEM ".json", NULL);
    g_autoptr(json_t) labels = json_loads(json_get_string(row, "labels", "{}"), 0, NULL);
    json_object_set_new(labels, "format", json_integer(RUN_FORMAT));
    json_object_set_new(labels, "workload",
                        json_pack("{ss sf sb}", "size", json_get_string(labels, "size", ""),
                                  "unmetered_w", json_get_number(labels, "unmetered_w"),
                                  "hit_limit",
                                  strcmp(json_get_string(labels, "state", ""), "TIMEOUT") == 0));
    if (!json_save(labels, path, NULL))
        return NULL;
    store_link_job(accounting->store, json_get_string(labels, "job_id", ""), folder);
    if (json_get_string(labels, "tag", NULL)) {
        g_autofree char *tag = accounting_tag((uid_t)json_get_number(labels, "uid"),
                                              json_get_string(labels, "tag", ""));
        store_link_tag(accounting->store, tag, folder);
    }
    return summary_load(folder, NULL);
}

/* A run that has been pruned keeps the figures that it had. */
static gboolean settle(Accounting *accounting, const json_t *row, json_t *changes, GError **error)
{
    g_autoptr(json_t) summary = summarise(accounting, row);
    if (json_array_size(json_object_get(summary, "nodes")) < (size_t)json_get_number(row, "nodes"))
        g_clear_pointer(&summary, json_decref);
    g_autoptr(json_t) bill = summary ? bill_of(summary) : json_object();
    json_object_set(bill, "key", json_object_get(row, "key"));
    if (!summary)
        return database_do(accounting->db, "UPDATE jobs SET is_settled = 1 WHERE key = :key",
                           json_incref(bill), error);
    json_array_append(changes, summary);
    return database_do(accounting->db,
                       "UPDATE jobs SET is_settled = 1, nodes = :nodes, energy_j = :energy_j,"
                       "  estimated_j = :estimated_j, saved_j = :saved_j, covers = :covers,"
                       "  is_whole = :is_whole WHERE key = :key",
                       json_incref(bill), error) &&
           database_do(accounting->db, "UPDATE documents SET summary = :summary WHERE key = :key",
                       json_incref(bill), error);
}

json_t *accounting_settle(gpointer data, G_GNUC_UNUSED json_t *unused, GError **error)
{
    Accounting *accounting = data;
    g_autoptr(json_t) changes = json_array();
    g_autoptr(json_t) rows = database_run(
        accounting->db,
        "SELECT key, run, nodes, labels FROM jobs JOIN documents USING (key) WHERE NOT is_settled",
        NULL, error);
    gboolean is_done = rows && database_do(accounting->db, "BEGIN", NULL, error);
    for (size_t i = 0; is_done && i < json_array_size(rows); i++)
        is_done = settle(accounting, json_array_get(rows, i), changes, error);
    return database_end(accounting->db, is_done, error) ? g_steal_pointer(&changes) : NULL;
}
