// SPDX-License-Identifier: MIT
#include "wire/listen.h"

#include <errno.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} address_t;

static int listen_on(int family, unsigned wanted, unsigned *port)
{
    int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    address_t address = {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(wanted)}};
    if (family == AF_INET)
        address.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(wanted)};
    else
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));

    socklen_t size = family == AF_INET ? sizeof address.v4 : sizeof address.v6;
    if (bind(fd, &address.any, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, &address.any, &size) == 0) {
        *port = ntohs(family == AF_INET ? address.v4.sin_port : address.v6.sin6_port);
        return fd;
    }
    int error = errno;
    close(fd);
    errno = error;
    return -1;
}

int wire_listen(unsigned first, unsigned last, unsigned *port)
{
    unsigned count = first && last > first ? last - first + 1 : 1;
    // Starting at a different place in each process keeps many sruns from trying the same ports.
    unsigned start = getpid();
    for (unsigned i = 0; i < count; i++) {
        unsigned wanted = first + (start + i) % count;
        int fd = listen_on(AF_INET6, wanted, port);
        if (fd < 0 && errno != EADDRINUSE)
            fd = listen_on(AF_INET, wanted, port);
        if (fd >= 0 || errno != EADDRINUSE)
            return fd;
    }
    return -1;
}
