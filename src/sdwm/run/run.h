// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm run. One process, the dispatcher, reads the list (input/), hands commands out (farm/) and keeps the
// output and the log (ledger/). It is a client of the brokers, whose tasks are workers (worker/).
#ifndef DWM_SDWM_RUN_H
#define DWM_SDWM_RUN_H

#include "sdwm/client/common.h"

// GNU parallel's exit statuses; below these, the status is the number of commands that failed.
enum {
    RUN_EXIT_MANY_FAILED = 101,
    RUN_EXIT_ERROR = SDWM_EXIT_ERROR,
};

#endif
