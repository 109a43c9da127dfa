// SPDX-License-Identifier: MIT
// What all who speak to a broker share: the version, the limits, the first messages, and the variables by
// which a task finds its broker. Each service has its own messages, with codes from its own range. Any change
// to a message makes a new version.
#ifndef DWM_WIRE_PROTOCOL_H
#define DWM_WIRE_PROTOCOL_H

#include <stdio.h>
#include <string.h>

#include "common/message.h"

#define WIRE_MAGIC 0x44574d42u // "DWMB"
#define WIRE_VERSION 3u

// In a task's environment: the name of its node broker's abstract socket, which starts as below.
#define WIRE_BROKER_ENV "DWM_BROKER"
#define WIRE_BROKER_PREFIX "dwm-%u." // the job's id
// From srun to slurmstepd, whose plugin removes it. Only names that start with SLURM_ survive --export=NONE.
#define WIRE_ROOT_PORT_ENV "SLURM_DWM_ROOT_PORT"
// In the environment of a batch script, or of salloc's command: the abstract socket of the script's broker.
#define WIRE_SCRIPT_ENV "SLURM_DWM_SCRIPT"
// Set by the plugin for the tasks of a heterogeneous step, which gets no brokers from it.
#define WIRE_HETEROGENEOUS_ENV "SLURM_DWM_HETEROGENEOUS"
// Set for a batch script that has inherited SLURM_STEP_ID from the task that submitted it.
#define WIRE_STALE_STEP_ENV "DWM_STALE_STEP"
// NAME=VALUE entries, with spaces between, that sdwm run has set for one command and not for jobs that it
// submits.
#define WIRE_COMMAND_ONLY_ENV "DWM_COMMAND_ONLY"
#define WIRE_COMMAND_ONLY_BYTES 512
// Names an open stream by its device and inode.
#define WIRE_STREAM_FORMAT "%ju:%ju"
// Step ids from here up are those of batch, extern and interactive steps.
#define WIRE_FIRST_SPECIAL_STEP 0xfffffff0u
#define WIRE_BATCH_STEP 0xfffffffbu

enum {
    WIRE_DATA_BYTES = 1 << 20,  // the most user data in one frame
    WIRE_BODY_BYTES = 18 << 20, // the largest values, and the rest of their message
    WIRE_MAX_PEERS = 24,
    WIRE_TEXT_BYTES = 512, // names, endpoints and reasons
    WIRE_SECRET_BYTES = 32,
    WIRE_STREAM_COUNT = 2, // standard output, and standard error
};

// The first message either way. It and `refusal` never change, so that two versions can name each other.
typedef struct {
    uint32_t magic, version;
    bytes_t key; // between brokers: the public one, made for this link
} hello_t;
MESSAGE(hello, 1, magic, version, key);

// For another version, names both in `error`; for noise, leaves it "".
static inline bool wire_check_version(const hello_t *hello, const char *peer, const char *own,
                                      char error[WIRE_TEXT_BYTES])
{
    *error = '\0';
    if (hello->magic == WIRE_MAGIC && hello->version != WIRE_VERSION)
        snprintf(error, WIRE_TEXT_BYTES,
                 "%s speaks protocol version %u and %s version %u; install the same DWM everywhere", peer,
                 hello->version, own, WIRE_VERSION);
    return hello->magic == WIRE_MAGIC && hello->version == WIRE_VERSION;
}

// The caller's work cannot go on.
typedef struct {
    bool user_knows; // the root has told the user
    const char *reason;
} refusal_t;
MESSAGE(refusal, 2, user_knows, reason);

// After the hello on a local socket, one of these says who calls: a task of the step, or the sdwm that the
// user has started.
typedef struct {
    uint32_t local_id, rank;
} task_attach_t;
MESSAGE(task_attach, 3, local_id, rank);
MESSAGE_WITHOUT_FIELDS(client_attach, 4);

// To a script's broker, the caller is a step's root; or srun itself, if the step has no brokers.
typedef struct {
    uint32_t job, step;
    uint32_t nodes;     // 0 from srun
    const char *report; // the step's --dwm-report
} step_attach_t;
MESSAGE(step_attach, 29, job, step, nodes, report);

// From any service to a client: a line for the user.
typedef struct {
    const char *text;
} client_note_t;
MESSAGE(client_note, 30, text);

// Nodes are peers if their ids differ in one bit. This gives the bit for a node's `index`th peer with a lower
// id, or 0 if it has no more.
static inline uint32_t wire_lower_peer_bit(uint32_t id, unsigned index)
{
    for (; index > 0; index--)
        id &= id - 1;
    return id & -id;
}

#endif
