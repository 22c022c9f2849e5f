/* Putting parameters in place of {NAME}. Braces around anything else stay as they are. */
#pragma once

#include "job/tune/space.h"

/* The keys of the result are the words in braces in some texts, in order. */
json_t *template_names(char *const *texts);

/* A command, with each value inside the word where its name stood. */
GStrv template_fill(char *const *words, const Space *space, const json_t *settings);

/* A shell script that takes each value from the variable NAME, so that the shell never parses it.
 */
char *template_script(const char *script, const Space *space);
