#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/http/server.h"
#include "check.h"

#define BODY_LIMIT 10

static size_t on_headers(HttpRequest *request, G_GNUC_UNUSED gpointer unused)
{
    if (strcmp(request->path, "/closed") == 0)
        http_reply(request, HTTP_UNAUTHORIZED, "text/plain", "", 0);
    return BODY_LIMIT;
}

static gboolean echo(gpointer data)
{
    HttpRequest *request = data;
    if (request->body)
        http_reply(request, HTTP_OK, "text/plain", request->body->str, request->body->len);
    else
        http_reply(request, HTTP_CONTENT_TOO_LARGE, "text/plain", "", 0);
    http_reply_add_header(request, "Peer", request->peer);
    return G_SOURCE_REMOVE;
}

static void on_request(HttpRequest *request, G_GNUC_UNUSED gpointer unused)
{
    g_assert_cmpstr(request->path, !=, "/closed");
    if (http_query(request, "later"))
        g_idle_add(echo, request);
    else
        echo(request);
}

static struct sockaddr_in start(HttpThreading threading)
{
    int listener = http_listen("127.0.0.1", "0", NULL);
    struct sockaddr_in address;
    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    HttpServerOptions options = {.on_headers = on_headers,
                                 .on_request = on_request,
                                 .threading = threading,
                                 .max_connections = 100,
                                 .spare_descriptors = 100,
                                 .idle_timeout_s = 600,
                                 .buffer_bytes = 8192};
    g_assert_true(http_server_start(listener, &options, NULL));
    return address;
}

/* Posts the last header and the body in `rest`, and checks the reply's status and its end. */
static void check_post(const struct sockaddr_in *address, const char *path, const char *rest,
                       const char *status, const char *ending)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    g_assert_cmpint(connect(fd, (const struct sockaddr *)address, sizeof *address), ==, 0);
    dprintf(fd, "POST %s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n%s", path, rest);
    g_autoptr(GString) reply = g_string_new(NULL);
    char bytes[1024];
    for (ssize_t n = -1; n != 0; g_main_context_iteration(NULL, FALSE)) {
        n = recv(fd, bytes, sizeof bytes, MSG_DONTWAIT);
        g_assert_true(n >= 0 || errno == EAGAIN);
        g_string_append_len(reply, bytes, MAX(n, 0));
        g_usleep(100);
    }
    close(fd);
    g_assert_true(g_str_has_prefix(reply->str + strlen("HTTP/1.1 "), status));
    g_assert_true(g_str_has_suffix(reply->str, ending));
    g_assert_true(strcmp(path, "/closed") == 0 || strstr(reply->str, "Peer: 127.0.0.1\r\n"));
}

static void check_limits(const struct sockaddr_in *address)
{
    check_post(address, "/", "Content-Length: 10\r\n\r\n0123456789", "200", "\r\n0123456789");
    check_post(address, "/", "Content-Length: 11\r\n\r\n0123456789a", "413", "");
    check_post(address, "/", "Content-Length: 99999999999\r\n\r\n", "413", "");
    check_post(address, "/", "Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n",
               "200", "\r\nabc");
    check_post(address, "/",
               "Transfer-Encoding: chunked\r\n\r\n6\r\nabcdef\r\n6\r\nabcdef\r\n0\r\n\r\n", "413",
               "");
    check_post(address, "/closed", "Content-Length: 5\r\n\r\n", "401", "");
}

static void test_in_the_main_loop(void)
{
    struct sockaddr_in address = start(HTTP_IN_MAIN_LOOP);
    check_limits(&address);
    check_post(&address, "/?later=1", "Content-Length: 2\r\n\r\nhi", "200", "\r\nhi");
}

static void test_in_threads(void)
{
    struct sockaddr_in address = start(HTTP_THREAD_PER_CONNECTION);
    check_limits(&address);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(test_in_the_main_loop);
    ADD_TEST(test_in_threads);
    return g_test_run();
}
