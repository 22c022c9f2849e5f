#include "model/cpu.h"

#include <fnmatch.h>
#include <string.h>

#define NAME_SIZE 128

/* A name matches the first row whose brand it contains, if what follows the brand fits the
 * pattern. */
typedef struct {
    const char *brand;
    const char *pattern;
    CpuIdentity identity;
} Line;

static const Line LINES[] = {
    {"epyc", "7??1*", {MAKE_AMD, MARKET_SERVER, 2017, 3}},
    {"epyc", "7??2*", {MAKE_AMD, MARKET_SERVER, 2019, 3}},
    {"epyc", "7??3*", {MAKE_AMD, MARKET_SERVER, 2021, 3}},
    {"epyc", "[89]??4*", {MAKE_AMD, MARKET_SERVER, 2023, 3}},
    {"epyc", "[89]??5*", {MAKE_AMD, MARKET_SERVER, 2024, 3}},
    {"epyc", "4???*", {MAKE_AMD, MARKET_SERVER, 2024, 1}},
    {"epyc", "*", {MAKE_AMD, MARKET_SERVER, 0, 3}},
    {"opteron", "[46]1*", {MAKE_AMD, MARKET_SERVER, 2010}},
    {"opteron", "[46]2*", {MAKE_AMD, MARKET_SERVER, 2011}},
    {"opteron", "[346]3*", {MAKE_AMD, MARKET_SERVER, 2012}},
    {"opteron", "*", {MAKE_AMD, MARKET_SERVER, 2009}},
    {"threadripper", "*", {MAKE_AMD, MARKET_DESKTOP, .tdp_w = 250}},
    {"ryzen", "*[0-9][0-9][0-9]u*", {MAKE_AMD, MARKET_LAPTOP, .tdp_w = 18}},
    {"ryzen", "*[0-9][0-9][0-9]h*", {MAKE_AMD, MARKET_LAPTOP, .tdp_w = 45}},
    {"ryzen", "ai*", {MAKE_AMD, MARKET_LAPTOP, .tdp_w = 28}},
    {"ryzen", "*[0-9][0-9][0-9]x*", {MAKE_AMD, MARKET_DESKTOP, .tdp_w = 120}},
    {"ryzen", "*", {MAKE_AMD, MARKET_DESKTOP, .tdp_w = 65}},
    {"athlon", "*", {MAKE_AMD, MARKET_DESKTOP, .tdp_w = 50}},

    /* QEMU gives these names to the processors of servers. */
    {"intelcore", "haswell*", {MAKE_INTEL, MARKET_SERVER, 2014}},
    {"intelcore", "broadwell*", {MAKE_INTEL, MARKET_SERVER, 2016}},
    {"intelcore", "skylake*", {MAKE_INTEL, MARKET_SERVER, 2017}},
    {"xeon", "e312xx*", {MAKE_INTEL, MARKET_SERVER, 2012}},

    {"platinum", "[0-9]*", {MAKE_INTEL, MARKET_SERVER, 0, 4}},
    {"xeongold", "*", {MAKE_INTEL, MARKET_SERVER, 0, 3}},
    {"xeonsilver", "*", {MAKE_INTEL, MARKET_SERVER, 0, 2}},
    {"bronze", "[0-9]*", {MAKE_INTEL, MARKET_SERVER, 0, 2}},
    {"xeon", "6[579][0-9][0-9][ep]*", {MAKE_INTEL, MARKET_SERVER, 2024, 4}},
    {"xeon", "max*", {MAKE_INTEL, MARKET_SERVER, 2023, 4}},
    {"xeon", "e31*", {MAKE_INTEL, MARKET_SERVER, 2011, 1}},
    {"xeon", "e5[124][46][0-9][0-9]*", {MAKE_INTEL, MARKET_SERVER, 2012, 2}},
    {"xeon", "e7[248]8[0-9][0-9]*", {MAKE_INTEL, MARKET_SERVER, 2011, 4}},
    {"xeon", "e2[12]*", {MAKE_INTEL, MARKET_SERVER, 2018, 1}},
    {"xeon", "e2[34]*", {MAKE_INTEL, MARKET_SERVER, 2021, 1}},
    {"xeon", "[elwx]3[4-6]*", {MAKE_INTEL, MARKET_SERVER, 2009, 1}},
    {"xeon", "[elx]3[0-3]*", {MAKE_INTEL, MARKET_SERVER, 2007, 1}},
    {"xeon", "30*", {MAKE_INTEL, MARKET_SERVER, 2007, 1}},
    {"xeon", "[elwx][57]5*", {MAKE_INTEL, MARKET_SERVER, 2009, 2}},
    {"xeon", "[elx]56*", {MAKE_INTEL, MARKET_SERVER, 2010, 2}},
    {"xeon", "[elx][57][1-4]*", {MAKE_INTEL, MARKET_SERVER, 2007, 2}},
    {"xeon", "51[1-6]0*", {MAKE_INTEL, MARKET_SERVER, 2007, 2}},
    {"xeon", "*", {MAKE_INTEL, MARKET_SERVER}},
    {"", "*[iam][3579]*[0-9][0-9][0-9]h*", {MAKE_INTEL, MARKET_LAPTOP, .tdp_w = 45}},
    {"", "*i[3579]*[0-9][0-9][0-9]g[147]*", {MAKE_INTEL, MARKET_LAPTOP, .tdp_w = 20}},
    {"", "*[iam][3579]*[0-9][0-9][0-9][mpuvy]*", {MAKE_INTEL, MARKET_LAPTOP, .tdp_w = 20}},
    {"", "*[ia][3579]*[0-9][0-9][0-9][kx]*", {MAKE_INTEL, MARKET_DESKTOP, .tdp_w = 125}},
    {"", "*i[3579][0-9][0-9][0-9]*", {MAKE_INTEL, MARKET_DESKTOP, .tdp_w = 65}},
    {"intelcore", "*", {MAKE_INTEL, MARKET_DESKTOP, .tdp_w = 65}},
    {"pentium", "*", {MAKE_INTEL, MARKET_DESKTOP, .tdp_w = 35}},
    {"celeron", "*", {MAKE_INTEL, MARKET_LAPTOP, .tdp_w = 10}},
    {"intelatom", "*", {MAKE_INTEL, MARKET_LAPTOP, .tdp_w = 10}},

    {"apple", "*", {MAKE_OTHER, MARKET_LAPTOP, .tdp_w = 25}},
    {"snapdragon", "*", {MAKE_OTHER, MARKET_LAPTOP, .tdp_w = 25}},
    {"cortex", "*", {MAKE_OTHER, MARKET_BOARD, .tdp_w = 5}},
    {"raspberry", "*", {MAKE_OTHER, MARKET_BOARD, .tdp_w = 5}},
    {"neoverse", "*", {MAKE_OTHER, MARKET_SERVER, 2021, 3}},
    {"graviton", "*", {MAKE_OTHER, MARKET_SERVER, 2021, 3}},
    {"altra", "*", {MAKE_OTHER, MARKET_SERVER, 2021, 3}},
    {"ampere", "*", {MAKE_OTHER, MARKET_SERVER, 2021, 3}},
    {"a64fx", "*", {MAKE_OTHER, MARKET_SERVER, 2020, 3}},
    {"grace", "*", {MAKE_OTHER, MARKET_SERVER, 2023, 3}},
    {"power", "[0-9]*", {MAKE_OTHER, MARKET_SERVER, 0, 4}},
};

