// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/asks.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "sched/grants.h"
#include "sdwm/client/common.h"
#include "sdwm/run/farm/floors.h"

// For the root to find a command room on the fast nodes, even if another run must give up idle slots first.
static const double NEW_S = 0.5;
// A review of the floors may visit each slot, so they are this far apart for each.
static const double REVIEW_GAP_S = 2e-6;

enum {
    MOST_UNPINNED = GRANTS_MOST_ASKS - 2,
    TOLD_LEFT_OUT = 5,
};

typedef struct {
    job_t *job;
    uint32_t ticket;
    uint32_t pinned_to, slot; // UINT32_MAX for none
    double floor;
    double sent_s; // NAN until then
} ask_t;

struct asks {
    crew_t *crew;
    waiting_t *waiting;
    const char *list_name;
    void (*on_pinned)(void *owner, slot_t *slot);
    void *owner;
    uint32_t count, last_ticket;
    uint64_t left_out;
    floors_t *floors;
    double next_review_s;
    ask_t each[GRANTS_MOST_ASKS]; // the oldest first
};

asks_t *asks_create(crew_t *crew, waiting_t *waiting, const char *list_name,
                    void (*on_pinned)(void *owner, slot_t *slot), void *owner)
{
    asks_t *asks = sdwm_need(malloc(sizeof *asks));
    *asks = (asks_t){crew, waiting, list_name, on_pinned, .owner = owner, .floors = floors_create(crew)};
    return asks;
}

static void say_why_not(const asks_t *asks, const job_t *job)
{
    const char *reason = fit_explain(&asks->crew->fit, job->text.needs);
    if (asks->list_name)
        sdwm_say("%s:%" PRIu64 ": the command cannot start: %s", asks->list_name, job->text.line, reason);
    else
        sdwm_say("command %" PRIu64 " cannot start: %s", job->text.number, reason);
}

void asks_check(asks_t *asks)
{
    for (size_t at = 0; at < backlog_count(asks->waiting->backlog); at++) {
        job_t *job = backlog_peek(asks->waiting->backlog, at);
        bool fits = fit_latest_start_s(&asks->crew->fit, job->text.needs) > -INFINITY;
        if (!fits)
            say_why_not(asks, job);
        job_free(job);
        if (!fits)
            sdwm_abort();
    }
}

void asks_take_grant(asks_t *asks, slot_t *slot, uint32_t ticket)
{
    for (ask_t *ask = asks->each; ask < asks->each + asks->count; ask++)
        if (ask->ticket == ticket)
            ask->slot = slot - asks->crew->slots;
}

// A retry avoids the node of its last failure.
static void send_ask(const asks_t *asks, ask_t *ask)
{
    const job_t *job = ask->job;
    uint32_t avoided =
        job->failures ? job->failed_on[(job->failures - 1) % JOB_REMEMBERED_NODES] : CAPACITY_NO_NODE;
    bool is_pinned = ask->pinned_to != UINT32_MAX;
    ask->sent_s = clock_now_s();
    asks->crew->send(MSG(run_ask, ask->ticket, job->text.needs, is_pinned ? ask->pinned_to : avoided,
                         is_pinned, ask->floor));
}

static ask_t *add_ask(asks_t *asks, job_t *job, uint32_t pinned_to)
{
    asks->last_ticket = asks->last_ticket % UINT32_MAX + 1;
    asks->each[asks->count] = (ask_t){job, asks->last_ticket, pinned_to, UINT32_MAX, .sent_s = NAN};
    floors_note(asks->floors, job);
    return &asks->each[asks->count++];
}

// An ask may be answered at any moment, and must then not be held back by -j or --delay.
static bool may_ask(const asks_t *asks, uint32_t most)
{
    const crew_t *crew = asks->crew;
    return asks->count < most && (crew->most_jobs == 0 || asks->count + crew->attempts < crew->most_jobs) &&
           (crew->delay_s == 0 || (asks->count == 0 && !crew_is_pausing(crew)));
}

void asks_pin(asks_t *asks, const host_t *host, size_t at)
{
    uint32_t node = host - asks->crew->hosts;
    for (const ask_t *ask = asks->each; ask < asks->each + asks->count; ask++)
        if (ask->pinned_to == node)
            return;
    if (!may_ask(asks, GRANTS_MOST_ASKS))
        return;
    job_t *job = backlog_peek(asks->waiting->backlog, at);
    if (fit_suits_node(&asks->crew->fit, job->text.needs, node))
        send_ask(asks, add_ask(asks, backlog_take(asks->waiting->backlog, at), node));
    job_free(job);
}

