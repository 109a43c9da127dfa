// SPDX-License-Identifier: GPL-2.0-or-later
// Asks Slurm about one job, and starts Slurm's programs for a job that need not be the caller's.
#ifndef DWM_SDWM_CLIENT_JOBS_H
#define DWM_SDWM_CLIENT_JOBS_H

#include <sys/types.h>

#include "wire/protocol.h"

typedef enum {
    JOB_RUNS,
    JOB_WAITS, // it is pending or suspended
    JOB_HAS_ENDED,
    JOB_IS_OUT_OF_REACH, // it is unknown or another user's, or Slurm does not answer
} job_standing_t;

typedef struct {
    job_standing_t standing;
    uint32_t id, restarts;
    bool is_unknown; // to Slurm
    char cluster[64], first_node[WIRE_TEXT_BYTES];
    char why[WIRE_TEXT_BYTES]; // for the user, unless it runs
} job_facts_t;

// `name` is as users write it, such as 123 or 123_4.
job_facts_t jobs_find(const char *name);
// The user's only running job. With several or none, it is out of reach.
job_facts_t jobs_find_only(void);

// The same from squeue's answer, which they cut up. Pure.
job_facts_t jobs_read(char *answer, const char *name, uid_t user);
job_facts_t jobs_read_only(char *answer);
// The first name of a hostlist, such as "n07" of "n[07-09],gpu1".
const char *jobs_first_node(const char *hostlist, char name[WIRE_TEXT_BYTES]);

// Starts one of Slurm's programs in a session of its own, without the variables that describe the caller's
// job or change the program's options. Returns its id, or -1 and errno.
pid_t jobs_spawn(const char *const *words, int input, int output, int errors);
// A nameless file for such a program's messages, and the first line that it has written there.
int jobs_open_log(void);
const char *jobs_complaint(int log, char text[WIRE_TEXT_BYTES]);

#endif
