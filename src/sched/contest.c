// SPDX-License-Identifier: GPL-2.0-or-later
// Decides which claim gets room: what is free, what another holds and owes, and what must be drained for it.
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "sched/claims.h"

// A run that leaves a slot idle for this long has no use for it, or cannot answer.
static const double STALE_S = 0.25;
// Until such a run shows life, it gets one slot from the others this often, so that it has the chance to.
static const double DOZE_S = 1;
// After this long a node is drained for a wish. That node may be in a long command, so one more is whenever
// the wait has grown by this factor.
static const double PATIENCE_S = 1, PATIENCE_FACTOR = 4;

enum {
    // Among one run's idle slots, for one that would make room. Beyond them, draining finds it.
    MOST_LOOKS = 256
};

static wish_t *first_wish(const claim_t *claim)
{
    return TAILQ_FIRST(&claim->wishes);
}

// Whether it has a command for one more slot.
static bool is_waiting(const claim_t *claim)
{
    return claim_is_varied(claim) ? claim->wish_count > 0 : claim->held + claim->paused < claim->wanted;
}

static bool is_short(const claim_t *claim)
{
    return is_waiting(claim) ||
           (claim->holds_spare && !claim_is_varied(claim) && claim->held < claim->terms.most_slots &&
            grants_are_uncontested(claim->grants));
}

static bool is_dozing(const claim_t *claim, double now_s)
{
    return now_s < claim->dozes_until_s;
}

// The one with the fewest slots, and then with the longest wait.
static bool is_needier(const claim_t *claim, const claim_t *other)
{
    return !other || claim->held < other->held || (claim->held == other->held && claim->turn < other->turn);
}

static int slowest_first(const void *left, const void *right, void *capacity)
{
    const booking_t *a = (*(grant_t *const *)left)->booking, *b = (*(grant_t *const *)right)->booking;
    double a_speed = capacity_node(capacity, a->node)->speed,
           b_speed = capacity_node(capacity, b->node)->speed;
    if (a_speed != b_speed)
        return a_speed < b_speed ? -1 : 1;
    if (a->worker != b->worker)
        return a->worker > b->worker ? -1 : 1;
    return a->node > b->node ? -1 : 1;
}

static void give_up_spare(claim_t *claim)
{
    uint32_t count = claim->idle_count, has = claim->held + claim->paused;
    if (claim_is_varied(claim) || count == 0 || has <= claim->wanted)
        return;
    grant_t **idle = calloc(count, sizeof(grant_t *)), *grant = TAILQ_FIRST(&claim->idle);
    claim->grants->has_failed |= !idle;
    if (!idle)
        return;
    for (uint32_t i = 0; i < count; i++, grant = TAILQ_NEXT(grant, idle))
        idle[i] = grant;
    qsort_r(idle, count, sizeof(grant_t *), slowest_first, claim->grants->capacity);
    for (uint32_t i = 0; i < MIN(count, has - claim->wanted); i++)
        claim_revoke(idle[i]);
    free(idle);
}

void contest_give_way(grants_t *grants)
{
    for (claim_t *claim = LIST_FIRST(&grants->claims); claim; claim = LIST_NEXT(claim, entry))
        give_up_spare(claim);
}

// Where there are more claims than slots, they take turns. A slot for one command passes on by itself.
static bool is_owed(const grant_t *grant, const claim_t *claim)
{
    const claim_t *holder = grant->claim;
    return holder != claim && !holder->terms.asks &&
           (holder->held > claim->held + 1 || (claim->held == 0 && grant->is_used) ||
            (!claim_is_varied(holder) && holder->held + holder->paused > holder->wanted));
}

static bool would_make_room(const grant_t *grant, const claim_t *claim, double now_s)
{
    return capacity_has_room_without(claim->grants->capacity, &first_wish(claim)->request, grant->booking,
                                     now_s);
}

// Whether another claim has a better right to its room.
static bool is_owed_to_any(const grant_t *grant, double now_s)
{
    const claim_t *best = NULL;
    for (const claim_t *claim = LIST_FIRST(&grant->claim->grants->claims); claim;
         claim = LIST_NEXT(claim, entry))
        if (is_waiting(claim) && !is_dozing(claim, now_s) && is_needier(claim, best) &&
            (claim == grant->claim || would_make_room(grant, claim, now_s)))
            best = claim;
    return best && is_owed(grant, best);
}

// A run that keeps commands waiting behind each other would never leave its slots idle.
void grants_note_finished(grants_t *grants, grant_t *grant, uint32_t commands, double now_s)
{
    if (commands == 0 || grant->commands == 0 || !claim_finish(grant, commands, now_s))
        return;
    if ((grant->commands > 0 || grant->is_kept) && !grants_are_uncontested(grants) &&
        is_owed_to_any(grant, now_s))
        claim_revoke(grant);
}

