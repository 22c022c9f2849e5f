/* Languages, and the programs that users save. These are private, even from lecturers. */
#include "portal/api.h"
#include "portal/program.h"

#define MOST_PROGRAMS 200

static json_t *mine(const Request *request)
{
    return json_pack("{sI sI}", "id", request->id, "user", row_integer(request->user, "id"));
}

json_t *api_list_languages(Request *request, G_GNUC_UNUSED GError **error)
{
    const Languages *languages = request->portal->languages;
    json_t *offers = json_array();
    for (void *at = json_object_iter(languages->offers); at;
         at = json_object_iter_next(languages->offers, at))
        json_array_append(offers, json_object_iter_value(at));
    return json_pack("{so sO}", "languages", offers, "lessons", languages->lessons);
}

json_t *api_list_programs(Request *request, GError **error)
{
    return json_pack(
        "{so}", "programs",
        records_all(
            request->portal->records,
            "SELECT id, title, language, saved_s FROM programs WHERE user = :user ORDER BY title",
            mine(request), error));
}

static gboolean check_room(Records *records, json_t *values, GError **error)
{
    g_autoptr(json_t) others = records_one(
        records, "SELECT count(*) AS n FROM programs WHERE user = :user AND title != :title",
        json_incref(values), error);
    return others &&
           (row_integer(others, "n") < MOST_PROGRAMS ||
            refuse(error, REFUSAL_TOO_MANY,
                   "you have saved %d programs, which is the limit; delete some", MOST_PROGRAMS));
}

json_t *api_save_program(Request *request, GError **error)
{
    Portal *portal = request->portal;
    g_autoptr(json_t) program =
        program_parse(request->body, portal->languages, portal->settings, error);
    if (!program)
        return NULL;
    g_autoptr(json_t) values = mine(request), row = NULL;
    json_object_update(values, program);
    json_object_set(values, "program", program);
    json_object_set_new(values, "now", json_real(records_now_s()));
    gboolean went_well =
        records_begin(portal->records, error) && check_room(portal->records, values, error) &&
        records_do(portal->records,
                   "INSERT INTO programs (user, title, language, saved_s, program) VALUES (:user, "
                   ":title, :language, :now, :program) "
                   "ON CONFLICT (user, title) DO UPDATE SET language = :language, saved_s = :now, "
                   "program = :program",
                   json_incref(values), error) &&
        (row = records_one(portal->records,
                           "SELECT id, title FROM programs WHERE user = :user AND title = :title",
                           json_incref(values), error));
    return records_end(portal->records, went_well, error) ? g_steal_pointer(&row) : NULL;
}

json_t *api_get_program(Request *request, GError **error)
{
    g_autoptr(json_t) row = records_one(
        request->portal->records, "SELECT program FROM programs WHERE id = :id AND user = :user",
        mine(request), error);
    json_t *program = json_loads(json_get_string(row, "program", ""), 0, NULL);
    if (row && !program)
        refuse(error, REFUSAL_NOT_FOUND, "you have no program %lld", request->id);
    return program;
}

json_t *api_delete_program(Request *request, GError **error)
{
    g_autoptr(json_t) program = api_get_program(request, error);
    return program && records_do(request->portal->records,
                                 "DELETE FROM programs WHERE id = :id AND user = :user",
                                 mine(request), error)
               ? json_object()
               : NULL;
}
