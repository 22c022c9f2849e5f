#include "portal/accounts.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "portal/secrets.h"

#define MIN_PASSWORD 10
#define SESSION_LIFE_S (ACCOUNT_SESSION_DAYS * 86400.0)
#define SESSIONS_EACH 20
#define SELECT_USER "SELECT id, name, full_name, role FROM users "

char *account_name(const char *text, GError **error)
{
    g_autofree char *name = g_strstrip(g_strdup(text));
    if (g_utf8_validate(name, -1, NULL) &&
        g_regex_match_simple("^[^\\p{C}\\p{Z}]{1,128}$", name, 0, 0))
        return g_utf8_strdown(name, -1);
    g_autofree char *shown = text_printable(name);
    error_input(error, "'%s' cannot be a user name, which is 1 to 128 characters with no spaces",
                shown);
    return NULL;
}

json_t *account_by_name(PortalDatabase *database, const char *name, GError **error)
{
    return portal_database_one(database, SELECT_USER "WHERE name = ?", json_pack("[s]", name),
                               error);
}

json_t *account_by_id(PortalDatabase *database, json_int_t id, GError **error)
{
    return portal_database_one(database, SELECT_USER "WHERE id = ?", json_pack("[I]", id), error);
}

json_t *account_by_session(PortalDatabase *database, const char *token, GError **error)
{
    g_autofree char *digest = secret_digest(token);
    return portal_database_one(
        database, SELECT_USER "JOIN sessions ON user = id WHERE digest = ? AND started_s > ?",
        json_pack("[sf]", digest, portal_database_now_s() - SESSION_LIFE_S), error);
}

json_t *account_by_password(PortalDatabase *database, const char *name, const char *password,
                            GError **error)
{
    g_autoptr(json_t) row = portal_database_one(
        database, "SELECT id, password FROM users WHERE name = ? AND role != 'closed'",
        json_pack("[s]", name), error);
    if (!row)
        return NULL;
    return secret_check_password(password, json_get_string(row, "password", NULL))
               ? account_by_id(database, row_integer(row, "id"), error)
               : json_object();
}

json_t *accounts_list(PortalDatabase *database, GError **error)
{
    return portal_database_all(
        database, "SELECT name, full_name, role FROM users WHERE id != ? ORDER BY name",
        json_pack("[i]", PORTAL_OWNER_ID), error);
}

static gboolean give_password(json_t *person, GError **error)
{
    g_autofree char *password = secret_new_password();
    g_autofree char *hash = secret_hash_password(password, error);
    json_object_set_new(person, "password", json_string(password));
    json_object_set_new(person, "hash", json_string(hash));
    return hash != NULL;
}

json_t *accounts_add(PortalDatabase *database, const json_t *people, gboolean with_passwords,
                     GError **error)
{
    /* Hashing is slow, so it is done before the transaction, which blocks a running server. */
    g_autoptr(json_t) added = json_array();
    size_t i = 0;
    json_t *person = NULL;
    json_array_foreach (people, i, person) {
        g_autoptr(json_t) known =
            account_by_name(database, json_get_string(person, "name", ""), error);
        if (known && json_object_size(known) > 0)
            continue;
        json_array_append_new(added, person = json_copy(person));
        if (!known || (with_passwords && !give_password(person, error)))
            return NULL;
    }
    gboolean is_ok = portal_database_begin(database, error);
    json_array_foreach (added, i, person) {
        is_ok = is_ok && portal_database_do(database,
                                            "INSERT INTO users (name, full_name, role, password) "
                                            "VALUES (:name, :full_name, :role, :hash)",
                                            json_incref(person), error);
        json_object_del(person, "hash");
    }
    return portal_database_end(database, is_ok, error) ? g_steal_pointer(&added) : NULL;
}

static gboolean change(PortalDatabase *database, const char *sql, const char *value, json_int_t id,
                       GError **error)
{
    gboolean is_ok = portal_database_begin(database, error) &&
                     portal_database_do(database, sql, json_pack("[sI]", value, id), error) &&
                     sessions_end(database, id, error);
    return portal_database_end(database, is_ok, error);
}

gboolean account_set_password(PortalDatabase *database, json_int_t id, const char *password,
                              GError **error)
{
    if (g_utf8_strlen(password, -1) < MIN_PASSWORD)
        return error_input(error, "a password needs at least %d characters", MIN_PASSWORD);
    g_autofree char *hash = secret_hash_password(password, error);
    return hash && change(database, "UPDATE users SET password = ? WHERE id = ?", hash, id, error);
}

gboolean account_set_role(PortalDatabase *database, json_int_t id, const char *role, GError **error)
{
    return change(database, "UPDATE users SET role = ? WHERE id = ?", role, id, error);
}

gboolean account_is_lecturer(const json_t *user)
{
    return strcmp(json_get_string(user, "role", ""), "lecturer") == 0;
}

char *session_start(PortalDatabase *database, json_int_t user, GError **error)
{
    g_autofree char *token = secret_new_token(), *digest = secret_digest(token);
    gboolean is_ok =
        portal_database_do(database, "INSERT INTO sessions VALUES (?, ?, ?)",
                           json_pack("[sIf]", digest, user, portal_database_now_s()), error) &&
        portal_database_do(
            database,
            "DELETE FROM sessions WHERE digest IN (SELECT digest FROM sessions WHERE user = ? "
            "ORDER BY started_s DESC LIMIT -1 OFFSET ?)",
            json_pack("[Ii]", user, SESSIONS_EACH), error);
    return is_ok ? g_steal_pointer(&token) : NULL;
}

gboolean session_end(PortalDatabase *database, const char *token, GError **error)
{
    g_autofree char *digest = secret_digest(token);
    return portal_database_do(database, "DELETE FROM sessions WHERE digest = ?",
                              json_pack("[s]", digest), error);
}

gboolean sessions_end(PortalDatabase *database, json_int_t user, GError **error)
{
    return portal_database_do(database, "DELETE FROM sessions WHERE user = ?",
                              json_pack("[I]", user), error);
}
