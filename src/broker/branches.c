// SPDX-License-Identifier: GPL-2.0-or-later
#include "broker/branches.h"

#include <stdio.h>
#include <sys/queue.h>

typedef struct branch {
    branches_t *all;
    link_t *link;
    int64_t id;
    uint32_t ticket;
    unsigned silent_ticks;
    bool heard, is_shared;
    LIST_ENTRY(branch) entry;
} branch_t;

typedef struct {
    branch_t *branch;
    uint32_t ticket;
} route_t;

struct branches {
    const branches_handler_t *handler;
    void *owner;
    uint32_t nodes;
    route_t *routes; // by node id
    LIST_HEAD(, branch) each;
    size_t count;
    unsigned quiet_ticks; // in which no child was heard
    bool paused;
};

branches_t *branches_create(uint32_t nodes, const branches_handler_t *handler, void *owner)
{
    branches_t *branches = broker_need(malloc(sizeof *branches));
    *branches = (branches_t){.handler = handler, .owner = owner, .nodes = nodes};
    branches->routes = broker_need(calloc(nodes, sizeof *branches->routes));
    return branches;
}

static void forget(branch_t *branch)
{
    branches_t *all = branch->all;
    for (route_t *route = all->routes; route < all->routes + all->nodes; route++)
        if (route->branch == branch)
            route->branch = NULL;
    LIST_REMOVE(branch, entry);
    all->count--;
    free(branch);
}

static void on_close(void *owner, link_t *link, const char *why)
{
    branch_t ended = *(branch_t *)owner;
    forget(owner);
    ended.all->handler->on_detach(ended.all->owner, ended.id, ended.ticket, why);
}

// A node that has moved may yet be heard from by its old path, with an older ticket.
static bool learn_route(branch_t *branch, wire_reader_t attach)
{
    uint32_t id = wire_get_u32(&attach), ticket = wire_get_u32(&attach);
    if (attach.failed || id >= branch->all->nodes)
        return false;
    if (branch->id == BRANCH_NAMELESS) {
        branch->id = id;
        branch->ticket = ticket;
    }
    wire_get_u64(&attach);
    branch->is_shared |= id == branch->id && wire_get_u8(&attach);
    if (ticket >= branch->all->routes[id].ticket)
        branch->all->routes[id] = (route_t){branch, ticket};
    return true;
}

static bool on_message(void *owner, link_t *link, wire_type_t type, wire_reader_t *body)
{
    branch_t *branch = owner;
    if (link_take_ping(link, type))
        return true;
    if (type == WIRE_ATTACH ? !learn_route(branch, *body) : branch->id == BRANCH_NAMELESS)
        return false;
    return branch->all->handler->on_frame(branch->all->owner, type, body);
}

static void on_drained(void *owner)
{
    const branches_t *all = ((branch_t *)owner)->all;
    if (all->handler->on_drained)
        all->handler->on_drained(all->owner);
}

void branches_adopt(branches_t *branches, link_t *link, int64_t id, uint32_t ticket)
{
    static const link_handler_t handler = {BRANCH_BODY_BYTES, on_message, on_close, on_drained};
    branch_t *branch = broker_need(malloc(sizeof *branch));
    *branch = (branch_t){.all = branches, .link = link, .id = id, .ticket = ticket};
    LIST_INSERT_HEAD(&branches->each, branch, entry);
    branches->count++;
    link_hand_over(link, &handler, branch);
    link_pause(link, branches->paused);
}

void branches_drop_all(branches_t *branches)
{
    for (branch_t *branch = LIST_FIRST(&branches->each), *next; branch; branch = next) {
        next = LIST_NEXT(branch, entry);
        link_close(branch->link);
        forget(branch);
    }
}

size_t branches_count(const branches_t *branches)
{
    return branches->count;
}

link_t *branches_route(const branches_t *branches, uint32_t id)
{
    return id < branches->nodes && branches->routes[id].branch ? branches->routes[id].branch->link : NULL;
}

void branches_flood(branches_t *branches, wire_type_t type, const wire_writer_t *head, parcel_t *parcel)
{
    for (branch_t *branch = LIST_FIRST(&branches->each); branch; branch = LIST_NEXT(branch, entry))
        link_send_parcel(branch->link, type, head, parcel);
}

size_t branches_backlog_bytes(const branches_t *branches)
{
    size_t most = 0;
    for (const branch_t *branch = LIST_FIRST(&branches->each); branch; branch = LIST_NEXT(branch, entry))
        most = link_backlog_bytes(branch->link) > most ? link_backlog_bytes(branch->link) : most;
    return most;
}

void branches_pause(branches_t *branches, bool paused)
{
    if (paused == branches->paused)
        return;
    branches->paused = paused;
    for (branch_t *branch = LIST_FIRST(&branches->each); branch; branch = LIST_NEXT(branch, entry))
        link_pause(branch->link, paused);
}

static void drop_silent(branch_t *branch, double tick_s)
{
    char why[64];
    snprintf(why, sizeof why, "it was silent for %.3g s", branch->silent_ticks * tick_s);
    link_close(branch->link);
    on_close(branch, NULL, why);
}

bool branches_tick(branches_t *branches, double tick_s, bool may_be_suspended)
{
    branches->quiet_ticks++;
    for (branch_t *branch = LIST_FIRST(&branches->each); branch; branch = LIST_NEXT(branch, entry))
        if ((branch->heard = link_take_news(branch->link)))
            branches->quiet_ticks = 0;

    bool held = false;
    for (branch_t *branch = LIST_FIRST(&branches->each), *next; branch; branch = next) {
        next = LIST_NEXT(branch, entry);
        bool excused = may_be_suspended && branches->quiet_ticks > 0 && !link_is_cut(branch->link);
        held |= excused;
        // Slurm stops and resumes the nodes at slightly different times, and the two gaps must not add up.
        if (branch->heard || (excused && branches->quiet_ticks >= FLEE_TICKS))
            branch->silent_ticks = 0;
        else if (!excused)
            branch->silent_ticks++;
        if (branch->silent_ticks < SILENCE_TICKS ||
            (branch->is_shared && branch->silent_ticks < SHARED_SILENCE_TICKS && !link_is_cut(branch->link)))
            link_ping(branch->link);
        else
            drop_silent(branch, tick_s);
    }
    return held;
}
