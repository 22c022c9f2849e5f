#include "job/tune/binary.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "base/subprocess.h"

#define STARTS_OTHER_CODE "^(dlopen|exec[lv]p?e?|posix_spawnp?|system|popen|Py_BytesMain)$"

/* Adds the dynamic symbols that a file defines, or those that it lacks. FALSE if it has none. */
static gboolean read_symbols(const char *path, gboolean defined, json_t *names)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    gboolean has_symbols = FALSE;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Sym symbol;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
            continue;
        for (int i = 1; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
            has_symbols = TRUE;
            if ((symbol.st_shndx != SHN_UNDEF) == defined)
                json_object_set(names, elf_strptr(elf, header.sh_link, symbol.st_name),
                                json_true());
        }
    }
    elf_end(elf);
    if (file >= 0)
        close(file);
    return has_symbols;
}

static void add_libraries(Binary *binary, char *program)
{
    g_auto(SubprocessResult) ldd = {0};
    if (!subprocess_run((char *[]){"ldd", program, NULL}, NULL, &ldd, NULL)) {
        binary->is_opaque = TRUE;
        return;
    }
    g_autoptr(GRegex) line = g_regex_new("=> (.+) \\(0x", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(line, ldd.out, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *path = g_match_info_fetch(match, 1);
        if (g_regex_match_simple("/libi?omp[^/a-z]*\\.so[^/]*$", path, G_REGEX_RAW, 0))
            binary->runtime = RUNTIME_LLVM;
        else if (g_regex_match_simple("/libgomp[^/]*$", path, G_REGEX_RAW, 0))
            binary->runtime = MAX(binary->runtime, RUNTIME_GNU);
        else
            read_symbols(path, FALSE, binary->imports);
    }
}

GStrv binary_programs(char *const *command)
{
    GPtrArray *paths = g_ptr_array_new();
    for (; *command; command++) {
        char *path = g_find_program_in_path(*command);
        if (path)
            g_ptr_array_add(paths, path);
    }
    g_ptr_array_add(paths, NULL);
    return (GStrv)g_ptr_array_free(paths, FALSE);
}

Binary binary_inspect(char *const *command)
{
    Binary binary = {json_object()};
    g_auto(GStrv) programs = binary_programs(command);
    for (char **program = programs; *program; program++) {
        g_auto(Binary) own = {json_object()};
        gboolean is_dynamic = read_symbols(*program, FALSE, own.imports);
        binary.is_opaque |= !is_dynamic || binary_imports(&own, STARTS_OTHER_CODE);
        json_object_update(binary.imports, own.imports);
        if (is_dynamic)
            add_libraries(&binary, *program);
    }
    return binary;
}

void binary_clear(Binary *binary)
{
    json_decref(binary->imports);
}

gboolean binary_imports(const Binary *binary, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    for (void *each = json_object_iter(binary->imports); each;
         each = json_object_iter_next(binary->imports, each)) {
        if (g_regex_match(regex, json_object_iter_key(each), 0, NULL))
            return TRUE;
    }
    return FALSE;
}

json_t *binary_exports(const char *path)
{
    json_t *names = json_object();
    read_symbols(path, TRUE, names);
    return names;
}
