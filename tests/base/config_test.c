#include <glib/gstdio.h>

#include "base/config.h"
#include "base/error.h"

static char *folder;

static void save(const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    g_mkdir_with_parents(parent, 0700);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

static void test_the_users_file_wins(void)
{
    save("etc/joulery/joulery.conf", "[collector Wall]\nrate = 2Hz\ncommand = a\n");
    save("joulery/joulery.conf", "\xef\xbb\xbf; mine\r\n[ Collector  Wall ]\r\nRATE=5Hz \r\n"
                                 "per_core = Yes\r\n");
    g_autoptr(Config) config = config_load(folder, CONFIG_ALL, NULL);
    g_auto(GStrv) names = config_names(config, "collector");
    g_assert_cmpuint(g_strv_length(names), ==, 1);
    g_assert_cmpstr(names[0], ==, "Wall");
    g_assert_cmpstr(config_get(config, "collector Wall", "rate", NULL), ==, "5Hz");
    g_assert_cmpstr(config_get(config, "collector Wall", "command", NULL), ==, "a");
    g_assert_cmpstr(config_get(config, "nothing", "command", "b"), ==, "b");
    gboolean is_set = FALSE;
    g_assert_true(config_get_boolean(config, "collector Wall", "per-core", &is_set, NULL));
    g_assert_true(is_set);

    g_autoptr(Config) site = config_load(folder, CONFIG_SITE, NULL);
    g_assert_cmpstr(config_get(site, "collector Wall", "rate", NULL), ==, "2Hz");
}

static void test_errors_name_the_file_and_keep_secrets(void)
{
    save("joulery/joulery.conf", "[bmc]\nrat = 1\n");
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = config_load(folder, CONFIG_ALL, NULL);
    g_assert_false(config_check_keys(config, "bmc", (const char *[]){"rate", NULL}, &error));
    g_assert_nonnull(strstr(error->message, "/joulery/joulery.conf: [bmc] rat is not a setting"));

    g_clear_error(&error);
    save("joulery/joulery.conf", "[bmc]\npassword hunter2\n");
    g_assert_null(config_load(folder, CONFIG_ALL, &error));
    g_assert_error(error, JOULERY_ERROR, JOULERY_ERROR_INPUT);
    g_assert_null(strstr(error->message, "hunter2"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    folder = g_dir_make_tmp("config-XXXXXX", NULL);
    g_setenv("XDG_CONFIG_HOME", folder, TRUE);
    g_unsetenv("JOULERY_CONFIG");
    g_test_add_func("/config/the-users-file-wins", test_the_users_file_wins);
    g_test_add_func("/config/errors", test_errors_name_the_file_and_keep_secrets);
    int status = g_test_run();
    g_spawn_sync(NULL, (char *[]){"rm", "-r", folder, NULL}, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
                 NULL, NULL, NULL, NULL);
    return status;
}
