// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps a slow taker from filling the brokers' memory. Each node may send so many bytes ahead, and the root
// lets it send more only while little is on its way to the taker.
#ifndef DWM_OVERLAY_CREDIT_H
#define DWM_OVERLAY_CREDIT_H

#include "wire/launch.h"

// Tells the node that it may send so many more.
typedef void credit_grant_f(void *owner, uint32_t node, uint64_t bytes);

typedef struct {
    const step_t *step;
    credit_grant_f *grant;
    void *owner;
    uint64_t *owed_bytes; // by node
    uint64_t undelivered_bytes;
} credit_t;

// Each node starts with caps_credit_bytes.
credit_t credit_begin(const step_t *step, credit_grant_f *grant, void *owner);
void credit_end(credit_t *credit);
// The node has sent so much, which is either on its way to the taker or dropped.
void credit_spend(credit_t *credit, uint32_t node, size_t bytes, bool is_on_its_way);
void credit_confirm(credit_t *credit, uint64_t taken_bytes);
// Whether the nodes get no more until the taker goes on.
bool credit_is_spent(const credit_t *credit);

#endif
