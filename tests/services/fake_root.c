// SPDX-License-Identifier: GPL-2.0-or-later
// overlay/root.h, as far as the services use it.
#include <errno.h>

#include "common/clock.h"
#include "fake_parts.h"

enum {
    MOST_CLIENTS = 16
};

typedef struct {
    const root_service_t *of;
    void *owner;
} service_t;

struct root {
    reactor_t reactor;
    launch_t launch;
    bool is_played;
    service_t services[FAKE_MOST_SERVICES + 1];
    member_t members[FAKE_MOST_NODES];
    link_t *nodes[FAKE_MOST_NODES], *clients[MOST_CLIENTS];
    char places[FAKE_MOST_NODES + 1][16];
    uint32_t joined, place_changes;
};

fake_outside_t fake_outside;
static root_t *current;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define EACH_SERVICE(service, root) for (const service_t *service = (root)->services; service->of; service++)
#define TELL_SERVICES(event, ...)                                                                            \
    EACH_SERVICE (service, current)                                                                          \
        if (service->of->event)                                                                              \
    service->of->event(service->owner, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

void fake_root_open(const fake_step_t *step, const launch_t *launch)
{
    current = fake_keep(sizeof *current);
    current->launch = *launch;
    current->launch.is_root = true;
    current->is_played = step->halves == FAKE_NODES_ALONE;
}

root_t *fake_root(void)
{
    return current;
}

void root_add_service(root_t *root, const root_service_t *of, void *owner)
{
    service_t *service = root->services;
    while (service->of)
        service++;
    assert_true(service < root->services + FAKE_MOST_SERVICES);
    *service = (service_t){of, owner};
}

// `table` is where a service has the routes for this kind of sender.
static bool deliver(size_t table, sender_t sender, const frame_t *frame)
{
    EACH_SERVICE (service, current) {
        const route_t *route =
            route_find(*(const route_t *const *)((const char *)service->of + table), frame);
        if (route)
            return route_deliver(route, service->owner, sender, frame);
    }
    return false;
}

// The owner of a node's link, or of a client's, is its place in the table.
static bool on_node_frame(void *place, link_t *link, const frame_t *frame)
{
    return deliver(offsetof(root_service_t, from_nodes), (sender_t){.id = (link_t **)place - current->nodes},
                   frame);
}

static void part(uint32_t id, member_state_t state, const char *why, bool is_silent)
{
    current->nodes[id] = NULL;
    current->members[id].state = state;
    if (state == MEMBER_LEFT) {
        TELL_SERVICES(on_leave, id);
    } else {
        TELL_SERVICES(on_loss, id, why, is_silent);
    }
}

static void on_node_close(void *place, link_t *link, const char *why)
{
    part((link_t **)place - current->nodes, MEMBER_LOST, why, false);
}

void fake_root_part(uint32_t id, member_state_t state, bool is_silent)
{
    link_close(current->nodes[id]);
    part(id, state, is_silent ? "it fell silent" : "it closed the connection", is_silent);
}

void fake_root_admit(uint32_t id, const node_facts_t *facts, link_t *link)
{
    static const link_handler_t handler = {WIRE_BODY_BYTES, .on_frame = on_node_frame,
                                           .on_close = on_node_close};
    current->members[id] = (member_t){MEMBER_PRESENT, *facts, .joined_s = clock_now_s()};
    current->nodes[id] = link;
    current->joined++;
    if (!current->is_played)
        link_hand_over(link, &handler, &current->nodes[id]);
    TELL_SERVICES(on_join, id);
}

void fake_root_set_endpoint(uint32_t id, const char *endpoint)
{
    current->members[id].endpoint = memcpy(fake_keep(strlen(endpoint) + 1), endpoint, strlen(endpoint) + 1);
}

static bool on_client_frame(void *place, link_t *link, const frame_t *frame)
{
    return deliver(offsetof(root_service_t, from_clients),
                   (sender_t){.id = (link_t **)place - current->clients}, frame);
}

static void on_client_close(void *place, link_t *link, const char *why)
{
    *(link_t **)place = NULL;
    TELL_SERVICES(on_client_close, (link_t **)place - current->clients);
}

// As in the overlay, a client gets the id of one that has gone.
link_t *fake_root_add_client(void)
{
    static const link_handler_t handler = {WIRE_BODY_BYTES, .on_frame = on_client_frame,
                                           .on_close = on_client_close};
    link_t **place = current->clients;
    while (*place)
        place++;
    assert_true(place < current->clients + MOST_CLIENTS - 1);
    *place = fake_link_pair(&current->reactor, NULL);
    link_hand_over(*place, &handler, place);
    return fake_link_peer(*place);
}

static bool on_guest(void *unused, link_t *link, const frame_t *frame)
{
    return deliver(offsetof(root_service_t, from_guests), (sender_t){.link = link}, frame);
}

static void on_guest_close(void *unused, link_t *link, const char *why)
{
}

void fake_root_take_guest(link_t *link)
{
    static const link_handler_t handler = {WIRE_TEXT_BYTES, .on_frame = on_guest, .on_close = on_guest_close};
    link_hand_over(link, &handler, NULL);
}

static bool wants_watch(const service_t *service)
{
    return service->of->wants_watch && service->of->wants_watch(service->owner);
}

bool fake_root_wants_watch(void)
{
    EACH_SERVICE (service, current)
        if (wants_watch(service))
            return true;
    return false;
}

void fake_root_trouble(const char *reason)
{
    EACH_SERVICE (service, current)
        if (wants_watch(service) && service->of->on_trouble)
            service->of->on_trouble(service->owner, reason);
}

bool fake_root_end(void)
{
    bool has_failed = false;
    EACH_SERVICE (service, current)
        has_failed |= service->of->on_end && service->of->on_end(service->owner);
    return has_failed;
}

reactor_t *root_reactor(const root_t *root)
{
    return (reactor_t *)&root->reactor;
}

const launch_t *root_launch(const root_t *root)
{
    return &root->launch;
}

const step_t *root_step(const root_t *root)
{
    return &root->launch.step;
}

const member_t *root_member(const root_t *root, uint32_t id)
{
    assert_true(id < root->launch.step.nodes);
    return &root->members[id];
}

uint32_t root_joined(const root_t *root)
{
    return root->joined;
}

double root_silence_s(const root_t *root)
{
    return FAKE_SILENCE_TICKS;
}

void root_send(root_t *root, uint32_t id, message_t message)
{
    assert_true(id < root->launch.step.nodes);
    link_send(root->nodes[id], message);
}

void root_send_parcel(root_t *root, uint32_t id, parcel_t *parcel)
{
    assert_true(id < root->launch.step.nodes);
    link_send_parcel(root->nodes[id], parcel);
}

void root_flood(root_t *root, message_t message)
{
    for (uint32_t id = 0; id < root->launch.step.nodes; id++)
        root_send(root, id, message);
}

void root_send_client(root_t *root, uint32_t client, message_t message)
{
    link_send(client < MOST_CLIENTS ? root->clients[client] : NULL, message);
}

uint32_t root_client_count(const root_t *root)
{
    uint32_t count = 0;
    for (uint32_t client = 0; client < MOST_CLIENTS; client++)
        count += root->clients[client] != NULL;
    return count;
}

// Only loans have such clients, and tests/cluster tests those.
uint32_t root_add_client(root_t *root, void (*send)(void *owner, const frame_t *frame), void *owner)
{
    fail_msg("the stand-in has no clients behind a service");
    return 0;
}

bool root_take_from_client(root_t *root, uint32_t client, const frame_t *frame)
{
    fail_msg("the stand-in has no clients behind a service");
    return false;
}

void root_drop_client(root_t *root, uint32_t client)
{
    fail_msg("the stand-in cannot drop a client");
}

bool root_listen(root_t *root, const char *name)
{
    errno = fake_outside.listen_error;
    if (fake_outside.listen_error)
        return false;
    snprintf(fake_outside.listened, sizeof fake_outside.listened, "%s", name);
    if (fake_outside.is_found_at_once)
        fake_outside.bell_error = ECONNREFUSED;
    return true;
}

void root_stop_listening(root_t *root)
{
    *fake_outside.listened = '\0';
}

const char *root_place(const root_t *root, uint32_t id)
{
    return root->places[id];
}

void root_set_place(root_t *root, uint32_t id, const char *place)
{
    root->place_changes++;
    snprintf(root->places[id], sizeof root->places[id], "%s", place);
}

uint32_t root_place_changes(const root_t *root)
{
    return root->place_changes;
}

void root_regroup(root_t *root)
{
    fake_outside.regroupings++;
}
