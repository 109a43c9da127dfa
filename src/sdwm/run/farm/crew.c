// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/crew.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/clock.h"
#include "sdwm/client/common.h"

enum {
    ORDERS_BYTES = 256 << 10,
    MOST_SLOTS = 1 << 24,
};

// A task's share is on every node, while other needs may not fit.
static bool is_valid(const crew_t *crew, const run_node_t *node, uint64_t slots)
{
    return (node->tasks > 0 || crew->needs.cpus > 0) && slots + node->tasks < MOST_SLOTS;
}

static host_t make_host(crew_t *crew, const run_node_t *node)
{
    uint32_t cpus = MAX(crew->needs.cpus, 1);
    fit_add_node(&crew->fit, node);
    return (host_t){sdwm_need(strdup(crew->name ? crew->name : node->name)),
                    node->speed,
                    node->tasks,
                    node->tasks,
                    .cpus = crew->asks ? 0 : node->cpus / cpus + (node->cpus % cpus > 0),
                    .is_bound_by_cpus = node->tasks == node->size.cpus / cpus,
                    .is_lent = node->is_lent};
}

static bool read_hosts(crew_t *crew, const run_roster_t *roster)
{
    wire_reader_t list = bytes_reader(roster->nodes), ahead = list;
    run_node_t node;
    for (uint64_t slots = 0; message_next(&ahead, &run_node_type, &node);
         slots += node.tasks, crew->host_count++)
        if (!is_valid(crew, &node, slots))
            return false;
    if (ahead.failed || crew->host_count == 0)
        return false;
    slots_node_t *layout = sdwm_need(calloc(crew->host_count, sizeof *layout));
    crew->hosts = sdwm_need(calloc(crew->host_count, sizeof *crew->hosts));
    crew->fit = fit_begin();
    for (uint32_t id = 0; message_next(&list, &run_node_type, &node); id++) {
        layout[id] = (slots_node_t){.tasks = node.tasks, .speed = node.speed};
        crew->hosts[id] = make_host(crew, &node);
    }
    if (!slots_rank(&crew->layout, layout, crew->host_count))
        sdwm_die("out of memory");
    for (uint32_t id = 0; id < crew->host_count; id++)
        crew->hosts[id].speed = layout[id].speed;
    return true;
}

// The lowest numbers stay on top of the stack.
static void add_job_slots(crew_t *crew)
{
    uint32_t most = crew->most_jobs ? MIN(crew->most_jobs, crew->slot_count) : crew->slot_count;
    uint32_t more = most - crew->most_busy;
    uint32_t *stack = sdwm_need(reallocarray(crew->free_job_slots, most + 1, sizeof *stack));
    memmove(stack + more, stack, (crew->most_busy - crew->busy) * sizeof *stack);
    for (uint32_t i = 0; i < more; i++)
        stack[i] = most - i;
    crew->free_job_slots = stack;
    crew->most_busy = most;
}

// For all that the layout has.
static void add_slots(crew_t *crew)
{
    uint32_t count = crew->layout.count, words = crew->idle ? crew->slot_count / SLOTS_A_WORD + 1 : 0;
    crew->slots = sdwm_need(reallocarray(crew->slots, count + 1, sizeof *crew->slots));
    crew->idle = sdwm_need(reallocarray(crew->idle, slots_words(&crew->layout), sizeof *crew->idle));
    memset(crew->slots + crew->slot_count, 0, (count - crew->slot_count) * sizeof *crew->slots);
    memset(crew->idle + words, 0, (slots_words(&crew->layout) - words) * sizeof *crew->idle);
    for (uint32_t i = 0; i < count; i++) {
        crew->slots[i].host = &crew->hosts[crew->layout.places[i].node];
        if (STAILQ_EMPTY(&crew->slots[i].attempts))
            STAILQ_INIT(&crew->slots[i].attempts);
    }
    crew->alive += count - crew->slot_count;
    crew->slot_count = count;
    add_job_slots(crew);
}

