// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/link.h"

#include <errno.h>
#include <sys/param.h>

#include "overlay/buffer.h"
#include "overlay/messages.h"
#include "overlay/need.h"
#include "overlay/socket.h"

enum {
    PARTS = 3,              // of a frame: header, head and tail
    QUEUED_PARTS = 32,      // that are sent at once
    SHARED_BYTES = 4 << 10, // less than this is cheaper to copy
    READ_BYTES = 64 << 10,  // at once, unless a larger frame is under way
    WRITE_BYTES = 1 << 20,  // before other links get their turn
};

typedef struct {
    uint8_t *data;
    size_t size, room;
} inbox_t;

struct link {
    int fd;
    watch_t *readable, *writable;
    const link_handler_t *handler;
    void *owner;
    inbox_t frames;
    struct evbuffer *queue;

    // Queued messages are sealed only as the socket has room, so that links can share them until then.
    seal_t *seal;
    inbox_t records;
    struct evbuffer *ready; // bytes that go out as they are, before the queue

    int send_error; // a failed send takes the socket's error, which the later read would have named
    bool is_dispatching, is_closed, is_paused;
    bool has_heard;  // since link_take_news
    bool has_pinged; // since the peer last did
};

void link_close(link_t *link)
{
    if (!link)
        return;
    link->is_closed = true;
    if (link->is_dispatching)
        return;
    watch_free(link->readable);
    watch_free(link->writable);
    socket_close(link->fd);
    evbuffer_free(link->queue);
    evbuffer_free(link->ready);
    buffer_free(link->frames.data);
    buffer_free(link->records.data);
    free(link->seal);
    free(link);
}

static void lose(link_t *link, const char *why)
{
    link->is_dispatching = true;
    link->handler->on_close(link->owner, link, why);
    link->is_dispatching = false;
    link_close(link);
}

static void lose_by(link_t *link, int error)
{
    error = link->send_error ? link->send_error : error;
    lose(link, error ? strerror(error) : "the connection closed");
}

static size_t write_parts(link_t *link, struct iovec *parts, size_t count, int descriptor)
{
    ssize_t sent = socket_send(link->fd, parts, count, descriptor);
    if (sent < 0 && errno != EAGAIN && errno != EINTR && !link->send_error)
        link->send_error = errno;
    return sent < 0 ? 0 : sent;
}

// Needs `ready` to be empty. Returns how many bytes of the parts need no longer wait.
static size_t transmit(link_t *link, struct iovec *parts, size_t count, int descriptor)
{
    if (!link->seal)
        return write_parts(link, parts, count, descriptor);
    static uint8_t record[SEAL_RECORD_BYTES];
    size_t taken = 0, size = seal_close(link->seal, parts, count, record, &taken);
    size_t sent = write_parts(link, &(struct iovec){record, size}, 1, -1);
    need_room(evbuffer_add(link->ready, record + sent, size - sent) == 0);
    return taken;
}

// Returns how many bytes have left.
static size_t write_some(link_t *link)
{
    struct evbuffer *source = evbuffer_get_length(link->ready) > 0 ? link->ready : link->queue;
    struct iovec parts[QUEUED_PARTS];
    size_t count = MIN(evbuffer_peek(source, WRITE_BYTES, NULL, parts, QUEUED_PARTS), QUEUED_PARTS);
    size_t size = (source == link->ready ? write_parts : transmit)(link, parts, count, -1);
    evbuffer_drain(source, size);
    return size;
}

static void on_writable(void *owner)
{
    link_t *link = owner;
    for (size_t total = 0, size = 1; size > 0 && total < WRITE_BYTES && link_backlog_bytes(link) > 0;)
        total += size = write_some(link);
    if (link->send_error) {
        lose_by(link, 0);
    } else if (link_backlog_bytes(link) == 0) {
        watch_stop(link->writable);
        if (link->handler->on_drained)
            link->handler->on_drained(link->owner);
    }
}

static void on_parcel_sent(const void *data, size_t size, void *parcel)
{
    parcel_drop(parcel);
}

