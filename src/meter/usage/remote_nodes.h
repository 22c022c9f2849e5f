/* Which other nodes a job's launchers can have started work on. */
#pragma once

#include "base/json.h"

typedef struct {
    json_t *nodes;        /* an object whose keys are the names */
    const char *launcher; /* a launcher that certainly used other nodes, without naming them */
} RemoteNodes;

gboolean remote_nodes_is_launcher(const char *program);

/* Takes note of a command, if it is a launcher. */
void remote_nodes_add_command(RemoteNodes *remote, char *const *arguments);

/* Sets a record's "expected_nodes" and "remote_launcher". */
void remote_nodes_describe(const RemoteNodes *remote, json_t *record);