// Returns false if it still waits.
static bool settle(asks_t *asks, const ask_t *ask, bool may_start, double *due_s)
{
    crew_t *crew = asks->crew;
    double latest_s = fit_latest_start_s(&crew->fit, ask->job->text.needs);
    bool is_pinned = ask->pinned_to != UINT32_MAX;
    if (!may_start || clock_now_s() >= latest_s ||
        (is_pinned && !fit_suits_node(&crew->fit, ask->job->text.needs, ask->pinned_to))) {
        crew->send(MSG(run_withdraw, ask->ticket));
        waiting_return(asks->waiting, ask->job, 0);
        return true;
    }
    if (ask->slot == UINT32_MAX) {
        *due_s = fmin(*due_s, latest_s);
        return false;
    }
    slot_t *slot = &crew->slots[ask->slot];
    crew_set_ticket(slot, ask->ticket);
    crew_give(crew, slot, ask->job, INFINITY);
    crew_flush(crew, slot);
    if (is_pinned)
        asks->on_pinned(asks->owner, slot);
    return true;
}

static void leave_out(asks_t *asks, job_t *job)
{
    if (++asks->left_out <= TOLD_LEFT_OUT)
        say_why_not(asks, job);
    if (printed_has_any(&job->printed))
        STAILQ_INSERT_TAIL(&asks->waiting->left_out, job, queued);
    else
        job_free(job);
}

// Sends the new asks too. Returns when it is next due.
static double set_floors(asks_t *asks, double computing)
{
    floors_basis_t basis = {floors_waiting_work(asks->floors, asks->waiting), computing};
    for (const ask_t *ask = asks->each; ask < asks->each + asks->count; ask++)
        basis.unstarted_work += floors_work(asks->floors, ask->job);
    double now_s = clock_now_s(), due_s = INFINITY;
    bool reviews_all = now_s >= asks->next_review_s;
    if (reviews_all) {
        floors_forget(asks->floors);
        asks->next_review_s = now_s + REVIEW_GAP_S * asks->crew->slot_count;
    }
    for (ask_t *ask = asks->each; ask < asks->each + asks->count; ask++) {
        bool is_sent = !isnan(ask->sent_s), is_new = !is_sent || now_s < ask->sent_s + NEW_S;
        double before = ask->floor;
        if ((reviews_all || !is_sent) && ask->pinned_to == UINT32_MAX && ask->job->failures == 0)
            ask->floor = floors_of(asks->floors, ask->job, basis, is_new);
        if (!is_sent)
            send_ask(asks, ask);
        else if (ask->floor != before)
            asks->crew->send(MSG(run_floor, ask->ticket, ask->floor));
        if (ask->floor > 0 && !reviews_all)
            due_s = fmin(due_s, asks->next_review_s);
        if (ask->floor > 0 && is_new)
            due_s = fmin(due_s, ask->sent_s + NEW_S);
    }
    return due_s;
}

bool asks_have_floor(const asks_t *asks)
{
    for (const ask_t *ask = asks->each; ask < asks->each + asks->count; ask++)
        if (ask->floor > 0)
            return true;
    return false;
}

double asks_tend(asks_t *asks, bool may_start, double computing)
{
    waiting_t *waiting = asks->waiting;
    double due_s = INFINITY;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < asks->count; i++)
        if (!settle(asks, &asks->each[i], may_start, &due_s))
            asks->each[kept++] = asks->each[i];
    asks->count = kept;
    while (may_start && may_ask(asks, MOST_UNPINNED) &&
           (!STAILQ_EMPTY(&waiting->retries) || waiting_count(waiting) > 0)) {
        job_t *job =
            STAILQ_EMPTY(&waiting->retries) ? waiting_take(waiting, false) : job_pop(&waiting->retries);
        double latest_s = fit_latest_start_s(&asks->crew->fit, job->text.needs);
        if (clock_now_s() >= latest_s) {
            leave_out(asks, job);
            continue;
        }
        add_ask(asks, job, UINT32_MAX);
        due_s = fmin(due_s, latest_s);
    }
    due_s = fmin(due_s, set_floors(asks, computing));
    return may_start && crew_is_pausing(asks->crew) ? fmin(due_s, asks->crew->next_start_s) : due_s;
}

uint32_t asks_count(const asks_t *asks)
{
    return asks->count;
}

uint64_t asks_left_out(const asks_t *asks)
{
    return asks->left_out;
}
