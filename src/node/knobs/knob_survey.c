#include "node/knobs/knob_survey.h"

#include "meter/sensors/thread.h"

#define TIMEOUT_US (10 * G_TIME_SPAN_SECOND)

typedef struct {
    Sysroot *root;
    GAsyncQueue *answers;
} KnobSurvey;

/* `knob` has the highest range of its control, which begins at `min`. */
static json_t *describe(const Knob *knob, double min, int n_devices)
{
    double now = 0;
    json_t *entry =
        json_pack("{ss si so*}", "name", CONTROLS[knob->control].name, "devices", n_devices, "now",
                  knob_read(knob, &now) ? control_to_json(knob->control, now) : NULL);
    if (knob->control != CONTROL_GOVERNOR) {
        json_object_set_new(entry, "min", json_real(min));
        json_object_set_new(entry, "max", json_real(knob->max));
        return entry;
    }
    json_t *choices = json_array();
    for (guint i = 0; knob->choices && i < knob->choices->len; i++)
        json_array_append_new(
            choices, control_to_json(knob->control, g_array_index(knob->choices, double, i)));
    json_object_set_new(entry, "choices", choices);
    return entry;
}

static gpointer answer(gpointer data)
{
    g_autofree KnobSurvey *question = data;
    g_autoptr(GAsyncQueue) answers = question->answers;
    g_autoptr(GPtrArray) knobs = knobs_discover(question->root);
    json_t *controls = json_array();
    for (Control control = 0; control < N_CONTROLS; control++) {
        const Knob *highest = NULL;
        double min = G_MAXDOUBLE;
        int n_devices = 0;
        for (guint i = 0; i < knobs->len; i++) {
            const Knob *knob = knobs->pdata[i];
            if (knob->control != control)
                continue;
            n_devices++;
            min = MIN(min, knob->min);
            highest = highest && highest->max >= knob->max ? highest : knob;
        }
        if (highest)
            json_array_append_new(controls, describe(highest, min, n_devices));
    }
    g_async_queue_push(answers, controls);
    return NULL;
}

json_t *knobs_survey(Sysroot *root)
{
    g_autoptr(GAsyncQueue) answers = g_async_queue_new();
    KnobSurvey *question = g_new(KnobSurvey, 1);
    *question = (KnobSurvey){root, g_async_queue_ref(answers)};
    g_autoptr(GThread) thread = thread_start("knobs", answer, question);
    if (!thread)
        answer(question);
    return g_async_queue_timeout_pop(answers, TIMEOUT_US);
}
