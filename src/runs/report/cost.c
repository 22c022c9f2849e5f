#include "runs/report/cost.h"

#include "base/error.h"
#include "runs/report/traces.h"

static double start_unix_s(const json_t *summary)
{
    g_autoptr(GDateTime) start =
        g_date_time_new_from_iso8601(json_get_string(summary, "started", ""), NULL);
    return start ? (double)g_date_time_to_unix(start) : 0;
}

static gboolean refuse_uncovered(const json_t *summary, double time_s, GError **error)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc((gint64)time_s);
    g_autofree char *text = g_date_time_format(time, "%Y-%m-%d %H:%M:%S");
    return error_input(error,
                       "the table of rates has no figure for %s UTC, during run %s (extend it, or "
                       "check --timezone)",
                       text, json_get_string(summary, "id", ""));
}

static gboolean charge(const json_t *summary, const StoredRun *run, const Tariff *tariff,
                       Bill *bill, GError **error)
{
    double start_s = run ? run->start_unix_s : start_unix_s(summary);
    RunFigures figures = figures_read(summary);
    double time_s = figures.time_s, at_s = start_s;
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(double));
    while (run && (at_s = tariff_next_change_s(tariff, at_s)) < start_s + time_s)
        g_array_append_vals(changes, &(double){at_s - start_s}, 1);
    guint n = changes->len;
    const double *ends_s = (double *)g_array_append_val(changes, time_s)->data;
    g_autofree double *used_j = g_new0(double, n + 1);
    if (n > 0 && !stored_run_energy_at(run, ends_s, n, used_j, error))
        return FALSE;
    used_j[n] = figures.total.job.value_j;

    for (guint i = 0; i <= n; i++) {
        double from_s = start_s + (i ? ends_s[i - 1] : 0);
        if (!tariff_charge(tariff, from_s, start_s + ends_s[i], used_j[i] - (i ? used_j[i - 1] : 0),
                           bill))
            return refuse_uncovered(summary, from_s, error);
    }
    return TRUE;
}

gboolean cost_add(json_t *summary, const char *folder, const Tariff *tariff, GError **error)
{
    if (tariff_is_empty(tariff))
        return TRUE;
    g_autoptr(StoredRun) run = folder ? stored_run_open(folder, error) : NULL;
    Bill bill = {0};
    if ((folder && !run) || !charge(summary, run, tariff, &bill, error))
        return FALSE;
    json_object_set_new(summary, "bill", bill_to_json(tariff, &bill));
    return TRUE;
}
