// SPDX-License-Identifier: GPL-2.0-or-later
// The commands that no slot holds and that are not settled.
#ifndef DWM_SDWM_RUN_FARM_WAITING_H
#define DWM_SDWM_RUN_FARM_WAITING_H

#include "sdwm/run/input/backlog.h"

typedef struct {
    backlog_t *backlog;
    job_list_t returned; // they go before the backlog
    uint64_t returned_count;
    job_list_t retries;
    job_list_t held;     // those of lost workers, which may not have ended yet
    double held_until_s; // the earliest of theirs
    job_list_t killers;  // several workers have died in each
    job_list_t left_out; // they will not start again, and have output to deliver
} waiting_t;

void waiting_begin(waiting_t *waiting, backlog_t *backlog);
// Of those that any slot may have, which retries are not.
uint64_t waiting_count(const waiting_t *waiting);
// The first of them; or with `is_shortest`, the last of the backlog unless one has been returned.
job_t *waiting_take(waiting_t *waiting, bool is_shortest);

// For another try, or its first. With a `hold_s`, it waits that long first.
void waiting_return(waiting_t *waiting, job_t *job, double hold_s);
// Releases the held ones that are due, and returns whether there were any.
bool waiting_release(waiting_t *waiting, double now_s);
double waiting_due_s(const waiting_t *waiting);

#endif
