// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

#include "common/listen.h"
#include "wire/protocol.h"

int socket_listen(unsigned *port)
{
    return wire_listen(0, 0, port);
}

int socket_listen_locally(const char *name)
{
    return wire_listen_locally(name);
}

int socket_accept(int listener)
{
    return accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

int socket_connect(const char *endpoint, const char **error)
{
    char host[WIRE_TEXT_BYTES];
    snprintf(host, sizeof host, "%s", endpoint);
    char *colon = strrchr(host, ':');
    *error = "the address has no port";
    if (!colon)
        return -1;
    *colon = '\0';

    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status = getaddrinfo(host, colon + 1, &hints, &found);
    if (status != 0) {
        *error = gai_strerror(status);
        return -1;
    }
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool started = fd >= 0 && (connect(fd, found->ai_addr, found->ai_addrlen) == 0 || errno == EINPROGRESS);
    *error = strerror(errno);
    freeaddrinfo(found);
    if (!started && fd >= 0)
        close(fd);
    return started ? fd : -1;
}

int socket_connect_locally(const char *name)
{
    struct sockaddr_un address;
    socklen_t size = wire_local_address(name, &address);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    // Strangers may have filled its backlog, so this waits, but not for long.
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 2}, sizeof(struct timeval));
    int error = TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, size)) != 0 ? errno
                : socket_is_own(fd, &(pid_t){0})                                        ? 0
                                                                                        : EPERM;
    if (!error && fcntl(fd, F_SETFL, O_NONBLOCK) == 0)
        return fd;
    close(fd);
    errno = error;
    return -1;
}

ssize_t socket_send(int fd, struct iovec *parts, size_t count, int descriptor)
{
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = count};
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof descriptor)];
    } control = {.space = {0}};
    if (descriptor >= 0) {
        control.header = (struct cmsghdr){CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(&control.header), &descriptor, sizeof descriptor);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    return sendmsg(fd, &message, MSG_NOSIGNAL);
}

ssize_t socket_receive(int fd, void *data, size_t size)
{
    return recv(fd, data, size, 0);
}

void socket_close(int fd)
{
    close(fd);
}

void socket_tune(int fd)
{
    // These probes cost no wake-up, and so cover the time when no work is open.
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){10}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){5}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){4}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

// TCP_USER_TIMEOUT would also end a link whose peer is stopped with a full buffer.
bool socket_is_cut(int fd)
{
    struct tcp_info info;
    return getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) != 0 ||
           info.tcpi_state != TCP_ESTABLISHED || info.tcpi_retransmits > 0 || info.tcpi_probes > 0;
}

void socket_name_host(int fd, char *host, size_t size)
{
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    if (getsockname(fd, (struct sockaddr *)&address, &length) != 0 ||
        getnameinfo((struct sockaddr *)&address, length, host, size, NULL, 0, NI_NUMERICHOST) != 0 ||
        strncmp(host, "127.", 4) == 0 || strcmp(host, "::1") == 0)
        gethostname(host, size);
}

// An abstract socket has no permissions, so the kernel's word on the peer is the whole check.
bool socket_is_own(int fd, pid_t *peer)
{
    struct ucred credentials = {0};
    bool is_known =
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &(socklen_t){sizeof credentials}) == 0;
    *peer = credentials.pid;
    return is_known && credentials.uid == getuid();
}
