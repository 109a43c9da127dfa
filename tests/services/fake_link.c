// SPDX-License-Identifier: GPL-2.0-or-later
// Links, as pairs of queues. Every message is encoded and decoded as on a socket.
#include <sys/queue.h>

#include "fake_parts.h"
#include "overlay/need.h"

typedef struct letter {
    parcel_t *parcel;
    message_room_t fields;
    TAILQ_ENTRY(letter) entry;
} letter_t;

struct link {
    reactor_t *reactor;
    link_t *peer, *next;
    const link_handler_t *handler; // NULL at a test's end
    void *owner;
    TAILQ_HEAD(, letter) inbox, taken;
    bool is_paused, is_closed, has_news, awaits_drain;
    int descriptor;
};

static link_t *links;

void fake_links_reset(void)
{
    links = NULL;
}

static link_t *create(reactor_t *reactor)
{
    link_t *link = fake_keep(sizeof *link);
    *link = (link_t){.reactor = reactor, .next = links, .descriptor = -1};
    TAILQ_INIT(&link->inbox);
    TAILQ_INIT(&link->taken);
    return links = link;
}

link_t *fake_link_pair(reactor_t *near, reactor_t *far)
{
    link_t *link = create(near);
    link->peer = create(far);
    link->peer->peer = link;
    return link;
}

link_t *fake_link_peer(const link_t *link)
{
    return link->peer;
}

// A real link is freed when it closes.
static bool exists(const link_t *link)
{
    if (link && link->is_closed)
        fail_msg("a link is used after its close");
    return link;
}

static bool is_gone(const link_t *link)
{
    return link->is_closed || (link->reactor && link->reactor->is_dead);
}

bool fake_is_cut(const link_t *link)
{
    return is_gone(link->peer);
}

void link_hand_over(link_t *link, const link_handler_t *handler, void *owner)
{
    assert_true(exists(link));
    link->handler = handler;
    link->owner = owner;
}

void link_close(link_t *link)
{
    if (exists(link))
        link->is_closed = true;
}

void link_send_parcel(link_t *link, parcel_t *parcel)
{
    if (!exists(link))
        return;
    letter_t *letter = NEW(letter_t, .parcel = parcel_hold(parcel));
    TAILQ_INSERT_TAIL(&link->peer->inbox, letter, entry);
    link->peer->has_news = link->awaits_drain = true;
}

void link_send(link_t *link, message_t message)
{
    parcel_t *parcel = parcel_of_message(message);
    link_send_parcel(link, parcel);
    parcel_drop(parcel);
}

void link_send_descriptor(link_t *link, message_t message, int descriptor)
{
    link->peer->descriptor = descriptor;
    link_send(link, message);
}

int fake_descriptor(const link_t *link)
{
    return link->descriptor;
}

// Only a reader that has paused leaves anything with the sender.
size_t link_backlog_bytes(const link_t *link)
{
    size_t bytes = 0;
    if (exists(link) && link->peer->is_paused)
        for (letter_t *letter = TAILQ_FIRST(&link->peer->inbox); letter; letter = TAILQ_NEXT(letter, entry))
            bytes += letter->parcel->size;
    return bytes;
}

void link_pause(link_t *link, bool is_paused)
{
    if (exists(link))
        link->is_paused = is_paused;
}

int link_fd(const link_t *link)
{
    return -1;
}

// A peer answers at once, unless it has paused.
void link_ping(link_t *link)
{
    assert_true(exists(link));
    link->has_news |= !link->peer->is_paused;
}

bool link_take_news(link_t *link)
{
    assert_true(exists(link));
    bool had_news = link->has_news || link->is_paused;
    link->has_news = false;
    return had_news;
}

static void end(link_t *link, const char *why)
{
    link->handler->on_close(link->owner, link, why);
    link->is_closed = true;
}

static void deliver(link_t *link, letter_t *letter)
{
    TAILQ_REMOVE(&link->inbox, letter, entry);
    frame_t frame = parcel_frame(letter->parcel);
    const link_handler_t *handler = link->handler;
    const route_t *route = route_find(handler->routes, &frame);
    bool is_taken = frame.body.left <= handler->max_body_bytes &&
                    (route ? route_deliver(route, link->owner, (sender_t){.link = link}, &frame)
                           : handler->on_frame && handler->on_frame(link->owner, link, &frame));
    parcel_drop(letter->parcel);
    free(letter);
    if (!is_taken && link->peer->reactor)
        fail_msg("a broker has refused another's message %u", frame.type);
    if (!is_taken && !link->is_closed)
        end(link, "it sent a bad message");
}

static bool tend(link_t *link)
{
    if (!link->handler || is_gone(link))
        return false;
    if (!link->is_paused && !TAILQ_EMPTY(&link->inbox)) {
        deliver(link, TAILQ_FIRST(&link->inbox));
    } else if (!link->is_paused && is_gone(link->peer)) {
        end(link, "it closed the connection");
    } else if (link->awaits_drain && link_backlog_bytes(link) == 0) {
        link->awaits_drain = false;
        if (link->handler->on_drained)
            link->handler->on_drained(link->owner);
    } else {
        return false;
    }
    return true;
}

bool fake_links_deliver(void)
{
    bool has_moved = false;
    for (link_t *link = links; link; link = link->next)
        has_moved |= tend(link);
    return has_moved;
}

const void *fake_take(link_t *link, const message_type_t *type)
{
    letter_t *letter = TAILQ_FIRST(&link->inbox);
    while (letter && letter->parcel->type != type->code)
        letter = TAILQ_NEXT(letter, entry);
    if (!letter)
        return NULL;
    TAILQ_REMOVE(&link->inbox, letter, entry);
    TAILQ_INSERT_TAIL(&link->taken, letter, entry);
    frame_t frame = parcel_frame(letter->parcel);
    assert_true(message_get(&frame, type, &letter->fields));
    return &letter->fields;
}

const void *fake_hear(link_t *link, const message_type_t *type, const char *file, int line)
{
    const void *fields = fake_take(link, type);
    if (!fields) {
        fail_msg("%s:%d: message %u has not come", file, line, type->code);
        abort();
    }
    return fields;
}

unsigned fake_take_all(link_t *link, const message_type_t *type)
{
    unsigned count = 0;
    while (fake_take(link, type))
        count++;
    return count;
}
