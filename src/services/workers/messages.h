// SPDX-License-Identifier: GPL-2.0-or-later
// A worker is a task that runs sdwm, to do what clients ask.
#ifndef DWM_SERVICES_WORKERS_MESSAGES_H
#define DWM_SERVICES_WORKERS_MESSAGES_H

#include "common/message.h"

// The root rings the socket with the workers' name and this, once it listens on their name.
#define WORKERS_BELL_SUFFIX ".start"

typedef enum {
    WORKERS_FOR_STEP,   // under `srun sdwm`: for one client, which is part of rank 0
    WORKERS_FOR_CLIENT, // for the one client that has started them
    WORKERS_FOR_JOB,    // for all of the job's clients
} workers_lifetime_t;

// Worker to node, which fills in the task, the rank and the serial, to root.
typedef struct {
    uint32_t task, rank;
    workers_lifetime_t lifetime;
    const char *name; // of the abstract socket on which the root is to listen for clients, or ""
    uint32_t serial;  // counts the task's workers
} worker_attach_t;
MESSAGE(worker_attach, 104, task, rank, lifetime, name, serial);

// The node's answer. While work is open it pings at each tick. After so many without one, the root has given
// the node up.
typedef struct {
    double tick_s;
    uint32_t silence_ticks;
} worker_welcome_t;
MESSAGE(worker_welcome, 105, tick_s, silence_ticks);

// Worker to node: it runs nothing now, and will start nothing. Node to root: that, or that it has died.
typedef struct {
    uint32_t task;
    uint8_t signal; // that made it quit; 0 if it has died
} worker_gone_t;
MESSAGE(worker_gone, 106, task, signal);

// Node to root: a task has exited, and so will never attach.
typedef struct {
    uint32_t rank;
} worker_exit_t;
MESSAGE(worker_exit, 107, rank);

// Node to root: a worker has not answered for so long.
typedef struct {
    uint32_t task;
    double seconds;
    bool is_killed; // since it was stopped
} worker_silence_t;
MESSAGE(worker_silence, 108, task, seconds, is_killed);

// Root to node to worker: its work is over.
typedef struct {
    uint32_t task;
    bool has_failed;
    uint32_t serial; // the task may have a later worker by now
} worker_dismiss_t;
MESSAGE(worker_dismiss, 109, task, has_failed, serial);

// To a task's worker, for its guard.
typedef struct {
    uint32_t serial;
} worker_fork_t;
MESSAGE(worker_fork, 176, serial);

// A forked worker's first word. It is welcomed, dismissed and takes its leave as a task's is.
typedef struct {
    uint32_t serial;
} worker_forked_t;
MESSAGE(worker_forked, 177, serial);

#endif
