// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "sched/claims.h"

static bool is_full(const void *owner, uint32_t node)
{
    const claim_t *claim = ((const wish_t *)owner)->claim;
    return claim->nodes[node].used == claim->nodes[node].places;
}

// To drain a node is of no use to a claim that has filled it, unless its slots there will soon be gone.
static bool avoids(const void *owner, uint32_t node)
{
    const wish_t *wish = owner;
    const claim_t *claim = wish->claim;
    if ((!claim->terms.asks || claim->paused > 0) && is_full(wish, node))
        return true;
    if (wish->is_pinned)
        return node != wish->node;
    return !wish->is_cornered && (claim->nodes[node].is_shunned || node == wish->node ||
                                  capacity_node(claim->grants->capacity, node)->speed < wish->floor);
}

wish_t *claim_add_wish(claim_t *claim, const grants_ask_t *ask)
{
    wish_t *wish = malloc(sizeof *wish);
    claim->grants->has_failed |= !wish;
    if (!wish)
        return NULL;
    *wish =
        (wish_t){{.needs = ask->needs}, claim, ask->ticket, ask->node, ask->is_pinned, .floor = ask->floor};
    if (!claim_is_booker(claim))
        wish->request = (capacity_request_t){ask->needs, avoids, is_full, .owner = wish};
    TAILQ_INSERT_TAIL(&claim->wishes, wish, entry);
    claim->wish_count++;
    return wish;
}

void claim_stop_waiting(claim_t *claim)
{
    claim->waits_since_s = claim->sweep_s = INFINITY;
    if (!TAILQ_EMPTY(&claim->wishes))
        capacity_withdraw(claim->grants->capacity, &TAILQ_FIRST(&claim->wishes)->request);
}

void claim_drop_wish(claim_t *claim, wish_t *wish)
{
    if (wish == TAILQ_FIRST(&claim->wishes))
        claim_stop_waiting(claim);
    TAILQ_REMOVE(&claim->wishes, wish, entry);
    claim->wish_count--;
    free(wish);
}

static claim_t *open_claim(grants_t *grants, const claim_terms_t *terms)
{
    claim_t *claim = malloc(sizeof *claim);
    if (!claim)
        return NULL;
    *claim = (claim_t){grants,
                       *terms,
                       .is_open = true,
                       .turn = ++grants->turns,
                       .waits_since_s = INFINITY,
                       .sweep_s = INFINITY};
    if (!claim->terms.most_slots)
        claim->terms.most_slots = UINT32_MAX;
    TAILQ_INIT(&claim->wishes);
    TAILQ_INIT(&claim->idle);
    LIST_INSERT_HEAD(&grants->claims, claim, entry);
    return claim;
}

grants_t *grants_create(capacity_t *capacity)
{
    grants_t *grants = calloc(1, sizeof *grants);
    if (grants && !(grants->booker = open_claim(grants, &(claim_terms_t){0}))) {
        free(grants);
        return NULL;
    }
    if (grants)
        *grants = (grants_t){capacity, grants->claims, .booker = grants->booker, .changes = 1};
    return grants;
}

// Numbers its slots on the nodes from this one on.
static bool lay_out(claim_t *claim, uint32_t from)
{
    const capacity_t *capacity = claim->grants->capacity;
    uint32_t count = capacity_node_count(capacity), numbers = claim->numbers;
    claim_node_t *nodes = reallocarray(claim->nodes, count + 1, sizeof *nodes);
    if (!nodes)
        return false;
    claim->nodes = nodes;
    for (uint32_t node = from; node < count; node++) {
        nodes[node] = (claim_node_t){
            numbers, .places = capacity_places(capacity_node(capacity, node), claim->terms.needs)};
        numbers += nodes[node].places;
    }
    // The pages of a new block cost nothing until they are used.
    grant_t **slots = calloc(numbers + 1, sizeof(grant_t *));
    if (!slots)
        return false;
    if (claim->slots)
        memcpy(slots, claim->slots, claim->numbers * sizeof(grant_t *));
    free(claim->slots);
    claim->slots = slots;
    claim->numbers = numbers;
    return true;
}

claim_t *grants_join(grants_t *grants, const claim_terms_t *terms)
{
    claim_t *claim = open_claim(grants, terms);
    if (!claim)
        return NULL;
    grants->runs++;
    claim->holds_spare = grants->booker->wish_count + grants->booker->slot_count == 0;
    if (lay_out(claim, 0) &&
        (terms->asks ||
         claim_add_wish(claim, &(grants_ask_t){.needs = terms->needs, .node = CAPACITY_NO_NODE})))
        return claim;
    grants_leave(claim);
    return NULL;
}

static void free_if_gone(claim_t *claim)
{
    if (!claim->has_left || claim->slot_count > 0)
        return;
    free(claim->nodes);
    free(claim->slots);
    free(claim);
}

