// SPDX-License-Identifier: MIT
#include "libdwm/channel.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/listen.h"
#include "libdwm/connection.h"
#include "libdwm/error.h"
#include "services/bcast/messages.h"

// The node's first task makes the broker's socket, and the others may get here before it.
enum {
    CONNECT_PAUSE_MS = 5,
    CONNECT_TRIES = 2000,
    LOCK_PAUSE_NS = 20000,
    READ_BYTES = 64 << 10,
};

deque_t channel_deque;
static int passed_fd = -1;
static bool (*take_result)(const work_result_t *result);
static bool (*take_cast)(const frame_t *frame);

static struct {
    uint8_t *data;
    size_t start, end, capacity;
} inbox;

static const char *node_name(void)
{
    const char *name = getenv("SLURMD_NODENAME");
    return name ? name : "this node";
}

bool channel_open(const char *name)
{
    struct sockaddr_un address;
    socklen_t size = wire_local_address(name, &address);
    if (!connection_create())
        return error_raise("cannot make a socket: %m");
    for (int tries = 1; connect(connection_fd(), (struct sockaddr *)&address, size) != 0; tries++) {
        if ((errno != ECONNREFUSED && errno != EINTR) || tries == CONNECT_TRIES)
            return error_raise("cannot reach the broker on %s: %m", node_name());
        poll(NULL, 0, CONNECT_PAUSE_MS);
    }
    struct ucred peer;
    if (getsockopt(connection_fd(), SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0 ||
        peer.uid != getuid())
        return error_raise("the broker on %s is another user's", node_name());
    return true;
}

void channel_close(void)
{
    connection_close();
    deque_close(&channel_deque);
    free(inbox.data);
    memset(&inbox, 0, sizeof inbox);
}

void channel_on_result(bool (*take)(const work_result_t *result))
{
    take_result = take;
}

void channel_on_cast(bool (*take)(const frame_t *frame))
{
    take_cast = take;
}

bool channel_check(bool valid)
{
    return !error_occurred && (valid || error_raise("the broker on %s sent an invalid message", node_name()));
}

static ssize_t read_socket(int flags)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof passed_fd)];
    } control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){inbox.data + inbox.end, inbox.capacity - inbox.end},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t size = TEMP_FAILURE_RETRY(recvmsg(connection_fd(), &message, flags | MSG_CMSG_CLOEXEC));
    if (size > 0 && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(&passed_fd, CMSG_DATA(&control.header), sizeof passed_fd);
    return size;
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
    ssize_t got = read_socket(flags);
    if (got == 0 || (got < 0 && errno != EAGAIN))
        return error_raise("lost the broker on %s", node_name());
    inbox.end += got > 0 ? got : 0;
    return got > 0;
}

static bool cut_frame(frame_t *frame)
{
    wire_reader_t rest = wire_reader(inbox.data ? inbox.data + inbox.start : NULL, inbox.end - inbox.start);
    bool is_whole = frame_cut(&rest, SIZE_MAX, frame) == FRAME_WHOLE;
    inbox.start = inbox.end - rest.left;
    return is_whole;
}

// Returns whether it is one of those that can come at any time, and so is dealt with.
static bool take_news(const frame_t *frame)
{
    refusal_t refusal;
    work_result_t result;
    if (message_get(frame, &refusal_type, &refusal) && refusal.user_knows)
        error_follow(refusal.reason);
    else if (message_get(frame, &refusal_type, &refusal))
        error_raise("%s", refusal.reason);
    else if (message_get(frame, &work_result_type, &result))
        channel_check(take_result && take_result(&result));
    else if (frame->type == cast_data_type.code || frame->type == cast_pull_type.code ||
             frame->type == cast_end_type.code)
        channel_check(take_cast && take_cast(frame));
    else
        return frame->type == work_ring_type.code;
    return true;
}

