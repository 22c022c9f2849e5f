#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "base/slurm_command.h"
#include "base/subprocess.h"
#include "base/unix_socket.h"
#include "check.h"

#define SHELL(script) ((char *[]){"sh", "-c", script, NULL})

static void test_streams_and_status(void)
{
    g_auto(SubprocessResult) result = {0}, killed = {0};
    g_assert_true(subprocess_run(SHELL("echo out; echo err >&2; exit 3"), NULL, &result, NULL));
    g_assert_cmpstr(result.out, ==, "out\n");
    g_assert_cmpstr(result.err, ==, "err\n");
    g_assert_cmpint(result.exit_status, ==, 3);
    g_assert_true(subprocess_run(SHELL("kill -9 $$"), NULL, &killed, NULL));
    g_assert_cmpint(killed.exit_status, ==, 137);
}

static void assert_fails_with(char *const *argv, const char *message)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(subprocess_output(argv, NULL, &error));
    g_assert_nonnull(strstr(error->message, message));
}

static void test_a_failure_names_its_cause(void)
{
    assert_fails_with(SHELL("echo half; printf 'a\\nb\\n' >&2; false"), "a b");
    assert_fails_with(SHELL("echo only; false"), "only");
    assert_fails_with(SHELL("exit 4"), "sh failed with exit status 4");
    assert_fails_with((char *[]){"no-such-program", NULL}, "no-such-program");
}

static void test_output_to_a_file(void)
{
    FILE *file = tmpfile();
    g_autofree char *captured =
        subprocess_output(SHELL("echo saved"), &(SubprocessOptions){.stdout_file = file}, NULL);
    char line[16] = "";
    g_assert_cmpint(pread(fileno(file), line, sizeof line - 1, 0), ==, 6);
    g_assert_cmpstr(line, ==, "saved\n");
    g_assert_cmpstr(captured, ==, "");
    fclose(file);
}

static void test_slurm_filters_are_removed(void)
{
    g_setenv("SQUEUE_USERS", "a", TRUE);
    g_setenv("SCANCEL_PARTITION", "b", TRUE);
    g_setenv("SLURM_CONF", "kept", TRUE);
    g_setenv("SLURM_TIME_FORMAT", "relative", TRUE);
    g_autofree char *seen = slurm_command_output(
        SHELL("echo $SQUEUE_USERS $SCANCEL_PARTITION $SLURM_CONF $SLURM_TIME_FORMAT"), NULL);
    g_assert_cmpstr(seen, ==, "kept %s\n");
}

static void check_socket(const UnixSocket *where)
{
    g_assert_cmpint(unix_socket_connect(where, PEER_ANY_USER, NULL), ==, -1);
    int listener = unix_socket_listen(where);
    g_assert_cmpint(unix_socket_listen(where), ==, -1);
    g_assert_cmpint(errno, ==, EADDRINUSE);

    struct ucred server = {0}, client = {0};
    int near = unix_socket_connect(where, PEER_SAME_USER, &server);
    int far = unix_socket_accept(listener, 0, PEER_SAME_USER, &client);
    g_assert_cmpint(server.pid, ==, getpid());
    g_assert_cmpint(client.uid, ==, geteuid());
    g_assert_cmpint(fcntl(near, F_GETFD), ==, FD_CLOEXEC);
    g_assert_cmpint(fcntl(far, F_GETFD), ==, FD_CLOEXEC);
    close(near);
    close(far);
    close(listener);
}

static void test_unix_sockets(void)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, "socket", NULL);
    check_socket(&(UnixSocket){.name = path, .is_abstract = TRUE, .type = SOCK_STREAM});
    g_assert_false(g_file_test(path, G_FILE_TEST_EXISTS));

    check_socket(&(UnixSocket){.name = path, .type = SOCK_SEQPACKET, .mode = 0600});
    GStatBuf status;
    g_assert_cmpint(g_stat(path, &status), ==, 0);
    g_assert_cmpint(status.st_mode & 0777, ==, 0600);
    g_unlink(path);
    g_rmdir(folder);

    g_autofree char *long_name = g_strnfill(108, 'x');
    g_assert_cmpint(unix_socket_listen(&(UnixSocket){.name = long_name}), ==, -1);
    g_assert_cmpint(errno, ==, ENAMETOOLONG);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(test_streams_and_status);
    ADD_TEST(test_a_failure_names_its_cause);
    ADD_TEST(test_output_to_a_file);
    ADD_TEST(test_slurm_filters_are_removed);
    ADD_TEST(test_unix_sockets);
    return g_test_run();
}
