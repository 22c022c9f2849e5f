#include "lib/mpi/world.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "lib/preload/preload.h"
#include "lib/protocol/launcher.h"

enum {
    MPICH_COMM_WORLD = 0x44000000, /* fixed by the ABI that Intel, Cray and MVAPICH share */
    MPICH_MAX_VERSION = 8192,
};

/* The handle MPI_COMM_WORLD, or 0 for a library that is neither Open MPI nor of MPICH's family. */
static Word find_world(void *library)
{
    /* The program's own copy of Open MPI's object, if it has one, is the one in use. */
    void *open_mpi = dlsym(library, "ompi_mpi_comm_world");
    void *copy = dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world");
    if (open_mpi)
        return (Word)(copy ? copy : open_mpi);

    int (*get_version)(char *, int *) = dlsym(library, "PMPI_Get_library_version");
    char version[MPICH_MAX_VERSION] = "";
    int length;
    if (get_version && !dlsym(library, "MPI_Abi_get_version"))
        get_version(version, &length);
    bool is_mpich =
        strstr(version, "MPICH") || strstr(version, "MVAPICH") || strstr(version, "Intel(R) MPI");
    return is_mpich ? MPICH_COMM_WORLD : 0;
}

void world_join(Process *process, uintptr_t caller)
{
    int saved_errno = errno;
    process_saw(process, PROBE_SAW_MPI);
    void *library = preload_provider("PMPI_Comm_rank", caller);
    Word world = library ? find_world(library) : 0;
    int rank = launcher_rank();
    if (world) {
        int (*get_rank)(Word, int *) = dlsym(library, "PMPI_Comm_rank");
        int (*get_size)(Word, int *) = dlsym(library, "PMPI_Comm_size");
        int size = 0;
        get_size(world, &size);
        /* Under another library's mpirun, every process believes that it is alone. */
        if (size == 1 && launcher_size() > 1)
            process_saw(process, PROBE_SAW_WRONG_LAUNCHER);
        else
            get_rank(world, &rank);
    }
    process->file->rank = rank < 0 ? 0 : rank;
    dlerror();
    errno = saved_errno;
}
