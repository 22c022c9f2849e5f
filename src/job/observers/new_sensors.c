/* Flags a run during which a sensor appeared. A trace has fixed columns, so it is not read. */
#include "job/observer.h"
#include "meter/sensors/inventory.h"

typedef struct {
    json_t *at_start;
} NewSensors;

static gpointer new_sensors_open(G_GNUC_UNUSED const Recording *recording,
                                 G_GNUC_UNUSED json_t *handout)
{
    return g_new0(NewSensors, 1);
}

/* The first inventory is taken at the first sample, so that it does not delay the job's start. */
static void new_sensors_sample(gpointer state, const Recording *recording,
                               G_GNUC_UNUSED int64_t now_ns)
{
    NewSensors *new_sensors = state;
    if (!new_sensors->at_start)
        new_sensors->at_start = inventory_of_sensors(recording->sensors->root);
}

static void new_sensors_finish(gpointer state, const Recording *recording)
{
    const NewSensors *new_sensors = state;
    if (!new_sensors->at_start)
        return;
    g_autoptr(json_t) at_end = inventory_of_sensors(recording->sensors->root);
    g_autofree char *added = inventory_name_extra(at_end, new_sensors->at_start);
    if (added)
        flag_add(json_object_get(recording->record, "flags"), FLAG_SENSORS_CHANGED,
                 "%s appeared during the run, which did not read it; the next run will", added);
}

static void new_sensors_close(gpointer state)
{
    json_decref(((NewSensors *)state)->at_start);
    g_free(state);
}

const Observer NEW_SENSORS_OBSERVER = {
    .open = new_sensors_open,
    .sample = new_sensors_sample,
    .finish = new_sensors_finish,
    .close = new_sensors_close,
};
