// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/queue/feed.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sdwm/client/common.h"
#include "services/queue/messages.h"

enum {
    // Most commands read nothing, so more than this goes ahead only to those that have read as much.
    FIRST_BYTES = 64 << 10
};

typedef enum {
    FEED_FILE,
    FEED_PIPE,
    FEED_SOCKET,
    FEED_TERMINAL, // this and the next cannot be looked at without taking
    FEED_DEVICE,
} feed_kind_t;

struct feed {
    int fd;
    feed_kind_t kind;
    off_t start;          // in a file
    int copy[2];          // a pipe of its own, which takes what tee(2) shows of another
    uint64_t given, read; // in bytes
    bool has_ended;
    uint8_t buffer[QUEUE_INPUT_BYTES];
};

feed_t *feed_from(int fd)
{
    struct stat file, null;
    if (fstat(fd, &file) != 0 || S_ISDIR(file.st_mode) || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY ||
        (S_ISCHR(file.st_mode) && stat("/dev/null", &null) == 0 && file.st_rdev == null.st_rdev))
        return NULL;
    feed_t *input = sdwm_need(calloc(1, sizeof *input));
    input->fd = fd;
    input->start = lseek(fd, 0, SEEK_CUR);
    if (S_ISFIFO(file.st_mode))
        input->kind = FEED_PIPE;
    else if (S_ISSOCK(file.st_mode))
        input->kind = FEED_SOCKET;
    else if (S_ISCHR(file.st_mode) || input->start < 0)
        input->kind = isatty(fd) ? FEED_TERMINAL : FEED_DEVICE;
    if (input->kind == FEED_PIPE && pipe2(input->copy, O_CLOEXEC | O_NONBLOCK) != 0)
        sdwm_die("cannot make a pipe: %m");
    return input;
}

void feed_close(feed_t *input)
{
    if (input && input->kind == FEED_PIPE) {
        close(input->copy[0]);
        close(input->copy[1]);
    }
    free(input);
}

static short events_of(const feed_t *input)
{
    struct pollfd file = {.fd = input->fd, .events = POLLIN | POLLRDHUP};
    poll(&file, 1, 0);
    return file.revents;
}

// Copies up to `size` bytes from the head of a pipe or socket to the buffer. Otherwise it is like read.
static ssize_t look(feed_t *input, size_t size)
{
    if (input->kind == FEED_SOCKET)
        return recv(input->fd, input->buffer, size, MSG_PEEK | MSG_DONTWAIT);
    ssize_t copied = tee(input->fd, input->copy[1], size, SPLICE_F_NONBLOCK);
    return copied > 0 ? read(input->copy[0], input->buffer, copied) : copied;
}

// What was given is still at the head, until the command has read it.
static ssize_t look_further(feed_t *input, size_t room, const uint8_t **data)
{
    size_t ahead = input->given - input->read;
    bool has_no_writer = events_of(input) & (POLLHUP | POLLRDHUP);
    int held = 0;
    if (ioctl(input->fd, FIONREAD, &held) == 0 && (size_t)held <= ahead && (has_no_writer || ahead > 0)) {
        errno = EAGAIN;
        return has_no_writer ? 0 : -1;
    }
    ssize_t size = look(input, ahead + room);
    if (size <= 0)
        return size;
    *data += ahead;
    errno = EAGAIN;
    return (size_t)size > ahead ? size - (ssize_t)ahead : -1;
}

// To read a terminal from the background would stop this process, for input that is meant for another.
static ssize_t take(feed_t *input, size_t room)
{
    pid_t foreground = input->kind == FEED_TERMINAL ? tcgetpgrp(input->fd) : -1;
    if ((foreground >= 0 && foreground != getpgrp()) || !events_of(input)) {
        errno = EAGAIN;
        return -1;
    }
    ssize_t size = read(input->fd, input->buffer, room);
    if (size < 0 && errno == EIO && input->kind == FEED_TERMINAL)
        errno = EAGAIN;
    return size;
}

bool feed_next(feed_t *input, bytes_t *data)
{
    size_t window = MIN(sizeof input->buffer, FIRST_BYTES + input->read), ahead = input->given - input->read;
    if (input->has_ended || ahead >= window)
        return false;
    const uint8_t *first = input->buffer;
    ssize_t size;
    if (input->kind == FEED_FILE)
        size = pread(input->fd, input->buffer, window - ahead, input->start + (off_t)input->given);
    else if (input->kind == FEED_PIPE || input->kind == FEED_SOCKET)
        size = look_further(input, window - ahead, &first);
    else
        size = take(input, window - ahead);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return false;
    if (size < 0)
        sdwm_die("cannot read standard input: %m");
    input->given += size;
    input->has_ended = size == 0;
    *data = (bytes_t){first, size};
    return true;
}

// It does not wait for bytes that another reader has taken meanwhile.
static void discard(feed_t *input, size_t size)
{
    for (ssize_t moved = 1; size > 0 && moved > 0; size -= MAX(moved, 0)) {
        if (input->kind == FEED_SOCKET)
            moved = recv(input->fd, input->buffer, size, MSG_DONTWAIT);
        else if ((moved = splice(input->fd, NULL, input->copy[1], NULL, size, SPLICE_F_NONBLOCK)) > 0)
            moved = read(input->copy[0], input->buffer, moved);
    }
}

// No more than a pipe holds can be on its way, so a command that reads in earnest gets a larger one.
static void widen(const feed_t *input)
{
    if (fcntl(input->copy[1], F_SETPIPE_SZ, QUEUE_INPUT_BYTES) > 0 &&
        fcntl(input->fd, F_GETPIPE_SZ) < QUEUE_INPUT_BYTES)
        fcntl(input->fd, F_SETPIPE_SZ, QUEUE_INPUT_BYTES);
}

void feed_note_read(feed_t *input, uint64_t bytes)
{
    bytes = MIN(bytes, input->given);
    if (bytes <= input->read)
        return;
    if (input->kind == FEED_FILE)
        lseek(input->fd, input->start + (off_t)bytes, SEEK_SET);
    else if (input->kind == FEED_PIPE || input->kind == FEED_SOCKET)
        discard(input, bytes - input->read);
    if (input->kind == FEED_PIPE && input->read < FIRST_BYTES && bytes >= FIRST_BYTES)
        widen(input);
    input->read = bytes;
}
