// SPDX-License-Identifier: MIT
// Writes to a stream that other processes share, and may have made non-blocking.
#ifndef DWM_COMMON_WRITE_H
#define DWM_COMMON_WRITE_H

#include <errno.h>
#include <poll.h>
#include <unistd.h>

// Returns 0 once all is written, or else an errno.
static inline int wire_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)data + done, size - done);
        if (written >= 0)
            done += written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

#endif
