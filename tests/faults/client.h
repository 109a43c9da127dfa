// SPDX-License-Identifier: GPL-2.0-or-later
// A process that says to the root what `sdwm run` does, for one list of runs.h. It fills every slot that it
// is granted, and sends again what comes back or is lost.
#ifndef DWM_TESTS_FAULTS_CLIENT_H
#define DWM_TESTS_FAULTS_CLIENT_H

#include "process.h"

enum {
    CLIENT_MOST_DEPTH = 3
};

// Client 0 waits for the root's bell, and the others for client 0. Start them in that order.
process_t *client_start(uint32_t number, uint32_t root_host);

#endif
