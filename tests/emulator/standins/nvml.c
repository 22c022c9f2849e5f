/* A stand-in libnvidia-ml.so.1 whose GPUs are the emulator's. Like NVML, it ignores
 * CUDA_VISIBLE_DEVICES, and knows power only for whole boards.
 */
#include "nvml.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "state.h"

enum {
    MAX_BOARDS = 16,
    MAX_INSTANCES = 7,
    MULTIPROCESSORS_PER_SLICE = 14,
    MIB_PER_SLICE = 9728,
};

struct Device {
    char folder[64];
    char uuid[96];
    Device *board;     /* itself, unless this is a MIG instance */
    Device *instances; /* of a board */
    unsigned instance_count;
};

static Device boards[MAX_BOARDS];
static Device instances[MAX_BOARDS][MAX_INSTANCES];
static unsigned board_count;
static atomic_int users;

const char *device_folder(const Device *device)
{
    return device->folder;
}

static Status status_of(int error)
{
    switch (error) {
    case 0:
        return NVML_SUCCESS;
    case EOPNOTSUPP:
        return NVML_NOT_SUPPORTED;
    case EACCES:
    case EPERM:
        return NVML_NO_PERMISSION;
    case ENOENT:
    case ENODEV:
        return NVML_GPU_IS_LOST;
    case ENODATA:
        return NVML_NOT_READY;
    default:
        return NVML_UNKNOWN;
    }
}

static Status check(bool arguments_are_valid)
{
    if (users == 0)
        return NVML_UNINITIALIZED;
    return arguments_are_valid ? NVML_SUCCESS : NVML_INVALID_ARGUMENT;
}

static bool find_device(Device *device, Device *board, const char *parent, unsigned index)
{
    *device = (Device){.board = board};
    snprintf(device->folder, sizeof device->folder, "%.40s%s/%u", parent,
             device == board ? "" : "/mig", index);
    return state_read(device->folder, "uuid", device->uuid, sizeof device->uuid) == 0;
}

static void find_boards(void)
{
    for (board_count = 0; board_count < MAX_BOARDS; board_count++) {
        Device *board = &boards[board_count];
        if (!find_device(board, board, "emulator/nvml", board_count))
            return;
        board->instances = instances[board_count];
        for (unsigned i = 0; i < MAX_INSTANCES; i++)
            board->instance_count += find_device(&board->instances[i], board, board->folder, i);
    }
}

Status nvmlInit_v2(void)
{
    int driver = state_open(O_CLOEXEC, "emulator/nvml");
    if (driver < 0)
        return NVML_DRIVER_NOT_LOADED;
    close(driver);
    if (users == 0)
        find_boards();
    users++;
    return NVML_SUCCESS;
}

Status nvmlShutdown(void)
{
    Status status = check(true);
    if (!status)
        users--;
    return status;
}

const char *nvmlErrorString(Status status)
{
    static const char *const texts[] = {
        [NVML_SUCCESS] = "Success",
        [NVML_UNINITIALIZED] = "Uninitialized",
        [NVML_INVALID_ARGUMENT] = "Invalid Argument",
        [NVML_NOT_SUPPORTED] = "Not Supported",
        [NVML_NO_PERMISSION] = "Insufficient Permissions",
        [NVML_NOT_FOUND] = "Not Found",
        [NVML_INSUFFICIENT_SIZE] = "Insufficient Size",
        [NVML_DRIVER_NOT_LOADED] = "Driver Not Loaded",
        [NVML_GPU_IS_LOST] = "GPU is lost",
        [NVML_NOT_READY] = "Not Ready",
    };
    return status <= NVML_NOT_READY && texts[status] ? texts[status] : "Unknown Error";
}

Status nvmlDeviceGetCount_v2(unsigned *count)
{
    Status status = check(count);
    if (!status)
        *count = board_count;
    return status;
}

Status nvmlDeviceGetHandleByIndex_v2(unsigned index, Device **device)
{
    Status status = check(device && index < board_count);
    if (!status)
        *device = &boards[index];
    return status;
}

Status nvmlDeviceGetHandleByUUID(const char *uuid, Device **device)
{
    Status status = check(uuid && device);
    if (status)
        return status;
    for (Device *board = boards; board < boards + board_count; board++) {
        for (unsigned i = 0; i <= board->instance_count; i++) {
            Device *candidate = i ? &board->instances[i - 1] : board;
            if (strcmp(candidate->uuid, uuid) == 0) {
                *device = candidate;
                return NVML_SUCCESS;
            }
        }
    }
    return NVML_NOT_FOUND;
}

static Status get_text(Device *device, const char *name, char *out, unsigned size)
{
    char text[96];
    Status status = check(device && out);
    if (!status)
        status = status_of(state_read(device->folder, name, text, sizeof text));
    if (!status && (unsigned)snprintf(out, size, "%s", text) >= size)
        status = NVML_INSUFFICIENT_SIZE;
    return status;
}

Status nvmlDeviceGetUUID(Device *device, char *uuid, unsigned size)
{
    return get_text(device, "uuid", uuid, size);
}

Status nvmlDeviceGetName(Device *device, char *name, unsigned size)
{
    return get_text(device, "name", name, size);
}

Status nvmlDeviceGetPciInfo_v3(Device *device, PciInfo *pci)
{
    unsigned long long bus = 0;
    Status status = check(device && pci);
    if (!status)
        status = status_of(state_read_number(device->board->folder, "bus", &bus));
    if (status)
        return status;
    *pci = (PciInfo){.bus = (unsigned)bus, .device_id = 0x20b210de};
    snprintf(pci->short_address, sizeof pci->short_address, "0000:%02X:00.0", pci->bus & 0xff);
    snprintf(pci->address, sizeof pci->address, "00000000:%02X:00.0", pci->bus);
    return NVML_SUCCESS;
}

