// SPDX-License-Identifier: GPL-2.0-or-later
#include "broker/link.h"

#include <endian.h>
#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "broker/broker.h"

enum {
    PARTS = 3,              // of a frame: header, head and body
    SHARED_BYTES = 4 << 10, // less than this is cheaper to copy
    READ_BYTES = 64 << 10,  // at once, unless a larger frame is under way
    WRITE_BYTES = 1 << 20,
};

struct link {
    struct bufferevent *stream; // only writes: it would read 4 KiB at a time
    struct event *readable;
    uint8_t *input;
    size_t input_bytes, input_room;
    const link_handler_t *handler;
    void *owner;
    int send_error; // a failed send takes the socket's error, which the later read would have named
    bool dispatching, closed, paused;
    bool heard;  // since link_take_news
    bool pinged; // since the peer last did
};

void link_close(link_t *link)
{
    if (!link)
        return;
    link->closed = true;
    if (!link->dispatching) {
        event_free(link->readable);
        bufferevent_free(link->stream);
        buffer_free(link->input);
        free(link);
    }
}

static void lose(link_t *link, const char *why)
{
    link->dispatching = true;
    link->handler->on_close(link->owner, link, why);
    link->dispatching = false;
    link_close(link);
}

static size_t body_bytes(const uint8_t *header)
{
    wire_reader_t reader = wire_reader(header, WIRE_HEADER_BYTES);
    return wire_get_u32(&reader);
}

// Leaves only the start of a frame that is within the limit. Returns false if the peer broke the protocol.
static bool dispatch(link_t *link)
{
    wire_reader_t rest = wire_reader(link->input, link->input_bytes);
    while (!link->closed && rest.left >= WIRE_HEADER_BYTES) {
        size_t size = body_bytes(rest.data);
        if (size > link->handler->max_body_bytes)
            return false;
        if (rest.left < WIRE_HEADER_BYTES + size)
            break;
        const uint8_t *frame = wire_get_raw(&rest, WIRE_HEADER_BYTES + size);
        wire_reader_t body = wire_reader(frame + WIRE_HEADER_BYTES, size);
        if (!link->handler->on_message(link->owner, link, frame[WIRE_HEADER_BYTES - 1], &body) || body.failed)
            return false;
    }
    if (rest.left < link->input_bytes)
        memmove(link->input, rest.data, rest.left);
    link->input_bytes = rest.left;
    return true;
}

// Sizes the input for the frame under way.
static void fit_input(link_t *link)
{
    size_t limit = link->handler->max_body_bytes, body = limit < READ_BYTES ? limit : READ_BYTES;
    if (link->input_bytes >= WIRE_HEADER_BYTES && body_bytes(link->input) > body)
        body = body_bytes(link->input);
    if (link->input_room != WIRE_HEADER_BYTES + body) {
        link->input_room = WIRE_HEADER_BYTES + body;
        link->input = buffer_resize(link->input, link->input_room);
    }
}

static void lose_by(link_t *link, int error)
{
    error = link->send_error ? link->send_error : error;
    lose(link, error ? strerror(error) : "the connection closed");
}

static void on_readable(int fd, short what, void *argument)
{
    link_t *link = argument;
    fit_input(link);
    ssize_t size = recv(fd, link->input + link->input_bytes, link->input_room - link->input_bytes, 0);
    if (size <= 0) {
        if (size == 0 || (errno != EAGAIN && errno != EINTR))
            lose_by(link, size == 0 ? 0 : errno);
        return;
    }
    link->input_bytes += size;
    link->dispatching = link->heard = true;
    bool valid = dispatch(link);
    link->dispatching = false;
    if (link->closed)
        link_close(link);
    else if (!valid)
        lose(link, "it sent an invalid message");
    else
        fit_input(link);
}

static void on_written(struct bufferevent *stream, void *argument)
{
    link_t *link = argument;
    if (link->handler->on_drained)
        link->handler->on_drained(link->owner);
}

static void on_event(struct bufferevent *stream, short what, void *argument)
{
    lose_by(argument, what & BEV_EVENT_ERROR ? errno : 0);
}

link_t *link_open(struct event_base *base, int fd, const link_handler_t *handler, void *owner)
{
    link_t *link = broker_need(calloc(1, sizeof *link));
    link->stream = broker_need(bufferevent_socket_new(base, fd, BEV_OPT_CLOSE_ON_FREE));
    link_hand_over(link, handler, owner);
    bufferevent_setcb(link->stream, NULL, on_written, on_event, link);
    bufferevent_set_max_single_write(link->stream, WRITE_BYTES);
    link->readable = broker_need(event_new(base, fd, EV_READ | EV_PERSIST, on_readable, link));
    event_add(link->readable, NULL);
    return link;
}

void link_hand_over(link_t *link, const link_handler_t *handler, void *owner)
{
    link->handler = handler;
    link->owner = owner;
}

static int link_fd(const link_t *link)
{
    return bufferevent_getfd(link->stream);
}

