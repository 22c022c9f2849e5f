/* Text for terminals. */
#pragma once

#include <glib.h>
#include <stdio.h>

/* A copy that is safe to print: valid UTF-8, with control characters written as escapes. */
char *text_printable(const char *text);

/* A command as it could be typed into a shell, printable and cut to `width` characters. */
char *text_command_line(char *const *words, int width);

/* A key that is the same for names that differ only in letter case or in Unicode normalisation. */
char *text_folded(const char *name);

/* Text made fit for a file name: "Xeon Gold (2)" gives "xeon-gold-2". */
char *text_slug(const char *text);

/* Rows of cells, printed in aligned columns. `align` has an 'l' or an 'r' for each column:
 *
 *     g_autoptr(TextGrid) grid = text_grid_new("lr");
 *     text_grid_cell(grid, "%s", name);
 *     text_grid_cell(grid, "%d", count);
 *     text_grid_print(grid, "  ", stdout);
 */
typedef struct TextGrid TextGrid;

TextGrid *text_grid_new(const char *align);
void text_grid_free(TextGrid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TextGrid, text_grid_free)

/* Adds the next cell, made printable. A row ends after its last column. */
void text_grid_cell(TextGrid *grid, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds a whole row: one string for each column. */
void text_grid_row(TextGrid *grid, ...);

void text_grid_print(const TextGrid *grid, const char *indent, FILE *stream);

/* Whether a stream is a terminal that may be given colour. */
gboolean text_wants_colour(FILE *stream);
