/* Checks every sensor that `joulery sensors` lists, idle and under load.
 *
 * A survey is an object with each measured channel by its name, and its median "power_w".
 */
#pragma once

#include "base/json.h"

/* `sysroot` may be NULL. */
json_t *channel_check_survey(const char *sysroot, GError **error);

gboolean channel_check_has_sensor(json_t *survey);

/* Gives a power to perf's channels, which joulery leaves unread where powercap works. */
void channel_check_add_perf(json_t *survey);

/* Measures a short run, and checks that no sensor stopped or restarted in it. */
gboolean channel_check_run(json_t *results, GError **error);

/* Checks the channels against limits, against the idle survey, and against each other. */
void channel_check_compare(json_t *idle, json_t *busy, json_t *results);

void channel_check_print(json_t *idle, json_t *busy, FILE *stream);