// Finds an idle slot that the claim may take, and lowers `*due_s` to when one more may be had.
static grant_t *find_idle_of(const claim_t *holder, const claim_t *claim, double now_s, double *due_s)
{
    grant_t *grant = holder != claim || claim->terms.asks ? TAILQ_FIRST(&holder->idle) : NULL;
    for (int looks = 0; grant && looks < MOST_LOOKS; looks++, grant = TAILQ_NEXT(grant, idle)) {
        double from_s = is_owed(grant, claim) ? 0 : grant->idle_s + STALE_S;
        if (is_dozing(claim, now_s))
            from_s = claim->dozes_until_s;
        if (now_s < from_s) {
            *due_s = fmin(*due_s, from_s);
            break;
        }
        if (would_make_room(grant, claim, now_s))
            return grant;
    }
    return NULL;
}

static bool have_one_size(needs_t a, needs_t b)
{
    a.time_s = b.time_s;
    return needs_are_equal(a, b);
}

static void start_over(const grants_t *grants)
{
    for (claim_t *claim = LIST_FIRST(&grants->claims); claim; claim = LIST_NEXT(claim, entry))
        claim->is_through = false;
}

// Returns the node on which the claim's first wish now has room, or CAPACITY_NO_NODE.
static uint32_t take_idle(claim_t *claim, double now_s, double *due_s)
{
    grants_t *grants = claim->grants;
    grant_t *grant = NULL;
    for (claim_t *holder = LIST_FIRST(&grants->claims); holder && !grant; holder = LIST_NEXT(holder, entry))
        grant = find_idle_of(holder, claim, now_s, due_s);
    if (!grant)
        return CAPACITY_NO_NODE;
    if (now_s >= grant->idle_s + STALE_S)
        grant->claim->dozes_until_s = now_s + DOZE_S;
    if (!have_one_size(grant->booking->needs, first_wish(claim)->request.needs))
        start_over(grants);
    uint32_t node = grant->booking->node;
    claim_revoke(grant);
    // A command that was resuming may have been waiting for just that room.
    return capacity_has_room(grants->capacity, &first_wish(claim)->request, node, now_s) ? node
                                                                                         : CAPACITY_NO_NODE;
}

static void decide_if_cornered(wish_t *wish, double now_s)
{
    const claim_t *claim = wish->claim;
    if (!claim->terms.asks || wish->cornered_at == claim->grants->changes)
        return;
    wish->is_cornered = false;
    wish->is_cornered =
        (claim->shunned > 0 || wish->node != CAPACITY_NO_NODE || wish->floor > 0) &&
        capacity_latest_end_s(claim->grants->capacity, &wish->request) < now_s + wish->request.needs.time_s;
    wish->cornered_at = claim->grants->changes;
}

// Returns the wish that has room on `*node`, or NULL. Later ones may pass the first.
static wish_t *find_room(claim_t *claim, double now_s, double *due_s, uint32_t *node)
{
    for (wish_t *wish = first_wish(claim); wish; wish = TAILQ_NEXT(wish, entry)) {
        decide_if_cornered(wish, now_s);
        if ((*node = capacity_find(claim->grants->capacity, &wish->request, now_s)) != CAPACITY_NO_NODE)
            return wish;
    }
    *node = take_idle(claim, now_s, due_s);
    return *node != CAPACITY_NO_NODE ? first_wish(claim) : NULL;
}

// If a run with no slot and no preferences finds none, nor will the others with its needs.
static void pass_over(claim_t *claim, double now_s)
{
    claim->is_through = true;
    if (claim_is_varied(claim) || claim->slot_count > 0 || claim->shunned > 0 || is_dozing(claim, now_s))
        return;
    for (claim_t *other = LIST_FIRST(&claim->grants->claims); other; other = LIST_NEXT(other, entry))
        other->is_through |= !claim_is_varied(other) && first_wish(other)->request.reserved == 0 &&
                             needs_are_equal(other->terms.needs, claim->terms.needs);
}

static claim_t *find_neediest(const grants_t *grants)
{
    claim_t *best = NULL;
    for (claim_t *claim = LIST_FIRST(&grants->claims); claim; claim = LIST_NEXT(claim, entry))
        if (!claim->is_through && is_short(claim) && is_needier(claim, best))
            best = claim;
    return best;
}

// The slots come back to their runs as far as the waiting claim does not need the room. One that has only
// just been granted gets the time to be used, or a node could be drained again and again for nothing.
static void sweep(const claim_t *claim, uint32_t node, double now_s)
{
    const grants_t *grants = claim->grants;
    for (uint32_t worker = 0; worker < capacity_workers(grants->capacity, node); worker++) {
        grant_t *grant = grants_at(grants, node, worker);
        if (!grant || (grant->claim == claim && !claim_is_varied(claim)))
            continue;
        bool is_fresh = grant->commands == 0 && !grant->is_used && now_s < grant->idle_s + STALE_S;
        if (!is_fresh && !(grant->claim->terms.asks && grant->commands > 0))
            claim_revoke(grant);
    }
}

static double reserve_s(const claim_t *claim)
{
    if (first_wish(claim)->request.reserved == 0)
        return claim->reserved_s + PATIENCE_S;
    return claim->waits_since_s + PATIENCE_FACTOR * (claim->reserved_s - claim->waits_since_s);
}

