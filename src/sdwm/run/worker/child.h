// SPDX-License-Identifier: GPL-2.0-or-later
// The command that a worker is running: its output, its end, and its killing.
#ifndef DWM_SDWM_RUN_CHILD_H
#define DWM_SDWM_RUN_CHILD_H

#include "sdwm/run/worker/command.h"
#include "sdwm/run/worker/files.h"
#include "sdwm/run/worker/guard.h"
#include "sdwm/run/worker/peak.h"
#include "sdwm/run/worker/replies.h"

typedef struct {
    pid_t pid;   // of its first process; 0 once that has ended
    pid_t group; // of all its processes, unless they have left it
    int pipes[STREAMS][2];
    files_t files; // which take the place of those
    double began_s;
    double deadline_s; // of its time limit, which the worker sets
    ending_t ending;
    double kill_s;       // when SIGKILL is due; INFINITY unless child_end was called
    int warned_by;       // the signal that it has had, or 0
    bool told_of_signal; // as shells do on standard error, when one ends a child of theirs
    bool was_signalled;  // by an order
    peak_t peak;
    uint64_t told_peak_bytes;

    bool is_open;    // from child_start to child_close
    bool has_strays; // earlier commands have left processes behind, which are spared when this one is killed
    pid_t strays[GUARD_MAX_CHILDREN];
    size_t stray_count;
    char brief[100]; // the start of its command, if it has a limit on its memory
} child_t;

// A command that cannot start has ended at once, with a message as its output.
void child_start(child_t *child, starter_t *starter, const assignment_t *assignment, int input);
// After a SIGCHLD.
void child_reap(child_t *child);
// Once a warning, such as SIGUSR1, has reached all of the step's processes: notes whether the command
// outlived it.
void child_note_warning(child_t *child, int signal);
// Sends one to its process group, unless it has ended, and notes the same.
void child_warn(child_t *child, int signal);
// Sends any signal to its process group.
void child_signal(child_t *child, int signal);
// Call it when `peak` is due. It may add to the replies, and may end a command that is over its limit.
void child_check_memory(child_t *child, replies_t *replies);

// Whether a child of the worker has been left by an earlier command than `context`, a child_t.
bool child_is_stray(pid_t process, const void *context);

// Sends SIGTERM. After `grace_s`, child_is_over sends SIGKILL to all that the command started.
void child_end(child_t *child, double grace_s);
bool child_is_being_ended(const child_t *child);
// Whether any of it still runs that has to be waited for. What a command leaves in the background does not,
// unless a warning has cut the command short: a program may be saving its state after its script has died,
// and gets a while for that.
bool child_is_running(const child_t *child);
// Completes `ending` when it returns true.
bool child_is_over(child_t *child);

// Adds up to 64 KiB of the stream to the replies, and returns how much.
size_t child_read(child_t *child, int stream, replies_t *replies);
size_t child_unread_bytes(const child_t *child, int stream);
void child_close(child_t *child, reactor_t *reactor);

#endif
