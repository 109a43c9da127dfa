// SPDX-License-Identifier: GPL-2.0-or-later
// Tells the job's root of the run's commands, for `sdwm status`. Until news_begin, all of it does nothing.
#ifndef DWM_SDWM_RUN_FARM_NEWS_H
#define DWM_SDWM_RUN_FARM_NEWS_H

#include "sdwm/run/farm/crew.h"
#include "services/status/messages.h"

typedef struct {
    work_state_t state;
    uint64_t not_done; // that run or wait
    double dealing_s;  // until none waits
} news_state_t;

// The crew must last.
void news_begin(const crew_t *crew, const char *title);

// Of the slot's running command.
void news_note_output(const slot_t *slot, const reply_output_t *output);
void news_note_peak(const slot_t *slot, uint64_t peak_bytes);
// The command has had its last try.
void news_note_end(const job_t *job);
// The root wants news at once.
void news_note_poll(void);

// Call it after each change. Returns whether to call news_send now; if not, lowers `due_s` to when.
bool news_are_due(double *due_s);
// With a state that is over, these are the last.
void news_send(news_state_t state);

#endif
