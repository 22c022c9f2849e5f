#include "model/pass_json.h"

#include <math.h>

#include "base/error.h"

static const char *const ACCESS_KEYS[PASS_N_LEVELS] = {"l1_w", "l2_w", "l3_w", "memory_w"};

json_t *pass_to_json(const PassModel *model)
{
    const Scaling *scaling = &model->scaling;
    const Response *response = &model->response;
    json_t *profile = json_pack("{sf}", "time_s", model->time_s);
    if (scaling_is_known(scaling))
        json_object_set_new(profile, "scaling",
                            json_pack("{ss sf so*}", "form",
                                      isinf(scaling->variance) ? "amdahl" : "downey", "parallelism",
                                      scaling->parallelism, "variance",
                                      json_real(scaling->variance)));
    if (response->low_ghz > 0)
        json_object_set_new(profile, "clock",
                            json_pack("{sf sf sf}", "low", response->low_ghz, "knee",
                                      response->knee_ghz, "cpu_part", response->cpu_part));
    if (response_has_power(response)) {
        json_t *power = json_pack("{sf sf sf}", "base_w", response->base_w, "cubic_w",
                                  response->cubic_w, "linear_w", response->linear_w);
        for (int level = 0; level < PASS_N_LEVELS; level++)
            json_object_set_new(power, ACCESS_KEYS[level], json_real(response->access_w[level]));
        json_object_set_new(profile, "power", power);
    }
    return profile;
}

gboolean pass_from_json(const json_t *profile, PassModel *model)
{
    const json_t *scaling = json_object_get(profile, "scaling");
    const json_t *clock = json_object_get(profile, "clock");
    const json_t *power = json_object_get(profile, "power");
    gboolean is_amdahl = g_str_equal(json_get_string(scaling, "form", ""), "amdahl");
    *model = (PassModel){json_get_number(profile, "time_s"),
                         {json_get_number(scaling, "parallelism"),
                          is_amdahl ? INFINITY : json_get_number(scaling, "variance")},
                         {.low_ghz = json_get_number(clock, "low"),
                          .knee_ghz = json_get_number(clock, "knee"),
                          .cpu_part = json_get_number(clock, "cpu_part"),
                          .cubic_w = json_get_number(power, "cubic_w"),
                          .linear_w = json_get_number(power, "linear_w"),
                          .base_w = json_get_number(power, "base_w")}};
    Response *response = &model->response;
    double least = MIN(MIN(response->cubic_w, response->linear_w),
                       MIN(response->base_w, model->scaling.variance));
    for (int level = 0; level < PASS_N_LEVELS; level++) {
        response->access_w[level] = json_get_number(power, ACCESS_KEYS[level]);
        least = MIN(least, response->access_w[level]);
    }
    return least >= 0 && (!scaling || model->scaling.parallelism >= 1) &&
           (!clock || (response->low_ghz > 0 && response->knee_ghz >= response->low_ghz &&
                       response->cpu_part >= 0 && response->cpu_part <= 100));
}

GHashTable *profiles_from_json(const json_t *document, const char *name, GError **error)
{
    const json_t *profiles = json_object_get(document, "profiles");
    if (json_get_number(document, "format") != PROFILES_FORMAT || !json_is_array(profiles)) {
        error_input(error, "%s is not a file of profiles in format %d (see 'joulery fit')", name,
                    PROFILES_FORMAT);
        return NULL;
    }
    g_autoptr(GHashTable) models = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (size_t i = 0; i < json_array_size(profiles); i++) {
        const char *app = json_get_string(json_array_get(profiles, i), "app", "");
        PassModel *model = g_new(PassModel, 1);
        gboolean is_first = g_hash_table_insert(models, g_strdup(app), model);
        if (!is_first || !pass_from_json(json_array_get(profiles, i), model)) {
            error_input(error, "%s: the profile of '%s' %s", name, app,
                        is_first ? "has a figure out of its range"
                                 : "is there twice: fit one machine's runs at a time");
            return NULL;
        }
    }
    return g_steal_pointer(&models);
}
