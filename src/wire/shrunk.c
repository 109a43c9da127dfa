// SPDX-License-Identifier: MIT
#include "wire/shrunk.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

// A datagram socket has no queue of callers that could fill up.
static int open_mark(uint32_t job, bool is_own)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t size =
        offsetof(struct sockaddr_un, sun_path) + 1 +
        snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "dwm-shrunk.%u.%u", getuid(), job);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || (is_own ? bind(fd, (struct sockaddr *)&address, size)
                          : connect(fd, (struct sockaddr *)&address, size)) == 0)
        return fd;
    close(fd);
    return -1;
}

bool wire_shrunk_mark(uint32_t job)
{
    int fd = open_mark(job, true);
    return fd >= 0 && shutdown(fd, SHUT_RD) == 0;
}

bool wire_shrunk_is_marked(uint32_t job)
{
    int fd = open_mark(job, false);
    return fd >= 0 && close(fd) == 0;
}

bool wire_shrunk_is_told(uint32_t job)
{
    const char *told = getenv(WIRE_SHRUNK_ENV);
    return told && strtoul(told, NULL, 10) == job;
}
