// SPDX-License-Identifier: GPL-2.0-or-later
// The stages of a shell's pipe must run at once. If one finds no room, the others soon block on their
// clients' pipes. It then gets their CPUs, or is given up if they also hold its memory or GPUs.
#include <math.h>

#include "common/clock.h"
#include "overlay/need.h"
#include "services/queue/state.h"

static const double LOOK_S = 0.5, PATIENCE_S = 2;
// Before it gives up a command that is not known to be in the same pipe. The other end may only be slow.
static const double DOUBT_S = 60;

typedef enum {
    TIE_NONE,
    TIE_POSSIBLE, // through programs that are not the queue's
    TIE_DIRECT,
} tie_t;

typedef struct loan {
    pause_t *pause;
    uint32_t id;
    uint64_t serial;
    struct loan *next;
} loan_t;

struct stalls {
    double due_s;
    double since_s; // for so long all have been blocked, with this progress; or 0
    uint64_t progress;
    uint32_t borrower;
    loan_t *loans;
};

stalls_t *stalls_create(void)
{
    return NEW(stalls_t, .since_s = 0);
}

static bool awaits_reader(const command_t *command)
{
    return command->client && command->output_pipe && client_is_behind(command->client);
}

static bool awaits_writer(const command_t *command)
{
    return command->client && command->input_pipe && input_is_used_up(command);
}

// The progress changes whenever a command starts, ends, reads or writes.
static bool all_are_blocked(const queue_t *queue, uint64_t *progress)
{
    *progress = 0;
    for (const attempt_t *each = attempts_first_running(queue); each; each = LIST_NEXT(each, entry)) {
        const command_t *command = each->command;
        if (each->pauses == 0 && !awaits_reader(command) && !awaits_writer(command))
            return false;
        *progress += each->serial + input_read_bytes(command);
        if (command->client)
            *progress += command->client->sent_bytes + command->client->taken_bytes;
    }
    return true;
}

// Commands that have inherited the same pipe, as those of make have, do not wait for each other.
static tie_t tie_of(const command_t *running, const command_t *ready)
{
    if (!awaits_reader(running) && !awaits_writer(running))
        return TIE_NONE;
    if ((ready->input_pipe && ready->input_pipe == running->output_pipe) ||
        (ready->output_pipe && ready->output_pipe == running->input_pipe))
        return TIE_DIRECT;
    bool has_other_output = ready->output_pipe != running->output_pipe;
    bool is_possible = awaits_reader(running)
                           ? has_other_output && (ready->input_pipe || ready->output_pipe)
                           : ready->input_pipe != running->input_pipe &&
                                 (ready->input_pipe || (ready->output_pipe && has_other_output));
    return is_possible ? TIE_POSSIBLE : TIE_NONE;
}

// The ready command with the closest tie to one that is blocked, or NULL.
static command_t *find_missing_stage(const queue_t *queue, tie_t *closest)
{
    command_t *stage = NULL;
    *closest = TIE_NONE;
    for (const client_t *client = LIST_FIRST(&queue->client_list); client;
         client = LIST_NEXT(client, entry)) {
        command_t *ready = LIST_FIRST(&client->commands);
        if (!ready || !planner_is_ready(queue->planner, ready->id))
            continue;
        for (const attempt_t *each = attempts_first_running(queue); each; each = LIST_NEXT(each, entry)) {
            tie_t tie = tie_of(each->command, ready);
            if (tie > *closest) {
                *closest = tie;
                stage = ready;
            }
        }
    }
    return stage;
}

// NULL if it has left its slot.
static attempt_t *lender_of(const queue_t *queue, const loan_t *loan)
{
    const command_t *command = queue_find(queue, loan->id);
    attempt_t *attempt = command ? command->attempt : NULL;
    return attempt && attempt->serial == loan->serial && attempt->slot ? attempt : NULL;
}

// The lenders share their CPUs with the new stage, and get them back at its end.
static void end_loans(queue_t *queue)
{
    for (loan_t *loan; (loan = queue->stalls->loans); free(loan)) {
        queue->stalls->loans = loan->next;
        attempt_t *lender = lender_of(queue, loan);
        if (lender)
            client_count_pause(queue, lender, -1);
        pause_free(loan->pause);
    }
}

static bool is_shunned(const void *command, uint32_t node)
{
    return caller_shuns(((const command_t *)command)->caller, node);
}

// Pauses blocked commands until the stage has room, and keeps the loans on that node. Returns false if no
// room can ever be made.
static bool borrow(queue_t *queue, const command_t *stage)
{
    loan_t *offers = NULL;
    executors_wait(queue->executors, &stage->needs);
    uint32_t node = executors_find(queue->executors, stage->needs, is_shunned, stage);
    for (attempt_t *each = attempts_first_running(queue); each && node == EXECUTORS_NO_NODE;
         each = LIST_NEXT(each, entry)) {
        offers = NEW(loan_t, executors_pause(queue->executors, each->slot, each->command->id),
                     each->command->id, each->serial, .next = offers);
        node = executors_find(queue->executors, stage->needs, is_shunned, stage);
    }
    bool has_hope = node != EXECUTORS_NO_NODE || !executors_are_stuck(queue->executors);
    for (loan_t *offer; (offer = offers);) {
        offers = offer->next;
        attempt_t *lender = lender_of(queue, offer);
        if (lender->command->node != node) {
            pause_free(offer->pause);
            free(offer);
            continue;
        }
        offer->next = queue->stalls->loans;
        queue->stalls->loans = offer;
        client_count_pause(queue, lender, 1);
    }
    queue->stalls->borrower = stage->id;
    if (queue->stalls->loans)
        planner_hasten(queue->planner, stage->id);
    return has_hope;
}

static void relieve(queue_t *queue, double stalled_s)
{
    tie_t tie;
    command_t *stage = find_missing_stage(queue, &tie);
    if (!stage || borrow(queue, stage) || (tie != TIE_DIRECT && stalled_s < DOUBT_S))
        return;
    endings_conclude(queue, stage, QUEUE_BROKEN, NULL,
                     "not started: other stages of its pipe wait for it, and hold the memory or GPUs that it "
                     "needs; put the whole pipe in one sdwm exec sh -c",
                     NULL);
    queue->stalls->since_s = 0;
}

double stalls_tend(queue_t *queue)
{
    stalls_t *stalls = queue->stalls;
    double now_s = clock_now_s();
    if (!stalls->loans && (!queue->roomless || LIST_EMPTY(&queue->client_list))) {
        stalls->since_s = 0;
        return INFINITY;
    }
    if (!stalls->loans && now_s < stalls->due_s)
        return stalls->due_s;
    uint64_t progress;
    bool are_blocked = all_are_blocked(queue, &progress);
    if (!are_blocked || !stalls->since_s || progress != stalls->progress ||
        (stalls->loans && !planner_is_ready(queue->planner, stalls->borrower))) {
        end_loans(queue);
        stalls->since_s = are_blocked ? now_s : 0;
        stalls->progress = progress;
    } else if (!stalls->loans && now_s >= stalls->since_s + PATIENCE_S) {
        relieve(queue, now_s - stalls->since_s);
    }
    return stalls->due_s = now_s + LOOK_S;
}
