// SPDX-License-Identifier: GPL-2.0-or-later
// The root's answer to `sdwm status`, as text and as JSON.
#ifndef DWM_SDWM_STATUS_VIEW_H
#define DWM_SDWM_STATUS_VIEW_H

#include "sdwm/status/screen.h"
#include "services/status/messages.h"

enum {
    STATUS_FORMAT_VERSION = 1
};

// Start from {0}, which is a job without brokers.
typedef struct {
    uint32_t job;          // 0 outside Slurm
    status_work_t total;   // from the answer, whose `works` are then the rest
    status_answer_t lists; // these lie in the root's message
    const char *name;      // of the job as the user has written it, or NULL
} view_t;

// Returns false if the frame is no answer, or a malformed one.
bool view_read(view_t *view, const frame_t *frame);
// Whether it has no command, and no open run.
bool view_is_empty(const view_t *view);

// It fits the screen, and nothing in it can drive a terminal.
void view_print(const view_t *view, screen_t screen);
void view_print_json(const view_t *view, bool is_one_line, FILE *out);

#endif
