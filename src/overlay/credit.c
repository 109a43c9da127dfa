// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/credit.h"

#include <sys/param.h>

#include "overlay/caps.h"
#include "overlay/need.h"

credit_t credit_begin(const step_t *step, credit_grant_f *grant, void *owner)
{
    return (credit_t){step, grant, owner, .owed_bytes = need(calloc(step->nodes, sizeof(uint64_t)))};
}

void credit_end(credit_t *credit)
{
    free(credit->owed_bytes);
}

bool credit_is_spent(const credit_t *credit)
{
    return credit->undelivered_bytes > caps_backlog_bytes(credit->step);
}

static void pay(credit_t *credit, uint32_t node)
{
    if (credit_is_spent(credit) || (int64_t)credit->owed_bytes[node] < caps_credit_bytes(credit->step) / 2)
        return;
    credit->grant(credit->owner, node, credit->owed_bytes[node]);
    credit->owed_bytes[node] = 0;
}

void credit_spend(credit_t *credit, uint32_t node, size_t bytes, bool is_on_its_way)
{
    credit->undelivered_bytes += is_on_its_way ? bytes : 0;
    credit->owed_bytes[node] += bytes;
    pay(credit, node);
}

void credit_confirm(credit_t *credit, uint64_t taken_bytes)
{
    credit->undelivered_bytes -= MIN(taken_bytes, credit->undelivered_bytes);
    for (uint32_t node = 0; node < credit->step->nodes; node++)
        pay(credit, node);
}
