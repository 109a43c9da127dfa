// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/crew.h"

#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "sdwm/client/common.h"

enum {
    ORDERS_BYTES = 256 << 10,
    MOST_SLOTS = 1 << 24,
    SHUNNING = BARRED_BY_FAILURES | BARRED_BY_OWNER,
};

static bool read_hosts(crew_t *crew, const run_roster_t *roster, const char *name)
{
    wire_reader_t list = bytes_reader(roster->nodes), ahead = list;
    run_node_t node;
    uint64_t tasks = 0;
    for (; message_next(&ahead, &run_node_type, &node); crew->host_count++)
        tasks += node.tasks ? node.tasks : MOST_SLOTS;
    if (ahead.failed || tasks == 0 || tasks >= MOST_SLOTS)
        return false;
    slots_node_t *layout = sdwm_need(calloc(crew->host_count, sizeof *layout));
    crew->hosts = sdwm_need(calloc(crew->host_count, sizeof *crew->hosts));
    for (uint32_t id = 0; message_next(&list, &run_node_type, &node); id++) {
        layout[id] = (slots_node_t){.tasks = node.tasks, .speed = node.speed};
        crew->hosts[id] = (host_t){sdwm_need(strdup(name ? name : node.name)), .tasks = node.tasks,
                                   .alive = node.tasks, .cpus = node.cpus};
    }
    if (!slots_rank(&crew->layout, layout, crew->host_count))
        sdwm_die("out of memory");
    for (uint32_t id = 0; id < crew->host_count; id++)
        crew->hosts[id].speed = layout[id].speed;
    return true;
}

bool crew_enrol(crew_t *crew, const run_roster_t *roster, uint32_t most_busy, const char *name)
{
    if (!read_hosts(crew, roster, name))
        return false;
    crew->began_s = clock_now_s() - roster->age_s;
    crew->alive = crew->slot_count = crew->layout.count;
    crew->most_busy = most_busy && most_busy < crew->slot_count ? most_busy : crew->slot_count;
    crew->slots = sdwm_need(calloc(crew->slot_count, sizeof *crew->slots));
    crew->idle = sdwm_need(calloc(slots_words(&crew->layout), sizeof *crew->idle));
    double *speeds = sdwm_need(calloc(crew->slot_count, sizeof *speeds));
    for (uint32_t i = 0; i < crew->slot_count; i++) {
        crew->slots[i].host = &crew->hosts[crew->layout.places[i].node];
        STAILQ_INIT(&crew->slots[i].attempts);
        speeds[i] = crew->slots[i].host->speed;
    }
    crew->dealer = sdwm_need(dealer_create(speeds, crew->slot_count, crew->most_busy));
    free(speeds);
    crew->free_job_slots = sdwm_need(calloc(crew->most_busy, sizeof *crew->free_job_slots));
    for (uint32_t i = 0; i < crew->most_busy; i++)
        crew->free_job_slots[i] = crew->most_busy - i;
    return true;
}

bool crew_is_pausing(const crew_t *crew)
{
    return crew->delay_s > 0 && clock_now_s() < crew->next_start_s;
}

// A command that was queued ahead would start after the one that halts the run, or on a node that has just
// begun to fail everything.
bool crew_has_room(const crew_t *crew, const slot_t *slot)
{
    return slot->is_granted && !crew_is_pausing(crew) &&
           (STAILQ_EMPTY(&slot->attempts) ? crew->busy < crew->most_busy
                                          : crew->queues_ahead && !slot->host->is_failing);
}

void crew_ask(crew_t *crew, slot_t *slot)
{
    const attempt_t *first = STAILQ_FIRST(&slot->attempts);
    if (slot_is_open(slot) && (!first || (crew_has_room(crew, slot) && !STAILQ_NEXT(first, queued))))
        dealer_ask(crew->dealer, slot - crew->slots);
}

static void open_or_close(crew_t *crew, slot_t *slot)
{
    dealer_set_open(crew->dealer, slot - crew->slots, slot_is_open(slot));
    crew_ask(crew, slot);
    crew->has_news = true;
}

static void review_idle(crew_t *crew, const slot_t *slot)
{
    slots_mark(crew->idle, slot - crew->slots, slot->is_granted && STAILQ_EMPTY(&slot->attempts));
}

void crew_set_granted(crew_t *crew, slot_t *slot, bool is_granted)
{
    is_granted &= !slot->is_lost;
    int change = is_granted - slot->is_granted;
    slot->is_granted = is_granted;
    slot->is_surplus = false;
    slot->host->granted += change;
    crew->granted += change;
    crew->power += change * slot->host->speed;
    review_idle(crew, slot);
    open_or_close(crew, slot);
}

void crew_lose(crew_t *crew, slot_t *slot)
{
    slot->host->alive -= !slot->is_lost;
    crew->alive -= !slot->is_lost;
    slot->is_lost = true;
    crew_set_granted(crew, slot, false);
}

void crew_set_surplus(crew_t *crew, slot_t *slot, bool is_surplus)
{
    if (slot->is_surplus == is_surplus)
        return;
    slot->is_surplus = is_surplus;
    open_or_close(crew, slot);
}

