#include "runs/report/run_page.h"

#include "base/flag.h"
#include "runs/report/activity.h"
#include "runs/report/comparison.h"
#include "runs/report/page.h"
#include "runs/report/power.h"
#include "runs/store/summary.h"

/* What the sections about one side are made from. */
typedef struct {
    json_t *summary; /* the mean, where there are repeats */
    StoredRun *run;  /* the first of them; NULL for a side from a file */
    json_t *curves;  /* its power, or NULL */
    double room;     /* the part of the page that is its own */
} Subject;

static json_t *summary_section(const Subject *subject)
{
    return json_pack("{sO}", "summary", subject->summary);
}

static json_t *power_section(const Subject *subject)
{
    if (!subject->curves)
        return NULL;
    json_t *section = json_copy(subject->curves);
    json_object_set(section, "id", json_object_get(subject->run->summary, "id"));
    json_object_set(section, "phases", json_object_get(subject->run->summary, "phases"));
    return section;
}

static json_t *activity_section(const Subject *subject)
{
    json_t *section = subject->curves ? activity_curves(subject->run, subject->room, NULL) : NULL;
    json_object_set(section, "id", section ? json_object_get(subject->run->summary, "id") : NULL);
    return section;
}

static json_t *breakdown_section(const Subject *subject)
{
    return json_pack("{sO*}", "components", json_object_get(subject->summary, "components"));
}

static json_t *phases_section(const Subject *subject)
{
    return json_pack("{sO}", "phases", json_object_get(subject->summary, "phases"));
}

static json_t *regions_section(const Subject *subject)
{
    const json_t *summary = subject->summary;
    return json_pack("{sO sO sf sO*}", "regions", json_object_get(summary, "regions"), "profile",
                     json_object_get(summary, "profile"), "job_energy_j",
                     figures_read(summary).total.job.value_j, "work",
                     json_object_get(summary, "work"));
}

/* In the order of the page. A section that has nothing to show is NULL. */
static const struct {
    const char *type;
    json_t *(*make)(const Subject *subject);
} SECTIONS[] = {
    {"summary", summary_section},     {"power", power_section},   {"activity", activity_section},
    {"breakdown", breakdown_section}, {"phases", phases_section}, {"regions", regions_section},
};

static gboolean add_side(json_t *page, const json_t *side, const char *label, double room,
                         GError **error)
{
    json_t *runs = json_object_get(side, "runs");
    const char *folder = json_string_value(json_array_get(json_object_get(side, "folders"), 0));
    g_autoptr(StoredRun) run = folder ? stored_run_open(folder, error) : NULL;
    if (folder && !run)
        return FALSE;
    g_autoptr(json_t) summary =
        json_array_size(runs) > 1 ? summary_mean(runs) : json_incref(json_array_get(runs, 0));
    g_autoptr(GError) damage = NULL;
    g_autoptr(json_t) curves = run ? power_curves(run, room, &damage) : NULL;
    if (damage)
        flag_add(json_object_get(summary, "flags"), FLAG_TRACE_LOST, "%s", damage->message);

    Subject subject = {.summary = summary, .run = run, .curves = curves, .room = room};
    for (size_t i = 0; i < G_N_ELEMENTS(SECTIONS); i++) {
        json_t *section = SECTIONS[i].make(&subject);
        if (!section)
            continue;
        json_object_set_new(section, "label", json_string(label));
        json_object_set(section, "name", json_object_get(side, "name"));
        page_add(page, SECTIONS[i].type, section);
    }
    return TRUE;
}

json_t *run_page_new(const json_t *sides, GError **error)
{
    size_t n = json_array_size(sides);
    g_autofree char *title = n > 1
                                 ? g_strdup_printf("A comparison of %zu sides", n)
                                 : g_strdup(json_get_string(json_array_get(sides, 0), "name", ""));
    g_autoptr(json_t) page = page_new(title);
    if (n > 1) {
        page_add(page, "comparison", comparison_new(sides));
        page_add(page, "overlay", json_object());
    }
    for (size_t i = 0; i < n; i++) {
        if (!add_side(page, json_array_get(sides, i), n > 1 ? comparison_label(i) : NULL,
                      1 / (double)n, error))
            return NULL;
    }
    return g_steal_pointer(&page);
}
