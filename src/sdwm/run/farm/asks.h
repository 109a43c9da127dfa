// SPDX-License-Identifier: GPL-2.0-or-later
// Where the commands' needs differ, no slot suits the next one. So the run asks the root for a slot for each
// of its first waiting commands, and the root finds the fastest node with room. Small ones may pass a large
// one, until that has waited long.
#ifndef DWM_SDWM_RUN_FARM_ASKS_H
#define DWM_SDWM_RUN_FARM_ASKS_H

#include "sdwm/run/farm/crew.h"
#include "sdwm/run/farm/waiting.h"

typedef struct asks asks_t;

// `list_name` may be NULL. The function hears where a pinned command has started.
asks_t *asks_create(crew_t *crew, waiting_t *waiting, const char *list_name,
                    void (*on_pinned)(void *owner, slot_t *slot), void *owner);
// Dies if a command that has been read fits no node.
void asks_check(asks_t *asks);

void asks_take_grant(asks_t *asks, slot_t *slot, uint32_t ticket);
// Asks for the command at this place in the backlog, on this node alone. Does nothing if one is pinned there.
void asks_pin(asks_t *asks, const host_t *host, size_t at);
// Starts the commands that have slots, and asks for more. `computing` is the share of their time that the
// commands do. Returns when it is next due.
double asks_tend(asks_t *asks, bool may_start, double computing);
// Whether a command is being kept from slow nodes.
bool asks_have_floor(const asks_t *asks);

// Commands that wait for their slots; and those that will not start, for want of a node or of time.
uint32_t asks_count(const asks_t *asks);
uint64_t asks_left_out(const asks_t *asks);

#endif
