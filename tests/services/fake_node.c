// SPDX-License-Identifier: GPL-2.0-or-later
// overlay/node.h, as far as the services use it.
#include <errno.h>

#include "fake_parts.h"

enum {
    MOST_GUESTS = 64
};

typedef struct {
    const node_service_t *of;
    void *owner;
} service_t;

typedef struct {
    node_t *node;
    link_t *link;
} task_t;

struct node {
    reactor_t reactor;
    launch_t launch;
    service_t services[FAKE_MOST_SERVICES + 1];
    link_t *uplink;
    task_t tasks[FAKE_MOST_TASKS];
    link_t *guests[MOST_GUESTS]; // that wait for the gate to open
    size_t guest_count;
    bool admits_guests, is_watching, has_lost_root;
    watch_t *tick;
};

static node_t *nodes[FAKE_MOST_NODES];

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define EACH_SERVICE(service, node) for (const service_t *service = (node)->services; service->of; service++)
#define TELL_SERVICES(node, event, ...)                                                                      \
    EACH_SERVICE (service, node)                                                                             \
        if (service->of->event)                                                                              \
    service->of->event(service->owner, ##__VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

node_t *fake_node(uint32_t id)
{
    return nodes[id];
}

link_t *fake_nodes_end(uint32_t id)
{
    return nodes[id]->uplink;
}

link_t *fake_roots_end(uint32_t id)
{
    return fake_link_peer(nodes[id]->uplink);
}

void node_add_service(node_t *node, const node_service_t *of, void *owner)
{
    service_t *service = node->services;
    while (service->of)
        service++;
    assert_true(service < node->services + FAKE_MOST_SERVICES);
    *service = (service_t){of, owner};
}

// `table` is where a service has the routes for this kind of sender.
static bool deliver(node_t *node, size_t table, sender_t sender, const frame_t *frame)
{
    EACH_SERVICE (service, node) {
        const route_t *route =
            route_find(*(const route_t *const *)((const char *)service->of + table), frame);
        if (route)
            return route_deliver(route, service->owner, sender, frame);
    }
    return false;
}

static bool on_root_frame(void *node, link_t *link, const frame_t *frame)
{
    return deliver(node, offsetof(node_service_t, from_root), (sender_t){0}, frame);
}

static void on_root_close(void *owner, link_t *link, const char *why)
{
    node_t *node = owner;
    node->has_lost_root = true;
    TELL_SERVICES(node, on_root_loss, why);
}

void fake_node_lose_root(node_t *node, const char *reason)
{
    link_close(node->uplink);
    on_root_close(node, NULL, reason);
}

static void on_tick(void *owner)
{
    node_t *node = owner;
    watch_after(node->tick, node_tick_s(node));
    TELL_SERVICES(node, on_tick);
}

void fake_node_open(const fake_step_t *step, const launch_t *launch)
{
    static const link_handler_t handler = {WIRE_BODY_BYTES, .on_frame = on_root_frame,
                                           .on_close = on_root_close};
    node_t *node = nodes[launch->id] = fake_keep(sizeof *node);
    node->launch = *launch;
    node->tick = watch_timer(&node->reactor, on_tick, node);
    node->uplink = fake_link_pair(step->halves == FAKE_ROOT_ALONE ? NULL : &node->reactor,
                                  step->halves == FAKE_NODES_ALONE ? NULL : root_reactor(fake_root()));
    if (step->halves != FAKE_ROOT_ALONE)
        link_hand_over(node->uplink, &handler, node);
}

static bool on_task_frame(void *owner, link_t *link, const frame_t *frame)
{
    task_t *task = owner;
    return deliver(task->node, offsetof(node_service_t, from_tasks),
                   (sender_t){task - task->node->tasks, link}, frame);
}

static void on_task_close(void *owner, link_t *link, const char *why)
{
    task_t *task = owner;
    task->link = NULL;
    TELL_SERVICES(task->node, on_task_close, task - task->node->tasks);
}

static void on_task_drained(void *owner)
{
    task_t *task = owner;
    TELL_SERVICES(task->node, on_task_drained, task - task->node->tasks);
}

link_t *fake_node_add_task(node_t *node, uint32_t task)
{
    static const link_handler_t handler = {WIRE_BODY_BYTES, .on_frame = on_task_frame,
                                           .on_close = on_task_close, .on_drained = on_task_drained};
    assert_null(node_task_link(node, task));
    node->tasks[task] = (task_t){node, fake_link_pair(&node->reactor, NULL)};
    link_hand_over(node->tasks[task].link, &handler, &node->tasks[task]);
    return fake_link_peer(node->tasks[task].link);
}

static bool on_guest(void *node, link_t *link, const frame_t *frame)
{
    return deliver(node, offsetof(node_service_t, from_guests), (sender_t){.link = link}, frame);
}

static void on_guest_close(void *node, link_t *link, const char *why)
{
}

static bool on_caller(void *node, link_t *link, const frame_t *frame)
{
    return deliver(node, offsetof(node_service_t, from_callers), (sender_t){.link = link}, frame);
}

link_t *fake_node_add_caller(node_t *node)
{
    static const link_handler_t handler = {WIRE_TEXT_BYTES, .on_frame = on_caller,
                                           .on_close = on_guest_close};
    link_t *link = fake_link_pair(&node->reactor, NULL);
    link_hand_over(link, &handler, node);
    return fake_link_peer(link);
}

void node_admit_guests(node_t *node)
{
    static const link_handler_t handler = {WIRE_TEXT_BYTES, .on_frame = on_guest, .on_close = on_guest_close};
    node->admits_guests = true;
    while (node->guest_count > 0)
        link_hand_over(node->guests[--node->guest_count], &handler, node);
}

void fake_node_take_guest(node_t *node, link_t *link)
{
    assert_true(node->guest_count < MOST_GUESTS);
    node->guests[node->guest_count++] = link;
    if (node->admits_guests)
        node_admit_guests(node);
}

bool fake_node_tend(node_t *node, bool root_watches)
{
    bool wants_watch = root_watches && !node->has_lost_root;
    EACH_SERVICE (service, node)
        wants_watch |= service->of->wants_watch && service->of->wants_watch(service->owner);
    if (node->reactor.is_dead || wants_watch == node->is_watching)
        return false;
    node->is_watching = wants_watch;
    watch_keep_ticking(node->tick, node_tick_s(node), wants_watch);
    TELL_SERVICES(node, on_watch, wants_watch);
    return true;
}

bool fake_node_is_busy(uint32_t id)
{
    EACH_SERVICE (service, nodes[id])
        if (service->of->is_busy && service->of->is_busy(service->owner))
            return true;
    return false;
}

void node_note_exit(node_t *node, uint32_t rank)
{
    TELL_SERVICES(node, on_exit, rank);
}

reactor_t *node_reactor(const node_t *node)
{
    return (reactor_t *)&node->reactor;
}

const launch_t *node_launch(const node_t *node)
{
    return &node->launch;
}

const step_t *node_step(const node_t *node)
{
    return &node->launch.step;
}

double node_tick_s(const node_t *node)
{
    return 1;
}

unsigned node_silence_ticks(const node_t *node)
{
    return FAKE_SILENCE_TICKS;
}

void node_send(node_t *node, message_t message)
{
    link_send(node->has_lost_root ? NULL : node->uplink, message);
}

void node_give_up(node_t *node, const char *reason)
{
    fail_msg("a node has given up: %s", reason);
}

void node_refresh_figures(node_t *node)
{
    fake_outside.refreshes++;
}

link_t *node_task_link(const node_t *node, uint32_t task)
{
    assert_true(task < node->launch.node.tasks);
    return node->tasks[task].link;
}

uint32_t node_task_rank(const node_t *node, uint32_t task)
{
    return node->launch.node.first_rank + task;
}

void node_detach_task(node_t *node, uint32_t task)
{
    if (!node_task_link(node, task))
        return;
    link_close(node->tasks[task].link);
    on_task_close(&node->tasks[task], NULL, NULL);
}

// A node's endpoint is its name.
const char *node_endpoint(node_t *node)
{
    if (node->launch.step.nodes == 1)
        return "";
    errno = fake_outside.listen_error;
    if (fake_outside.listen_error)
        return NULL;
    fake_root_set_endpoint(node->launch.id, node->launch.node.name);
    return node->launch.node.name;
}
