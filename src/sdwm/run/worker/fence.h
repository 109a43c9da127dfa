// SPDX-License-Identifier: GPL-2.0-or-later
// The dispatcher runs a lost worker's command again elsewhere. These see to it that the first run is over by
// then, in the cases that neither the guard nor the broker can.
#ifndef DWM_SDWM_RUN_WORKER_FENCE_H
#define DWM_SDWM_RUN_WORKER_FENCE_H

#include "sdwm/client/enrolment.h"

// From here on, the kernel kills this process group when the worker dies, even if the guard dies with it.
// With 0 it kills none.
void fence_bind_group(pid_t group);

// While it is on, the worker kills itself if its broker stalls for so long that the root gives the node up.
void fence_watch_broker(reactor_t *reactor, enrolment_t *enrolment, bool is_on);

#endif
