/* Routes for languages and for saved programs, which are private even from lecturers. */
#include "portal/api.h"
#include "portal/program.h"

#define MAX_PROGRAMS 200

static json_t *id_and_user(const PortalRequest *request)
{
    return json_pack("{sI sI}", "id", request->id, "user", row_integer(request->user, "id"));
}

json_t *api_list_languages(PortalRequest *request, G_GNUC_UNUSED GError **error)
{
    const Languages *languages = request->portal->languages;
    json_t *descriptions = json_array();
    for (void *at = json_object_iter(languages->descriptions); at;
         at = json_object_iter_next(languages->descriptions, at))
        json_array_append(descriptions, json_object_iter_value(at));
    return json_pack("{so sO}", "languages", descriptions, "lessons", languages->lessons);
}

json_t *api_list_programs(PortalRequest *request, GError **error)
{
    return json_pack(
        "{so}", "programs",
        portal_database_all(
            request->portal->database,
            "SELECT id, title, language, saved_s FROM programs WHERE user = :user ORDER BY title",
            id_and_user(request), error));
}

static gboolean check_quota(PortalDatabase *database, json_t *values, GError **error)
{
    g_autoptr(json_t) others = portal_database_one(
        database, "SELECT count(*) AS n FROM programs WHERE user = :user AND title != :title",
        json_incref(values), error);
    return others && (row_integer(others, "n") < MAX_PROGRAMS ||
                      http_error(error, HTTP_TOO_MANY_REQUESTS,
                                 "you have saved %d programs, which is the limit; delete some",
                                 MAX_PROGRAMS));
}

json_t *api_save_program(PortalRequest *request, GError **error)
{
    Portal *portal = request->portal;
    g_autoptr(json_t) program =
        program_parse(request->body, portal->languages, portal->settings, error);
    if (!program)
        return NULL;
    g_autoptr(json_t) values = id_and_user(request), row = NULL;
    json_object_update(values, program);
    json_object_set(values, "program", program);
    json_object_set_new(values, "now", json_real(portal_database_now_s()));
    gboolean is_ok =
        portal_database_begin(portal->database, error) &&
        check_quota(portal->database, values, error) &&
        portal_database_do(
            portal->database,
            "INSERT INTO programs (user, title, language, saved_s, program) VALUES (:user, "
            ":title, :language, :now, :program) "
            "ON CONFLICT (user, title) DO UPDATE SET language = :language, saved_s = :now, "
            "program = :program",
            json_incref(values), error) &&
        (row = portal_database_one(
             portal->database,
             "SELECT id, title FROM programs WHERE user = :user AND title = :title",
             json_incref(values), error));
    return portal_database_end(portal->database, is_ok, error) ? g_steal_pointer(&row) : NULL;
}

json_t *api_get_program(PortalRequest *request, GError **error)
{
    g_autoptr(json_t) row = portal_database_one(
        request->portal->database, "SELECT program FROM programs WHERE id = :id AND user = :user",
        id_and_user(request), error);
    json_t *program = json_loads(json_get_string(row, "program", ""), 0, NULL);
    if (row && !program)
        http_error(error, HTTP_NOT_FOUND, "you have no program %lld", request->id);
    return program;
}

json_t *api_delete_program(PortalRequest *request, GError **error)
{
    g_autoptr(json_t) program = api_get_program(request, error);
    return program && portal_database_do(request->portal->database,
                                         "DELETE FROM programs WHERE id = :id AND user = :user",
                                         id_and_user(request), error)
               ? json_object()
               : NULL;
}
