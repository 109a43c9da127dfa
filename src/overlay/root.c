// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/root.h"

#include "common/clock.h"
#include "overlay/clients.h"
#include "overlay/need.h"
#include "overlay/shape.h"
#include "overlay/tree.h"

enum {
    MOST_SERVICES = 24,
    // Slurm starts a step's nodes together, so this long a gap means that a node has no broker.
    JOIN_GAP_S = 15,
};

// Work often follows work, and each change is a message to every node.
static const double UNWATCH_S = 1;
// For a root that a task has started: ending sooner could overtake the last message. A node whose tasks are
// in long packets is not awaited.
static const double FAREWELL_S = 2;
// A client outlives the step's tasks, and may still have something to say, as how far its run has come.
static const double CLIENTS_FAREWELL_S = 30;

typedef struct {
    const root_service_t *of;
    void *owner;
} service_t;

struct root {
    reactor_t *reactor;
    const launch_t *launch;
    tree_t *tree;
    clients_t *clients;
    service_t services[MOST_SERVICES + 1];

    member_t *members; // by node id
    uint32_t joined, join_gap_s;
    watch_t *join_deadline;
    char trouble[WIRE_TEXT_BYTES];
    char place[WIRE_TEXT_BYTES];
    uint32_t place_changes;

    bool is_watching, is_released, is_over;
    watch_t *unwatch, *farewell;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define EACH_SERVICE(service, root) for (const service_t *service = (root)->services; service->of; service++)
#define TELL_SERVICES(root, event, ...)                                                                      \
    EACH_SERVICE (service, root)                                                                             \
        if (service->of->event)                                                                              \
    service->of->event(service->owner, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

// `table` is where a service has the routes for this kind of sender.
static bool deliver(root_t *root, size_t table, sender_t sender, const frame_t *frame)
{
    EACH_SERVICE (service, root) {
        const route_t *route =
            route_find(*(const route_t *const *)((const char *)service->of + table), frame);
        if (route)
            return route_deliver(route, service->owner, sender, frame);
    }
    return false;
}

void root_send_parcel(root_t *root, uint32_t id, parcel_t *parcel)
{
    tree_send(root->tree, id, parcel);
}

void root_send(root_t *root, uint32_t id, message_t message)
{
    parcel_t *parcel = parcel_of_message(message);
    tree_send(root->tree, id, parcel);
    parcel_drop(parcel);
}

void root_flood(root_t *root, message_t message)
{
    root_send(root, OVERLAY_ALL_NODES, message);
}

void root_send_client(root_t *root, uint32_t client, message_t message)
{
    clients_send(root->clients, client, message);
}

static bool on_join(void *owner, const tree_join_t *join)
{
    root_t *root = owner;
    if (join->facts.tasks == 0 || join->facts.tasks > root->launch->step.ranks)
        return false;
    member_t *member = &root->members[join->id];
    *member = (member_t){MEMBER_PRESENT, join->facts, join->cpus, .joined_s = clock_now_s()};
    member->facts.name = need(strdup(join->facts.name));
    for (int i = 0; i < WIRE_STREAM_COUNT; i++)
        member->facts.streams[i] = *join->facts.streams[i] ? need(strdup(join->facts.streams[i])) : "";
    root->joined++;
    root->join_gap_s = 0;
    if (root->is_watching)
        root_send(root, join->id, MSG(member_watch, true));
    clients_add_node(root->clients, join->id);
    TELL_SERVICES(root, on_join, join->id);
    return true;
}

static bool take_leave(void *owner, sender_t sender, const void *leave)
{
    root_t *root = owner;
    root->members[sender.id].state = MEMBER_LEFT;
    TELL_SERVICES(root, on_leave, sender.id);
    clients_lose_node(root->clients, sender.id);
    return true;
}

static void on_loss(void *owner, uint32_t id, const char *why, bool is_silent)
{
    root_t *root = owner;
    root->members[id].state = MEMBER_LOST;
    TELL_SERVICES(root, on_loss, id, why, is_silent);
    clients_lose_node(root->clients, id);
}

static bool take_endpoint(void *root, sender_t sender, const void *fields)
{
    member_t *member = &((root_t *)root)->members[sender.id];
    free(member->endpoint);
    member->endpoint = need(strdup(((const member_endpoint_t *)fields)->endpoint));
    return true;
}

static bool take_figures(void *root, sender_t sender, const void *fields)
{
    const member_figures_t *figures = fields;
    node_facts_t *facts = &((root_t *)root)->members[sender.id].facts;
    facts->speed = figures->speed;
    facts->load = figures->load;
    facts->usable = figures->usable;
    return true;
}

static bool take_tunnel(void *root, sender_t sender, const void *tunnel)
{
    clients_take_tunnel(((root_t *)root)->clients, sender.id, tunnel);
    return true;
}

static bool take_tunnel_close(void *root, sender_t sender, const void *close)
{
    clients_take_close(((root_t *)root)->clients, sender.id, close);
    return true;
}

static bool on_node_frame(void *root, uint32_t id, const frame_t *frame)
{
    EACH_SERVICE (service, (root_t *)root)
        if (service->of->diverts_node && service->of->diverts_node(service->owner, id, frame))
            return true;
    return deliver(root, offsetof(root_service_t, from_nodes), (sender_t){.id = id}, frame);
}

static bool on_guest(void *root, link_t *link, const frame_t *frame)
{
    return deliver(root, offsetof(root_service_t, from_guests), (sender_t){.link = link}, frame);
}

static bool on_client_frame(void *root, uint32_t client, const frame_t *frame)
{
    EACH_SERVICE (service, (root_t *)root)
        if (service->of->diverts_client && service->of->diverts_client(service->owner, client, frame))
            return true;
    return deliver(root, offsetof(root_service_t, from_clients), (sender_t){.id = client}, frame);
}

uint32_t root_add_client(root_t *root, void (*send)(void *owner, const frame_t *frame), void *owner)
{
    return clients_add(root->clients, send, owner);
}

bool root_take_from_client(root_t *root, uint32_t client, const frame_t *frame)
{
    return on_client_frame(root, client, frame);
}

void root_drop_client(root_t *root, uint32_t client)
{
    clients_drop(root->clients, client);
}

static void on_client_close(void *root, uint32_t client)
{
    TELL_SERVICES((root_t *)root, on_client_close, client);
}

// Counting seconds one by one leaves out those in which the root was stopped.
static void on_join_deadline(void *owner)
{
    root_t *root = owner;
    if (++root->join_gap_s >= JOIN_GAP_S && !*root->trouble)
        snprintf(root->trouble, sizeof root->trouble, "only %u of %u nodes have a broker; each needs %s",
                 root->joined, root->launch->step.nodes,
                 root->launch->starter == LAUNCH_BY_TASK ? "a route to rank 0's node"
                                                         : "spank_dwm.so in plugstack.conf");
}

static void set_watch(root_t *root, bool is_on)
{
    root->is_watching = is_on;
    tree_watch(root->tree, is_on);
    root_flood(root, MSG(member_watch, is_on));
}

static void on_unwatch(void *root)
{
    set_watch(root, false);
}

static void on_farewell(void *root)
{
    ((root_t *)root)->is_over = true;
}

static void tend_watch(root_t *root, bool is_wanted)
{
    EACH_SERVICE (service, root) {
        if (!service->of->wants_watch || !service->of->wants_watch(service->owner))
            continue;
        is_wanted = true;
        if (*root->trouble && service->of->on_trouble)
            service->of->on_trouble(service->owner, root->trouble);
    }
    if (is_wanted && !root->is_watching)
        set_watch(root, true);
    watch_keep_ticking(root->unwatch, UNWATCH_S, root->is_watching && !is_wanted);
    watch_keep_ticking(root->join_deadline, 1, is_wanted && root->joined < root->launch->step.nodes);
}

bool root_tend(root_t *root)
{
    bool by_task = root->launch->starter == LAUNCH_BY_TASK, has_clients = clients_count(root->clients) > 0;
    bool is_busy = false;
    EACH_SERVICE (service, root)
        is_busy |=
            root->is_released && by_task && service->of->is_busy && service->of->is_busy(service->owner);
    // A root that stays only for its nodes must notice if they are gone.
    tend_watch(root, is_busy);
    if (!root->is_released)
        return true;
    if (!is_busy)
        clients_stop_listening(root->clients);
    watch_keep_ticking(root->farewell, has_clients ? CLIENTS_FAREWELL_S : FAREWELL_S, !is_busy);
    return !root->is_over && (is_busy || has_clients ||
                              (by_task && (tree_has_links(root->tree) || tree_has_nodes(root->tree))));
}

void root_release(root_t *root)
{
    root->is_released = true;
}

bool root_end(root_t *root)
{
    tree_stop_listening(root->tree);
    clients_stop_listening(root->clients);
    bool has_failed = false;
    EACH_SERVICE (service, root)
        has_failed |= service->of->on_end && service->of->on_end(service->owner);
    return has_failed;
}

void root_add_service(root_t *root, const root_service_t *of, void *owner)
{
    service_t *service = root->services;
    while (service->of)
        service++;
    need_room(service < root->services + MOST_SERVICES);
    *service = (service_t){of, owner};
}

root_t *root_open(reactor_t *reactor, const launch_t *launch, int listener)
{
    static const tree_handler_t tree_handler = {on_join, on_node_frame, on_loss, on_guest};
    static const clients_handler_t clients_handler = {on_client_frame, on_client_close};
    static const route_t own_routes[] = {
        {&member_leave_type, take_leave},        {&member_endpoint_type, take_endpoint},
        {&member_figures_type, take_figures},    {&tunnel_type, take_tunnel},
        {&tunnel_close_type, take_tunnel_close}, {0}};
    static const root_service_t own = {.from_nodes = own_routes};
    root_t *root = NEW(root_t, .reactor = reactor, .launch = launch);
    root->members = need(calloc(launch->step.nodes, sizeof *root->members));
    root->join_deadline = watch_timer(reactor, on_join_deadline, root);
    root->unwatch = watch_timer(reactor, on_unwatch, root);
    root->farewell = watch_timer(reactor, on_farewell, root);
    shape_place_of(launch->address, root->place, sizeof root->place);
    root->tree =
        tree_open(reactor, listener, &launch->step, tree_read_settings(root->trouble), &tree_handler, root);
    root->clients = clients_create(reactor, root->tree, &clients_handler, root);
    root_add_service(root, &own, root);
    return root;
}

reactor_t *root_reactor(const root_t *root)
{
    return root->reactor;
}

const launch_t *root_launch(const root_t *root)
{
    return root->launch;
}

const step_t *root_step(const root_t *root)
{
    return &root->launch->step;
}

const member_t *root_member(const root_t *root, uint32_t id)
{
    return &root->members[id];
}

uint32_t root_joined(const root_t *root)
{
    return root->joined;
}

uint32_t root_client_count(const root_t *root)
{
    return clients_count(root->clients);
}

double root_silence_s(const root_t *root)
{
    return tree_silence_s(root->tree);
}

bool root_listen(root_t *root, const char *name)
{
    return clients_listen(root->clients, name);
}

void root_stop_listening(root_t *root)
{
    clients_stop_listening(root->clients);
}

const char *root_place(const root_t *root, uint32_t id)
{
    return id < root->launch->step.nodes ? tree_place(root->tree, id) : root->place;
}

void root_set_place(root_t *root, uint32_t id, const char *place)
{
    root->place_changes++;
    if (id < root->launch->step.nodes)
        tree_set_place(root->tree, id, place);
    else
        snprintf(root->place, sizeof root->place, "%s", place);
}

uint32_t root_place_changes(const root_t *root)
{
    return root->place_changes;
}

void root_regroup(root_t *root)
{
    tree_regroup(root->tree);
}