static Status read_sensor(Device *device, const char *name, unsigned long long *value)
{
    if (device != device->board)
        return NVML_NOT_SUPPORTED;
    return status_of(state_read_number(device->folder, name, value));
}

static Status read_power(Device *device, const char *name, unsigned *power_mw)
{
    unsigned long long value = 0;
    Status status = read_sensor(device, name, &value);
    if (!status)
        *power_mw = (unsigned)value;
    return status;
}

Status nvmlDeviceGetTotalEnergyConsumption(Device *device, unsigned long long *energy_mj)
{
    Status status = check(device && energy_mj);
    return status ? status : read_sensor(device, "energy", energy_mj);
}

Status nvmlDeviceGetPowerUsage(Device *device, unsigned *power_mw)
{
    Status status = check(device && power_mw);
    return status ? status : read_power(device, "power", power_mw);
}

/* Of the cores, and of the memory's bandwidth. */
Status nvmlDeviceGetUtilizationRates(Device *device, unsigned percents[2])
{
    Status status = check(device && percents);
    return status ? status : read_power(device, "busy", percents);
}

/* Total, free and used. */
Status nvmlDeviceGetMemoryInfo(Device *device, unsigned long long bytes[3])
{
    Status status = check(device && bytes);
    if (!status)
        memcpy(bytes, (unsigned long long[]){80ULL << 30, 79ULL << 30, 1ULL << 30},
               3 * sizeof *bytes);
    return status;
}

static Status read_field(Device *device, Field *field)
{
    field->type = field->id == FIELD_ENERGY ? VALUE_UNSIGNED_LONG_LONG : VALUE_UNSIGNED_INT;
    switch (field->scope == 0 ? field->id : 0) {
    case FIELD_ENERGY:
        return read_sensor(device, "energy", &field->value.wide);
    case FIELD_POWER_AVERAGE:
        return read_power(device, "power", &field->value.narrow);
    case FIELD_POWER_INSTANT:
        return read_power(device, "instant", &field->value.narrow);
    default:
        return NVML_NOT_SUPPORTED;
    }
}

/* The call succeeds even where a field does not: each has a status of its own. */
Status nvmlDeviceGetFieldValues(Device *device, int count, Field *fields)
{
    Status status = check(device && fields);
    for (int i = 0; !status && i < count; i++) {
        struct timeval now;
        gettimeofday(&now, NULL);
        fields[i].time_us = now.tv_sec * 1000000LL + now.tv_usec;
        fields[i].latency_us = 0;
        fields[i].status = read_field(device, &fields[i]);
    }
    return status;
}

Status nvmlDeviceGetMaxMigDeviceCount(Device *device, unsigned *count)
{
    Status status = check(device && count);
    if (!status)
        *count = device->instance_count ? MAX_INSTANCES : 0;
    return status;
}

Status nvmlDeviceGetMigDeviceHandleByIndex(Device *device, unsigned index, Device **instance)
{
    Status status = check(device && instance && index < MAX_INSTANCES);
    if (status)
        return status;
    if (index >= device->instance_count)
        return device->instance_count ? NVML_NOT_FOUND : NVML_NOT_SUPPORTED;
    *instance = &device->instances[index];
    return NVML_SUCCESS;
}

static unsigned instance_id(const Device *device)
{
    return device == device->board ? UINT_MAX : 1 + (unsigned)(device - device->board->instances);
}

Status nvmlDeviceGetGpuInstanceId(Device *device, unsigned *id)
{
    Status status = check(device && id);
    if (status || device == device->board)
        return status ? status : NVML_NOT_SUPPORTED;
    *id = instance_id(device);
    return NVML_SUCCESS;
}

Status nvmlDeviceGetAttributes_v2(Device *device, Attributes *attributes)
{
    unsigned long long slices = 0;
    Status status = check(device && attributes);
    if (status)
        return status;
    if (state_read_number(device->folder, "slices", &slices) != 0)
        return NVML_NOT_SUPPORTED; /* only MIG instances have attributes */
    *attributes = (Attributes){.multiprocessors = slices * MULTIPROCESSORS_PER_SLICE,
                               .gpu_slices = slices,
                               .compute_slices = slices,
                               .memory_mib = slices * MIB_PER_SLICE};
    return NVML_SUCCESS;
}

/* Counts every process, and stores those that there is room for. */
static void add_processes(const Device *device, Process *processes, unsigned room, unsigned *count)
{
    char pids[1024];
    if (state_read(device->folder, "pids", pids, sizeof pids) != 0)
        return;
    unsigned compute_instance = device == device->board ? UINT_MAX : 0;
    char *next = pids;
    for (unsigned pid; (pid = strtoul(next, &next, 10)); ++*count)
        if (*count < room)
            processes[*count] = (Process){pid, 1ULL << 30, instance_id(device), compute_instance};
}

Status nvmlDeviceGetComputeRunningProcesses_v3(Device *device, unsigned *count, Process *processes)
{
    Status status = check(device && count && (processes || *count == 0));
    if (status)
        return status;
    /* Only root may ask a board about all of its MIG instances at once. */
    if (device->instance_count && geteuid() != 0)
        return NVML_NO_PERMISSION;
    unsigned room = *count;
    *count = 0;
    add_processes(device, processes, room, count);
    for (unsigned i = 0; i < device->instance_count; i++)
        add_processes(&device->instances[i], processes, room, count);
    return *count > room ? NVML_INSUFFICIENT_SIZE : NVML_SUCCESS;
}
