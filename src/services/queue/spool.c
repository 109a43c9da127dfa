// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/queue/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

// Smaller pieces share their blocks, which are freed when the file is empty.
enum {
    LEAST_HOLE_BYTES = 8 << 10
};

// Before each piece. Only this process reads the file.
typedef struct {
    off_t next;
    uint32_t size, stream;
} heading_t;

const char *spool_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder && access(folder, W_OK) == 0 ? folder : "/tmp";
}

static bool open_file(spool_t *spool)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/.dwm-XXXXXX", spool_folder());
    if ((spool->file = mkostemp(path, O_CLOEXEC)) < 0)
        return false;
    unlink(path);
    return spool->is_open = true;
}

static bool write_at(int file, const void *data, size_t size, off_t place)
{
    for (size_t done = 0; done < size;) {
        ssize_t written =
            TEMP_FAILURE_RETRY(pwrite(file, (const char *)data + done, size - done, place + done));
        if (written < 0)
            return false;
        done += written;
    }
    return true;
}

static bool read_at(int file, void *data, size_t size, off_t place)
{
    errno = EIO;
    return pread(file, data, size, place) == (ssize_t)size;
}

int spool_add(spool_t *spool, spooled_t *output, uint8_t stream, bytes_t data)
{
    if (data.size > 0 && !spool->is_open && !open_file(spool))
        return errno;
    for (size_t done = 0; done < data.size;) {
        heading_t heading = {0, MIN(data.size - done, SPOOL_PIECE_BYTES), stream};
        off_t piece = spool->end + 1;
        if (!write_at(spool->file, &heading, sizeof heading, spool->end) ||
            !write_at(spool->file, (const char *)data.data + done, heading.size,
                      spool->end + sizeof heading) ||
            (output->last && !write_at(spool->file, &piece, sizeof piece, output->last - 1)))
            return errno;
        if (!output->first) {
            output->first = piece;
            spool->outputs++;
        }
        output->last = piece;
        spool->end += sizeof heading + heading.size;
        done += heading.size;
    }
    return 0;
}

ssize_t spool_read(const spool_t *spool, off_t *place, uint8_t *stream, uint8_t data[SPOOL_PIECE_BYTES])
{
    heading_t heading;
    if (!read_at(spool->file, &heading, sizeof heading, *place - 1) || heading.size > SPOOL_PIECE_BYTES ||
        !read_at(spool->file, data, heading.size, *place - 1 + sizeof heading))
        return -1;
    *place = heading.next;
    *stream = heading.stream;
    return heading.size;
}

void spool_drop(spool_t *spool, spooled_t *output)
{
    off_t place = output->first;
    *output = (spooled_t){0};
    if (place && --spool->outputs == 0) {
        close(spool->file);
        *spool = (spool_t){0};
        return;
    }
    for (heading_t heading; place && read_at(spool->file, &heading, sizeof heading, place - 1);
         place = heading.next)
        if (heading.size >= LEAST_HOLE_BYTES)
            fallocate(spool->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, place - 1,
                      sizeof heading + heading.size);
}
