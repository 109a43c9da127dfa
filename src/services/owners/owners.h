// SPDX-License-Identifier: GPL-2.0-or-later
// The owners service tells other services when a shared node's owner needs it.
#ifndef DWM_SERVICES_OWNERS_OWNERS_H
#define DWM_SERVICES_OWNERS_OWNERS_H

#include "overlay/node.h"
#include "overlay/root.h"
#include "wire/score.h"

// The root's half.

typedef struct owners owners_t;

owners_t *owners_create(root_t *root);
// The function hears of each change. There can be a few.
void owners_listen(owners_t *owners, void (*on_change)(void *listener, uint32_t id), void *listener);
wire_owner_t owners_state(const owners_t *owners, uint32_t id);

// A node's half. It looks only on a shared node.

typedef struct lookout lookout_t;

typedef struct {
    // Whether the root must not hear of a change yet.
    bool (*holds_back)(const void *listener);
    void (*on_look)(void *listener);
} lookout_listener_t;

lookout_t *lookout_create(node_t *node);
// There can be one.
void lookout_listen(lookout_t *lookout, const lookout_listener_t *functions, void *listener);
// As the root has heard it.
wire_owner_t lookout_state(const lookout_t *lookout);
// From now on it looks only while some work is open.
void lookout_sleep_when_idle(lookout_t *lookout);

#endif
