// SPDX-License-Identifier: GPL-2.0-or-later
// A program as the root has it, for the files of this folder. Each calls only those before it: work.c,
// results.c, rests.c, calls.c, service.c.
#ifndef DWM_SERVICES_COLLECTIVE_ROOT_STATE_H
#define DWM_SERVICES_COLLECTIVE_ROOT_STATE_H

#include "overlay/buffer.h"
#include "overlay/credit.h"
#include "services/collective/messages.h"
#include "services/collective/program.h"
#include "services/collective/root/losses.h"

#define NO_NODE UINT32_MAX

typedef struct {
    program_node_t shown;
    uint32_t leader; // its lowest living rank
    bool is_entered, is_recalled;
    struct evbuffer *staged; // results
    double staged_bound;
} party_t;

struct program {
    root_t *root;
    owners_t *owners;
    record_t *record;
    struct {
        const program_kind_t *functions;
        void *owner;
    } kinds[WIRE_CALL_COUNT];

    party_t *nodes;
    uint32_t node_count, gone;
    uint32_t gatherer; // the node of rank 0
    losses_t losses;

    bool is_open, is_started; // from the first dwm_init, and from its release, until dwm_finalize
    bool has_failed;
    char trouble[WIRE_TEXT_BYTES];
    watch_t *attach_deadline;

    struct {
        wire_call_t next, last;
        uint32_t entered;
        uint32_t next_source, last_source;
        uint32_t leader; // as the ranks last heard
        const char *wireup;
    } calls;

    struct {
        program_work_t shown;
        bool is_cancelled;
        void *values;
        double bound;
    } work;

    struct {
        uint32_t count, unrecalled;
        double recalled_s; // when the work first came to wait for resting nodes, or 0
    } rests;

    credit_t credit;
};

// work.c: the course of a work, and the program's failure.
void program_begin_work(program_t *program, const wire_call_t *call);
// Fills in the totals, which last until the next work.
void program_close_work(program_t *program, program_release_t *release);
// Applies the bound that waits for the node's next items, or drops it.
void program_settle_bound(program_t *program, uint32_t id, bool counts);
void program_tell_change(program_t *program, uint32_t id);
// Notes why no program can finish. That is an error as soon as one is open.
void program_trouble(program_t *program, const char *format, ...) __attribute__((format(printf, 2, 3)));
void program_fail_if_due(program_t *program);
extern const route_t WORK_ROUTES[];

// results.c
void program_begin_results(program_t *program);
extern const route_t RESULT_ROUTES[];

// rests.c: decides afresh which nodes rest.
void rests_review(program_t *program);
void rests_begin_work(program_t *program);

// calls.c
bool calls_take(void *program, sender_t sender, const void *call);
// Raises trouble if the losses rule out the last call.
void calls_check_last(program_t *program);

#endif
