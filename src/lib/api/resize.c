#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "joulery.h"

/* The daemon creates this file. Keep the path the same as in daemon_resize_path. */
int joulery_resize_wanted(void)
{
    const char *folder = getenv("JOULERY_RUNTIME_DIR"), *job = getenv("SLURM_JOB_ID");
    char path[256];
    int saved = errno;
    snprintf(path, sizeof path, "%s/resize-%s", folder && *folder ? folder : "/run/joulery",
             job ? job : "");
    int is_wanted = job && access(path, F_OK) == 0;
    errno = saved;
    return is_wanted;
}
