/* Finds joulery's other files. An installed tree can be moved, so paths are relative to the running
 * program. */
#pragma once

#include <glib.h>

/* The absolute path of a file in the tree: install_path("libexec/joulery", "joulery-estimate"). */
char *install_path(const char *folder, const char *name);
