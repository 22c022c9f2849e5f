/* Wrappers of the calls in calls.def, for C, mpif.h, `use mpi` and `use mpi_f08`.
 *
 * They use MPI's profiling interface without mpi.h. Arguments are forwarded as machine words, so
 * one probe fits every MPI library. Each wrapper calls the next definition of its own name: the
 * library's, or that of a profiler which the program already had.
 */
#include <dlfcn.h>

#include "lib/mpi/world.h"
#include "lib/preload/preload.h"
#include "lib/probe/thread.h"

#define PARAMETERS                                                                                 \
    Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k,        \
        Word l, Word m, Word n
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m, n

typedef int Entry(PARAMETERS);

typedef struct {
    const char *symbol;
    const char *name; /* the same for all bindings */
    StateKind kind;
    bool starts;
    Entry *_Atomic real;
} MpiCall;

static int missing(PARAMETERS)
{
    (void)(Word[]){ARGUMENTS};
    return 1; /* anything but MPI_SUCCESS */
}

__attribute__((noinline)) static Entry *resolve(MpiCall *call, uintptr_t caller)
{
    void *library = preload_provider(call->symbol, caller);
    if (!library)
        return missing;
    call->real = (Entry *)dlsym(library, call->symbol);
    return call->real;
}

typedef struct {
    Entry *real;
    Thread *thread; /* NULL where the call is not timed */
    StateId outer;
} Visit;

__attribute__((noinline)) static void enter(Visit *visit, MpiCall *call, uintptr_t caller)
{
    Entry *real = call->real;
    visit->real = real ? real : resolve(call, caller);
    Thread *thread = thread_self();
    /* Some Fortran bindings and collectives are built on other calls. */
    visit->thread = thread && !thread->is_in_mpi ? thread : NULL;
    if (!visit->thread)
        return;
    thread->is_in_mpi = true;
    CallSite site = {.kind = call->kind,
                     .team = 0,
                     .key = (uintptr_t)call->name,
                     .name = call->name,
                     .name_length = PROBE_MAX_NAME};
    visit->outer = thread_enter(thread, site);
}

__attribute__((noinline)) static void leave(const Visit *visit, const MpiCall *call,
                                            uintptr_t caller)
{
    Thread *thread = visit->thread;
    if (!thread)
        return;
    thread_switch(thread, visit->outer, probe_tick());
    thread->is_in_mpi = false;
    if (call->starts && visit->real != missing)
        world_join(thread->process, caller);
}

#define WRAP(symbol, name, kind, starts)                                                           \
    EXPORT Entry symbol;                                                                           \
    int symbol(PARAMETERS)                                                                         \
    {                                                                                              \
        static MpiCall call = {#symbol, "MPI_" #name, kind, starts};                               \
        Visit visit;                                                                               \
        enter(&visit, &call, CALL_SITE());                                                         \
        int result = visit.real(ARGUMENTS);                                                        \
        leave(&visit, &call, CALL_SITE());                                                         \
        return result;                                                                             \
    }

#define WRAP_BINDINGS(name, fortran, kind, starts)                                                 \
    WRAP(MPI_##name, name, kind, starts)                                                           \
    WRAP(mpi_##fortran##_, name, kind, starts)                                                     \
    WRAP(mpi_##fortran##_f08_, name, kind, starts)                                                 \
    WRAP(mpi_##fortran##_f08ts_, name, kind, starts)

#define START(name, fortran) WRAP_BINDINGS(name, fortran, STATE_MPI_CALL, true)
#define WAIT(name, fortran) WRAP_BINDINGS(name, fortran, STATE_MPI_WAIT, false)
#define CALL(name, fortran) WRAP_BINDINGS(name, fortran, STATE_MPI_CALL, false)
#include "lib/mpi/calls.def"