static const CpuGeneration GENERATIONS[] = {
    {MAKE_INTEL, 6, 0x1a, 0x1a, 2009, 4, 95},         /* Nehalem */
    {MAKE_INTEL, 6, 0x2c, 0x2c, 2010, 6, 95},         /* Westmere */
    {MAKE_INTEL, 6, 0x2d, 0x2d, 2012, 8, 115},        /* Sandy Bridge */
    {MAKE_INTEL, 6, 0x3e, 0x3e, 2013, 10, 115},       /* Ivy Bridge */
    {MAKE_INTEL, 6, 0x3f, 0x3f, 2014, 12, 120},       /* Haswell */
    {MAKE_INTEL, 6, 0x4f, 0x4f, 2016, 18, 145},       /* Broadwell */
    {MAKE_INTEL, 6, 0x55, 0x55, 2018, 24, 190},       /* Skylake to Cooper Lake */
    {MAKE_INTEL, 6, 0x6a, 0x6c, 2021, 32, 260},       /* Ice Lake */
    {MAKE_INTEL, 6, 0x8f, 0x8f, 2023, 48, 330},       /* Sapphire Rapids */
    {MAKE_INTEL, 6, 0xcf, 0xcf, 2024, 56, 350},       /* Emerald Rapids */
    {MAKE_INTEL, 6, 0xad, 0xaf, 2024, 96, 450},       /* Granite Rapids, Sierra Forest */
    {MAKE_AMD, 0x15, 0x01, 0x02, 2012, 8, 115},       /* Bulldozer, Piledriver */
    {MAKE_AMD, 0x17, 0x00, 0x0f, 2017, 32, 180},      /* Naples */
    {MAKE_AMD, 0x17, 0x30, 0x3f, 2019, 64, 225},      /* Rome */
    {MAKE_AMD, 0x19, 0x00, 0x0f, 2021, 64, 260},      /* Milan */
    {MAKE_AMD, 0x19, 0x10, 0x1f, 2023, 96, 360},      /* Genoa */
    {MAKE_AMD, 0x19, 0xa0, 0xaf, 2023, 128, 360},     /* Bergamo */
    {MAKE_AMD, 0x1a, 0x00, 0x1f, 2024, 128, 450},     /* Turin */
    {MAKE_OTHER, 0x41, 0xd0c, 0xd0c, 2020, 64, 150},  /* Neoverse N1 */
    {MAKE_OTHER, 0x41, 0xd40, 0xd40, 2022, 64, 150},  /* Neoverse V1 */
    {MAKE_OTHER, 0x41, 0xd49, 0xd49, 2023, 128, 250}, /* Neoverse N2 */
    {MAKE_OTHER, 0x41, 0xd4f, 0xd4f, 2023, 72, 250},  /* Neoverse V2 */
    {MAKE_OTHER, 0x46, 0x001, 0x001, 2020, 48, 150},  /* A64FX */
    {MAKE_OTHER, 0xc0, 0xac3, 0xac5, 2023, 160, 300}, /* AmpereOne */
};