void crew_bar(crew_t *crew, host_t *host, unsigned which, unsigned barriers)
{
    unsigned before = host->barriers;
    host->barriers = (before & ~which) | barriers;
    if (!(before & SHUNNING) != !(host->barriers & SHUNNING))
        crew->send(MSG(run_shun, host - crew->hosts, host->barriers & SHUNNING));
    for (uint32_t task = 0; host->barriers != before && task < host->tasks; task++)
        open_or_close(crew, crew_slot(crew, host, task));
}

void crew_set_failing(host_t *host, bool is_failing)
{
    host->is_failing = is_failing;
}

void crew_flush(crew_t *crew, slot_t *slot)
{
    if (slot->orders.failed)
        sdwm_die("out of memory");
    if (slot->orders.size > 0)
        crew->send(MSG(run_orders, .slot = slot - crew->slots, .commands = slot->ordered,
                       .orders = bytes_of(&slot->orders)));
    wire_writer_free(&slot->orders);
    slot->ordered = 0;
}

// The latest copy stands for them all.
static void review_slot(crew_t *crew, uint32_t number)
{
    const job_t *job = slot_running(&crew->slots[number]);
    dealer_allow_copy(crew->dealer, number,
                      job && !job->is_settled && !crew->slots[number].bars_copies &&
                          job->holders < JOB_MOST_HOLDERS && job->held_by[job->holders - 1] == number);
}

void crew_review_copies(crew_t *crew, const job_t *job)
{
    for (uint32_t i = 0; crew->copies && i < job->holders; i++)
        review_slot(crew, job->held_by[i]);
}

void crew_bar_copies(crew_t *crew, const job_t *job)
{
    for (uint32_t i = 0; i < job->holders; i++)
        crew->slots[job->held_by[i]].bars_copies = true;
    crew_review_copies(crew, job);
}

void crew_give(crew_t *crew, slot_t *slot, job_t *job, double keep_s)
{
    if (STAILQ_EMPTY(&slot->attempts)) {
        slot->began_s = clock_now_s();
        crew->next_start_s = slot->began_s + crew->delay_s;
        slot->job_slot = crew->free_job_slots[crew->most_busy - ++crew->busy];
    }
    attempt_t *attempt = sdwm_need(calloc(1, sizeof *attempt));
    attempt->job = job;
    STAILQ_INSERT_TAIL(&slot->attempts, attempt, queued);
    crew->attempts++;
    review_idle(crew, slot);
    job->held_by[job->holders++] = slot - crew->slots;
    dealer_note_given(crew->dealer, slot - crew->slots, slot->began_s);
    crew_review_copies(crew, job);
    message_put(&slot->orders, MSG(order_run, job->text.number, slot->job_slot, keep_s,
                                   .command = job->text.command, .folder = job->text.workdir));
    slot->ordered++;
    if (slot->orders.size >= ORDERS_BYTES)
        crew_flush(crew, slot);
}

void crew_order(crew_t *crew, slot_t *slot, message_t order)
{
    crew_flush(crew, slot);
    message_put(&slot->orders, order);
    crew_flush(crew, slot);
}

void crew_evict(crew_t *crew, slot_t *slot)
{
    slot->is_evicted = true;
    crew_order(crew, slot, MSG(order_kill, .number = slot_running(slot)->text.number));
}

job_t *crew_take_back(crew_t *crew, slot_t *slot, attempt_t *attempt, double run_s)
{
    uint32_t number = slot - crew->slots;
    job_t *job = attempt->job;
    if (attempt == STAILQ_FIRST(&slot->attempts)) {
        slot->began_s = clock_now_s();
        slot->is_evicted = slot->bars_copies = false;
    }
    STAILQ_REMOVE(&slot->attempts, attempt, attempt, queued);
    free(attempt);
    crew->attempts--;
    review_idle(crew, slot);
    if (STAILQ_EMPTY(&slot->attempts))
        crew->free_job_slots[crew->most_busy - crew->busy--] = slot->job_slot;
    for (uint32_t i = 0; i < job->holders; i++)
        if (job->held_by[i] == number)
            job->held_by[i] = job->held_by[job->holders - 1];
    job->holders--;
    if (crew->copies)
        review_slot(crew, number);
    if (isnan(run_s))
        dealer_note_returned(crew->dealer, number);
    else
        dealer_note_ended(crew->dealer, number, run_s, slot->began_s);
    return job;
}

printed_t crew_take_printed(slot_t *slot)
{
    printed_t printed = slot->printed;
    slot->printed = (printed_t){0};
    return printed;
}

static void count_time(const crew_t *crew, const host_t *host, wire_strip_t *strip, double run_s)
{
    double now_s = clock_now_s() - crew->began_s;
    wire_strip_add(strip, now_s - run_s, now_s, 1.0 / host->tasks);
}

void crew_count_busy(crew_t *crew, host_t *host, double run_s, bool has_ended)
{
    if (has_ended)
        host->busy_s += run_s;
    count_time(crew, host, &host->busy, run_s);
}

void crew_count_waste(crew_t *crew, host_t *host, double run_s)
{
    count_time(crew, host, &host->wasted, run_s);
}
