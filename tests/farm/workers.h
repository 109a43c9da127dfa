// SPDX-License-Identifier: GPL-2.0-or-later
// Stand-ins for the workers, which keep the commands' fates up to date.
#ifndef DWM_TESTS_FARM_WORKERS_H
#define DWM_TESTS_FARM_WORKERS_H

#include "client.h"

// Ends the last ones.
void workers_begin(const slots_t *slots);
// From that time on the worker does nothing, and its command has been killed.
void workers_kill(uint32_t node, uint32_t task, double at_s);
void workers_set_crawling(uint32_t node, bool crawls);

// Each is an event_f, whose target is the client that the message concerns.
void workers_take_orders(void *client, const frame_t *frame);
void workers_take_end(void *client, const frame_t *frame);

#endif
