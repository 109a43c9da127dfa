// SPDX-License-Identifier: GPL-2.0-or-later
// How a broker divides what BrokerMemory and BrokerConnections allow it. Every broker of a step gets the same
// figures.
#ifndef DWM_OVERLAY_CAPS_H
#define DWM_OVERLAY_CAPS_H

#include "wire/launch.h"

// Results that a node may send before the root grants more.
int64_t caps_credit_bytes(const step_t *step);
// What may wait for a slow taker before its senders are held back.
size_t caps_backlog_bytes(const step_t *step);
// The same on one link; and what a taker may leave unconfirmed, which must be less than the above.
size_t caps_link_bytes(const step_t *step);

// Without links to their peers, nodes send broadcasts and a pool's packets by way of the root.
bool caps_allow_mesh(const step_t *step);
// These cut down what is wanted: a broker's children, and the callers at one of its gates.
uint32_t caps_width(const step_t *step, uint32_t wanted);
uint32_t caps_callers(const step_t *step, uint32_t wanted);

#endif
