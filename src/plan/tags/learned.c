#include "plan/tags/learned.h"

#include "base/config.h"
#include "base/text.h"

#define LEARNED_FORMAT 1

static const struct {
    const char *key;
    size_t offset;
} MEMBERS[] = {
    {"setting", offsetof(Observation, setting)},
    {"time_s", offsetof(Observation, time_s)},
    {"power_w", offsetof(Observation, power_w)},
    {"capped_w", offsetof(Observation, capped_w)},
    {"cycles", offsetof(Observation, cycles)},
    {"instructions", offsetof(Observation, instructions)},
    {"memory_accesses", offsetof(Observation, memory_accesses)},
    {"delivered_mhz", offsetof(Observation, delivered)},
};

static json_t *run_to_json(const Observation *run)
{
    json_t *object = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(MEMBERS); i++)
        json_object_set_new(object, MEMBERS[i].key,
                            json_real(G_STRUCT_MEMBER(double, run, MEMBERS[i].offset)));
    return object;
}

static Observation run_from_json(const json_t *object)
{
    Observation run = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(MEMBERS); i++)
        G_STRUCT_MEMBER(double, &run, MEMBERS[i].offset) = json_get_number(object, MEMBERS[i].key);
    return run;
}

static char *path_in(const char *base, const TagScope *scope)
{
    g_autofree char *type = text_slug(scope->node_type);
    return g_strdup_printf("%s/models/%.160s.%s.json", base, type, CONTROLS[scope->control].name);
}

char *learned_save(const char *store, const TagScope *scope, char *const *names,
                   const GPtrArray *sweeps, GError **error)
{
    json_t *kernels = json_object(), *choices = json_array();
    for (guint i = 0; i < scope->choices->len; i++)
        json_array_append_new(choices, json_real(g_array_index(scope->choices, double, i)));
    for (guint k = 0; k < sweeps->len; k++) {
        const Sweep *sweep = sweeps->pdata[k];
        json_t *runs = json_array();
        for (guint i = 0; i < sweep->len; i++)
            json_array_append_new(runs, run_to_json(&g_array_index(sweep, Observation, i)));
        json_object_set_new(kernels, names[k], runs);
    }
    g_autoptr(json_t) document =
        json_pack("{si ss ss sf si so so}", "format", LEARNED_FORMAT, "node_type", scope->node_type,
                  "control", CONTROLS[scope->control].name, "default", scope->default_setting,
                  "devices", scope->n_devices, "choices", choices, "kernels", kernels);

    g_autofree char *path = path_in(store, scope);
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    return json_save(document, path, error) ? g_steal_pointer(&path) : NULL;
}

json_t *learned_load(const char *store, const TagScope *scope)
{
    const char *const bases[] = {store, CONFIG_SITE_FOLDER};
    for (size_t i = 0; i < G_N_ELEMENTS(bases); i++) {
        g_autofree char *path = path_in(bases[i], scope);
        g_autoptr(json_t) document = json_load_file(path, 0, NULL);
        if (json_get_number(document, "format") == LEARNED_FORMAT)
            return g_steal_pointer(&document);
    }
    return NULL;
}

GPtrArray *learned_sweeps(const json_t *learned)
{
    GPtrArray *sweeps = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    const char *name = NULL;
    json_t *runs = NULL;
    json_object_foreach (json_object_get(learned, "kernels"), name, runs) {
        Sweep *sweep = sweep_new();
        for (size_t i = 0; i < json_array_size(runs); i++) {
            Observation run = run_from_json(json_array_get(runs, i));
            if (run.setting > 0 && run.time_s > 0 && run.power_w > 0)
                g_array_append_val(sweep, run);
        }
        g_ptr_array_add(sweeps, sweep);
    }
    return sweeps;
}
