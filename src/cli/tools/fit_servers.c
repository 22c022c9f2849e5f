/* Derives the server model from SPECpower results, or validates it. */
#include <math.h>

#include "cli/cli.h"
#include "model/fit/servers.h"
#include "model/tables/machines.h"

#define VALIDATION_FOLDS 10
#define FEWEST_CPU_MODELS 50

static const Usage USAGE = {
    .name = "fit-servers",
    .operands = "SERVERS.csv",
    .min_operands = 1,
    .max_operands = 1,
    .description =
        "Fits the server model to a table with the columns of 'joulery estimate' and the\n"
        "watts p0, p10 ... p100, and prints it as C.",
    .examples = "  fit-servers specpower.csv > src/model/server_coefficients.c\n",
};

static gboolean read_servers(const char *path, GArray *servers, GError **error)
{
    MachineTable machines;
    if (!machine_table_open(&machines, path, (TableOptions){0}, error))
        return FALSE;
    g_autoptr(Table) table = machines.table;
    int columns[MODEL_LEVELS];
    for (int level = 0; level < MODEL_LEVELS; level++) {
        g_autofree char *name = g_strdup_printf("p%d", 10 * level);
        if (!table_require(table, name, &columns[level], error))
            return FALSE;
    }

    g_autoptr(GPtrArray) cpus = g_ptr_array_new_with_free_func(g_free);
    while (table_next(table)) {
        guint cpu_model = cpus->len;
        const char *cpu = machine_table_cpu(&machines);
        if (!g_ptr_array_find_with_equal_func(cpus, cpu, g_str_equal, &cpu_model))
            g_ptr_array_add(cpus, g_strdup(cpu));
        MeasuredServer server = {machine_table_spec(&machines), (int)cpu_model};
        for (int level = 0; level < MODEL_LEVELS; level++) {
            server.power_w[level] = table_quantity(table, columns[level], UNIT_W, "W");
            if (!(server.power_w[level] > 0))
                table_reject(table, columns[level], "is not a positive power");
        }
        g_array_append_val(servers, server);
    }
    return table_finish(table, error) &&
           (cpus->len >= FEWEST_CPU_MODELS ||
            error_input(error, "%s has fewer than %d CPU models", path, FEWEST_CPU_MODELS));
}

static void print_values(const char *label, const double *values, int n)
{
    printf("    %s{", label);
    for (int i = 0; i < n; i++)
        printf("%s%.8g", i == 0 ? "" : i % 6 ? ", " : ",\n        ", values[i]);
    puts("},");
}

static void print_model(const ServerModel *model)
{
    puts("/* Written by src/cli/tools/fit_servers.c; do not edit. Derived from SPEC's published\n"
         " * SPECpower_ssj2008 results, as tidied by Green Coding Solutions (cloud-energy, MIT). "
         "*/\n"
         "#include \"model/server.h\"\n\n"
         "/* clang-format off */\n"
         "const ServerModel SERVER_MODEL = {");
    print_values(".traits.mean = ", model->traits.mean, N_TRAITS);
    puts("    .traits.covariance = {");
    for (int trait = 0; trait < N_TRAITS; trait++)
        print_values("   ", model->traits.covariance[trait], N_TRAITS);
    puts("    },");
    print_values(".lowest = ", model->lowest, N_TRAITS);
    print_values(".highest = ", model->highest, N_TRAITS);
    puts("    .weights = {");
    for (int level = 0; level < MODEL_LEVELS; level++)
        print_values("   ", model->weights[level], SERVER_TERMS);
    puts("    },");
    print_values(".margin = ", model->margin, MODEL_LEVELS);
    puts("};");
}

/* Which specifications a trial leaves empty. */
enum {
    NO_CPU = 1,
    NO_YEAR = 2,
    NO_CHIPS = 4,
    NO_CORES = 8,
    NO_MHZ = 16,
    NO_TDP = 32,
    NO_RAM = 64,
    NO_SPECS = 127,
};

typedef struct {
    const char *name;
    int hidden;
    double error; /* these three are sums, over machines and load levels */
    double covered;
    double count;
} Validation;

