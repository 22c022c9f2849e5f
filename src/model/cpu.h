/* What a processor's name and identification numbers tell about it. */
#pragma once

#include <glib.h>

typedef enum {
    MAKE_UNKNOWN,
    MAKE_INTEL,
    MAKE_AMD,
    MAKE_OTHER, /* Arm, POWER and the rest: none is in the data */
} CpuMake;

typedef enum {
    MARKET_UNKNOWN,
    MARKET_SERVER,
    MARKET_DESKTOP,
    MARKET_LAPTOP,
    MARKET_BOARD, /* a single-board computer */
} CpuMarket;

/* Unknown members are 0. */
typedef struct {
    CpuMake make;
    CpuMarket market;
    int launch_year; /* of its generation */
    int grade;       /* for servers: from 1 for single-socket lines to 4 for the largest */
    double tdp_w;    /* typical of its line; not set for servers */
    int cores;       /* as in "64-Core" */
    double mhz;      /* as in "@ 2.40GHz" */
} CpuIdentity;

/* Takes any spelling: "Intel(R) Xeon(R) CPU E5-2620 v3 @ 2.40GHz", "xeone5-2620v3". */
CpuIdentity cpu_identify(const char *name);

/* From "GenuineIntel", "AMD", "Ampere" and the like. */
CpuMake cpu_make_named(const char *vendor);

/* A generation of server processors, with a chip that is typical of hosts for virtual machines. */
typedef struct {
    CpuMake make;
    int family; /* on Arm, the implementer */
    int first_model;
    int last_model; /* on Arm, these are part numbers */
    int launch_year;
    int cores;
    double tdp_w;
} CpuGeneration;

/* NULL if the numbers are not those of a known server processor. */
const CpuGeneration *cpu_generation(CpuMake make, int family, int model);
