// SPDX-License-Identifier: GPL-2.0-or-later
#ifndef DWM_SERVICES_WATCHDOG_MESSAGES_H
#define DWM_SERVICES_WATCHDOG_MESSAGES_H

#include "common/message.h"

// From a client outside Slurm: the brokers are to stay while this process lives, since it may use ids that
// they have given.
typedef struct {
    int32_t script;
} session_hold_t;
MESSAGE(session_hold, 213, script);

#endif
