// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/feed.h"

#include <event2/buffer.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "overlay/need.h"
#include "sdwm/client/common.h"

enum {
    // Both are well below what a sender may have ahead, so it never waits for a reply that nothing prompts.
    PIPE_BYTES = 256 << 10,
    TELL_BYTES = 128 << 10,
};

struct feed {
    struct evbuffer *held;
    // With the end for reading open here too, a write raises no SIGPIPE, and what is unread can be counted.
    int ends[2];
    watch_t *writable; // NULL unless the other end is open
    bool has_end, has_grown;
    uint64_t taken_bytes;
    reply_input_t told;
};

feed_t *feed_create(void)
{
    return NEW(feed_t, .held = need(evbuffer_new()), .ends = {-1, -1});
}

static void stop_writing(feed_t *feed)
{
    if (!feed->writable)
        return;
    watch_free(feed->writable);
    feed->writable = NULL;
    close(feed->ends[1]);
}

void feed_destroy(feed_t *feed)
{
    if (!feed)
        return;
    stop_writing(feed);
    if (feed->ends[0] >= 0)
        close(feed->ends[0]);
    evbuffer_free(feed->held);
    free(feed);
}

// A user's pipes have a limit on their total size, so only one that fills up is made larger.
static void review(feed_t *feed)
{
    if (evbuffer_get_length(feed->held) > 0) {
        if (!feed->has_grown)
            fcntl(feed->ends[1], F_SETPIPE_SZ, PIPE_BYTES);
        feed->has_grown = true;
        watch_start(feed->writable);
    } else if (feed->has_end) {
        stop_writing(feed);
    } else {
        watch_stop(feed->writable);
    }
}

static void on_writable(void *owner)
{
    feed_t *feed = owner;
    int written = evbuffer_write(feed->held, feed->ends[1]);
    if (written > 0)
        feed->taken_bytes += written;
    review(feed);
}

bool feed_add(feed_t *feed, bytes_t data)
{
    size_t held = evbuffer_get_length(feed->held), passed = 0;
    if (feed->has_end || held + data.size > EXECUTOR_INPUT_WINDOW_BYTES)
        return false;
    feed->has_end = data.size == 0;
    if (feed->writable && held == 0 && data.size > 0) {
        ssize_t written = write(feed->ends[1], data.data, data.size);
        feed->taken_bytes += passed = written > 0 ? written : 0;
    }
    if (passed < data.size)
        need_room(evbuffer_add(feed->held, (const char *)data.data + passed, data.size - passed) == 0);
    if (feed->writable)
        review(feed);
    return true;
}

int feed_open(feed_t *feed, reactor_t *reactor)
{
    if (pipe2(feed->ends, O_CLOEXEC) != 0 || fcntl(feed->ends[1], F_SETFL, O_NONBLOCK) != 0)
        sdwm_die("cannot make a pipe: %m");
    feed->writable = watch_output(reactor, feed->ends[1], on_writable, feed);
    on_writable(feed);
    return feed->ends[0];
}

bool feed_tell(feed_t *feed, replies_t *replies, bool is_due)
{
    uint64_t least = is_due ? 1 : TELL_BYTES;
    if (feed->taken_bytes - feed->told.read_bytes < least)
        return false;
    int unread = 0;
    ioctl(feed->ends[0], FIONREAD, &unread);
    // The command can write to its own input, through /dev/stdin.
    uint64_t left = feed->taken_bytes - feed->told.read_bytes;
    reply_input_t now = {feed->taken_bytes,
                         feed->taken_bytes - ((uint64_t)unread < left ? (uint64_t)unread : left)};
    if (now.read_bytes - feed->told.read_bytes < least && now.taken_bytes - feed->told.taken_bytes < least)
        return false;
    feed->told = now;
    replies_add(replies, (message_t){&reply_input_type, &now});
    return true;
}