static void try_server(Validation *trial, const ServerModel *model, const MeasuredServer *server)
{
    MachineSpec spec = server->spec;
    int hidden = trial->hidden;
    spec.cpu = hidden & NO_CPU ? (CpuIdentity){0} : spec.cpu;
    spec.year *= !(hidden & NO_YEAR);
    spec.chips *= !(hidden & NO_CHIPS);
    spec.cores *= !(hidden & NO_CORES);
    spec.threads *= !(hidden & NO_CORES);
    spec.mhz *= !(hidden & NO_MHZ);
    spec.tdp_w *= !(hidden & NO_TDP);
    spec.ram_gb *= !(hidden & NO_RAM);

    WallEstimate estimate = server_estimate(model, &spec);
    for (int level = 0; level < MODEL_LEVELS; level++) {
        double ratio = estimate.power_w[level] / server->power_w[level];
        trial->error += fabs(ratio - 1);
        trial->covered += fmax(ratio, 1 / ratio) <= estimate.spread[level];
        trial->count++;
    }
}

static json_t *trial_json(const Validation *trial)
{
    return json_pack("{ss sf sf}", "trial", trial->name, "error_percent",
                     100 * trial->error / trial->count, "covered_percent",
                     100 * trial->covered / trial->count);
}

static Validation try_the_future(const GArray *servers)
{
    Validation trial = {.name = "2020 to 2022, from earlier years"};
    const MeasuredServer *all = (const MeasuredServer *)(const void *)servers->data;
    g_autoptr(GArray) past = g_array_new(FALSE, FALSE, sizeof *all);
    for (guint i = 0; i < servers->len; i++)
        g_array_append_vals(past, &all[i], all[i].spec.year < 2020);
    ServerModel model = servers_fit(past);
    for (guint i = 0; i < servers->len; i++) {
        if (all[i].spec.year >= 2020)
            try_server(&trial, &model, &all[i]);
    }
    return trial;
}

/* Cross-validation: the whole fit, with its margins, is repeated without the CPU models that it
 * is tested on. */
static json_t *validate(const GArray *servers)
{
    Validation trials[] = {
        {"every column", 0},
        {"no year", NO_YEAR},
        {"no cpu or make", NO_CPU},
        {"no tdp_w", NO_TDP},
        {"no ram_gb", NO_RAM},
        {"no chips", NO_CHIPS},
        {"no year or tdp_w", NO_YEAR | NO_TDP},
        {"no cpu, make or year", NO_CPU | NO_YEAR},
        {"only cpu and chips", NO_SPECS & ~(NO_CPU | NO_CHIPS)},
        {"only cores and threads", NO_SPECS & ~NO_CORES},
        {"nothing", NO_SPECS},
    };
    for (int fold = 0; fold < VALIDATION_FOLDS; fold++) {
        g_autoptr(GArray) seen = servers_fold(servers, fold, VALIDATION_FOLDS, FALSE);
        g_autoptr(GArray) unseen = servers_fold(servers, fold, VALIDATION_FOLDS, TRUE);
        ServerModel model = servers_fit(seen);
        for (guint i = 0; i < unseen->len; i++) {
            for (size_t t = 0; t < G_N_ELEMENTS(trials); t++)
                try_server(&trials[t], &model, &g_array_index(unseen, MeasuredServer, i));
        }
    }
    json_t *results = json_array();
    for (size_t t = 0; t < G_N_ELEMENTS(trials); t++)
        json_array_append_new(results, trial_json(&trials[t]));
    Validation future = try_the_future(servers);
    json_array_append_new(results, trial_json(&future));
    return results;
}

int main(int argc, char **argv)
{
    gboolean validates = FALSE;
    GOptionEntry options[] = {
        {"validate", 0, 0, G_OPTION_ARG_NONE, &validates,
         "Print the errors on held-out CPU models instead, as JSON", NULL},
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) servers = g_array_new(FALSE, FALSE, sizeof(MeasuredServer));
    if (!cli_parse(&USAGE, options, &argc, &argv, &error) ||
        !read_servers(argv[1], servers, &error))
        return cli_fail(error);

    if (validates) {
        g_autoptr(json_t) results = validate(servers);
        return cli_print_json(results);
    }
    ServerModel model = servers_fit(servers);
    print_model(&model);
    return cli_done();
}
