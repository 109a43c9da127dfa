// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/branches.h"

#include <errno.h>
#include <sys/queue.h>

#include "overlay/need.h"
#include "overlay/socket.h"

typedef struct branch {
    branches_t *all;
    link_t *link;
    int64_t id;
    uint32_t epoch;
    unsigned silent_ticks;
    bool heard, is_shared;
    LIST_ENTRY(branch) entry;
} branch_t;

typedef struct {
    branch_t *branch;
    uint32_t epoch;
} path_t;

struct branches {
    const branches_handler_t *handler;
    void *owner;
    uint32_t nodes;
    path_t *paths; // by node id
    LIST_HEAD(, branch) each;
    size_t count;
    unsigned quiet_ticks; // in which no child was heard
    bool paused;
};

branches_t *branches_create(uint32_t nodes, const branches_handler_t *handler, void *owner)
{
    branches_t *branches = need(malloc(sizeof *branches));
    *branches = (branches_t){.handler = handler, .owner = owner, .nodes = nodes};
    branches->paths = need(calloc(nodes, sizeof *branches->paths));
    return branches;
}

static void forget(branch_t *branch)
{
    branches_t *all = branch->all;
    for (path_t *path = all->paths; path < all->paths + all->nodes; path++)
        if (path->branch == branch)
            path->branch = NULL;
    LIST_REMOVE(branch, entry);
    all->count--;
    free(branch);
}

static void detach(branch_t *branch, const char *why, bool is_silent)
{
    branch_t ended = *branch;
    forget(branch);
    tree_detach_t news = {ended.id, ended.epoch, is_silent, why};
    ended.all->handler->on_detach(ended.all->owner, ended.id == BRANCH_NAMELESS ? NULL : &news);
}

static void on_close(void *branch, link_t *link, const char *why)
{
    detach(branch, why, !strcmp(why, strerror(ETIMEDOUT)) || !strcmp(why, strerror(EHOSTUNREACH)));
}

// A node that has moved may yet be heard from by its old path, with an older epoch.
static bool learn_path(branch_t *branch, const frame_t *frame)
{
    tree_attach_t attach;
    if (!message_get(frame, &tree_attach_type, &attach) || attach.id >= branch->all->nodes)
        return false;
    if (branch->id == BRANCH_NAMELESS) {
        branch->id = attach.id;
        branch->epoch = attach.epoch;
    }
    branch->is_shared |= attach.id == branch->id && attach.is_shared;
    if (attach.epoch >= branch->all->paths[attach.id].epoch)
        branch->all->paths[attach.id] = (path_t){branch, attach.epoch};
    return true;
}

static bool on_frame(void *owner, link_t *link, const frame_t *frame)
{
    branch_t *branch = owner;
    if (frame->type == tree_attach_type.code ? !learn_path(branch, frame) : branch->id == BRANCH_NAMELESS)
        return false;
    return branch->all->handler->on_frame(branch->all->owner, frame);
}

static void on_drained(void *owner)
{
    const branches_t *all = ((branch_t *)owner)->all;
    if (all->handler->on_drained)
        all->handler->on_drained(all->owner);
}

void branches_adopt(branches_t *branches, link_t *link, int64_t id, uint32_t epoch)
{
    static const link_handler_t handler = {BRANCH_BODY_BYTES, .on_frame = on_frame, .on_close = on_close,
                                           .on_drained = on_drained, .takes_pings = true};
    branch_t *branch = need(malloc(sizeof *branch));
    *branch = (branch_t){.all = branches, .link = link, .id = id, .epoch = epoch};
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
    return id < branches->nodes && branches->paths[id].branch ? branches->paths[id].branch->link : NULL;
}

void branches_flood(branches_t *branches, message_t message, parcel_t *parcel)
{
    for (branch_t *branch = LIST_FIRST(&branches->each); branch; branch = LIST_NEXT(branch, entry))
        link_send_holding(branch->link, message, parcel);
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
    detach(branch, why, true);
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
        bool excused = may_be_suspended && branches->quiet_ticks > 0 && !socket_is_cut(link_fd(branch->link));
        held |= excused;
        // Slurm stops and resumes the nodes at slightly different times, and the two gaps must not add up.
        if (branch->heard || (excused && branches->quiet_ticks >= FLEE_TICKS))
            branch->silent_ticks = 0;
        else if (!excused)
            branch->silent_ticks++;
        if (branch->silent_ticks < SILENCE_TICKS ||
            (branch->is_shared && branch->silent_ticks < SHARED_SILENCE_TICKS &&
             !socket_is_cut(link_fd(branch->link))))
            link_ping(branch->link);
        else
            drop_silent(branch, tick_s);
    }
    return held;
}