static void enqueue(link_t *link, const char *data, size_t size, parcel_t *holder)
{
    int status = holder && size >= SHARED_BYTES
                     ? evbuffer_add_reference(link->queue, data, size, on_parcel_sent, parcel_hold(holder))
                     : evbuffer_add(link->queue, data, size);
    need_room(status == 0);
}

// Sending at once, where nothing is queued, saves a turn of the event loop and three system calls.
static void send_parts(link_t *link, uint8_t type, bytes_t head, bytes_t tail, parcel_t *holder,
                       int descriptor)
{
    uint8_t header[FRAME_HEADER_BYTES];
    frame_put_header(header, type, head.size + tail.size);
    struct iovec parts[PARTS] = {
        {header, sizeof header}, {(void *)head.data, head.size}, {(void *)tail.data, tail.size}};
    size_t sent = link_backlog_bytes(link) > 0 ? 0 : transmit(link, parts, PARTS, descriptor);
    for (int i = 0; i < PARTS; i++) {
        size_t skip = MIN(sent, parts[i].iov_len);
        sent -= skip;
        if (skip < parts[i].iov_len)
            enqueue(link, (char *)parts[i].iov_base + skip, parts[i].iov_len - skip,
                    i == PARTS - 1 ? holder : NULL);
    }
    if (link_backlog_bytes(link) > 0)
        watch_start(link->writable);
}

static void send_message(link_t *link, message_t message, parcel_t *holder, int descriptor)
{
    if (!link)
        return;
    wire_writer_t head = {0};
    bytes_t tail = message_put_head(&head, message);
    need_room(!head.failed);
    send_parts(link, message.type->code, bytes_of(&head), tail, holder, descriptor);
    wire_writer_free(&head);
}

void link_send(link_t *link, message_t message)
{
    send_message(link, message, NULL, -1);
}

void link_send_holding(link_t *link, message_t message, parcel_t *parcel)
{
    send_message(link, message, parcel, -1);
}

void link_send_descriptor(link_t *link, message_t message, int descriptor)
{
    send_message(link, message, NULL, descriptor);
}

void link_send_frame(link_t *link, const frame_t *frame)
{
    if (link)
        send_parts(link, frame->type, (bytes_t){0}, (bytes_t){frame->body.data, frame->body.left}, NULL, -1);
}

void link_send_parcel(link_t *link, parcel_t *parcel)
{
    if (link)
        send_parts(link, parcel->type, (bytes_t){0}, parcel_bytes(parcel), parcel, -1);
}

// Whatever is queued will do as well, and a peer that is stopped must not make the queue grow.
static void send_sign(link_t *link, message_t sign)
{
    if (link_backlog_bytes(link) == 0)
        link_send(link, sign);
}

void link_ping(link_t *link)
{
    link->has_pinged = true;
    send_sign(link, MSG(ping));
}

// Where both ends ping, neither need answer.
static void answer_ping(link_t *link)
{
    if (!link->has_pinged)
        send_sign(link, MSG(pong));
    link->has_pinged = false;
}

static bool deliver(link_t *link, const frame_t *frame)
{
    const link_handler_t *handler = link->handler;
    if (handler->takes_pings && (frame->type == ping_type.code || frame->type == pong_type.code)) {
        if (frame->type == ping_type.code)
            answer_ping(link);
        return true;
    }
    const route_t *route = route_find(handler->routes, frame);
    if (!route && handler->on_frame)
        return handler->on_frame(link->owner, link, frame);
    return route_deliver(route, link->owner, (sender_t){.link = link}, frame);
}

static wire_reader_t unread(const inbox_t *inbox)
{
    return wire_reader(inbox->data, inbox->size);
}

// A large frame gets all its room at once. Its size has been checked.
static void make_room(inbox_t *inbox, size_t more)
{
    if (inbox->size + more <= inbox->room)
        return;
    inbox->room = MAX(inbox->size, frame_bytes(unread(inbox))) + more;
    inbox->data = buffer_resize(inbox->data, inbox->room);
}

static void keep_only(inbox_t *inbox, wire_reader_t rest)
{
    if (rest.left > 0 && rest.left < inbox->size)
        memmove(inbox->data, rest.data, rest.left);
    inbox->size = rest.left;
    if (inbox->size == 0 && inbox->room > 4 * READ_BYTES) {
        buffer_free(inbox->data);
        *inbox = (inbox_t){0};
    }
}

