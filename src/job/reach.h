/* Which other nodes a job's launchers can have started work on. */
#pragma once

#include "base/json.h"

typedef struct {
    json_t *nodes;        /* an object whose keys are the names */
    const char *launcher; /* one that surely left this node, for nodes that it does not name */
} Reach;

gboolean reach_is_launcher(const char *program);

/* Takes note of a command, if it is a launcher. */
void reach_add_command(Reach *reach, char *const *arguments);

/* Sets a record's "expected_nodes" and "remote_launcher". */
void reach_describe(const Reach *reach, json_t *record);
