// SPDX-License-Identifier: GPL-2.0-or-later
// Routes messages around the real grants, as services/commands/root.c does.
#ifndef DWM_TESTS_FARM_ROOT_H
#define DWM_TESTS_FARM_ROOT_H

#include "client.h"

// Ends the last one. The slots last until the next call.
const slots_t *root_begin(const world_node_t *nodes, uint32_t count);
void root_open(client_t *client);
void root_note_loss(run_loss_t loss);
void root_note_owner(run_owner_t news);

// Each is an event_f, whose target is the client that the message concerns.
void root_take_from_client(void *client, const frame_t *frame);
void root_take_from_worker(void *client, const frame_t *frame);

#endif
