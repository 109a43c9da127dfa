// SPDX-License-Identifier: GPL-2.0-or-later
// Opens the line to a job's root, from anywhere. A process of the job calls the root or its own node's
// broker. Any other goes through a step in the job, so that Slurm checks the user.
#ifndef DWM_SDWM_CLIENT_REACH_H
#define DWM_SDWM_CLIENT_REACH_H

#include "sdwm/client/rendezvous.h"
#include "wire/protocol.h"

// In a command's environment, as "SEEN:JOB:SOCKET": the way to the root that runs it. SEEN is the command's
// SLURM_JOB_ID, so that a job which it submits takes no notice. JOB is the job that it belongs to, which on a
// lent node is the borrower. Both are 0 outside Slurm. SOCKET takes that root's clients, as the broker of the
// command's node does. Without one, the command goes through a step in JOB.
#define REACH_ENV "DWM_ROOT"
#define REACH_ENV_FORMAT REACH_ENV "=%u:%u:%s"

typedef struct {
    const char *job; // as users write it, such as 123 or 123_4; NULL for this process's own
    message_t request;
    // For the process's own job, if it has no brokers: `workers_of_job`. NULL starts none.
    const starter_t *starter;
    // Optional, without a starter: the job has no brokers. It is called a few times a second, and returns
    // whether to go on waiting for some.
    bool (*on_absence)(void *owner);
    void *owner;
    const char *session; // optional: the name of brokers on this machine, to call instead of a job's
    double patience_s;   // without a starter: for the root's answer; 0 for no limit
} reach_t;

typedef enum {
    REACH_ANSWERED,
    REACH_NO_BROKERS, // the job runs, but has none
    REACH_PENDING,    // or suspended: it may run later
    REACH_ENDED,
    REACH_FAILED, // also for an unknown job, another user's, and a signal
} reach_verdict_t;

typedef struct {
    reach_verdict_t verdict;
    parcel_t *answer;          // the root's first message, which the caller drops
    uint32_t job;              // Slurm's plain number for it, if that is known
    bool has_lost_queue;       // by the word of a relay
    char why[WIRE_TEXT_BYTES]; // for the user, if there is no answer: "job 12 has ended"
} reached_t;

// Whether this process has a root of its own to call: it is in a Slurm job, or is a command of sdwm's.
bool reach_has_job(void);

// Opens the line of line.h, sends the request, and waits for the first answer. If the root hangs up instead,
// as one does that is on its way out, the request goes to the next.
reached_t reach_call(const reach_t *reach);

// For a process that needs a second link besides the line. Returns a non-blocking socket to that job's root,
// for link_open; send a `hello` and a `client_attach` first. Or -1, and `reached` says why.
int reach_connect(const char *job, reached_t *reached);

#endif