/* Keeps the letters and digits that identify a processor, in lower case. */
static void squeeze(const char *name, char squeezed[NAME_SIZE])
{
    static const char *const noise[] = {"(r)", "(tm)", "cpu", "processor"};
    size_t length = 0;
    while (*name && *name != '@' && length < NAME_SIZE - 1) {
        size_t skip = 0;
        for (size_t i = 0; i < G_N_ELEMENTS(noise) && !skip; i++) {
            if (g_ascii_strncasecmp(name, noise[i], strlen(noise[i])) == 0)
                skip = strlen(noise[i]);
        }
        if (!skip && g_ascii_isalnum(*name))
            squeezed[length++] = g_ascii_tolower(*name);
        name += MAX(skip, 1);
    }
    squeezed[length] = '\0';
}

/* Xeons carry their generation as "v3", or as the second digit of a Scalable's number. */
static int xeon_launch_year(const char *squeezed, const CpuIdentity *line)
{
    static const int versions[] = {2013, 2014, 2016, 2016, 2017};
    static const int scalable[] = {2017, 2019, 2021, 2023, 2024};
    const char *version = strrchr(squeezed, 'v');
    const char *number = strpbrk(squeezed, "345689");
    if (line->launch_year && version && version[1] >= '2' && version[1] <= '6')
        return versions[version[1] - '2'];
    if (!line->launch_year && line->grade && number && number[1] >= '1' && number[1] <= '5')
        return scalable[number[1] - '1'];
    return line->launch_year;
}

static int cores_named(const char *name)
{
    const char *end = strcasestr(name, "-core");
    const char *start = end;
    while (start && start > name && g_ascii_isdigit(start[-1]))
        start--;
    return start && end - start <= 3 ? (int)g_ascii_strtoll(start, NULL, 10) : 0;
}

CpuIdentity cpu_identify(const char *name)
{
    char squeezed[NAME_SIZE];
    squeeze(name, squeezed);

    CpuIdentity identity = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(LINES) && !identity.market; i++) {
        const char *brand = strstr(squeezed, LINES[i].brand);
        if (brand && fnmatch(LINES[i].pattern, brand + strlen(LINES[i].brand), 0) == 0)
            identity = LINES[i].identity;
    }
    if (identity.make == MAKE_INTEL)
        identity.launch_year = xeon_launch_year(squeezed, &identity);

    const char *clock = strchr(name, '@');
    double ghz = clock ? g_ascii_strtod(clock + 1, NULL) : 0;
    identity.mhz = ghz > 0.1 && ghz < 10 ? ghz * 1000 : 0;
    identity.cores = cores_named(name);
    return identity;
}

CpuMake cpu_make_named(const char *vendor)
{
    if (strcasestr(vendor, "intel"))
        return MAKE_INTEL;
    if (strcasestr(vendor, "amd") || strcasestr(vendor, "advanced micro") ||
        strcasestr(vendor, "hygon"))
        return MAKE_AMD;
    return *vendor ? MAKE_OTHER : MAKE_UNKNOWN;
}

const CpuGeneration *cpu_generation(CpuMake make, int family, int model)
{
    for (size_t i = 0; i < G_N_ELEMENTS(GENERATIONS); i++) {
        const CpuGeneration *generation = &GENERATIONS[i];
        if (generation->make == make && generation->family == family &&
            model >= generation->first_model && model <= generation->last_model)
            return generation;
    }
    return NULL;
}
