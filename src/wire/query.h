// SPDX-License-Identifier: MIT
// A question to the controller, one for each TCP connection.
//
//   controller -> greeting   magic, version (u32 each), nonce
//   client     -> question   a credential over the nonce, the kind and a job id; then a NUL
//   controller -> answer     an error (string; "" for none), then the kind's fields; then it closes
//
// NODES: the reference (double), a count (u32); for each node its name, age in seconds
// (double) and status; then for each node with GPUs its position (u32) and those.
// WHY: a sentence, which is "" unless the job waits; an encoded placement, or "".
// PLACED: the totals of wire/placed.h.
// BENCHMARKS: to the end, each node's name and mixed score (double): its last however old, or its kind's.
// JOB_NODES: the text of wire/job_nodes.h, for a running job.
// STEP_RUNS: whether a step of the job that this srun started still holds its CPUs (u8).
//
// JOB_NODES and STEP_RUNS are srun's, and also have a profile (string) and its process id (u32). srun can do
// without the answers, and says so with WIRE_QUERY_OPTIONAL before the credential. Such questions have limits
// of their own, so that many steps cannot lock sdwm out.
#ifndef DWM_WIRE_QUERY_H
#define DWM_WIRE_QUERY_H

#include "wire/auth.h"

#define WIRE_QUERY_PURPOSE "question"
#define WIRE_QUERY_BUSY "the controller has more questions than it can answer; try again"

enum {
    WIRE_QUERY_MAGIC = 0x44574d51, // "DWMQ"
    WIRE_QUERY_VERSION = 2,
    WIRE_QUERY_OPTIONAL = '?',
    WIRE_QUERY_NONCE_BYTES = 16,
    WIRE_QUERY_GREETING_BYTES = 8 + WIRE_QUERY_NONCE_BYTES,
    // With use_client_ids a token of auth/slurm lists its user's groups, at about 40 bytes each.
    WIRE_QUERY_MAX_QUESTION_BYTES = 128 << 10,
};

typedef enum {
    WIRE_QUERY_NODES = 1,
    WIRE_QUERY_WHY,
    WIRE_QUERY_JOB_NODES,
    WIRE_QUERY_STEP_RUNS,
    WIRE_QUERY_PLACED,
    WIRE_QUERY_BENCHMARKS,
} wire_query_t;

static inline bool wire_query_is_sruns(wire_query_t kind)
{
    return kind == WIRE_QUERY_JOB_NODES || kind == WIRE_QUERY_STEP_RUNS;
}

typedef struct {
    wire_query_t kind;
    uint32_t job;
    const char *profile; // what counts as speed, or "" for the same as for the job
    uint32_t srun_pid;
} wire_question_t;

// Start from {0}, and free `bytes` afterwards.
typedef struct {
    wire_writer_t bytes;
    wire_reader_t fields;
    bool reached;    // a controller greeted us
    char error[512]; // after a failure: its cause, and what to do
} wire_answer_t;

// Returns a socket, or -1 and a static `*error`.
int wire_query_connect(const char *host, unsigned port, double connect_timeout_s, double answer_timeout_s,
                       const char **error);
// Closes the socket.
bool wire_query_ask(int fd, const wire_auth_t *auth, const wire_question_t *question, wire_answer_t *answer);

#endif