// Returns whether any other frame has come.
static bool receive(frame_t *frame, int flags)
{
    while (!error_occurred) {
        bool is_whole = cut_frame(frame);
        if (is_whole ? !take_news(frame) : !fill(flags))
            return is_whole;
    }
    return false;
}

bool channel_expect(const message_type_t *type, void *fields)
{
    frame_t frame;
    return channel_check(receive(&frame, 0) && message_get(&frame, type, fields));
}

bool channel_has_news_within(uint32_t timeout_s)
{
    struct pollfd news = {.fd = connection_fd(), .events = POLLIN};
    return inbox.start < inbox.end || TEMP_FAILURE_RETRY(poll(&news, 1, 1000 * timeout_s)) != 0;
}

bool channel_drain(void)
{
    frame_t frame;
    return channel_check(!receive(&frame, MSG_DONTWAIT));
}

// The broker may be waiting for this task to take results before it reads again, or have said why it closed.
static bool await_room(void)
{
    poll(&(struct pollfd){.fd = connection_fd(), .events = POLLIN | POLLOUT}, 1, -1);
    return channel_drain();
}

static bool send_parts(uint8_t type, bytes_t head, bytes_t tail)
{
    uint8_t header[FRAME_HEADER_BYTES];
    frame_put_header(header, type, head.size + tail.size);
    struct iovec parts[3] = {
        {header, sizeof header}, {(void *)head.data, head.size}, {(void *)tail.data, tail.size}};
    while (!error_occurred && parts[0].iov_len + parts[1].iov_len + parts[2].iov_len > 0) {
        ssize_t sent = sendmsg(connection_fd(), &(struct msghdr){.msg_iov = parts, .msg_iovlen = 3},
                               MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0 && errno != EAGAIN && errno != EPIPE && errno != ECONNRESET)
            return error_raise("cannot write to the broker on %s: %m", node_name());
        connection_set_mid_frame(true);
        if (sent < 0)
            await_room();
        for (struct iovec *part = parts; sent > 0; part++) {
            size_t done = (size_t)sent < part->iov_len ? (size_t)sent : part->iov_len;
            if (done)
                *part = (struct iovec){(char *)part->iov_base + done, part->iov_len - done};
            sent -= done;
        }
    }
    connection_set_mid_frame(false);
    return !error_occurred;
}

bool channel_send(message_t message)
{
    wire_writer_t head = {0};
    bytes_t tail = message_put_head(&head, message);
    bool is_sent =
        head.failed ? error_raise("out of memory") : send_parts(message.type->code, bytes_of(&head), tail);
    wire_writer_free(&head);
    return is_sent;
}

// The broker's hello comes first, so that nothing is written to one that may have refused this version and
// gone.
bool channel_attach(task_attach_t task, program_welcome_t *welcome)
{
    hello_t hello = {0};
    char error[WIRE_TEXT_BYTES];
    if (!channel_expect(&hello_type, &hello))
        return false;
    if (!wire_check_version(&hello, "a broker", "libdwm", error))
        return *error ? error_raise("%s", error) : channel_check(false);
    passed_fd = -1;
    return channel_send(MSG(hello, .magic = WIRE_MAGIC, .version = WIRE_VERSION)) &&
           channel_send((message_t){&task_attach_type, &task}) && channel_send(MSG(program_open)) &&
           channel_expect(&program_welcome_type, welcome) &&
           (deque_attach(&channel_deque, passed_fd) || error_raise("cannot map shared memory: %m"));
}

bool channel_lock(void)
{
    static const struct timespec PAUSE = {.tv_nsec = LOCK_PAUSE_NS};
    while (!deque_try_lock(&channel_deque))
        if (ppoll(&(struct pollfd){.fd = connection_fd()}, 1, &PAUSE, NULL) > 0)
            return error_raise("lost the broker on %s", node_name());
    return deque_refresh(&channel_deque) || error_raise("cannot map shared memory: %m");
}
