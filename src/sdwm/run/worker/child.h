// SPDX-License-Identifier: GPL-2.0-or-later
// The command that a worker is running: its output, its end, and its killing.
#ifndef DWM_SDWM_RUN_CHILD_H
#define DWM_SDWM_RUN_CHILD_H

#include "sdwm/run/worker/command.h"
#include "sdwm/run/worker/guard.h"

typedef struct {
    pid_t pid; // 0 once it has ended
    int pipes[STREAMS][2];
    double began_s;
    ending_t ending;

    bool has_strays; // earlier commands have left processes behind, which are spared when this one is killed
    pid_t strays[GUARD_MAX_CHILDREN];
    size_t stray_count;
    bool told_of_signal; // as shells do on standard error, when one ends a child of theirs
} child_t;

// A command that cannot start has ended at once, with a message as its output.
void child_start(child_t *child, starter_t *starter, const char *command, uint64_t number, uint32_t slot);
// After a SIGCHLD.
void child_reap(child_t *child);
// SIGTERM, and after `grace_s` SIGKILL for all that it started.
void child_kill(child_t *child, double grace_s);

// Adds up to 64 KiB of the stream to the mail, and returns how much.
size_t child_read(child_t *child, int stream, wire_writer_t *mail);
size_t child_unread_bytes(const child_t *child, int stream);
void child_close(child_t *child);

#endif
