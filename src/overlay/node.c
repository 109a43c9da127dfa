// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/node.h"

#include <errno.h>

#include "overlay/gate.h"
#include "overlay/local.h"
#include "overlay/need.h"
#include "overlay/shape.h"
#include "overlay/silence.h"
#include "overlay/socket.h"
#include "overlay/tunnels.h"
#include "overlay/uplink.h"
#include "wire/status.h"

enum {
    MOST_SERVICES = 16
};

// How long the end of a step may wait for the root to hear of this node.
static const double FAREWELL_S = 1.8;

typedef struct {
    const node_service_t *of;
    void *owner;
} service_t;

typedef struct {
    node_t *node;
    link_t *link;
    uint32_t rank;
} task_t;

struct node {
    reactor_t *reactor;
    const launch_t *launch;
    uplink_t *uplink;
    tunnels_t *tunnels;
    service_t services[MOST_SERVICES + 1];
    char place[WIRE_TEXT_BYTES];
    member_figures_t figures;
    char root_loss[WIRE_TEXT_BYTES];

    int listener;
    task_t *tasks; // by local id
    uint32_t exited;

    int guests_listener;
    char endpoint[WIRE_TEXT_BYTES];
    gate_t *gate;

    bool root_watches, is_watching, is_released, has_left, is_over;
    watch_t *farewell;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define EACH_SERVICE(service, node) for (const service_t *service = (node)->services; service->of; service++)
#define TELL_SERVICES(node, event, ...)                                                                      \
    EACH_SERVICE (service, node)                                                                             \
        if (service->of->event)                                                                              \
    service->of->event(service->owner, ##__VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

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

void node_send(node_t *node, message_t message)
{
    uplink_send(node->uplink, message);
}

void node_refresh_figures(node_t *node)
{
    const launch_t *launch = node->launch;
    wire_status_t status;
    if (!launch->cpus || launch->profile >= WIRE_PROFILE_COUNT ||
        !wire_status_read(launch->node.name, &status))
        return;
    member_figures_t figures = {status.speed[launch->profile], status.load,
                                wire_status_usable(&status, launch->profile, launch->cpus)};
    if (figures.load == node->figures.load && figures.usable == node->figures.usable)
        return;
    node->figures = figures;
    node_send(node, (message_t){&member_figures_type, &figures});
}

static uint32_t id_of(const task_t *task)
{
    return task - task->node->tasks;
}

static bool on_task_frame(void *owner, link_t *link, const frame_t *frame)
{
    task_t *task = owner;
    return deliver(task->node, offsetof(node_service_t, from_tasks), (sender_t){id_of(task), link}, frame);
}

static void on_task_close(void *owner, link_t *link, const char *why)
{
    task_t *task = owner;
    task->link = NULL;
    TELL_SERVICES(task->node, on_task_close, id_of(task));
}

static void on_task_drained(void *owner)
{
    task_t *task = owner;
    TELL_SERVICES(task->node, on_task_drained, id_of(task));
}

static bool refuse(link_t *link, const char *reason)
{
    link_send(link, MSG(refusal, .reason = reason));
    return false;
}

static bool take_task(void *owner, sender_t sender, const void *fields)
{
    static const link_handler_t handler = {WIRE_BODY_BYTES, .on_frame = on_task_frame,
                                           .on_close = on_task_close, .on_drained = on_task_drained,
                                           .takes_pings = true};
    node_t *node = owner;
    const task_attach_t *attach = fields;
    if (attach->local_id >= node->launch->node.tasks || attach->rank >= node->launch->step.ranks)
        return refuse(sender.link, "SLURM_LOCALID or SLURM_PROCID names no task of this step");
    task_t *task = &node->tasks[attach->local_id];
    if (task->link)
        return refuse(sender.link, "another program of this task is between dwm_init and dwm_finalize");
    *task = (task_t){node, sender.link, attach->rank};
    link_hand_over(sender.link, &handler, task);
    return true;
}

static bool take_client(void *owner, sender_t sender, const void *attach)
{
    node_t *node = owner;
    if (*node->root_loss)
        return refuse(sender.link, node->root_loss);
    tunnels_adopt(node->tunnels, sender.link);
    return true;
}

static void on_accept_error(void *owner, int error)
{
    node_t *node = owner;
    char reason[WIRE_TEXT_BYTES];
    snprintf(reason, sizeof reason, "the broker on %s cannot accept a task: %s", node->launch->node.name,
             strerror(error));
    TELL_SERVICES(node, on_trouble, reason);
}

static bool on_caller(void *node, link_t *link, const frame_t *frame)
{
    return deliver(node, offsetof(node_service_t, from_callers), (sender_t){.link = link}, frame);
}

// Until now, callers have waited in the listener's backlog.
static void on_ready(void *owner)
{
    static const route_t routes[] = {{&task_attach_type, take_task}, {&client_attach_type, take_client}, {0}};
    static const local_handler_t handler = {routes, on_accept_error, on_caller};
    node_t *node = owner;
    local_listen(node->reactor, node->listener, &handler, node);
}

link_t *node_task_link(const node_t *node, uint32_t task)
{
    return node->tasks[task].link;
}

uint32_t node_task_rank(const node_t *node, uint32_t task)
{
    return node->tasks[task].rank;
}

void node_detach_task(node_t *node, uint32_t task)
{
    if (!node->tasks[task].link)
        return;
    local_see_off(node->tasks[task].link);
    node->tasks[task].link = NULL;
    TELL_SERVICES(node, on_task_close, task);
}

const char *node_endpoint(node_t *node)
{
    if (*node->endpoint || node->launch->step.nodes == 1)
        return node->endpoint;
    unsigned port;
    if ((node->guests_listener = socket_listen(&port)) < 0)
        return NULL;
    snprintf(node->endpoint, sizeof node->endpoint, "%s:%u", uplink_host(node->uplink), port);
    node_send(node, MSG(member_endpoint, node->endpoint));
    return node->endpoint;
}

static bool on_guest(void *node, link_t *link, const frame_t *frame)
{
    return deliver(node, offsetof(node_service_t, from_guests), (sender_t){.link = link}, frame);
}

// The caller tells the root of its failure.
static void on_guest_close(void *owner, link_t *link, const char *why)
{
}

static void admit(void *node, link_t *link)
{
    static const link_handler_t handler = {WIRE_TEXT_BYTES, .on_frame = on_guest, .on_close = on_guest_close};
    link_hand_over(link, &handler, node);
}

void node_admit_guests(node_t *node)
{
    if (*node->endpoint && !node->gate)
        node->gate =
            gate_open(node->reactor, node->guests_listener, &node->launch->step, WIRE_MAX_PEERS, admit, node);
}

static bool take_watch(void *node, sender_t sender, const void *watch)
{
    ((node_t *)node)->root_watches = ((const member_watch_t *)watch)->is_on;
    return true;
}

static bool take_tunnel(void *node, sender_t sender, const void *tunnel)
{
    tunnels_deliver(((node_t *)node)->tunnels, tunnel);
    return true;
}

static bool take_tunnel_close(void *node, sender_t sender, const void *close)
{
    tunnels_close(((node_t *)node)->tunnels, ((const tunnel_close_t *)close)->client);
    return true;
}

static bool take_tunnel_entry(void *node, sender_t sender, const void *entry)
{
    tunnels_listen(((node_t *)node)->tunnels, ((const tunnel_entry_t *)entry)->name);
    return true;
}

static bool on_root_frame(void *node, const frame_t *frame)
{
    return deliver(node, offsetof(node_service_t, from_root), (sender_t){0}, frame);
}

static void on_root_loss(void *owner, const char *reason)
{
    node_t *node = owner;
    snprintf(node->root_loss, sizeof node->root_loss, "%s", reason);
    node->root_watches = false;
    tunnels_break(node->tunnels, reason);
    TELL_SERVICES(node, on_root_loss, reason);
}

void node_give_up(node_t *node, const char *reason)
{
    if (!*node->root_loss)
        on_root_loss(node, reason);
}

static void on_tick(void *node)
{
    TELL_SERVICES((node_t *)node, on_tick);
}

static void on_farewell(void *node)
{
    ((node_t *)node)->is_over = true;
}

void node_release(node_t *node)
{
    node->is_released = true;
}

void node_note_exit(node_t *node, uint32_t rank)
{
    TELL_SERVICES(node, on_exit, rank);
    if (++node->exited == node->launch->node.tasks && node->launch->starter == LAUNCH_BY_PLUGIN)
        node_release(node);
}

bool node_tend(node_t *node)
{
    // A client must not wait behind a frozen relay, which would also hold up the root's wish for a watch.
    bool is_busy = tunnels_count(node->tunnels) > 0, wants_watch = node->root_watches || is_busy;
    EACH_SERVICE (service, node) {
        wants_watch |= service->of->wants_watch && service->of->wants_watch(service->owner);
        is_busy |= service->of->is_busy && service->of->is_busy(service->owner);
    }
    if (wants_watch != node->is_watching) {
        node->is_watching = wants_watch;
        uplink_watch(node->uplink, wants_watch);
        TELL_SERVICES(node, on_watch, wants_watch);
    }
    if (node->is_released && !is_busy && !node->has_left) {
        node->has_left = true;
        tunnels_listen(node->tunnels, "");
        TELL_SERVICES(node, on_leave);
        node_send(node, MSG(member_leave));
    }
    if (node->has_left || (node->is_released && node->launch->starter != LAUNCH_BY_TASK))
        watch_keep_ticking(node->farewell, FAREWELL_S, true);
    return !node->is_over && !uplink_is_done(node->uplink);
}

void node_add_service(node_t *node, const node_service_t *of, void *owner)
{
    service_t *service = node->services;
    while (service->of)
        service++;
    need_room(service < node->services + MOST_SERVICES);
    *service = (service_t){of, owner};
}

node_t *node_open(reactor_t *reactor, const launch_t *launch, int listener)
{
    static const uplink_handler_t handler = {on_ready, on_root_frame, on_root_loss, on_tick};
    static const route_t own_routes[] = {{&member_watch_type, take_watch},
                                         {&tunnel_type, take_tunnel},
                                         {&tunnel_close_type, take_tunnel_close},
                                         {&tunnel_entry_type, take_tunnel_entry},
                                         {0}};
    static const node_service_t own = {.from_root = own_routes};
    node_t *node = NEW(node_t, .reactor = reactor, .launch = launch, .listener = listener,
                       .figures = {launch->node.speed, launch->node.load, launch->node.usable});
    node->tasks = need(calloc(launch->node.tasks, sizeof *node->tasks));
    node->farewell = watch_timer(reactor, on_farewell, node);
    shape_place_of(launch->address, node->place, sizeof node->place);
    wire_status_t status;
    tree_join_t join = {.id = launch->id, .switches = node->place, .facts = launch->node};
    join.cpus = wire_status_read(launch->node.name, &status) ? status.cpus : 0;
    node->uplink = uplink_open(reactor, launch, join, &handler, node);
    node->tunnels = tunnels_create(reactor, node->uplink);
    node_add_service(node, &own, node);
    return node;
}

reactor_t *node_reactor(const node_t *node)
{
    return node->reactor;
}

const launch_t *node_launch(const node_t *node)
{
    return node->launch;
}

const step_t *node_step(const node_t *node)
{
    return &node->launch->step;
}

double node_tick_s(const node_t *node)
{
    return uplink_tick_s(node->uplink);
}

unsigned node_silence_ticks(const node_t *node)
{
    return node->launch->is_shared ? SHARED_SILENCE_TICKS : SILENCE_TICKS;
}
