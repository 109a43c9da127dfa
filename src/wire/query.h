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
#ifndef DWM_WIRE_QUERY_H
#define DWM_WIRE_QUERY_H

#define WIRE_QUERY_PURPOSE "question"
#define WIRE_QUERY_BUSY "the controller has more questions than it can answer; try again"

enum {
    WIRE_QUERY_MAGIC = 0x44574d51, // "DWMQ"
    WIRE_QUERY_VERSION = 1,
    WIRE_QUERY_NONCE_BYTES = 16,
    WIRE_QUERY_GREETING_BYTES = 8 + WIRE_QUERY_NONCE_BYTES,
    // With use_client_ids a token of auth/slurm lists its user's groups, at about 40 bytes each.
    WIRE_QUERY_MAX_QUESTION_BYTES = 128 << 10,
};

typedef enum {
    WIRE_QUERY_NODES = 1,
    WIRE_QUERY_WHY,
} wire_query_t;

#endif
