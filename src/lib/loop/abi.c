/* The calls whose structures can gain members.
 *
 * Each takes the size that the caller's header gave the structure, and converts between that and
 * the library's own. A new member must go at the end, start at or after the structure's previous
 * size (not in its padding), and mean "as before" when it is zero.
 */
#include <string.h>
#include <sys/param.h>

#include "lib/loop/state.h"

#define NEEDS_NEWER_LIBRARY "the program was built for a newer libjoulery than " JOULERY_VERSION

/* The size that a structure had when it ended with `member`. */
#define SIZE_UP_TO(Type, member)                                                                   \
    roundup(offsetof(Type, member) + sizeof(((Type *)0)->member), _Alignof(Type))

/* Copies as much as both sides have, and zeroes the rest of the destination. */
static void *convert(void *to, size_t to_size, const void *from, size_t from_size)
{
    return from ? memcpy(memset(to, 0, to_size), from, MIN(to_size, from_size)) : NULL;
}

int joulery_loop_add_accelerator_sized(JouleryLoop *loop, const char *name,
                                       const JouleryAdapter *adapter, int number, JouleryRange *run,
                                       void *data, size_t adapter_size)
{
    JouleryAdapter own;
    int status = loop_check(loop);
    if (status)
        return status;
    if (adapter_size > sizeof own)
        return loop_fail(loop, ENOTSUP, "cannot add an accelerator: " NEEDS_NEWER_LIBRARY);
    return loop_add_accelerator(loop, name, convert(&own, sizeof own, adapter, adapter_size),
                                number, run, data);
}

int joulery_loop_associate_sized(JouleryLoop *loop, const JouleryArray *array, size_t array_size)
{
    JouleryArray own;
    int status = loop_check(loop);
    if (status)
        return status;
    if (array && array_size > sizeof own)
        return loop_refuse_array(loop, ENOTSUP, array->host, NEEDS_NEWER_LIBRARY);
    return loop_associate(loop, convert(&own, sizeof own, array, array_size));
}

bool joulery_loop_share_sized(const JouleryLoop *loop, size_t device, JouleryShare *share,
                              size_t share_size)
{
    if (loop_check(loop) || device >= loop->n_devices || !share)
        return false;
    JouleryShare own = loop_device_share(loop, device);
    convert(share, share_size, &own, sizeof own);
    return true;
}

/* The functions behind the header's macros, for callers that pass no size: programs built against
 * 0.1, and those that call through a pointer. They use the members that 0.1 had. */

int(joulery_loop_add_accelerator)(JouleryLoop *loop, const char *name,
                                  const JouleryAdapter *adapter, int number, JouleryRange *run,
                                  void *data)
{
    return joulery_loop_add_accelerator_sized(loop, name, adapter, number, run, data,
                                              SIZE_UP_TO(JouleryAdapter, takes_turns));
}

int(joulery_loop_associate)(JouleryLoop *loop, const JouleryArray *array)
{
    return joulery_loop_associate_sized(loop, array, SIZE_UP_TO(JouleryArray, per_iteration));
}

bool(joulery_loop_share)(const JouleryLoop *loop, size_t device, JouleryShare *share)
{
    return joulery_loop_share_sized(loop, device, share,
                                    SIZE_UP_TO(JouleryShare, is_power_from_meter));
}