static void release_if_done(grant_t *grant)
{
    claim_t *claim = grant->claim;
    if (!grant->is_revoked || grant->commands > 0 || grant->is_kept)
        return;
    if (claim->slots) {
        claim->slots[grant->number] = NULL;
        claim->nodes[grant->booking->node].used--;
    }
    claim->paused -= grant->has_paused;
    claim->slot_count--;
    capacity_release(claim->grants->capacity, grant->booking);
    free(grant);
    free_if_gone(claim);
}

// The booker's slots are never idle for long, and only the booker can free them.
static void set_idle(grant_t *grant, bool is_idle)
{
    claim_t *claim = grant->claim;
    if (claim_is_booker(claim))
        return;
    claim->idle_count += is_idle ? 1 : -1;
    if (is_idle)
        TAILQ_INSERT_TAIL(&claim->idle, grant, idle);
    else
        TAILQ_REMOVE(&claim->idle, grant, idle);
}

static void take_away(grant_t *grant)
{
    if (grant->is_revoked)
        return;
    grant->is_revoked = true;
    grant->claim->held--;
    if (grant->commands == 0)
        set_idle(grant, false);
}

void claim_revoke(grant_t *grant)
{
    const claim_t *claim = grant->claim;
    bool is_news = !grant->is_revoked && claim->is_open && claim->terms.on_grant;
    take_away(grant);
    if (is_news)
        claim->terms.on_grant(claim->terms.run, grant);
    release_if_done(grant);
}

static void number_slot(claim_t *claim, grant_t *grant)
{
    claim_node_t *node = &claim->nodes[grant->booking->node];
    grant->number = node->first + (claim->terms.needs.cpus ? 0 : grant->booking->worker);
    while (claim->slots[grant->number])
        grant->number++;
    claim->slots[grant->number] = grant;
    node->used++;
}

grant_t *claim_grant(wish_t *wish, uint32_t node, double now_s)
{
    claim_t *claim = wish->claim;
    grants_t *grants = claim->grants;
    grant_t *grant = malloc(sizeof *grant);
    booking_t *booking = grant ? capacity_book(grants->capacity, &wish->request, node) : NULL;
    if (!booking) {
        free(grant);
        grants->has_failed = true;
        return NULL;
    }
    *grant =
        (grant_t){.booking = booking, .claim = claim, .is_kept = claim_is_booker(claim), .idle_s = now_s};
    booking->owner = grant;
    claim->held++;
    claim->slot_count++;
    claim->turn = ++grants->turns;
    if (wish == TAILQ_FIRST(&claim->wishes))
        claim_stop_waiting(claim);
    if (claim_is_booker(claim))
        return grant;
    number_slot(claim, grant);
    set_idle(grant, true);
    if (claim->terms.asks) {
        grant->ticket = wish->ticket;
        claim_drop_wish(claim, wish);
    } else if (claim->terms.needs.cpus) {
        grant->ticket = 1 + claim->losses;
    }
    claim->terms.on_grant(claim->terms.run, grant);
    return grant;
}

void grants_close(claim_t *claim)
{
    if (!claim->is_open)
        return;
    claim->is_open = false;
    claim->grants->runs -= !claim_is_booker(claim);
    LIST_REMOVE(claim, entry);
    claim_stop_waiting(claim);
    for (wish_t *wish = TAILQ_FIRST(&claim->wishes), *next; wish; wish = next) {
        next = TAILQ_NEXT(wish, entry);
        free(wish);
    }
    TAILQ_INIT(&claim->wishes);
    claim->wish_count = 0;
    for (uint32_t number = 0; claim->held > 0 && number < claim->numbers; number++)
        if (claim->slots[number])
            claim_revoke(claim->slots[number]);
}

void grants_leave(claim_t *claim)
{
    grants_close(claim);
    claim->has_left = true;
    free_if_gone(claim);
}

grant_t *grants_at(const grants_t *grants, uint32_t node, uint32_t worker)
{
    const booking_t *booking = capacity_booking(grants->capacity, node, worker);
    return booking ? booking->owner : NULL;
}

static void drop(grant_t *grant)
{
    take_away(grant);
    grant->commands = 0;
    grant->is_kept = false;
    grant->claim->losses++;
    release_if_done(grant);
}

void grants_destroy(grants_t *grants)
{
    if (!grants)
        return;
    for (uint32_t node = 0; node < capacity_node_count(grants->capacity); node++)
        for (uint32_t worker = 0; worker < capacity_workers(grants->capacity, node); worker++)
            if (grants_at(grants, node, worker))
                drop(grants_at(grants, node, worker));
    grants_leave(grants->booker);
    free(grants);
}

bool grants_have_failed(const grants_t *grants)
{
    return grants->has_failed;
}

void grants_want(claim_t *claim, uint32_t slots)
{
    claim->wanted = MIN(slots, claim->terms.most_slots);
    claim->dozes_until_s = 0;
}

bool grants_ask(claim_t *claim, const grants_ask_t *ask)
{
    if (!claim->terms.asks || claim->wish_count == GRANTS_MOST_ASKS || ask->ticket == 0 ||
        !needs_are_valid(ask->needs) || !ask->needs.cpus != !claim->terms.needs.cpus)
        return false;
    claim->dozes_until_s = 0;
    claim_add_wish(claim, ask);
    return true;
}

