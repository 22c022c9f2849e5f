#include "base/protocol/reply.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} Attachment;

gboolean reply_send(int connection, json_t *reply, int attached)
{
    char *text = json_dumps(reply, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(reply);
    Attachment attachment = {{CMSG_LEN(sizeof attached), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&attachment.header), &attached, sizeof attached);
    struct msghdr message = {.msg_iov = &(struct iovec){text, text ? strlen(text) : 0},
                             .msg_iovlen = 1,
                             .msg_control = attached < 0 ? NULL : &attachment,
                             .msg_controllen = attached < 0 ? 0 : sizeof attachment};
    gboolean is_sent = text && sendmsg(connection, &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
    free(text);
    return is_sent;
}

json_t *reply_receive(int connection, int *attached)
{
    ssize_t size = TEMP_FAILURE_RETRY(recv(connection, NULL, 0, MSG_PEEK | MSG_TRUNC));
    if (size <= 0)
        return NULL;
    g_autofree char *text = g_malloc((size_t)size);
    Attachment attachment = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){text, (size_t)size},
                             .msg_iovlen = 1,
                             .msg_control = &attachment,
                             .msg_controllen = attached ? sizeof attachment : 0};
    if (recvmsg(connection, &message, MSG_CMSG_CLOEXEC) != size)
        return NULL;
    if (attached)
        *attached = -1;
    if (attached && attachment.header.cmsg_type == SCM_RIGHTS)
        memcpy(attached, CMSG_DATA(&attachment.header), sizeof *attached);
    return json_loadb(text, (size_t)size, 0, NULL);
}
