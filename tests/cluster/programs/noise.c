// SPDX-License-Identifier: GPL-2.0-or-later
// usage: noise PORT|@NAME...
// Makes many connections to each loopback port or abstract socket, sends random bytes on half of them, and
// prints how much came back.
#include <netinet/in.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>

enum {
    CALLS = 100, // more than a broker has room for
    PATIENCE_MS = 300,
};

static int call(const char *place)
{
    struct sockaddr_in port = {AF_INET, htons(atoi(place)), {htonl(INADDR_LOOPBACK)}, {0}};
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    size_t size = 1 + snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "%s", place + 1);
    int fd = socket(*place == '@' ? AF_UNIX : AF_INET, SOCK_STREAM, 0);
    if (fd < 0 ||
        (*place == '@' ? connect(fd, (struct sockaddr *)&name, offsetof(struct sockaddr_un, sun_path) + size)
                       : connect(fd, (struct sockaddr *)&port, sizeof port)) != 0) {
        perror(place);
        exit(1);
    }
    return fd;
}

// Half of it starts as a short frame, so that it gets as far as being read.
static void send_noise(int fd, int index)
{
    unsigned char bytes[2000];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = random();
    if (index % 2)
        memcpy(bytes, (unsigned char[]){0, 0, 0, 24, index / 2}, 5);
    send(fd, bytes, sizeof bytes, MSG_NOSIGNAL);
}

int main(int argc, char **argv)
{
    long total = 0;
    for (int i = 1; i < argc; i++) {
        int fds[CALLS];
        for (int j = 0; j < CALLS; j++) {
            fds[j] = call(argv[i]);
            if (j < CALLS / 2)
                send_noise(fds[j], j);
        }
        poll(NULL, 0, PATIENCE_MS);
        for (int j = 0; j < CALLS; j++) {
            ssize_t size = recv(fds[j], (char[4096]){0}, 4096, MSG_DONTWAIT);
            total += size > 0 ? size : 0;
        }
    }
    printf("%ld bytes came back\n", total);
    return 0;
}
