// SPDX-License-Identifier: MIT
#include "libdwm/channel.h"

#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "libdwm/error.h"

// The node's first task makes the broker's socket, and the others may get here before it.
enum {
    CONNECT_PAUSE_MS = 5,
    CONNECT_TRIES = 2000,
    LOCK_PAUSE_NS = 20000,
    READ_BYTES = 64 << 10,
};

slot_t channel_slot;
static int channel = -1;
static bool mid_frame;
static bool (*take_result)(wire_reader_t *body);
static bool (*take_cast)(wire_type_t type, wire_reader_t *body);

static struct {
    uint8_t *data;
    size_t start, end, capacity;
} inbox;

static const char *node_name(void)
{
    const char *name = getenv("SLURMD_NODENAME");
    return name ? name : "this node";
}

static bool receive_slot(void)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(int))];
    } control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){(char[1]){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    int fd;
    if (TEMP_FAILURE_RETRY(recvmsg(channel, &message, MSG_CMSG_CLOEXEC)) != 1 ||
        control.header.cmsg_type != SCM_RIGHTS)
        return error_raise("the broker on %s gave no shared memory", node_name());
    memcpy(&fd, CMSG_DATA(&control.header), sizeof fd);
    return slot_attach(&channel_slot, fd) || error_raise("cannot map shared memory: %m");
}

bool channel_open(const char *name)
{
    struct sockaddr_un address;
    socklen_t size = wire_local_address(name, &address);
    channel = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (channel < 0)
        return error_raise("cannot make a socket: %m");
    for (int tries = 1; connect(channel, (struct sockaddr *)&address, size) != 0; tries++) {
        if ((errno != ECONNREFUSED && errno != EINTR) || tries == CONNECT_TRIES)
            return error_raise("cannot reach the broker on %s: %m", node_name());
        poll(NULL, 0, CONNECT_PAUSE_MS);
    }
    struct ucred peer;
    if (getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0 ||
        peer.uid != getuid())
        return error_raise("the broker on %s is another user's", node_name());
    return receive_slot();
}

void channel_close(void)
{
    if (channel >= 0)
        close(channel);
    channel = -1;
    slot_close(&channel_slot);
    free(inbox.data);
    memset(&inbox, 0, sizeof inbox);
}

static void put_header(uint8_t header[WIRE_HEADER_BYTES], wire_type_t type, size_t size)
{
    memcpy(header, &(uint32_t){htobe32(size)}, sizeof(uint32_t));
    header[WIRE_HEADER_BYTES - 1] = type;
}

// The memory stays, since the callers' callers may yet look at it.
void channel_abandon(const char *reason)
{
    if (channel < 0)
        return;
    wire_writer_t body = {0};
    wire_put_string(&body, reason);
    uint8_t header[WIRE_HEADER_BYTES];
    put_header(header, WIRE_TROUBLE, body.size);
    struct iovec parts[2] = {{header, sizeof header}, {body.data, body.size}};
    if (!mid_frame)
        sendmsg(channel, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL | MSG_DONTWAIT);
    wire_writer_free(&body);
    close(channel);
    channel = -1;
}

int channel_fd(void)
{
    return channel;
}

void channel_on_result(bool (*take)(wire_reader_t *body))
{
    take_result = take;
}

void channel_on_cast(bool (*take)(wire_type_t type, wire_reader_t *body))
{
    take_cast = take;
}

bool channel_check(bool valid)
{
    return !error_occurred && (valid || error_raise("the broker on %s sent an invalid message", node_name()));
}

// Returns false if nothing came.
static bool fill(int flags)
{
    if (inbox.start > 0)
        memmove(inbox.data, inbox.data + inbox.start, inbox.end - inbox.start);
    inbox.end -= inbox.start;
    inbox.start = 0;
    if (inbox.capacity - inbox.end < READ_BYTES) {
        uint8_t *grown = realloc(inbox.data, 2 * inbox.end + READ_BYTES);
        if (!grown)
            return error_raise("out of memory");
        inbox.data = grown;
        inbox.capacity = 2 * inbox.end + READ_BYTES;
    }
    ssize_t got =
        TEMP_FAILURE_RETRY(recv(channel, inbox.data + inbox.end, inbox.capacity - inbox.end, flags));
    if (got == 0 || (got < 0 && errno != EAGAIN))
        return error_raise("lost the broker on %s", node_name());
    inbox.end += got > 0 ? got : 0;
    return got > 0;
}

// Returns 0 if no whole frame is here.
static wire_type_t cut_frame(wire_reader_t *body)
{
    wire_reader_t frame = wire_reader(inbox.data ? inbox.data + inbox.start : NULL, inbox.end - inbox.start);
    size_t size = wire_get_u32(&frame);
    wire_type_t type = wire_get_u8(&frame);
    if (frame.failed || frame.left < size)
        return 0;
    *body = wire_reader(frame.data, size);
    inbox.start += WIRE_HEADER_BYTES + size;
    return type;
}

static wire_type_t receive(wire_reader_t *body, int flags)
{
    while (!error_occurred) {
        wire_type_t type = cut_frame(body);
        if (type == WIRE_FAIL) {
            bool user_knows = wire_get_u8(body);
            const char *reason = wire_get_string(body);
            return user_knows ? error_follow(reason) : error_raise("%s", reason);
        }
        if (type == WIRE_RESULT)
            channel_check(take_result && take_result(body));
        else if (type == WIRE_DATA || type == WIRE_PULL || type == WIRE_CAST_END)
            channel_check(take_cast && take_cast(type, body));
        else if (type == WIRE_RING)
            continue;
        else if (type || !fill(flags))
            return type;
    }
    return 0;
}

static wire_type_t receive_frame(wire_reader_t *body)
{
    return receive(body, 0);
}

bool channel_expect(wire_type_t type, wire_reader_t *body)
{
    return channel_check(receive_frame(body) == type);
}

bool channel_has_news_within(uint32_t timeout_s)
{
    struct pollfd news = {.fd = channel, .events = POLLIN};
    return inbox.start < inbox.end || TEMP_FAILURE_RETRY(poll(&news, 1, 1000 * timeout_s)) != 0;
}

bool channel_drain(void)
{
    wire_reader_t body;
    return channel_check(receive(&body, MSG_DONTWAIT) == 0);
}

// The broker may be waiting for this task to take results before it reads again, or have said why it closed.
static bool await_room(void)
{
    poll(&(struct pollfd){.fd = channel, .events = POLLIN | POLLOUT}, 1, -1);
    return channel_drain();
}

bool channel_send_parts(wire_type_t type, const void *head, size_t head_size, const void *tail,
                        size_t tail_size)
{
    uint8_t header[WIRE_HEADER_BYTES];
    put_header(header, type, head_size + tail_size);
    struct iovec parts[3] = {{header, sizeof header}, {(void *)head, head_size}, {(void *)tail, tail_size}};
    while (!error_occurred && parts[0].iov_len + parts[1].iov_len + parts[2].iov_len > 0) {
        ssize_t sent = sendmsg(channel, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 3},
                               MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0 && errno != EAGAIN && errno != EPIPE && errno != ECONNRESET)
            return error_raise("cannot write to the broker on %s: %m", node_name());
        mid_frame = true;
        if (sent < 0)
            await_room();
        for (struct iovec *part = parts; sent > 0; part++) {
            size_t done = (size_t)sent < part->iov_len ? (size_t)sent : part->iov_len;
            if (done)
                *part = (struct iovec){(char *)part->iov_base + done, part->iov_len - done};
            sent -= done;
        }
    }
    mid_frame = false;
    return !error_occurred;
}

bool channel_send(wire_type_t type, wire_writer_t *body)
{
    bool sent = body->failed ? error_raise("out of memory")
                             : channel_send_parts(type, body->data, body->size, NULL, 0);
    wire_writer_free(body);
    return sent;
}

bool channel_lock(void)
{
    while (!slot_try_lock(&channel_slot))
        if (ppoll(&(struct pollfd){.fd = channel}, 1, &(struct timespec){.tv_nsec = LOCK_PAUSE_NS}, NULL) > 0)
            return error_raise("lost the broker on %s", node_name());
    return slot_refresh(&channel_slot) || error_raise("cannot map shared memory: %m");
}
