#include "model/disk.h"

typedef struct {
    double idle_w;
    double active_w;
    DriveActivity peak; /* per second: the rates that each bring the drive to its active rating */
    double spread;      /* between drives of the type, as a factor */
} DriveRating;

typedef struct {
    const char *name;
    DriveRating server;
    DriveRating client;
} DriveKind;

static const DriveKind KINDS[] = {
    [DRIVE_HDD] = {"hdd",
                   {5.8, 9.4, {170, 400, 400e6, 400e6}, 1.5},
                   /* From a laptop's 2.5 inch drive to a desktop's 3.5 inch one. */
                   {2.5, 4.5, {100, 150, 200e6, 200e6}, 3}},
    [DRIVE_SSD] = {"ssd",
                   {1.3, 3.2, {190e3, 70e3, 1100e6, 520e6}, 1.5},
                   {0.3, 3.0, {130e3, 90e3, 750e6, 520e6}, 2.5}},
    [DRIVE_NVME] = {"nvme",
                    {4.5, 13, {1500e3, 250e3, 9e9, 3.5e9}, 1.8},
                    {0.3, 6.5, {700e3, 500e3, 5e9, 3e9}, 2.5}},
    /* A sixteenth of a server's NVMe drive when idle, and that drive's cost for the work. */
    [DRIVE_VIRTUAL] = {"virtual",
                       {0.3, 8.8, {1500e3, 250e3, 9e9, 3.5e9}, 4},
                       {0.3, 8.8, {1500e3, 250e3, 9e9, 3.5e9}, 4}},
};

DriveModel drive_model_for(DriveType type, gboolean is_server)
{
    const DriveRating *rating = is_server ? &KINDS[type].server : &KINDS[type].client;
    const DriveActivity *peak = &rating->peak;
    double span_w = rating->active_w - rating->idle_w;
    return (DriveModel){
        .idle_w = rating->idle_w,
        .active_w = rating->active_w,
        .cost_j = {.reads = span_w / peak->reads,
                   .writes = span_w / peak->writes,
                   .read_bytes = span_w / peak->read_bytes,
                   .written_bytes = span_w / peak->written_bytes},
        .low = 1 / rating->spread,
        .high = rating->spread,
    };
}

double drive_model_power(const DriveModel *model, const DriveActivity *per_second)
{
    const DriveActivity *cost = &model->cost_j;
    double power_w = model->idle_w + cost->reads * per_second->reads +
                     cost->writes * per_second->writes + cost->read_bytes * per_second->read_bytes +
                     cost->written_bytes * per_second->written_bytes;
    return CLAMP(power_w, model->idle_w, model->active_w);
}

const char *drive_type_name(DriveType type)
{
    return KINDS[type].name;
}