bool crew_enrol(crew_t *crew, const run_roster_t *roster)
{
    crew->needs = roster->needs;
    if (!read_hosts(crew, roster))
        return false;
    crew->began_s = clock_now_s() - roster->age_s;
    add_slots(crew);
    double *speeds = sdwm_need(calloc(crew->slot_count + 1, sizeof *speeds));
    for (uint32_t i = 0; i < crew->slot_count; i++)
        speeds[i] = crew->slots[i].host->speed;
    crew->dealer = sdwm_need(dealer_create(speeds, crew->slot_count, crew->most_busy));
    free(speeds);
    return true;
}

bool crew_add_host(crew_t *crew, const run_node_t *node)
{
    if (!is_valid(crew, node, crew->slot_count) || !(node->speed > 0 && isfinite(node->speed)))
        return false;
    crew->hosts = sdwm_need(reallocarray(crew->hosts, crew->host_count + 1, sizeof *crew->hosts));
    crew->hosts[crew->host_count++] = make_host(crew, node);
    if (!slots_add(&crew->layout, (slots_node_t){.tasks = node->tasks, .speed = node->speed}))
        sdwm_die("out of memory");
    add_slots(crew);
    if (!dealer_add_slots(crew->dealer, node->tasks, node->speed, crew->most_busy))
        sdwm_die("out of memory");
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

void crew_set_ticket(slot_t *slot, uint32_t ticket)
{
    slot->ticket = ticket;
}

static void count_alive(crew_t *crew, host_t *host)
{
    crew->alive -= host->alive;
    host->alive = host->is_closed ? 0 : host->tasks - host->lost;
    crew->alive += host->alive;
}

void crew_set_closed(crew_t *crew, host_t *host, bool is_closed)
{
    host->is_closed = is_closed;
    count_alive(crew, host);
    fit_set_closed(&crew->fit, host - crew->hosts, is_closed);
    crew->has_news = true;
}

void crew_lose(crew_t *crew, slot_t *slot)
{
    slot->host->lost += !slot->is_lost;
    slot->is_lost = true;
    count_alive(crew, slot->host);
    crew_set_granted(crew, slot, false);
}

void crew_lose_grant(crew_t *crew, slot_t *slot, uint32_t ticket)
{
    slot->void_ticket = ticket;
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
    // A run that asks for its slots can have a trial on a node that it shuns.
    unsigned before = host->barriers, shunning = crew->asks ? ~0U : ~(unsigned)BARRED_FOR_TRIAL;
    host->barriers = (before & ~which) | barriers;
    if (!(before & shunning) != !(host->barriers & shunning))
        crew->send(MSG(run_shun, host - crew->hosts, host->barriers & shunning));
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
    slot_place_t place = crew->layout.places[slot - crew->slots];
    if (slot->orders.size > 0)
        crew->send(MSG(run_orders, slot->ticket, crew->layout.nodes[place.node].first + place.task,
                       .commands = slot->ordered, .orders = bytes_of(&slot->orders)));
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
    message_put(&slot->orders,
                MSG(order_run, job->text.number, slot->job_slot, keep_s, job->text.command,
                    .folder = job->text.workdir, .timeout_s = job_timeout_s(job, crew->timeout_s),
                    .memory_bytes = (uint64_t)job->text.needs.mem_mib << 20));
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

// How many slots a command takes the place of.
static double weight_of(const crew_t *crew, const host_t *host, const job_t *job)
{
    return crew->asks && crew->needs.cpus && host->is_bound_by_cpus
               ? (double)job->text.needs.cpus / crew->needs.cpus
               : 1;
}

static void count_time(const crew_t *crew, const host_t *host, const job_t *job, wire_strip_t *strip,
                       double run_s)
{
    double now_s = clock_now_s() - crew->began_s;
    wire_strip_add(strip, now_s - run_s, now_s, weight_of(crew, host, job) / host->tasks);
}

void crew_count_busy(crew_t *crew, host_t *host, const job_t *job, double run_s, bool has_ended)
{
    if (has_ended)
        host->busy_s += run_s * weight_of(crew, host, job);
    count_time(crew, host, job, &host->busy, run_s);
}

void crew_count_waste(crew_t *crew, host_t *host, const job_t *job, double run_s)
{
    count_time(crew, host, job, &host->wasted, run_s);
}
