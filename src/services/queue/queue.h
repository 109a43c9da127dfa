// SPDX-License-Identifier: GPL-2.0-or-later
// The queue holds the commands of `sdwm exec`, `sdwm submit` and Python's pool with their dependencies, and
// runs them on the executors. It has only a root half.
#ifndef DWM_SERVICES_QUEUE_QUEUE_H
#define DWM_SERVICES_QUEUE_QUEUE_H

#include "services/executors/executors.h"
#include "services/usage/usage.h"
#include "wire/ended.h"

typedef struct queue queue_t;

queue_t *queue_create(root_t *root, workers_t *workers, executors_t *executors, usage_t *usage);

typedef struct {
    uint64_t waiting; // for other commands, or for room
    uint64_t ready;   // those of them that wait only for room
    uint64_t running;
    uint64_t done, failed; // the second counts all that have ended without success
    double busy_s;         // for how long it has had any that wait or run
    double left_s;         // an estimate; NAN if there is none yet

    // For the script's end.
    uint64_t submitted;       // ever, and not attached
    uint64_t submitted_left;  // those of them that have not ended
    uint64_t unfinished;      // that wait or run, and are not being ended
    uint64_t unseen;          // submitted ones whose output or failure no wait has taken
    uint64_t unseen_failures; // those of them that have not succeeded, unless they were cancelled
} queue_counts_t;

// The strings last until the function that is given them returns.
typedef struct {
    uint64_t id;
    uint32_t node;
    const char *node_name, *command;
    double elapsed_s;
    uint64_t peak_bytes;
} queue_running_t;

// `error_tail` is the end of the standard error of a command that has not succeeded, or "".
typedef void queue_follow_f(void *follower, const queue_ended_t *ended, const char *error_tail,
                            uint64_t peak_bytes);

queue_counts_t queue_counts(const queue_t *queue);
void queue_each_running(const queue_t *queue, void (*take)(void *taker, const queue_running_t *),
                        void *taker);
// The function hears of each command's end. There can be one.
void queue_follow(queue_t *queue, queue_follow_f *follow, void *follower);
// Visits the needs of the commands that have not started, until the function returns false.
void queue_each_waiting(const queue_t *queue, bool (*visit)(void *visitor, const needs_t *), void *visitor);
// From now on it refuses to submit, to cancel and to wait, but for the script's end.
void queue_refuse_submitted(queue_t *queue, const char *reason);
// When the root ends, the output, failures and report that no client has taken go to these descriptors, which
// the queue now owns. For one that is negative it uses the root's standard error.
void queue_set_last_files(queue_t *queue, int out, int err);
// Calls it before the first submitted command is confirmed, and whenever the queue gets work after having had
// none, and when it has none again. There can be a few.
void queue_listen(queue_t *queue, void (*on_change)(void *listener), void *listener);

#endif
