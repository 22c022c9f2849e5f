/* A machine's description: INI sections named [KIND ID].
 *
 * A section with `count = N` stands for N sections. In its name and values, {n} is the index, {x}
 * the index in hexadecimal, and {n/2} and {n%2} the quotient and remainder. Later files override
 * earlier ones key by key, and `present = false` drops a section.
 *
 * Every mistake in a description ends the program with a message that names the section.
 */
#pragma once

#include <glib.h>

typedef struct {
    const char *name; /* "rapl intel-rapl:0" */
    const char *id;   /* "intel-rapl:0", or "" */
} Section;

/* Adds a file, after those that its `[machine] extends` lists. */
void description_add(const char *path);

/* Calls `build` for each section of a kind, and refuses keys that it did not ask for. */
void description_build(const char *kind, void (*build)(const Section *section));

/* Refuses sections that nothing was built from. */
void description_finish(void);

/* Each key can be taken once. Texts last as long as the program. */
const char *section_text(const Section *section, const char *key, const char *fallback);
const char *section_required(const Section *section, const char *key);
double section_number(const Section *section, const char *key, double fallback);
gboolean section_flag(const Section *section, const char *key, gboolean fallback);

/* The words of a value, none if it is absent. The caller frees them. */
GStrv section_words(const Section *section, const char *key);

G_GNUC_NORETURN void section_refuse(const Section *section, const char *format, ...)
    G_GNUC_PRINTF(2, 3);

/* FALSE unless the whole text is a finite number that is not negative. */
gboolean parse_number(const char *text, double *value);
