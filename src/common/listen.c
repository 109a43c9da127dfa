// SPDX-License-Identifier: MIT
#include "common/listen.h"

#include <errno.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} address_t;

static int give_up(int fd)
{
    int error = errno;
    close(fd);
    errno = error;
    return -1;
}

static int listen_on(int family, int type, in_addr_t v4_host, unsigned wanted, unsigned *port)
{
    int fd = socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    address_t address = {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(wanted)}};
    if (family == AF_INET)
        address.v4 = (struct sockaddr_in){
            .sin_family = AF_INET, .sin_port = htons(wanted), .sin_addr = {htonl(v4_host)}};
    else
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    // For datagrams, this option would let another user bind the same port.
    if (type == SOCK_STREAM)
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));

    socklen_t size = family == AF_INET ? sizeof address.v4 : sizeof address.v6;
    if (bind(fd, &address.any, size) == 0 && (type != SOCK_STREAM || listen(fd, SOMAXCONN) == 0) &&
        getsockname(fd, &address.any, &size) == 0) {
        *port = ntohs(family == AF_INET ? address.v4.sin_port : address.v6.sin6_port);
        return fd;
    }
    return give_up(fd);
}

int wire_listen_on_loopback(unsigned *port)
{
    return listen_on(AF_INET, SOCK_STREAM, INADDR_LOOPBACK, 0, port);
}

int wire_listen_locally(const char *name)
{
    struct sockaddr_un address;
    socklen_t size = wire_local_address(name, &address);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return fd < 0 || (bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, SOMAXCONN) == 0)
               ? fd
               : give_up(fd);
}

static int listen_on_both(int type, unsigned wanted, unsigned *port)
{
    int fd = listen_on(AF_INET6, type, INADDR_ANY, wanted, port);
    return fd >= 0 || errno == EADDRINUSE ? fd : listen_on(AF_INET, type, INADDR_ANY, wanted, port);
}

int wire_listen_datagrams(unsigned port)
{
    int fd = listen_on_both(SOCK_DGRAM, port, &port);
    // The kernel lowers this to what the site allows.
    if (fd >= 0)
        setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){4 << 20}, sizeof(int));
    return fd;
}

int wire_listen(unsigned first, unsigned last, unsigned *port)
{
    unsigned count = first && last > first ? last - first + 1 : 1;
    // Starting at a different place in each process keeps many sruns from trying the same ports.
    unsigned start = getpid();
    for (unsigned i = 0; i < count; i++) {
        int fd = listen_on_both(SOCK_STREAM, first + (start + i) % count, port);
        if (fd >= 0 || errno != EADDRINUSE)
            return fd;
    }
    return -1;
}
