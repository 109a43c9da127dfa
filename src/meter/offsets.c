// SPDX-License-Identifier: GPL-2.0-or-later
#include "meter/offsets.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "meter/pids.h"
#include "probe/text.h"

enum {
    MOST_DEVICES = 256,
    MOST_FILES = 64,
    // How many looks to skip at a process that had no such file. Its bytes are probably messages.
    REST = 3,
};

static const double ENOUGH_BYTES = 1 << 20;

struct offset {
    int fd;
    ino_t inode;
    double bytes;
};

// Lustre counts all but what its own threads read ahead.
static bool counts_too_little(const char *type)
{
    static const char *const TYPES[] = {"beegfs", "fuse",  "gpfs",  "lustre",
                                        "panfs",  "pvfs2", "tmpfs", "wekafs"};
    for (size_t i = 0; i < sizeof TYPES / sizeof *TYPES; i++)
        if (!strncmp(type, TYPES[i], strlen(TYPES[i])))
            return true;
    return false;
}

// A container has other mounts, but of the same devices.
static size_t list_devices(dev_t devices[MOST_DEVICES])
{
    FILE *mounts = fopen("/proc/self/mountinfo", "re");
    if (!mounts)
        return 0;
    char *line = NULL, *rest;
    size_t size = 0, count = 0;
    while (count < MOST_DEVICES && getline(&line, &size, mounts) > 0) {
        const char *type = strstr(line, " - "), *number = strchr(line, ' ');
        if (!type || !counts_too_little(type + 3) || !(number = strchr(number + 1, ' ')))
            continue;
        unsigned major_number = strtoul(number, &rest, 10);
        devices[count++] = makedev(major_number, strtoul(rest + 1, NULL, 10));
    }
    free(line);
    fclose(mounts);
    return count;
}

static bool is_wanted(const struct statx *file)
{
    static dev_t devices[MOST_DEVICES];
    static size_t count;
    if (!S_ISREG(file->stx_mode))
        return false;
    if (!count)
        count = list_devices(devices);
    for (size_t i = 0; i < count; i++)
        if (devices[i] == makedev(file->stx_dev_major, file->stx_dev_minor))
            return true;
    return false;
}

// Returns how the file is open, or -1 if it is of no interest.
static int read_offset(pid_t pid, int fd, struct offset *offset)
{
    char text[128], *flags;
    struct statx file;
    snprintf(text, sizeof text, "/proc/%d/fd/%d", pid, fd);
    // This asks nothing of a file server.
    if (statx(AT_FDCWD, text, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &file) != 0 || !is_wanted(&file) ||
        !probe_read(text, sizeof text, "/proc/%d/fdinfo/%d", pid, fd) || !(flags = strstr(text, "flags:")))
        return -1;
    *offset = (struct offset){fd, file.stx_ino, strtod(text + strlen("pos:"), NULL)};
    return (int)strtol(flags + strlen("flags:"), NULL, 8) & O_ACCMODE;
}

static double advance_of(const offsets_t *offsets, const struct offset *now)
{
    for (const struct offset *then = offsets->files; then && then < offsets->files + offsets->count; then++)
        if (then->fd == now->fd && then->inode == now->inode && then->bytes <= now->bytes)
            return now->bytes - then->bytes;
    return now->bytes;
}

static io_bytes_t look(offsets_t *offsets, pid_t pid)
{
    io_bytes_t advance = {0};
    struct offset files[MOST_FILES];
    unsigned count = 0;
    pids_t fds = {0};
    pids_add_descriptors(&fds, pid);
    for (size_t i = 0; i < fds.count && count < MOST_FILES; i++) {
        int mode = read_offset(pid, fds.each[i], &files[count]);
        if (mode < 0)
            continue;
        double bytes = advance_of(offsets, &files[count++]);
        if (mode != O_WRONLY)
            advance.read += bytes;
        if (mode != O_RDONLY)
            advance.written += bytes;
    }
    free(fds.each);
    free(offsets->files);
    offsets->files = count ? calloc(count, sizeof *files) : NULL;
    offsets->count = offsets->files ? count : 0;
    if (offsets->files)
        memcpy(offsets->files, files, count * sizeof *files);
    return advance;
}

void offsets_follow(offsets_t *offsets, pid_t pid, io_bytes_t of_calls, bool is_own)
{
    // An offset also moves by seeking.
    io_bytes_t most = {of_calls.read - offsets->of_calls.read, of_calls.written - offsets->of_calls.written};
    if (most.read + most.written < ENOUGH_BYTES)
        return;
    if (offsets->rest > 0) {
        offsets->rest--;
        return;
    }
    io_bytes_t advance = look(offsets, pid);
    offsets->of_calls = of_calls;
    offsets->rest = offsets->count ? 0 : REST;
    if (!is_own)
        return;
    offsets->moved.read += fmin(advance.read, most.read);
    offsets->moved.written += fmin(advance.written, most.written);
}
