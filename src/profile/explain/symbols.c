#include "profile/explain/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>

/* From the C++ ABI, in libstdc++. */
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

struct Symbols {
    GHashTable *sessions; /* a Dwfl for each binary, since their addresses overlap */
};

Symbols *symbols_new(void)
{
    g_unsetenv("DEBUGINFOD_URLS"); /* the end of a job must not wait for a download */
    Symbols *symbols = g_new(Symbols, 1);
    symbols->sessions =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)dwfl_end);
    return symbols;
}

void symbols_free(Symbols *symbols)
{
    g_hash_table_unref(symbols->sessions);
    g_free(symbols);
}

static Dwfl_Module *find_module(Symbols *symbols, const char *binary, uint64_t address)
{
    static const Dwfl_Callbacks callbacks = {
        .find_debuginfo = dwfl_standard_find_debuginfo,
        .section_address = dwfl_offline_section_address,
    };
    Dwfl *session = g_hash_table_lookup(symbols->sessions, binary);
    if (!session) {
        session = dwfl_begin(&callbacks);
        dwfl_report_elf(session, binary, binary, -1, 0, true);
        dwfl_report_end(session, NULL, NULL);
        g_hash_table_insert(symbols->sessions, g_strdup(binary), session);
    }
    return dwfl_addrmodule(session, address);
}

/* Takes off the parameters of "ns::f<int>(int) const". */
static void drop_parameters(char *name)
{
    int depth = 0;
    for (char *c = strrchr(name, ')'); c && c > name; c--) {
        depth += (*c == ')') - (*c == '(');
        if (depth == 0) {
            *c = '\0';
            return;
        }
    }
}

/* Compilers name what they outline and clone "solve._omp_fn.0" or ".omp_outlined.". */
static const char *source_name(const char *symbol)
{
    g_autofree char *name = g_strndup(symbol, strcspn(symbol, "."));
    if (g_str_has_prefix(name, "_Z")) {
        g_autofree char *plain = __cxa_demangle(name, NULL, NULL, NULL);
        if (plain) {
            drop_parameters(plain);
            return g_intern_string(plain);
        }
    }
    const char *in_module = strstr(name, "_MOD_");
    if (in_module)
        return g_intern_string(in_module + strlen("_MOD_"));
    return !*name || g_str_has_prefix(name, "__omp_") ? NULL : g_intern_string(name);
}

/* clang writes no index of addresses, so the units are searched. */
static gboolean find_unit(Dwfl_Module *module, uint64_t address, Dwarf_Die *unit, Dwarf_Addr *at)
{
    Dwarf_Addr bias;
    Dwarf_Die *found = dwfl_module_addrdie(module, address, &bias);
    if (!found || dwarf_haspc(found, address - bias) <= 0) {
        for (found = NULL; (found = dwfl_module_nextcu(module, found, &bias));) {
            if (dwarf_haspc(found, address - bias) > 0)
                break;
        }
    }
    if (found) {
        *unit = *found;
        *at = address - bias;
    }
    return found != NULL;
}

/* A function's first address can have several lines. The first is that of the directive. */
static Dwarf_Line *find_line(Dwarf_Die *unit, Dwarf_Addr address, gboolean is_entry)
{
    Dwarf_Lines *lines;
    size_t n = 0;
    if (is_entry && dwarf_getsrclines(unit, &lines, &n) != 0)
        n = 0;
    for (size_t i = 0; i < n; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        Dwarf_Addr at;
        bool ends;
        if (dwarf_lineaddr(line, &at) == 0 && at == address &&
            dwarf_lineendsequence(line, &ends) == 0 && !ends)
            return line;
    }
    return dwarf_getsrc_die(unit, address);
}

/* The function that was inlined at an address, or NULL. */
static const char *inlined_at(Dwarf_Die *unit, Dwarf_Addr address)
{
    g_autofree Dwarf_Die *scopes = NULL;
    int n = dwarf_getscopes(unit, address, &scopes);
    for (int i = 0; i < n; i++) {
        if (dwarf_tag(&scopes[i]) == DW_TAG_inlined_subroutine && dwarf_diename(&scopes[i]))
            return source_name(dwarf_diename(&scopes[i]));
    }
    return NULL;
}

static void find_source(Dwfl_Module *module, uint64_t address, gboolean is_entry,
                        SourceLocation *place)
{
    Dwarf_Die unit;
    Dwarf_Addr at;
    if (!find_unit(module, address, &unit, &at))
        return;
    Dwarf_Line *line = find_line(&unit, at, is_entry);
    if (line && dwarf_lineno(line, &place->line) == 0 && place->line > 0)
        place->file = g_intern_string(dwarf_linesrc(line, NULL, NULL));
    const char *inlined = is_entry ? NULL : inlined_at(&unit, at);
    if (inlined)
        place->function = inlined;
}

static gboolean is_runtime(const char *name)
{
    const char *const prefixes[] = {"libomp.", "libomp-", "libiomp", "libgomp", "joulery-probe-"};
    for (guint i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(name, prefixes[i]))
            return TRUE;
    }
    return FALSE;
}

gboolean symbols_find(Symbols *symbols, const char *binary, uint64_t address, SourceLocation *place)
{
    g_autofree char *binary_name = g_path_get_basename(binary);
    if (!address || is_runtime(binary_name))
        return FALSE;
    *place = (SourceLocation){0};
    Dwfl_Module *module = find_module(symbols, binary, address);
    GElf_Off offset = 0;
    GElf_Sym entry;
    const char *symbol =
        module ? dwfl_module_addrinfo(module, address, &offset, &entry, NULL, NULL, NULL) : NULL;
    if (symbol && offset < entry.st_size)
        place->function = source_name(symbol);
    if (module)
        find_source(module, address, symbol && offset == 0, place);

    g_autofree char *file_name = place->file ? g_path_get_basename(place->file) : NULL;
    g_autofree char *label =
        file_name ? g_strdup_printf("%s:%d", file_name, place->line)
                  : g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", binary_name, address);
    place->label = g_intern_string(label);
    return TRUE;
}
