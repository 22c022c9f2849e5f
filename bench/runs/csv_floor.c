/* The least that reading a log can cost: libcsv splits it, and every cell is parsed as a number. */
#include <csv.h>
#include <glib.h>

static void add_cell(void *cell, G_GNUC_UNUSED size_t length, void *sum)
{
    *(double *)sum += g_ascii_strtod(cell, NULL);
}

int main(int argc, char **argv)
{
    FILE *file = argc == 3 ? fopen(argv[1], "re") : NULL;
    if (!file)
        return 2;
    struct csv_parser parser;
    csv_init(&parser, CSV_APPEND_NULL);
    csv_set_delim(&parser, *argv[2]);
    static char block[1 << 17];
    double sum = 0;
    for (size_t n; (n = fread(block, 1, sizeof block, file));)
        csv_parse(&parser, block, n, add_cell, NULL, &sum);
    csv_free(&parser);
    printf("%g\n", sum);
    return fclose(file);
}
