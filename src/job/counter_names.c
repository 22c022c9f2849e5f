#include "job/counter_names.h"

#include <string.h>

#include "base/error.h"

#define MAX_TERMS 256

/* Other spellings, PAPI's presets, and our own sets. */
static const char *const ALIASES[][2] = {
    {"basic", COUNTERS_FOR_TAGS},
    {"cache", "instructions,cache-references,cache-misses,L1-dcache-loads,L1-dcache-load-misses"},
    {"tlb", "instructions,dTLB-loads,dTLB-load-misses,iTLB-load-misses"},
    {"memory", "cache-misses"},
    {"all", "basic,cache,tlb,branches,branch-misses,flops"},
    {"cpu-cycles", "cycles"},
    {"branch-instructions", "branches"},
    {"faults", "page-faults"},
    {"cs", "context-switches"},
    {"migrations", "cpu-migrations"},
    {"PAPI_TOT_CYC", "cycles"},
    {"PAPI_REF_CYC", "ref-cycles"},
    {"PAPI_TOT_INS", "instructions"},
    {"PAPI_BR_INS", "branches"},
    {"PAPI_BR_MSP", "branch-misses"},
    {"PAPI_LD_INS", "L1-dcache-loads"},
    {"PAPI_SR_INS", "L1-dcache-stores"},
    {"PAPI_L1_DCR", "L1-dcache-loads"},
    {"PAPI_L1_DCW", "L1-dcache-stores"},
    {"PAPI_L1_DCM", "L1-dcache-load-misses"},
    {"PAPI_L1_LDM", "L1-dcache-load-misses"},
    {"PAPI_L1_STM", "L1-dcache-store-misses"},
    {"PAPI_L1_ICM", "L1-icache-load-misses"},
    {"PAPI_L1_TCM", "L1-dcache-load-misses,L1-icache-load-misses"},
    {"PAPI_L3_TCA", "cache-references"},
    {"PAPI_L3_TCM", "cache-misses"},
    {"PAPI_L3_LDM", "LLC-load-misses"},
    {"PAPI_TLB_DM", "dTLB-load-misses"},
    {"PAPI_TLB_IM", "iTLB-load-misses"},
    {"PAPI_TLB_TL", "dTLB-load-misses,iTLB-load-misses"},
    {"PAPI_RES_STL", "stalled-cycles-backend"},
    {"PAPI_FP_OPS", "flops"},
    {"PAPI_DP_OPS", "flops-double"},
    {"PAPI_SP_OPS", "flops-single"},
};

/* libpfm4 knows which of these a processor has. Intel counts instructions, by their width, and a
 * fused multiply-add as two. AMD counts operations, of either precision. */
static const struct {
    const char *event;
    const char *precision;
    double weight;
} FLOP_EVENTS[] = {
    {"FP_ARITH_INST_RETIRED:SCALAR_DOUBLE", "flops-double", 1},
    {"FP_ARITH_INST_RETIRED:128B_PACKED_DOUBLE", "flops-double", 2},
    {"FP_ARITH_INST_RETIRED:256B_PACKED_DOUBLE", "flops-double", 4},
    {"FP_ARITH_INST_RETIRED:512B_PACKED_DOUBLE", "flops-double", 8},
    {"FP_ARITH_INST_RETIRED:SCALAR_SINGLE", "flops-single", 1},
    {"FP_ARITH_INST_RETIRED:128B_PACKED_SINGLE", "flops-single", 4},
    {"FP_ARITH_INST_RETIRED:256B_PACKED_SINGLE", "flops-single", 8},
    {"FP_ARITH_INST_RETIRED:512B_PACKED_SINGLE", "flops-single", 16},
    {"RETIRED_SSE_AVX_FLOPS:ANY", "flops", 1},
};

static void add_flops(GArray *terms, const char *name)
{
    guint before = terms->len;
    for (size_t i = 0; i < G_N_ELEMENTS(FLOP_EVENTS); i++) {
        CounterTerm term = {name, .weight = FLOP_EVENTS[i].weight};
        if (g_str_has_prefix(FLOP_EVENTS[i].precision, name) &&
            pmu_event_named(FLOP_EVENTS[i].event, &term.event))
            g_array_append_val(terms, term);
    }
    if (terms->len == before)
        g_array_append_val(terms, ((CounterTerm){name}));
}

static gboolean add_list(GArray *terms, const char *list, GError **error);

static gboolean add_name(GArray *terms, const char *written, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ALIASES); i++) {
        if (g_ascii_strcasecmp(ALIASES[i][0], written) == 0)
            return add_list(terms, ALIASES[i][1], error);
    }
    g_autofree char *lower = g_ascii_strdown(written, -1);
    CounterTerm term = {g_intern_string(lower), .weight = 1};
    for (guint i = 0; i < terms->len; i++) {
        if (g_array_index(terms, CounterTerm, i).name == term.name)
            return TRUE;
    }
    if (g_strv_contains((const char *[]){"flops", "flops-double", "flops-single", NULL}, lower))
        add_flops(terms, term.name);
    else if (pmu_event_named(lower, &term.event))
        g_array_append_val(terms, term);
    else
        return error_input(error,
                           "--counters: no event '%s' here; try 'all', or a name from 'perf "
                           "list' (a processor's own names need libpfm4)",
                           written);
    return terms->len <= MAX_TERMS ||
           error_input(error, "--counters: more than %d events", MAX_TERMS);
}

static gboolean add_list(GArray *terms, const char *list, GError **error)
{
    g_auto(GStrv) names = g_strsplit_set(list, ", ", -1);
    for (char **name = names; *name; name++) {
        if (**name && !add_name(terms, *name, error))
            return FALSE;
    }
    return TRUE;
}

GArray *counter_terms(const char *list, GError **error)
{
    g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(CounterTerm));
    return add_list(terms, list, error) ? g_steal_pointer(&terms) : NULL;
}
