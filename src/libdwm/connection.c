// SPDX-License-Identifier: MIT
#include "libdwm/connection.h"

#include <sys/socket.h>
#include <unistd.h>

#include "services/collective/messages.h"

static int fd = -1;
static bool is_mid_frame;

bool connection_create(void)
{
    fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return fd >= 0;
}

int connection_fd(void)
{
    return fd;
}

void connection_set_mid_frame(bool yes)
{
    is_mid_frame = yes;
}

void connection_close(void)
{
    if (fd >= 0)
        close(fd);
    fd = -1;
}

void connection_abandon(const char *reason)
{
    if (fd < 0)
        return;
    wire_writer_t frame = {0};
    message_put(&frame, MSG(program_trouble, reason));
    if (!is_mid_frame && !frame.failed)
        send(fd, frame.data, frame.size, MSG_NOSIGNAL | MSG_DONTWAIT);
    wire_writer_free(&frame);
    connection_close();
}
