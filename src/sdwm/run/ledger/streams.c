// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/ledger/streams.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sdwm/client/line.h"
#include "services/commands/messages.h"

// For each descriptor, 1 + the root's stream, or 0.
static int streams[STDERR_FILENO + 1];

void streams_begin(const char *const names[WIRE_STREAM_COUNT])
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        struct stat file = {0};
        char own[48];
        fstat(fd, &file);
        snprintf(own, sizeof own, WIRE_STREAM_FORMAT, (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
        for (int stream = 0; !streams[fd] && stream < WIRE_STREAM_COUNT; stream++)
            if (strcmp(own, names[stream]) == 0)
                streams[fd] = 1 + stream;
    }
}

void streams_end(void)
{
    memset(streams, 0, sizeof streams);
}

bool streams_lead_to_root(int fd)
{
    return fd <= STDERR_FILENO && streams[fd];
}

static int await_printing(void)
{
    run_printed_t printed = {ENOLINK};
    parcel_t *answer = line_await(&run_printed_type, INFINITY);
    if (answer) {
        frame_t frame = parcel_frame(answer);
        message_get(&frame, &run_printed_type, &printed);
    }
    parcel_drop(answer);
    return printed.error;
}

int streams_print(int fd, const void *data, size_t size)
{
    int error = 0;
    for (size_t done = 0; done < size && !error; done += WIRE_DATA_BYTES) {
        line_send(
            MSG(run_print, streams[fd] - 1, {(const char *)data + done, MIN(size - done, WIRE_DATA_BYTES)}));
        error = await_printing();
    }
    return error;
}
