// SPDX-License-Identifier: GPL-2.0-or-later
// Accepts TCP connections, and passes on those that prove to be brokers of this step. Strangers get a
// bounded number of connections, of bytes, and of munge calls a second.
#ifndef DWM_OVERLAY_GATE_H
#define DWM_OVERLAY_GATE_H

#include "overlay/link.h"
#include "wire/launch.h"

typedef struct gate gate_t;

// Must hand the link over or close it, and must not close the gate.
typedef void gate_admit_f(void *owner, link_t *link);

// Takes over `listener`, which is non-blocking. `expected` brokers are served at once; more wait.
gate_t *gate_open(reactor_t *reactor, int listener, const step_t *step, uint32_t expected,
                  gate_admit_f *admit, void *owner);
// An admitted link that has no place yet keeps its room between these two. The second takes NULL.
void gate_hold(gate_t *gate);
void gate_release(gate_t *gate);
void gate_close(gate_t *gate);

#endif
