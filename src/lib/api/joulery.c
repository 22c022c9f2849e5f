/* The public region API, for C and for Fortran. */
#include <joulery.h>

#include <limits.h>
#include <string.h>

#include "lib/api/share.h"
#include "lib/probe/region.h"

extern const RegionCalls joulery_preloaded_v1 __attribute__((weak, visibility("default")));

static const RegionCalls OWN_CALLS = REGION_CALLS;

static inline const RegionCalls *calls(void)
{
    return &joulery_preloaded_v1 ? &joulery_preloaded_v1 : &OWN_CALLS;
}

static inline bool is_wanted(const char *name)
{
    return !atomic_load_explicit(&process_unmetered, memory_order_relaxed) && name;
}

int joulery_version(void)
{
    return JOULERY_VERSION_NUMBER;
}

void joulery_region_begin(const char *name)
{
    if (is_wanted(name))
        calls()->begin(name, strlen(name));
}

void region_begin_share(const char *name, uint64_t iterations)
{
    if (is_wanted(name))
        calls()->begin_peer(name, strlen(name), iterations);
}

void joulery_region_end(const char *name)
{
    if (is_wanted(name))
        calls()->end(name, strlen(name));
}

void joulery_work(double units)
{
    calls()->work(units);
}

double joulery_energy_j(void)
{
    return calls()->energy_j();
}

int joulery_attach(const char *folder)
{
    return calls()->attach(folder) ? 0 : -1;
}

/* What include/joulery.f90 declares. Linux's Fortran compilers add an underscore to a name, and
 * pass a string's length last. Older compilers pass it as an int and newer ones as a size_t, and
 * reading an int works for both. */
JOULERY_API void joulery_region_begin_(const char *name, int length);
JOULERY_API void joulery_region_end_(const char *name, int length);
JOULERY_API int joulery_attach_(const char *folder, int length);
JOULERY_API bool joulery_fortran_resize_wanted(void);
JOULERY_API void joulery_fortran_work_float(float units);
JOULERY_API void joulery_fortran_work_int32(int32_t units);
JOULERY_API void joulery_fortran_work_int64(int64_t units);

static size_t unpadded(const char *name, int length)
{
    while (length > 0 && name[length - 1] == ' ')
        length--;
    return strnlen(name, length);
}

void joulery_region_begin_(const char *name, int length)
{
    if (is_wanted(name))
        calls()->begin(name, unpadded(name, length));
}

void joulery_region_end_(const char *name, int length)
{
    if (is_wanted(name))
        calls()->end(name, unpadded(name, length));
}

int joulery_attach_(const char *folder, int length)
{
    char path[PATH_MAX];
    size_t size = unpadded(folder, length);
    if (size >= sizeof path)
        return -1;
    memcpy(path, folder, size);
    path[size] = '\0';
    return joulery_attach(size ? path : NULL);
}

bool joulery_fortran_resize_wanted(void)
{
    return joulery_resize_wanted();
}

void joulery_fortran_work_float(float units)
{
    joulery_work(units);
}

void joulery_fortran_work_int32(int32_t units)
{
    joulery_work(units);
}

void joulery_fortran_work_int64(int64_t units)
{
    joulery_work((double)units);
}