// Sending at once, where nothing is queued, saves a turn of the event loop and three system calls.
static size_t send_now(link_t *link, struct iovec parts[PARTS])
{
    if (link_backlog_bytes(link) > 0)
        return 0;
    ssize_t sent =
        sendmsg(link_fd(link), &(struct msghdr){.msg_iov = parts, .msg_iovlen = PARTS}, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR && !link->send_error)
        link->send_error = errno;
    return sent < 0 ? 0 : sent;
}

static void on_parcel_sent(const void *data, size_t size, void *parcel)
{
    parcel_drop(parcel);
}

static void enqueue(link_t *link, const char *data, size_t size, parcel_t *holder)
{
    struct evbuffer *output = bufferevent_get_output(link->stream);
    int status = holder && size >= SHARED_BYTES
                     ? evbuffer_add_reference(output, data, size, on_parcel_sent, parcel_hold(holder))
                     : evbuffer_add(output, data, size);
    broker_need(status < 0 ? NULL : link);
}

static void send_frame(link_t *link, wire_type_t type, struct iovec head, struct iovec body, parcel_t *holder)
{
    if (!link)
        return;
    uint8_t header[WIRE_HEADER_BYTES] = {[WIRE_HEADER_BYTES - 1] = type};
    memcpy(header, &(uint32_t){htobe32(head.iov_len + body.iov_len)}, sizeof(uint32_t));
    struct iovec parts[PARTS] = {{header, sizeof header}, head, body};
    size_t sent = send_now(link, parts);
    for (int i = 0; i < PARTS; i++) {
        size_t skip = sent < parts[i].iov_len ? sent : parts[i].iov_len;
        sent -= skip;
        if (skip < parts[i].iov_len)
            enqueue(link, (char *)parts[i].iov_base + skip, parts[i].iov_len - skip,
                    i == PARTS - 1 ? holder : NULL);
    }
}

void link_send_raw(link_t *link, wire_type_t type, const void *body, size_t size)
{
    send_frame(link, type, (struct iovec){0}, (struct iovec){(void *)body, size}, NULL);
}

void link_send_parcel(link_t *link, wire_type_t type, const wire_writer_t *head, parcel_t *parcel)
{
    broker_need(head->failed ? NULL : parcel);
    send_frame(link, type, (struct iovec){head->data, head->size}, (struct iovec){parcel->body, parcel->size},
               parcel);
}

void link_send(link_t *link, wire_type_t type, wire_writer_t *body)
{
    if (body->failed)
        broker_need(NULL);
    link_send_raw(link, type, body->data, body->size);
    wire_writer_free(body);
}

void link_send_text(link_t *link, wire_type_t type, const char *text)
{
    wire_writer_t body = {0};
    wire_put_string(&body, text);
    link_send(link, type, &body);
}

void link_send_fail(link_t *link, bool user_knows, const char *reason)
{
    wire_writer_t body = {0};
    wire_put_u8(&body, user_knows);
    wire_put_string(&body, reason);
    link_send(link, WIRE_FAIL, &body);
}

size_t link_backlog_bytes(const link_t *link)
{
    return link ? evbuffer_get_length(bufferevent_get_output(link->stream)) : 0;
}

void link_pause(link_t *link, bool paused)
{
    if (!link || link->paused == paused)
        return;
    link->paused = paused;
    link->heard = true;
    if (paused)
        event_del(link->readable);
    else
        event_add(link->readable, NULL);
}

void link_name_host(const link_t *link, char *host, size_t size)
{
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    if (getsockname(link_fd(link), (struct sockaddr *)&address, &length) != 0 ||
        getnameinfo((struct sockaddr *)&address, length, host, size, NULL, 0, NI_NUMERICHOST) != 0 ||
        strncmp(host, "127.", 4) == 0 || strcmp(host, "::1") == 0)
        gethostname(host, size);
}

// Whatever is queued will do as well, and a peer that is stopped must not make the queue grow.
static void send_sign(link_t *link, wire_type_t type)
{
    if (link_backlog_bytes(link) == 0)
        link_send_raw(link, type, NULL, 0);
}

void link_ping(link_t *link)
{
    link->pinged = true;
    send_sign(link, WIRE_PING);
}

// Where both ends ping, neither need answer.
bool link_take_ping(link_t *link, wire_type_t type)
{
    if (type != WIRE_PING)
        return type == WIRE_PONG;
    if (!link->pinged)
        send_sign(link, WIRE_PONG);
    link->pinged = false;
    return true;
}

bool link_take_news(link_t *link)
{
    bool heard = link->heard || link->paused;
    link->heard = false;
    return heard;
}

// TCP_USER_TIMEOUT would also end a link whose peer is stopped with a full buffer.
bool link_is_cut(const link_t *link)
{
    struct tcp_info info;
    return getsockopt(link_fd(link), IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) != 0 ||
           info.tcpi_state != TCP_ESTABLISHED || info.tcpi_retransmits > 0 || info.tcpi_probes > 0;
}
