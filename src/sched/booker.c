// SPDX-License-Identifier: GPL-2.0-or-later
// The claim that books its own slots.
#include "sched/claims.h"

// A run that has met the booker may soon meet it again, and would give up its spare slots each time.
static void note_booker(grants_t *grants)
{
    for (claim_t *claim = LIST_FIRST(&grants->claims); claim; claim = LIST_NEXT(claim, entry))
        claim->holds_spare = false;
    contest_give_way(grants);
}

void grants_wait(grants_t *grants, const needs_t *needs)
{
    wish_t *wish = TAILQ_FIRST(&grants->booker->wishes);
    if (wish && needs && needs_are_equal(wish->request.needs, *needs))
        return;
    if (wish)
        claim_drop_wish(grants->booker, wish);
    if (needs && claim_add_wish(grants->booker, &(grants_ask_t){.needs = *needs}))
        note_booker(grants);
}

// The one for which room may be set aside, or else `other`.
static wish_t *bookers_wish(grants_t *grants, needs_t needs, wish_t *other)
{
    wish_t *wish = TAILQ_FIRST(&grants->booker->wishes);
    note_booker(grants);
    *other = (wish_t){{.needs = needs}, .claim = grants->booker};
    return wish && needs_are_equal(wish->request.needs, needs) ? wish : other;
}

uint32_t grants_find(grants_t *grants, needs_t needs, bool (*avoids_node)(const void *owner, uint32_t node),
                     const void *owner, double now_s)
{
    wish_t other;
    capacity_request_t *request = &bookers_wish(grants, needs, &other)->request;
    request->avoids = avoids_node;
    request->owner = owner;
    uint32_t node = capacity_find(grants->capacity, request, now_s);
    request->avoids = NULL;
    return node;
}

grant_t *grants_book(grants_t *grants, needs_t needs, uint32_t node, double now_s)
{
    wish_t other, *wish = bookers_wish(grants, needs, &other);
    return capacity_has_room(grants->capacity, &wish->request, node, now_s) ? claim_grant(wish, node, now_s)
                                                                            : NULL;
}

void grants_unbook(grants_t *grants, grant_t *grant)
{
    grant->is_kept = false;
    claim_revoke(grant);
}
