// SPDX-License-Identifier: GPL-2.0-or-later
// Answers slurmctld's calls to start, plan or test a job.
#ifndef DWM_SELECT_STEER_H
#define DWM_SELECT_STEER_H

#include "compat.h"
#include "place/place.h"
#include "wire/placement.h"

// The arguments of job_test.
typedef struct {
    job_record_t *job;
    bitstr_t *nodes; // those offered, and then those chosen
    uint32_t min_nodes, max_nodes, wanted_nodes;
    uint16_t mode;
    slurm_list_t preemptable;
    slurm_list_t *preempted;
    void *tail[2];
} steer_call_t;

// Both return cons_tres's status.
int steer_job(const steer_call_t *call);
int steer_pass_on(const steer_call_t *call);

// What was chosen for a job that is about to start, and from what; NULL if the last steered call was not its
// own.
const place_t *steer_choice(const job_record_t *job);
// Explains the nodes of a job that is about to start. Returns false if the last steered call was not its own.
bool steer_explain(const job_record_t *job, wire_placement_t *placement);
// Call this before the set of nodes changes.
void steer_forget(void);

// Slurm does not know that a change of load, or a first benchmark, can let a job start. While one waits for
// that, this asks for a run of both schedulers every few seconds. It is for the plugin's own thread.
void steer_remind_scheduler(void);

#endif
