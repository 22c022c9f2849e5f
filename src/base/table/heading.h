/* The names in a table's header. For the table reader's own use. */
#pragma once

#include <glib.h>

typedef enum {
    MATCH_NONE,
    MATCH_WITHOUT_UNIT, /* "Power [kW]" for "power" */
    MATCH_LOOSE,        /* "TDP (W)" for "tdp_w" */
    MATCH_EXACT,
} HeadingMatch;

/* `name` may hold alternatives, as "tdp_w|tdp". */
HeadingMatch heading_match(const char *heading, const char *name);

/* The text in the brackets that end a heading, or NULL. */
char *heading_unit(const char *heading);

/* Whether a cell below a heading holds a unit and not a value: "kW", "[any]", "(any)". */
gboolean heading_is_unit(const char *cell);
