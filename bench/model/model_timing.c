/* Prints the best CPU times, in seconds, of the power model and of two ways to read a table. */
#include <csv.h>
#include <math.h>
#include <time.h>

#include "base/table/table.h"
#include "meter/sensors/machine.h"

#define ROUNDS 7

static const char *path;
static Sysroot *root;
static MachineFacts facts;
static volatile double sink;

static void describe(void)
{
    facts = machine_describe(root);
}

static void evaluate(void)
{
    sink = node_model_for(&facts).wall.power_w[0];
}

static void read_with_table(void)
{
    g_autoptr(Table) table = table_open(path, &(TableOptions){0}, NULL);
    while (table_next(table)) {
        for (int column = 0; column < table_n_columns(table); column++)
            sink = table_number(table, column);
    }
    g_assert(table_finish(table, NULL));
}

static void convert(void *cell, G_GNUC_UNUSED size_t length, G_GNUC_UNUSED void *data)
{
    sink = g_ascii_strtod(cell, NULL);
}

static void read_with_libcsv(void)
{
    static char block[1 << 17];
    struct csv_parser parser;
    csv_init(&parser, CSV_APPEND_NULL);
    FILE *file = fopen(path, "r");
    g_assert(file);
    for (size_t n; (n = fread(block, 1, sizeof block, file)) > 0;)
        csv_parse(&parser, block, n, convert, NULL, NULL);
    fclose(file);
    csv_free(&parser);
}

static double cpu_time_s(void (*function)(void), int calls)
{
    clock_t start = clock();
    for (int i = 0; i < calls; i++)
        function();
    return (double)(clock() - start) / CLOCKS_PER_SEC / calls;
}

int main(int argc, char **argv)
{
    g_assert(argc == 2);
    path = argv[1];
    root = sysroot_new(NULL, NULL);
    double best_s[] = {INFINITY, INFINITY, INFINITY, INFINITY};
    for (int round = 0; round < ROUNDS; round++) {
        best_s[0] = fmin(best_s[0], cpu_time_s(describe, 200));
        best_s[1] = fmin(best_s[1], cpu_time_s(evaluate, 200));
        best_s[2] = fmin(best_s[2], cpu_time_s(read_with_table, 1));
        best_s[3] = fmin(best_s[3], cpu_time_s(read_with_libcsv, 1));
    }
    printf("%g %g %g %g\n", best_s[0], best_s[1], best_s[2], best_s[3]);
    return 0;
}
