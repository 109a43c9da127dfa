// SPDX-License-Identifier: GPL-2.0-or-later
// A library to preload, so that one real program hears every peer greet it with protocol version 99.
// SKEW is that program's name and then "local" or "tcp" for the sockets, as in "dwm-broker tcp".
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

ssize_t recv(int fd, void *data, size_t size, int flags)
{
    ssize_t got = recvfrom(fd, data, size, flags, NULL, NULL);
    int domain;
    if (got <= 0 || getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain}) != 0)
        return got;
    char own[64];
    snprintf(own, sizeof own, "%s %s", program_invocation_short_name, domain == AF_UNIX ? "local" : "tcp");
    // A greeting is four letters, such as DWMB, and a version of four bytes.
    char *greeting = strcmp(own, getenv("SKEW") ?: "") ? NULL : memmem(data, got, "DWM", 3);
    if (greeting && greeting + 8 <= (char *)data + got && !memcmp(greeting + 4, "\0\0", 3))
        greeting[7] = 99;
    return got;
}
