/* What a tag's runs must have in common to be compared, and the settings to choose among. */
#pragma once

#include "base/protocol/settings.h"
#include "plan/tags/history.h"

typedef struct {
    const char *node_type;
    const char *size;
    Control control; /* the one that is varied */
    Settings fixed;  /* the values of the others */
    double default_setting;
    int n_devices;   /* on a node, that the control acts on */
    GArray *choices; /* doubles, in rising order */
} TagScope;

void tag_scope_clear(TagScope *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TagScope, tag_scope_clear)

SettingKind tag_scope_kind(const TagScope *scope);

/* Takes the default, the devices and the choices from an object that has them: one control of the
 * daemon's offer, a run's "policy", or a learned model. */
void tag_scope_take_offer(TagScope *scope, const json_t *offer);

/* The scope that a stored run was in. Its strings are the summary's. */
TagScope tag_scope_of_run(const json_t *summary);

gboolean tag_scope_has_run(const TagScope *scope, const json_t *summary);

/* What a tag can learn from a run. The power is that of one whole node. */
TagRun tag_scope_run(const TagScope *scope, const json_t *summary);

/* Whether a sensor showed the power that the control acts on. */
gboolean tag_scope_is_measured(const TagScope *scope, const json_t *summary);
