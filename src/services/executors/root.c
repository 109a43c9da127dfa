// SPDX-License-Identifier: GPL-2.0-or-later
// The uses of the ledger, and the reviews in which room passes to the runs and to the booker.
#include <math.h>

#include "common/clock.h"
#include "overlay/need.h"
#include "services/executors/state.h"

// Even where its first command has no room, the booker may have others that do.
static void on_time(void *owner)
{
    executors_t *executors = owner;
    bool is_bookers_turn;
    executors->due_s = INFINITY;
    executors_schedule(executors, grants_review(executors->grants, clock_now_s(), &is_bookers_turn));
    if (executors->is_booker_waiting) {
        executors->is_bookers_turn = true;
        executors->on_room(executors->booker);
        executors->is_bookers_turn = false;
        executors_schedule(executors, grants_review(executors->grants, clock_now_s(), NULL));
    }
    pauses_review(executors);
    if (executors->runs_wait == executors_runs_wait(executors))
        return;
    executors->runs_wait = !executors->runs_wait;
    TELL_LISTENERS(executors, on_review);
}

static void on_limit(void *owner)
{
    executors_t *executors = owner;
    if (executors->uses > 0 && executors->on_room)
        executors->on_room(executors->booker);
}

executors_t *executors_create(root_t *root, workers_t *workers, owners_t *owners)
{
    static const route_t from_nodes[] = {{&run_replies_type, channels_take_replies},
                                         {&run_leftovers_type, channels_take_leftovers},
                                         {&executor_offer_type, roster_take_offer},
                                         {&executor_loss_type, roster_take_loss},
                                         {0}};
    static const root_service_t service = {.from_nodes = from_nodes};
    executors_t *executors =
        NEW(executors_t, .root = root, .workers = workers, .owners = owners, .due_s = INFINITY);
    executors->timer = watch_timer(root_reactor(root), on_time, executors);
    executors->limit = limit_create(root, on_limit, executors);
    roster_begin(executors);
    root_add_service(root, &service, executors);
    return executors;
}

bool executors_take_from_lent(executors_t *executors, uint32_t id, const frame_t *frame)
{
    static const route_t routes[] = {{&run_replies_type, channels_take_replies},
                                     {&run_leftovers_type, channels_take_leftovers},
                                     {&executor_offer_type, route_ignore},
                                     {&executor_loss_type, roster_take_loss},
                                     {0}};
    return route_deliver(route_find(routes, frame), executors, (sender_t){.id = id}, frame);
}

void executors_listen(executors_t *executors, const executors_listener_t *functions, void *listener)
{
    int place = 0;
    while (executors->listeners[place].functions)
        place++;
    need_room(place < EXECUTORS_MOST_LISTENERS);
    executors->listeners[place].functions = functions;
    executors->listeners[place].listener = listener;
}

bool executors_take(executors_t *executors)
{
    if (!workers_take(executors->workers))
        return false;
    if (executors->uses++ == 0 && executors->commands == 0)
        roster_refresh(executors);
    return true;
}

void executors_release(executors_t *executors, bool has_failed)
{
    executors->uses--;
    workers_release(executors->workers, has_failed);
}

bool executors_are_used(const executors_t *executors)
{
    return executors->uses > 0;
}

bool executors_is_wanted(const executors_t *executors, uint32_t id)
{
    return executors->grants && grants_is_wanted(executors->grants, id);
}

claim_t *executors_claim(executors_t *executors, const claim_terms_t *terms)
{
    return need(grants_join(executors->grants, terms));
}

const char *executors_misfit(const executors_t *executors, needs_t needs, char text[WIRE_TEXT_BYTES])
{
    return capacity_misfit(executors->capacity, needs, text, WIRE_TEXT_BYTES);
}

const char *executors_lateness(executors_t *executors, needs_t needs, char text[WIRE_TEXT_BYTES])
{
    double job_s = limit_left_s(executors->limit, needs.time_s);
    if (limit_needed_s(needs.time_s) > job_s && (needs.time_s == 0 || needs.time_s <= job_s)) {
        snprintf(text, WIRE_TEXT_BYTES, "the job's time limit is near");
        return text;
    }
    if (needs.time_s == 0)
        return NULL;
    double node_s =
        capacity_latest_end_s(executors->capacity, &(capacity_request_t){.needs = needs}) - clock_now_s();
    char asked[NEEDS_TEXT_BYTES], left[NEEDS_TEXT_BYTES];
    bool is_jobs = needs.time_s > job_s;
    if (!is_jobs && !(needs.time_s > node_s && isfinite(node_s)))
        return NULL;
    snprintf(text, WIRE_TEXT_BYTES, "it may take %.20s, and %s %.20s left",
             needs_describe_time(needs.time_s, asked),
             is_jobs ? "the job has" : "the lent nodes that are large enough for it have",
             needs_describe_time(is_jobs ? job_s : node_s, left));
    return text;
}

void executors_set_booker(executors_t *executors, void (*on_room)(void *booker), void *booker)
{
    executors->on_room = on_room;
    executors->booker = booker;
}

void executors_wait(executors_t *executors, const needs_t *needs)
{
    if (needs ? executors->is_booker_waiting && needs_are_equal(*needs, executors->awaited)
              : !executors->is_booker_waiting)
        return;
    executors->is_booker_waiting = needs;
    executors->awaited = needs ? *needs : (needs_t){0};
    grants_wait(executors->grants, needs);
    executors_review_soon(executors);
}

static bool has_time(const executors_t *executors, needs_t needs)
{
    return limit_needed_s(needs.time_s) <= limit_left_s(executors->limit, needs.time_s);
}

typedef struct {
    const executors_t *executors;
    bool (*avoids)(const void *owner, uint32_t node);
    const void *owner;
} preference_t;

static bool is_needed_or_avoided(const void *owner, uint32_t node)
{
    const preference_t *preference = owner;
    return preference->executors->nodes[node].shown.is_needed ||
           (preference->avoids && preference->avoids(preference->owner, node));
}

uint32_t executors_find(executors_t *executors, needs_t needs,
                        bool (*avoids)(const void *owner, uint32_t node), const void *owner)
{
    uint32_t node = EXECUTORS_NO_NODE;
    if (!has_time(executors, needs))
        return node;
    if (executors->needed_count > 0)
        node = grants_find(executors->grants, needs, is_needed_or_avoided,
                           &(preference_t){executors, avoids, owner}, clock_now_s());
    return node != EXECUTORS_NO_NODE ? node
                                     : grants_find(executors->grants, needs, avoids, owner, clock_now_s());
}

grant_t *executors_book(executors_t *executors, needs_t needs, uint32_t node)
{
    grant_t *slot =
        has_time(executors, needs) ? grants_book(executors->grants, needs, node, clock_now_s()) : NULL;
    // The wait for its next command of these needs begins here.
    if (executors->is_booker_waiting && slot)
        executors_review_soon(executors);
    return slot;
}

void executors_unbook(executors_t *executors, grant_t *slot)
{
    grants_unbook(executors->grants, slot);
    executors_review(executors);
}

bool executors_are_stuck(executors_t *executors)
{
    return executors->is_booker_waiting && executors->commands > 0 &&
           capacity_active(executors->capacity) == 0 && has_time(executors, executors->awaited) &&
           !capacity_can_drain(executors->capacity, executors->awaited);
}
