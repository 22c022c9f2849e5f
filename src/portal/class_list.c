#include "portal/class_list.h"

#include "base/error.h"
#include "base/table/table.h"
#include "portal/accounts.h"

#define MAX_PEOPLE 10000

/* The first of these that the table has holds the user names. */
static const char *const USER_COLUMNS[] = {
    "username|user|login|login id|sis login id",
    "user id|netid|student id|student number|id number",
    "email|email address|mail",
    "id",
};

#define FULL_NAME "full name|name|student name|student"
#define FIRST_NAME "first name|given name|forename"
#define LAST_NAME "last name|surname|family name"
#define LECTURER_ROLES "^(lecturer|teacher|instructor|professor)$"

typedef struct {
    int user, full_name, first_name, last_name, role;
} Columns;

static gboolean find_columns(Table *table, const char *chosen, Columns *columns, GError **error)
{
    *columns = (Columns){.user = -1,
                         .full_name = table_column(table, FULL_NAME),
                         .first_name = table_column(table, FIRST_NAME),
                         .last_name = table_column(table, LAST_NAME),
                         .role = table_column(table, "role")};
    if (chosen)
        return table_require(table, chosen, &columns->user, error);
    for (size_t i = 0; columns->user < 0 && i < G_N_ELEMENTS(USER_COLUMNS); i++)
        columns->user = table_column(table, USER_COLUMNS[i]);
    return columns->user >= 0 ||
           error_input(error,
                       "%s has no column 'username', 'login', 'student id' or 'email'; name "
                       "the one to log in by with --column",
                       table_name(table));
}

static json_t *read_person(Table *table, const Columns *columns, const char *name)
{
    g_autofree char *joined = g_strjoin(" ", table_text(table, columns->first_name),
                                        table_text(table, columns->last_name), NULL);
    const char *full_name = columns->first_name < 0 && columns->full_name >= 0
                                ? table_text(table, columns->full_name)
                                : g_strstrip(joined);
    gboolean is_lecturer = g_regex_match_simple(LECTURER_ROLES, table_text(table, columns->role),
                                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
    return json_pack("{ss so* ss}", "name", name, "full_name",
                     *full_name ? json_text(full_name) : NULL, "role",
                     is_lecturer ? "lecturer" : "student");
}

json_t *class_list_read(const char *path, const char *column, GError **error)
{
    const char *const expected[] = {column ? column : USER_COLUMNS[0],
                                    USER_COLUMNS[1],
                                    USER_COLUMNS[2],
                                    USER_COLUMNS[3],
                                    FULL_NAME,
                                    FIRST_NAME,
                                    LAST_NAME,
                                    NULL};
    g_autoptr(Table) table = table_open(path, &(TableOptions){.columns = expected}, error);
    g_autoptr(json_t) people = json_array(), seen = json_object();
    Columns columns;
    if (!table || !find_columns(table, column, &columns, error))
        return NULL;
    while (table_next(table)) {
        g_autofree char *name = account_name(table_text(table, columns.user), NULL);
        g_autoptr(json_t) person = name ? read_person(table, &columns, name) : NULL;
        const json_t *namesake = name ? json_object_get(seen, name) : NULL;
        if (!name)
            table_reject(table, columns.user, "cannot be a user name, which is one word");
        else if (namesake && !json_equal(namesake, person))
            table_reject(table, columns.user, "is also the user name of somebody above");
        else if (json_array_size(people) == MAX_PEOPLE)
            table_reject(table, -1, "is past the limit of %d people", MAX_PEOPLE);
        else if (!namesake && json_object_set(seen, name, person) == 0)
            json_array_append(people, person);
    }
    return table_finish(table, error) ? g_steal_pointer(&people) : NULL;
}
