/* Each drive, from its operations and bytes. */
#include "meter/sensors/drives.h"
#include "meter/sensors/modelled.h"

typedef struct {
    DriveModel model;
    DriveActivity done;
    Modelled modelled;
} DriveState;

typedef struct {
    Load *load;
    GArray *drives;
    DriveState *states; /* for each */
} Disks;

static gpointer disk_open(Discovery *discovery)
{
    Disks *disks = g_new(Disks, 1);
    *disks = (Disks){discovery->load, drives_open(discovery->root)};
    disks->states = g_new0(DriveState, disks->drives->len + 1);
    for (guint i = 0; i < disks->drives->len; i++) {
        const Drive *drive = &g_array_index(disks->drives, Drive, i);
        const DriveModel *calibrated = calibration_drive(discovery->calibration, drive->model);
        DriveModel *model = &disks->states[i].model;
        *model =
            calibrated ? *calibrated : drive_model_for(drive->type, discovery->machine->is_server);
        /* Further namespaces of one NVMe drive add their traffic, but no more idle power. */
        if (drive->is_further_namespace)
            model->idle_w = 1e-3;

        Channel channel = modelled_channel(drive->name, channel_text("disk/%s", drive->name),
                                           model->low, model->high);
        channel.label = drive_type_name(drive->type);
        channel.idle_w = model->idle_w;
        channel.is_calibrated = calibrated != NULL;
        discovery_add(discovery, channel);
    }
    return disks;
}

/* A count that falls has wrapped, or the drive was replaced. Either way that step is unknown. */
static double rate(double now, double before, double time_s)
{
    return time_s > 0 ? MAX(0, now - before) / time_s : 0;
}

static gboolean disk_read(gpointer state, guint index, Reading *reading)
{
    Disks *disks = state;
    DriveState *drive = &disks->states[index];
    DriveActivity before = drive->done, now;
    if (!drive_read(&g_array_index(disks->drives, Drive, index), &now))
        return FALSE;
    drive->done = now;

    double time_s = modelled_lap_s(&drive->modelled);
    DriveActivity per_second = {.reads = rate(now.reads, before.reads, time_s),
                                .writes = rate(now.writes, before.writes, time_s),
                                .read_bytes = rate(now.read_bytes, before.read_bytes, time_s),
                                .written_bytes =
                                    rate(now.written_bytes, before.written_bytes, time_s)};
    disks->load->read_bytes += per_second.read_bytes * time_s;
    disks->load->written_bytes += per_second.written_bytes * time_s;
    disks->load->io_bytes += (per_second.read_bytes + per_second.written_bytes) * time_s;
    modelled_add(&drive->modelled, drive_model_power(&drive->model, &per_second) * time_s, reading);
    return TRUE;
}

static void disk_close(gpointer state)
{
    Disks *disks = state;
    g_free(disks->states);
    g_array_unref(disks->drives);
    g_free(disks);
}

const Source DISK_SOURCE = {
    .name = "disk",
    .open = disk_open,
    .read = disk_read,
    .close = disk_close,
};
