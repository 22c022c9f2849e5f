#include "runs/report/caveats.h"

#include <string.h>

#include "base/flag.h"
#include "base/hostlist.h"
#include "runs/report/comparison.h"
#include "runs/store/figures.h"

/* An imported run has no node type, so only its name says what it ran on. */
static char *describe_hardware(const json_t *run)
{
    g_auto(GStrv) nodes = json_to_strv(json_object_get(run, "nodes"));
    const char *type = json_get_string(run, "node_type", NULL);
    return type ? g_strdup_printf("%u × %s", g_strv_length(nodes), type) : hostlist_compress(nodes);
}

static char *describe_bases(const json_t *run)
{
    GString *text = g_string_new(NULL);
    RunFigures figures = figures_read(run);
    for (Component component = 0; component < N_COMPONENTS; component++) {
        const EnergyFigures *own = &figures.components[component];
        if (figures_have(&figures, component))
            g_string_append_printf(text, "%s%s %s (%s)", text->len ? ", " : "",
                                   COMPONENT_NAMES[component], BASIS_NAMES[own->node.basis],
                                   own->source);
    }
    return g_string_free(text, FALSE);
}

static void flag_unlike(json_t *flags, FlagCode code, char *(*describe)(const json_t *),
                        const json_t *first, const json_t *run, const char *label)
{
    g_autofree char *expected = describe(first), *found = describe(run);
    if (strcmp(expected, found) != 0 && !flag_is_set(flags, code))
        flag_add(flags, code, "the %s differ: A has %s, but a run of %s has %s",
                 describe == describe_hardware ? "machines" : "bases", expected, label, found);
}

static void flag_run(json_t *flags, json_t *seen, const json_t *run, const char *label)
{
    const char *id = json_get_string(run, "id", "");
    RunFigures figures = figures_read(run);
    if (!figures.is_complete || figures_have_failed(&figures))
        flag_add(flags, FLAG_FAILED_RUN, "run %s of %s %s, so it may have done less work", id,
                 label, figures.is_complete ? "failed" : "is incomplete");

    size_t i = 0;
    const json_t *flag = NULL;
    json_array_foreach (json_object_get(run, "flags"), i, flag) {
        const char *code = flag_name(flag);
        if (!json_object_get(seen, code))
            flag_add_like(flags, flag, "%s: %s", label, flag_message(flag));
        json_object_set(seen, code, json_true());
    }
}

gboolean caveats_cpu_is_estimated(const json_t *run)
{
    RunFigures figures = figures_read(run);
    return figures.components[COMPONENT_CPU].node.basis == BASIS_ESTIMATED &&
           (!figures_have(&figures, COMPONENT_OTHER) ||
            strcmp(figures.components[COMPONENT_OTHER].source, "model") == 0);
}

json_t *caveats_find(const json_t *sides)
{
    json_t *flags = json_array();
    g_autoptr(json_t) seen = json_object();
    const json_t *first = json_array_get(json_object_get(json_array_get(sides, 0), "runs"), 0);
    size_t i = 0, j = 0;
    const json_t *side = NULL, *run = NULL;
    json_array_foreach (sides, i, side) {
        const char *label = comparison_label(i);
        json_array_foreach (json_object_get(side, "runs"), j, run) {
            flag_unlike(flags, FLAG_UNLIKE_HARDWARE, describe_hardware, first, run, label);
            flag_unlike(flags, FLAG_UNLIKE_BASES, describe_bases, first, run, label);
            flag_run(flags, seen, run, label);
            if (caveats_cpu_is_estimated(run) && !flag_is_set(flags, FLAG_ESTIMATED))
                flag_add(flags, FLAG_ESTIMATED,
                         "the processor's energy is estimated from time and CPU use, so its "
                         "difference only restates theirs");
        }
    }
    return flags;
}
