#include <string.h>

#include "base/table/writer.h"
#include "base/text.h"
#include "cli/cli.h"
#include "portal/accounts.h"
#include "portal/class_list.h"
#include "portal/secrets.h"
#include "portal/settings.h"

static const Usage USAGE = {
    .name = "accounts",
    .operands = "[list | add NAME | import FILE | reset NAME | role NAME student|lecturer|closed]",
    .max_operands = 3,
    .description =
        "Manages the accounts of 'joulery serve', which may be running. New passwords are\n"
        "printed once, as CSV. 'import' takes a class list, and skips those who have accounts.\n"
        "A closed account cannot log in, and keeps its submissions.",
    .examples = "  joulery accounts add ada --lecturer --full-name 'Ada Lovelace'\n"
                "  joulery accounts import class.csv > passwords.csv\n"
                "  joulery accounts reset ada\n",
};

typedef struct {
    PortalDatabase *database;
    gboolean with_passwords, is_lecturer;
    char *full_name, *column;
} Context;

static json_t *list(const Context *context, G_GNUC_UNUSED char **operands, GError **error)
{
    return accounts_list(context->database, error);
}

static json_t *add(const Context *context, char **operands, GError **error)
{
    g_autofree char *name = account_name(operands[0], error);
    if (!name)
        return NULL;
    g_autoptr(json_t) people =
        json_pack("[{ss so* ss}]", "name", name, "full_name", json_text(context->full_name), "role",
                  context->is_lecturer ? "lecturer" : "student");
    g_autoptr(json_t) added =
        accounts_add(context->database, people, context->with_passwords, error);
    if (!added || json_array_size(added) > 0)
        return g_steal_pointer(&added);
    error_input(error, "'%s' has an account already; 'reset' gives it a new password", name);
    return NULL;
}

static json_t *import(const Context *context, char **operands, GError **error)
{
    g_autoptr(json_t) people = class_list_read(operands[0], context->column, error);
    json_t *added =
        people ? accounts_add(context->database, people, context->with_passwords, error) : NULL;
    if (added)
        fprintf(stderr, "Added %zu of %zu%s.\n", json_array_size(added), json_array_size(people),
                json_array_size(added) < json_array_size(people) ? "; the rest had accounts already"
                                                                 : "");
    return added;
}

static json_t *find(const Context *context, const char *text, GError **error)
{
    g_autofree char *name = account_name(text, error);
    g_autoptr(json_t) user = name ? account_by_name(context->database, name, error) : NULL;
    if (!user || json_object_size(user) > 0)
        return g_steal_pointer(&user);
    error_input(error, "there is no account '%s' (see 'joulery accounts list')", name);
    return NULL;
}

static json_t *changed(json_t *user, const char *key, const char *value)
{
    json_object_del(user, "id");
    json_object_set_new(user, key, json_string(value));
    return json_pack("[O]", user);
}

static json_t *reset(const Context *context, char **operands, GError **error)
{
    g_autoptr(json_t) user = find(context, operands[0], error);
    g_autofree char *password = secret_new_password();
    return user && account_set_password(context->database, row_integer(user, "id"), password, error)
               ? changed(user, "password", password)
               : NULL;
}

static json_t *set_role(const Context *context, char **operands, GError **error)
{
    const char *role = operands[1];
    if (!g_strv_contains((const char *[]){"student", "lecturer", "closed", NULL}, role)) {
        error_input(error, "a role is student, lecturer or closed, not '%s'", role);
        return NULL;
    }
    g_autoptr(json_t) user = find(context, operands[0], error);
    return user && account_set_role(context->database, row_integer(user, "id"), role, error)
               ? changed(user, "role", role)
               : NULL;
}

static const struct {
    const char *name;
    int n_operands;
    json_t *(*act)(const Context *context, char **operands, GError **error);
} ACTIONS[] = {
    {"list", 0, list},   {"add", 1, add},       {"import", 1, import},
    {"reset", 1, reset}, {"role", 2, set_role},
};

static json_t *act(const Context *context, int argc, char **argv, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ACTIONS); i++) {
        if (argc == 1 ||
            (strcmp(argv[1], ACTIONS[i].name) == 0 && argc - 2 == ACTIONS[i].n_operands))
            return ACTIONS[i].act(context, argv + 2, error);
    }
    error_input(error, "usage: joulery accounts %s", USAGE.operands);
    return NULL;
}

static void print_passwords(const json_t *users)
{
    TableWriter writer = {stdout};
    g_autoptr(json_t) columns = json_pack("{sn sn sn sn}", "name", "full_name", "role", "password");
    table_write_keys(&writer, columns);
    for (size_t i = 0; i < json_array_size(users); i++)
        table_write_members(&writer, columns, json_array_get(users, i));
}

static void print_users(const json_t *users)
{
    g_autoptr(TextGrid) grid = text_grid_new("lll");
    text_grid_row(grid, "name", "role", "full name");
    for (size_t i = 0; i < json_array_size(users); i++) {
        const json_t *user = json_array_get(users, i);
        text_grid_row(grid, json_get_string(user, "name", ""), json_get_string(user, "role", ""),
                      json_get_string(user, "full_name", ""));
    }
    text_grid_print(grid, "", stdout);
}

int main(int argc, char **argv)
{
    g_autofree char *data = NULL, *full_name = NULL, *column = NULL;
    gboolean json = FALSE, is_lecturer = FALSE;
    const GOptionEntry entries[] = {
        {"lecturer", 0, 0, G_OPTION_ARG_NONE, &is_lecturer,
         "With add: one who sees the whole class", NULL},
        {"full-name", 0, 0, G_OPTION_ARG_FILENAME, &full_name, "With add: the person's name",
         "TEXT"},
        {"column", 0, 0, G_OPTION_ARG_FILENAME, &column,
         "With import: the column to log in by (default: username, an id, or email)", "NAME"},
        SETTINGS_OPTION_DATA(&data),
        CLI_OPTION_JSON(&json),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(PortalSettings) settings = NULL;
    g_autoptr(PortalDatabase) database = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error) ||
        !(settings = portal_settings_load(data, NULL, &error)) ||
        !(database = portal_database_open(settings->data, &error)))
        return cli_fail(error);

    Context context = {.database = database,
                       .with_passwords = !settings->proxy_header,
                       .is_lecturer = is_lecturer,
                       .full_name = full_name,
                       .column = column};
    g_autoptr(json_t) users = act(&context, argc, argv, &error);
    if (!users || !portal_database_flush(database, &error))
        return cli_fail(error);
    g_autoptr(json_t) document = json_pack("{sO}", "accounts", users);
    if (json)
        return cli_print_json(document);
    if (json_object_get(json_array_get(users, 0), "password"))
        print_passwords(users);
    else if (json_array_size(users) > 0)
        print_users(users);
    return cli_done();
}
