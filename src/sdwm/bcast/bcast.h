// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm bcast. The process that the user starts reads the file (send.c), and starts a step with one task on
// each node, which writes it (receive.c). The brokers' copy service carries what they say.
#ifndef DWM_SDWM_BCAST_H
#define DWM_SDWM_BCAST_H

#include <stdbool.h>
#include <sys/stat.h>

#include "services/copy/messages.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

// A job, or a component of a heterogeneous one, in srun's words.
typedef struct {
    char id[16], nodes[16]; // the first is the leader's
    char group[32];         // the option that picks the component, or ""
} bcast_job_t;

typedef struct {
    const char *source, *destination; // the second is absolute
    bool force, preserve;
    bool follows; // another component, whose copy it may find on a shared file system
    bcast_job_t job;
} bcast_options_t;

static inline int64_t bcast_ns_of(struct timespec time)
{
    return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

// Both return the exit status.
int bcast_send(const bcast_options_t *options);
int bcast_receive(const char *name);

// step.c. Asks Slurm for a running job's components, and returns how many; an ordinary job has one.
size_t bcast_find_job(const char *id, bcast_job_t *components, size_t most);
// Starts srun as the subprocess.
void bcast_start_step(const bcast_job_t *job, const char *name, bool with_pmix);

#endif