static wish_t *find_wish(const claim_t *claim, uint32_t ticket)
{
    wish_t *wish = TAILQ_FIRST(&claim->wishes);
    while (wish && wish->ticket != ticket)
        wish = TAILQ_NEXT(wish, entry);
    return wish;
}

// A node that is being drained for it may be too slow now.
void grants_set_floor(claim_t *claim, uint32_t ticket, double floor)
{
    wish_t *wish = claim->terms.asks ? find_wish(claim, ticket) : NULL;
    if (!wish)
        return;
    if (floor > wish->floor)
        capacity_withdraw(claim->grants->capacity, &wish->request);
    wish->floor = floor;
    wish->cornered_at = 0;
}

void grants_withdraw(claim_t *claim, uint32_t ticket)
{
    if (!claim->terms.asks)
        return;
    wish_t *wish = find_wish(claim, ticket);
    grant_t *grant = wish ? NULL : TAILQ_FIRST(&claim->idle);
    while (grant && grant->ticket != ticket)
        grant = TAILQ_NEXT(grant, idle);
    if (wish)
        claim_drop_wish(claim, wish);
    if (grant)
        claim_revoke(grant);
}

void grants_shun(claim_t *claim, uint32_t id, bool shuns)
{
    claim_node_t *node = &claim->nodes[id];
    claim->shunned += shuns - node->is_shunned;
    node->is_shunned = shuns;
    claim->grants->changes++;
    if (shuns)
        claim_stop_waiting(claim);
    for (uint32_t number = node->first; shuns && number < node->first + node->places; number++)
        if (claim->slots[number])
            claim_revoke(claim->slots[number]);
}

uint32_t grants_numbers(const claim_t *claim)
{
    return claim->numbers;
}

grant_t *grants_slot(const claim_t *claim, uint32_t number)
{
    return number < claim->numbers ? claim->slots[number] : NULL;
}

bool grants_note_sent(grants_t *grants, grant_t *grant, uint32_t commands, double now_s)
{
    const booking_t *booking = grant->booking;
    grant->claim->dozes_until_s = 0;
    if (grant->is_revoked)
        return false;
    // The booker has only just found room for its first.
    if (booking->needs.time_s && (grant->is_used || !grant->is_kept) &&
        now_s + booking->needs.time_s > capacity_node(grants->capacity, booking->node)->end_s) {
        claim_revoke(grant);
        return false;
    }
    if (grant->commands == 0 && commands > 0)
        set_idle(grant, false);
    grant->commands += commands;
    return true;
}

bool claim_finish(grant_t *grant, uint32_t commands, double now_s)
{
    if (grant->claim->terms.asks)
        take_away(grant);
    grant->commands -= MIN(commands, grant->commands);
    grant->is_used = true;
    grant->idle_s = now_s;
    if (grant->is_revoked) {
        release_if_done(grant);
        return false;
    }
    if (grant->commands == 0)
        set_idle(grant, true);
    return true;
}

void grants_pause(grants_t *grants, grant_t *grant)
{
    claim_t *claim = grant->claim;
    claim->paused += !grant->has_paused;
    grant->has_paused = true;
    if (claim->terms.asks)
        claim_stop_waiting(claim);
    capacity_pause(grants->capacity, grant->booking);
    claim_revoke(grant);
}

void grants_resume(grants_t *grants, grant_t *grant)
{
    const booking_t *booking = grant->booking;
    capacity_resume(grants->capacity, grant->booking);
    for (uint32_t worker = 0;
         booking->state == BOOKING_RESUMING && worker < capacity_workers(grants->capacity, booking->node);
         worker++) {
        grant_t *other = grants_at(grants, booking->node, worker);
        if (other && capacity_is_in_way(other->booking, booking))
            claim_revoke(other);
    }
}

bool grants_add_node(grants_t *grants, const capacity_node_t *node)
{
    bool is_added = capacity_add_node(grants->capacity, node);
    grants->changes++;
    for (claim_t *claim = LIST_FIRST(&grants->claims); is_added && claim; claim = LIST_NEXT(claim, entry))
        is_added = claim_is_booker(claim) || lay_out(claim, capacity_node_count(grants->capacity) - 1);
    return is_added;
}

void grants_set_open(grants_t *grants, uint32_t node, bool is_open)
{
    capacity_set_open(grants->capacity, node, is_open);
    grants->changes++;
    for (uint32_t worker = 0; !is_open && worker < capacity_workers(grants->capacity, node); worker++)
        if (grants_at(grants, node, worker))
            claim_revoke(grants_at(grants, node, worker));
}

void grants_lose(grants_t *grants, uint32_t node, uint32_t worker)
{
    if (worker < capacity_node(grants->capacity, node)->tasks)
        capacity_lose_task(grants->capacity, node, worker);
    grants->changes++;
    if (grants_at(grants, node, worker))
        drop(grants_at(grants, node, worker));
}

bool grants_are_uncontested(const grants_t *grants)
{
    return grants->runs + (grants->booker->wish_count + grants->booker->slot_count > 0) <= 1;
}