// This and the next return why the link must end, or NULL.
static const char *take_frames(link_t *link)
{
    const seal_t *seal = link->seal;
    wire_reader_t rest = unread(&link->frames);
    frame_t frame;
    frame_status_t status = FRAME_PARTIAL;
    while (!link->is_closed && link->seal == seal &&
           (status = frame_cut(&rest, link->handler->max_body_bytes, &frame)) == FRAME_WHOLE)
        if (!deliver(link, &frame))
            return "it sent an invalid message";
    keep_only(&link->frames, rest);
    // What came behind the handshake's last frame is sealed.
    if (link->seal != seal) {
        link->records = link->frames;
        link->frames = (inbox_t){0};
    }
    return status == FRAME_TOO_LONG ? "it sent an invalid message" : NULL;
}

static const char *take_records(link_t *link)
{
    static const char ALTERED[] = "a message was altered on its way";
    wire_reader_t rest = unread(&link->records);
    frame_t record;
    frame_status_t status = FRAME_PARTIAL;
    const char *fault = NULL;
    while (!fault && !link->is_closed &&
           (status = frame_cut(&rest, SEAL_BODY_BYTES, &record)) == FRAME_WHOLE) {
        size_t size;
        make_room(&link->frames,
                  MAX(record.body.left, frame_bytes(unread(&link->frames)) ? SEAL_BODY_BYTES : 1));
        if (!seal_open(link->seal, &record, link->frames.data + link->frames.size, &size))
            return ALTERED;
        link->frames.size += size;
        fault = take_frames(link);
    }
    if (status == FRAME_TOO_LONG || (status == FRAME_PARTIAL && seal_has_bad_header(rest)))
        fault = ALTERED;
    keep_only(&link->records, rest);
    return fault;
}

static void on_readable(void *owner)
{
    link_t *link = owner;
    inbox_t *inbox = link->seal ? &link->records : &link->frames;
    make_room(inbox, FRAME_HEADER_BYTES + MIN(link->handler->max_body_bytes, READ_BYTES));
    ssize_t size = socket_receive(link->fd, inbox->data + inbox->size, inbox->room - inbox->size);
    if (size <= 0) {
        if (size == 0 || (errno != EAGAIN && errno != EINTR))
            lose_by(link, size == 0 ? 0 : errno);
        return;
    }
    inbox->size += size;
    link->is_dispatching = link->has_heard = true;
    const char *fault = link->seal ? NULL : take_frames(link);
    if (!fault && link->seal)
        fault = take_records(link);
    link->is_dispatching = false;
    if (link->is_closed)
        link_close(link);
    else if (fault)
        lose(link, fault);
}

link_t *link_open(reactor_t *reactor, int fd, const link_handler_t *handler, void *owner)
{
    link_t *link = NEW(link_t, .fd = fd, .handler = handler, .owner = owner, .queue = need(evbuffer_new()),
                       .ready = need(evbuffer_new()));
    link->readable = watch_input(reactor, fd, on_readable, link);
    link->writable = watch_output(reactor, fd, on_writable, link);
    watch_start(link->readable);
    return link;
}

void link_hand_over(link_t *link, const link_handler_t *handler, void *owner)
{
    link->handler = handler;
    link->owner = owner;
}

void link_seal(link_t *link, const seal_t *seal)
{
    need_room(evbuffer_add_buffer(link->ready, link->queue) == 0);
    link->seal = NEW(seal_t, seal->in, seal->out);
}

size_t link_backlog_bytes(const link_t *link)
{
    return link ? evbuffer_get_length(link->ready) + evbuffer_get_length(link->queue) : 0;
}

void link_pause(link_t *link, bool is_paused)
{
    if (!link || link->is_paused == is_paused)
        return;
    link->is_paused = is_paused;
    link->has_heard = true;
    (is_paused ? watch_stop : watch_start)(link->readable);
}

int link_fd(const link_t *link)
{
    return link->fd;
}

bool link_take_news(link_t *link)
{
    bool has_heard = link->has_heard || link->is_paused;
    link->has_heard = false;
    return has_heard;
}
