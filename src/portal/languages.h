/* The languages and lessons of languages.conf, with the site's [language NAME] and [lesson NAME]
 * laid over them. docs/portal-admin.md lists their keys. */
#pragma once

#include "base/config.h"
#include "base/json.h"

typedef struct {
    json_t *offers;  /* by name: what the API tells of each */
    json_t *recipes; /* by name: compile, run, environment, folders and devices, as for an order */
    json_t *lessons; /* an array of programs */
    json_t *plain;   /* the recipe of a sandbox with no language in it */
} Languages;

Languages *languages_load(const Config *site, GError **error);
void languages_free(Languages *languages);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Languages, languages_free)

/* The name under which a language is known, from that or its title in any letter case, or NULL. */
const char *languages_find(const Languages *languages, const char *text);
