/* The formats that can be imported, and the programs that turn further ones into those. */
#pragma once

#include "runs/import/log.h"

extern const LogFormat HADOOP_FORMAT, IPMITOOL_FORMAT, NVIDIA_DMON_FORMAT, NVIDIA_SMI_FORMAT,
    PERF_FORMAT, POWER_GADGET_FORMAT, SAR_FORMAT, SPARK_FORMAT, TABLE_FORMAT, TURBOSTAT_FORMAT,
    WATTSUP_FORMAT;

/* The lines of a file, or those that a converter prints for it. */
Lines *formats_open(const char *path, GError **error);

/* The format with a name or, for NULL, the one that recognises the lines. */
const LogFormat *formats_choose(const char *name, const Lines *lines, GError **error);