// Returns whether it has revoked slots.
static bool drain_for(claim_t *claim, double now_s, double *due_s)
{
    if (isinf(claim->waits_since_s))
        claim->waits_since_s = claim->reserved_s = now_s;
    bool has_swept = now_s >= claim->sweep_s;
    if (has_swept) {
        sweep(claim, claim->sweep_node, now_s);
        claim->sweep_s = INFINITY;
    }
    if (now_s >= reserve_s(claim)) {
        uint32_t node = capacity_reserve(claim->grants->capacity, &first_wish(claim)->request,
                                         claim->waits_since_s, now_s);
        claim->reserved_s = now_s;
        if (node != CAPACITY_NO_NODE) {
            sweep(claim, node, now_s);
            claim->sweep_node = node;
            claim->sweep_s = now_s + STALE_S;
            has_swept = true;
        }
    }
    *due_s = fmin(*due_s, fmin(claim->sweep_s, reserve_s(claim)));
    return has_swept;
}

// Slots of one size pass from run to run as they are. Returns whether it has revoked any.
static bool drain(const grants_t *grants, double now_s, double *due_s)
{
    bool is_mixed = grants->booker->wish_count + grants->booker->slot_count > 0, has_swept = false;
    uint32_t most_held = 0;
    const claim_t *first = LIST_FIRST(&grants->claims);
    for (const claim_t *claim = first; claim; claim = LIST_NEXT(claim, entry)) {
        is_mixed |= claim->terms.asks ||
                    (!claim_is_booker(claim) && !have_one_size(claim->terms.needs, first->terms.needs));
        most_held = MAX(most_held, claim->held);
    }
    for (claim_t *claim = LIST_FIRST(&grants->claims); claim; claim = LIST_NEXT(claim, entry)) {
        bool has_right = claim_is_varied(claim) || claim->held == 0 || claim->held + 1 < most_held;
        if (is_mixed && has_right && is_waiting(claim) && !is_dozing(claim, now_s))
            has_swept |= drain_for(claim, now_s, due_s);
        else
            claim_stop_waiting(claim);
        if (is_mixed && is_waiting(claim) && is_dozing(claim, now_s))
            *due_s = fmin(*due_s, claim->dozes_until_s);
    }
    return has_swept;
}

// The booker may have other commands than its first, and any of them may be what a paused one waits for.
static bool free_stale(const grants_t *grants, double now_s)
{
    bool has_freed = false;
    for (claim_t *claim = LIST_FIRST(&grants->claims); claim; claim = LIST_NEXT(claim, entry)) {
        for (grant_t *grant; (grant = TAILQ_FIRST(&claim->idle)) && now_s >= grant->idle_s + STALE_S;) {
            claim->dozes_until_s = now_s + DOZE_S;
            claim_revoke(grant);
            has_freed = true;
        }
    }
    return has_freed;
}

// Returns false if it has stopped for the booker.
static bool hand_out(grants_t *grants, double now_s, bool asks_booker, double *due_s)
{
    start_over(grants);
    for (claim_t *claim; !grants->has_failed && (claim = find_neediest(grants));) {
        uint32_t node;
        wish_t *wish = asks_booker || !claim_is_booker(claim) ? find_room(claim, now_s, due_s, &node) : NULL;
        if (asks_booker && claim_is_booker(claim) && (wish || free_stale(grants, now_s)))
            return false;
        if (wish && claim->dozes_until_s > 0)
            claim->dozes_until_s = now_s + DOZE_S;
        if (wish)
            claim_grant(wish, node, now_s);
        else
            pass_over(claim, now_s);
    }
    return true;
}

bool grants_runs_wait(const grants_t *grants)
{
    for (const claim_t *claim = LIST_FIRST(&grants->claims); claim; claim = LIST_NEXT(claim, entry))
        if (!claim_is_booker(claim) && is_waiting(claim))
            return true;
    return false;
}

double grants_review(grants_t *grants, double now_s, bool *is_bookers_turn)
{
    double due_s;
    if (!grants_are_uncontested(grants) && (is_waiting(grants->booker) || grants_runs_wait(grants)))
        contest_give_way(grants);
    bool is_whole;
    do {
        due_s = INFINITY;
        is_whole = hand_out(grants, now_s, is_bookers_turn, &due_s);
    } while (is_whole && drain(grants, now_s, &due_s));
    if (is_bookers_turn)
        *is_bookers_turn = !is_whole;
    return due_s;
}

bool grants_is_wanted(const grants_t *grants, uint32_t node)
{
    const capacity_node_t *has = capacity_node(grants->capacity, node);
    for (const claim_t *claim = LIST_FIRST(&grants->claims); claim; claim = LIST_NEXT(claim, entry)) {
        // A run has commands for its idle slots too, which it may yet send here.
        bool waits =
            claim_is_varied(claim) || claim->held - claim->idle_count + claim->paused < claim->wanted;
        for (const wish_t *wish = first_wish(claim); waits && wish; wish = TAILQ_NEXT(wish, entry))
            if (capacity_places(has, wish->request.needs) > 0)
                return true;
    }
    return false;
}
