#include "state.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int state_open(int flags, const char *format, ...)
{
    const char *root = getenv("EMULATOR_ROOT");
    char path[PATH_MAX];
    int length = root ? snprintf(path, sizeof path, "%s/", root) : PATH_MAX;
    if (length >= PATH_MAX) {
        errno = ENOENT;
        return -1;
    }
    va_list args;
    va_start(args, format);
    vsnprintf(path + length, sizeof path - length, format, args);
    va_end(args);
    return open(path, O_RDONLY | flags);
}

int state_read(const char *folder, const char *name, char *text, size_t size)
{
    int fd = state_open(O_CLOEXEC, "%s/%s", folder, name);
    if (fd < 0)
        return errno;
    ssize_t length = read(fd, text, size - 1);
    int error = length < 0 ? errno : 0;
    close(fd);
    text[length < 0 ? 0 : length] = '\0';
    text[strcspn(text, "\n")] = '\0';
    return error;
}

int state_read_number(const char *folder, const char *name, unsigned long long *number)
{
    char text[32];
    int error = state_read(folder, name, text, sizeof text);
    if (!error)
        *number = strtoull(text, NULL, 10);
    return error;
}
