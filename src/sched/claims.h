// SPDX-License-Identifier: GPL-2.0-or-later
// What grants.c, which keeps the claims and their slots, shares with contest.c, which decides between them,
// and with booker.c.
#ifndef DWM_SCHED_CLAIMS_H
#define DWM_SCHED_CLAIMS_H

#include "sched/grants.h"

// What a claim wants a slot for.
typedef struct wish {
    capacity_request_t request;
    claim_t *claim;
    uint32_t ticket, node; // as in an ask
    bool is_pinned;
    double floor;
    bool is_cornered;     // it fits only where it would rather not be
    uint64_t cornered_at; // the count of changes when that was decided
    TAILQ_ENTRY(wish) entry;
} wish_t;

typedef struct {
    uint32_t first, places, used; // of its slots' numbers
    bool is_shunned;
} claim_node_t;

struct claim {
    grants_t *grants;
    claim_terms_t terms;
    bool is_open, has_left;
    bool holds_spare; // while it is alone
    uint32_t wanted, held;
    uint32_t paused;     // slots that have, and so are not held
    uint32_t slot_count; // revoked ones too
    uint32_t shunned, losses;
    uint64_t turn;        // of its latest grant, or of its coming
    double dozes_until_s; // 0 unless it has let a slot go stale, and has not been heard from since
    bool is_through;      // with the current review

    TAILQ_HEAD(, wish) wishes; // one, unless it asks or is the booker
    uint32_t wish_count;
    double waits_since_s; // for the first; INFINITY if no node would be drained for it
    double reserved_s;    // when that was last tried
    double sweep_s;       // when this node's slots must be revoked again, or INFINITY
    uint32_t sweep_node;

    TAILQ_HEAD(, grant) idle; // held and without commands, in the order in which they became so
    uint32_t idle_count;
    claim_node_t *nodes;
    grant_t **slots; // by number
    uint32_t numbers;
    LIST_ENTRY(claim) entry;
};

struct grants {
    capacity_t *capacity;
    LIST_HEAD(, claim) claims; // the open ones
    uint32_t runs;             // among them
    claim_t *booker;
    uint64_t turns;
    uint64_t changes; // of where a wish could be met
    bool has_failed;
};

static inline bool claim_is_booker(const claim_t *claim)
{
    return claim == claim->grants->booker;
}

// Each of its slots is for what one wish or command needs.
static inline bool claim_is_varied(const claim_t *claim)
{
    return claim->terms.asks || claim_is_booker(claim);
}

// NULL if memory runs out.
wish_t *claim_add_wish(claim_t *claim, const grants_ask_t *ask);
void claim_drop_wish(claim_t *claim, wish_t *wish);
// Only where the wish has room. NULL if memory runs out.
grant_t *claim_grant(wish_t *wish, uint32_t node, double now_s);
// It is freed unless it has commands, or is the booker's.
void claim_revoke(grant_t *grant);
// So many of its commands have left. Returns false if it is revoked, and so may be gone.
bool claim_finish(grant_t *grant, uint32_t commands, double now_s);
// Nothing is set aside for it any more, and its wait begins anew.
void claim_stop_waiting(claim_t *claim);

// Frees the idle slots that their runs do not want.
void contest_give_way(grants_t *grants);

#endif
