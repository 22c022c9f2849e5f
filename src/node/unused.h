/* What the node has, or the site has asked for, that the daemon does not use. */
#pragma once

#include "node/node.h"

/* The site's settings that are not in force, as an array of sentences. */
json_t *unused_settings(Node *node);

/* Those, and the sensors that give the daemon no readings. The monitor must be running. */
json_t *unused_sensors_and_settings(Node *node);
