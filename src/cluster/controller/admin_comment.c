#include "cluster/controller/admin_comment.h"

#include <math.h>
#include <string.h>

#include "plan/tags/energy_options.h"

/* job_submit.lua looks for ",size=", so that key must not come first. */
static const struct {
    const char *key;
    glong offset;
} PLAN_KEYS[] = {
    {"min", G_STRUCT_OFFSET(JobPlan, min_nodes)},      {"max", G_STRUCT_OFFSET(JobPlan, max_nodes)},
    {"begin", G_STRUCT_OFFSET(JobPlan, begin_unix_s)}, {"tasks", G_STRUCT_OFFSET(JobPlan, n_tasks)},
    {"size", G_STRUCT_OFFSET(JobPlan, size)},          {"limit", G_STRUCT_OFFSET(JobPlan, limit_s)},
};

JobPlan job_plan_parse(const char *comment)
{
    g_autofree char *text = admin_comment_get(comment, COMMENT_PLAN);
    g_autoptr(json_t) values = energy_options_parse(text);
    JobPlan plan = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(PLAN_KEYS); i++) {
        guint64 number = 0;
        gboolean is_given = g_ascii_string_to_unsigned(
            json_get_string(values, PLAN_KEYS[i].key, ""), 10, 0, G_MAXUINT32, &number, NULL);
        G_STRUCT_MEMBER(double, &plan, PLAN_KEYS[i].offset) = is_given ? (double)number : NAN;
    }
    return plan;
}

char *job_plan_format(const JobPlan *plan)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(PLAN_KEYS); i++) {
        double value = G_STRUCT_MEMBER(double, plan, PLAN_KEYS[i].offset);
        if (!isnan(value))
            g_string_append_printf(text, "%s%s=%.0f", text->len ? "," : "", PLAN_KEYS[i].key,
                                   value);
    }
    return g_string_free(text, text->len == 0);
}

static gboolean has_key(const char *word, const char *key)
{
    return g_str_has_prefix(word, key) && word[strlen(key)] == '=';
}

char *admin_comment_get(const char *comment, const char *key)
{
    g_auto(GStrv) words = g_strsplit(comment ? comment : "", " ", -1);
    for (char **word = words; *word; word++) {
        if (has_key(*word, key))
            return g_strdup(*word + strlen(key) + 1);
    }
    return NULL;
}

char *admin_comment_set(const char *comment, const char *key, const char *value)
{
    g_auto(GStrv) words = g_strsplit(comment ? comment : "", " ", -1);
    GString *text = g_string_new(NULL);
    for (char **word = words; *word; word++) {
        if (**word && !has_key(*word, key))
            g_string_append_printf(text, "%s ", *word);
    }
    if (value)
        g_string_append_printf(text, "%s=%s", key, value);
    return g_strchomp(g_string_free(text, FALSE));
}
