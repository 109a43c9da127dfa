// SPDX-License-Identifier: GPL-2.0-or-later
// A loan gives one job's root, the borrower, the use of another job's nodes. `sdwm join` asks the borrower
// for its terms, starts brokers in the lending job, and has their root, the lender, call the borrower. From
// then on the lender only passes messages between the borrower and its own executors and clients.
#ifndef DWM_SERVICES_LOANS_MESSAGES_H
#define DWM_SERVICES_LOANS_MESSAGES_H

#include "wire/protocol.h"

// What speeds are measured by: a wire_profile_t, or one of these.
#define LOAN_SCALE_OF_GPUS 0xfffffffeu
#define LOAN_SCALE_OF_NODE 0xffffffffu // in a probe: whichever the node's own job has

// `sdwm join` and the borrower.

typedef struct {
    bytes_t key; // public, for a sealed box
} loan_ask_t;
MESSAGE(loan_ask, 228, key);

typedef struct {
    const char *endpoint;
    uint32_t job, step;
    uint32_t scale;
    double silence_s;
    bytes_t secret; // the step's, if it has one, in a sealed box
} loan_terms_t;
MESSAGE(loan_terms, 229, endpoint, job, step, scale, silence_s, secret);

// Lender to borrower, as its first word; and to `sdwm join` once that is said.
typedef struct {
    uint32_t job, nodes;
    double left_s; // may be INFINITY
    // The loan ends when its nodes have been idle for so long: before their first command, and after.
    double first_wait_s, next_wait_s;
} loan_open_t;
MESSAGE(loan_open, 231, job, nodes, left_s, first_wait_s, next_wait_s);

// `sdwm join` to the lender. The loan ends when this client goes.
typedef struct {
    loan_terms_t terms; // with the secret out of its box
    double left_s, first_wait_s, next_wait_s;
} loan_lend_t;
MESSAGE(loan_lend, 230, terms.endpoint, terms.job, terms.step, terms.scale, terms.silence_s, terms.secret,
        left_s, first_wait_s, next_wait_s);

// Lender and borrower. Nodes and clients go by the lender's numbers.

typedef struct {
    uint32_t node;
    const char *name;
    double speed; // on the borrower's scale; 0 if unknown
    uint32_t tasks, quota_cpus;
    bool is_needed; // by its owner
    bytes_t offer;  // an `executor_offer`
} loan_node_t;
MESSAGE(loan_node, 232, node, name, speed, tasks, quota_cpus, is_needed, offer);

// At each change, for a shared node.
typedef struct {
    uint32_t node;
    bool is_needed;
} loan_owner_t;
MESSAGE(loan_owner, 253, node, is_needed);

// Either way: a message of a node's executor, or of a client that a command has started.
typedef struct {
    bool is_clients;
    uint32_t id;
    uint8_t type;
    bytes_t body;
} loan_frame_t;
MESSAGE(loan_frame, 233, is_clients, id, type, body);

typedef struct {
    uint32_t node, task;
    bool is_of_node;
    uint8_t signal;
    const char *text;
} loan_loss_t;
MESSAGE(loan_loss, 234, node, task, is_of_node, signal, text);

// Either way.
typedef struct {
    uint32_t client;
} loan_hang_up_t;
MESSAGE(loan_hang_up, 235, client);

// The borrower sends one at each tick, as long as it hears from the lender, which echoes it and passes it to
// its nodes. A node that gets none for a period of silence ends its commands. So they are over before the
// borrower runs them again, whichever link or process has failed in between.
MESSAGE_WITHOUT_FIELDS(loan_lease, 236);

typedef enum {
    LOAN_UNUSED,      // no command has come
    LOAN_DONE,        // no more have
    LOAN_EXPIRED,     // the lending job is near its time limit
    LOAN_BROKEN,      // another loan may do better
    LOAN_UNREACHABLE, // it has never begun
} loan_outcome_t;

// Either way; and to `sdwm join`.
typedef struct {
    loan_outcome_t outcome;
    const char *why;
} loan_end_t;
MESSAGE(loan_end, 237, outcome, why);

// Either root and its own nodes.

typedef struct {
    uint32_t scale;
} loan_probe_t;
MESSAGE(loan_probe, 238, scale);

typedef struct {
    const char *root; // the endpoint at which the node has called it
    uint32_t scale;
    double speed; // 0 if unknown on that scale
} loan_figures_t;
MESSAGE(loan_figures, 239, root, scale, speed);

// What a `loan_frame` carries, to be sent on as it is.
#define LOAN_CONTENT(carrier)                                                                                \
    ((message_t){                                                                                            \
        &(const message_type_t){(carrier)->type, &(const field_t){FIELD_BYTES, 0}, .field_count = 1},        \
        &(carrier)->body})

static inline loan_frame_t loan_wrap(bool is_clients, uint32_t id, const frame_t *frame)
{
    return (loan_frame_t){is_clients, id, frame->type, {frame->body.data, frame->body.left}};
}

#endif
