// SPDX-License-Identifier: GPL-2.0-or-later
// Which of the node's tasks are in the program, and their deaths.
#include <errno.h>

#include "overlay/caps.h"
#include "overlay/need.h"
#include "services/collective/node/state.h"

static const char *name_of(const team_t *team)
{
    return node_launch(team->node)->node.name;
}

static void fail(team_t *team, bool user_knows, const char *reason)
{
    if (team->has_failed)
        return;
    team->has_failed = true;
    team->user_knows = user_knows;
    snprintf(team->failure, sizeof team->failure, "%s", reason);
    busy_tell(team);
    work_close(team);
    results_add_credit(team, INT32_MAX);
    EACH_PLAYER (player, team) {
        link_send(player->link, MSG(refusal, user_knows, reason));
        player->deque.shared->mail = true;
    }
}

static bool refuse(team_t *team, sender_t sender, bool user_knows, const char *reason)
{
    link_send(sender.link, MSG(refusal, user_knows, reason));
    node_detach_task(team->node, sender.id);
    return true;
}

static bool take_open(void *owner, sender_t sender, const void *open)
{
    team_t *team = owner;
    player_t *player = &team->players[sender.id];
    if (player->link)
        return false;
    if (team->has_failed)
        return refuse(team, sender, team->user_knows, team->failure);
    if (team->is_started)
        return refuse(team, sender, false,
                      "another program of this task is between dwm_init and dwm_finalize");
    *player = (player_t){.shown = {sender.id, node_task_rank(team->node, sender.id), &player->deque},
                         .held = player->held ? player->held : need(evbuffer_new())};
    if (!deque_create(&player->deque))
        return refuse(team, sender, false, "the broker has no shared memory to give");
    player->link = sender.link;
    const char *endpoint = node_endpoint(team->node);
    if (!endpoint)
        team_trouble(team, "the broker on %s cannot listen: %s", name_of(team), strerror(errno));
    if (!team->is_open) {
        team->is_open = true;
        team->work.shown.alive = team->count;
        node_send(team->node, MSG(program_open));
    }
    link_send_descriptor(sender.link, MSG(program_welcome, node_step(team->node)->ranks, endpoint),
                         player->deque.fd);
    return true;
}

static bool take_enter(void *owner, sender_t sender, const void *call)
{
    team_t *team = owner;
    player_t *player = &team->players[sender.id];
    return team->has_failed || (player->link && calls_enter(team, player, call));
}

static bool take_ring(void *owner, sender_t sender, const void *ring)
{
    team_t *team = owner;
    if (team->players[sender.id].link)
        work_tend(team, &team->players[sender.id]);
    return true;
}

static bool take_wait(void *owner, sender_t sender, const void *wait)
{
    team_t *team = owner;
    player_t *player = &team->players[sender.id];
    return team->has_failed || (player->link && work_wait(team, player, ((const work_wait_t *)wait)->reason));
}

static void on_trouble(void *team, const char *reason)
{
    team_trouble(team, "%s", reason);
}

static bool take_trouble(void *team, sender_t sender, const void *trouble)
{
    on_trouble(team, ((const program_trouble_t *)trouble)->reason);
    return true;
}

// Once all have attached, the closing of a task's socket tells of its end, and tells more.
static void on_exit_of(void *owner, uint32_t rank)
{
    team_t *team = owner;
    if (!team->is_started)
        team_trouble(team, "rank %u on %s ended before the program had finished", rank, name_of(team));
}

// The root judges whether the program can do without the task. Meanwhile the node goes on as if it can.
static void go_on_without(team_t *team, player_t *player)
{
    team_work_t *work = &team->work.shown;
    bool is_seeded = work->is_open && player->deque.shared->seeded;
    sched_range_t in_hand = work->is_open ? work_inherit(team, player) : (sched_range_t){0};
    node_send(team->node, MSG(program_loss, player->shown.rank, is_seeded, in_hand.lo, in_hand.hi));
    work->alive--;
    team->calls.entered -= player->shown.is_entered;

    if (work->alive > 0) {
        work_tend(team, NULL);
        calls_forward(team);
    } else if (work->is_open && team->kinds[work->call.kind].functions->part) {
        team->kinds[work->call.kind].functions->part(team->kinds[work->call.kind].owner);
    } else {
        team_retire(team);
    }
}

static void on_task_close(void *owner, uint32_t task)
{
    team_t *team = owner;
    player_t *player = &team->players[task];
    if (!player->link)
        return;
    player->link = NULL;
    if (team->is_started && !team->has_failed)
        go_on_without(team, player);
    on_exit_of(team, player->shown.rank);
    deque_close(&player->deque);
}

static void on_task_drained(void *team, uint32_t task)
{
    results_confirm(team);
}

static bool take_refusal(void *team, sender_t sender, const void *fields)
{
    const refusal_t *refusal = fields;
    fail(team, refusal->user_knows, refusal->reason);
    return true;
}

static void on_root_loss(void *team, const char *reason)
{
    fail(team, false, reason);
}

static bool take_release(void *team, sender_t sender, const void *release)
{
    return !team_is_active(team) || calls_release(team, release);
}

static bool take_stop(void *team, sender_t sender, const void *stop)
{
    if (team_is_active(team)) {
        work_stop(team);
        calls_forward(team);
    }
    return true;
}

static bool wants_watch(const void *team)
{
    return ((const team_t *)team)->is_open;
}

// Tasks that have died in a program leave work to hand on.
static bool is_busy(const void *team)
{
    return ((const team_t *)team)->is_started && team_is_active(team);
}

void team_add_kind(team_t *team, wire_call_kind_t kind, const team_kind_t *functions, void *owner)
{
    team->kinds[kind].functions = functions;
    team->kinds[kind].owner = owner;
}

team_t *team_create(node_t *node, lookout_t *lookout)
{
    static const route_t from_root[] = {{&program_release_type, take_release},
                                        {&work_stop_type, take_stop},
                                        {&refusal_type, take_refusal},
                                        {0}};
    static const route_t from_tasks[] = {
        {&work_ring_type, take_ring},          {&work_wait_type, take_wait},
        {&program_enter_type, take_enter},     {&program_open_type, take_open},
        {&program_trouble_type, take_trouble}, {0}};
    static const node_service_t service = {from_root,
                                           from_tasks,
                                           .on_task_close = on_task_close,
                                           .on_task_drained = on_task_drained,
                                           .on_exit = on_exit_of,
                                           .on_trouble = on_trouble,
                                           .on_root_loss = on_root_loss,
                                           .wants_watch = wants_watch,
                                           .is_busy = is_busy};
    static const node_service_t results = {.from_root = RESULTS_FROM_ROOT, .from_tasks = RESULTS_FROM_TASKS};
    static const node_service_t rest = {.from_root = REST_FROM_ROOT};
    team_t *team = NEW(team_t, .node = node, .lookout = lookout, .count = node_launch(node)->node.tasks,
                       .results.credit_bytes = caps_credit_bytes(node_step(node)));
    team->players = need(calloc(team->count, sizeof *team->players));
    rest_begin(team);
    node_add_service(node, &service, team);
    node_add_service(node, &results, team);
    node_add_service(node, &rest, team);
    return team;
}
