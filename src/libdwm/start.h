// SPDX-License-Identifier: MIT
// Finds this task's place in its job, and its node's broker, which it starts if nobody else has.
#ifndef DWM_LIBDWM_START_H
#define DWM_LIBDWM_START_H

#include "common/codec.h"
#include "wire/protocol.h"

typedef struct {
    char broker[WIRE_TEXT_BYTES]; // the name of its socket
    uint32_t rank, local_id;
    bool by_plugin;
    uint32_t timeout_s; // for the other ranks; 0 where they are known to be on their way
} start_t;

// A false result follows an error. With DWM_TASKS, it returns in each of several new processes.
bool start_find_broker(start_t *start);

// The program is about to call dwm_finalize.
void start_note_finalize(void);
// Ends the brokers that were started for this program alone, after their last message and their report.
void start_stop_brokers(void);
// In a forked child, which is no rank.
void start_forget(void);

#endif
