/* The languages and lessons of languages.conf, as overridden by the [language NAME] and
 * [lesson NAME] sections of joulery.conf. docs/portal-admin.md lists their keys. */
#pragma once

#include "base/config.h"
#include "base/json.h"

typedef struct {
    json_t *descriptions; /* by name: what GET /api/languages says of each */
    json_t *recipes; /* by name: compile, run, environment, folders and devices, as in a job spec */
    json_t *lessons; /* an array of programs */
    json_t *plain;   /* the recipe of a sandbox with no language in it */
} Languages;

Languages *languages_load(const Config *site, GError **error);
void languages_free(Languages *languages);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Languages, languages_free)

/* A language's name, from its name or its title in any letter case. NULL if there is none. */
const char *languages_find(const Languages *languages, const char *text);
