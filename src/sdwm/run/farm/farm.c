// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/farm.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/clock.h"
#include "overlay/route.h"
#include "sdwm/client/common.h"
#include "sdwm/run/farm/activity.h"
#include "sdwm/run/farm/deal.h"
#include "sdwm/run/farm/endings.h"
#include "sdwm/run/farm/news.h"
#include "sdwm/run/farm/pace.h"
#include "sdwm/run/farm/rest.h"
#include "sdwm/run/farm/shrinking.h"

// For a dead worker's guard to kill what its command had started; and for a signal that made one quit to
// reach the others, who should not start its command first.
static const double GUARD_S = 0.5;

enum {
    CONFIRM_BYTES = 128 << 10 // less than the root lets wait under any cap
};

struct farm {
    farm_parts_t parts;
    crew_t crew;
    waiting_t waiting;
    suspects_t *suspects;
    asks_t *asks; // NULL where all commands have the same needs
    rest_t *rest;
    shrinking_t *shrinking; // NULL without --shrink
    endings_t endings;
    bool pace_varies;
    pace_basis_t pace;
    activity_t activity;

    double silence_s; // after which the root gives a node up
    uint64_t taken_bytes;
    int64_t told_wanted;
    bool may_start;
    char obstacle[WIRE_TEXT_BYTES]; // or ""
    int quit_signal;
    bool has_lost_node, has_had_commands_cut_off;
};

static double speed_of(const char *name, void *argument)
{
    const crew_t *crew = argument;
    double power = 0;
    for (const host_t *host = crew->hosts; host < crew->hosts + crew->host_count; host++) {
        if (strcmp(host->name, name) == 0)
            return host->speed;
        power += host->speed * host->tasks;
    }
    return power / crew->slot_count;
}

static void say_if_short_of_slots(const crew_t *crew)
{
    char needs[NEEDS_TEXT_BYTES];
    if (crew->most_jobs <= crew->slot_count || crew->slot_count == 0)
        return;
    if (crew->needs.cpus == 0)
        sdwm_say("-j %u is more than the step's %u tasks; ask Slurm for more, as with --ntasks",
                 crew->most_jobs, crew->slot_count);
    else
        sdwm_say("-j %u is more than the %u commands of %s that fit at once", crew->most_jobs,
                 crew->slot_count, needs_describe(crew->needs, needs));
}

static void on_trial(void *farm, slot_t *slot)
{
    suspects_note_trial(((farm_t *)farm)->suspects, slot);
}

farm_t *farm_create(const farm_parts_t *parts, const run_roster_t *roster)
{
    const options_t *options = parts->options;
    farm_t *farm = sdwm_need(calloc(1, sizeof *farm));
    crew_t *crew = &farm->crew;
    *crew = (crew_t){.send = parts->send,
                     .queues_ahead = options->halt.when == HALT_NEVER && options->delay_s == 0,
                     .copies = options->speculate,
                     .delay_s = options->delay_s,
                     .timeout_s = options->timeout_s,
                     .asks = options_vary_needs(options),
                     .most_jobs = options->slots,
                     // GNU parallel's name for this machine.
                     .name = parts->is_local ? ":" : NULL};
    if (!crew_enrol(crew, roster)) {
        free(farm);
        return NULL;
    }
    if (!parts->is_local)
        say_if_short_of_slots(crew);
    if (options->longest_first)
        backlog_order(parts->backlog, parts->past, speed_of, crew);
    history_free(parts->past);

    farm->parts = *parts;
    farm->silence_s = roster->silence_s;
    farm->told_wanted = -1;
    waiting_begin(&farm->waiting, parts->backlog);
    if (crew->asks)
        farm->asks = asks_create(crew, &farm->waiting, parts->ledger->list_name, on_trial, farm);
    // With a --halt that counts failures, the run must end where it would under GNU parallel.
    farm->suspects = suspects_create(crew, parts->backlog, farm->asks, !options->halt.counts_failures);
    farm->rest = rest_create(crew, farm->suspects);
    farm->endings = (endings_t){options,        parts->ledger,  crew,
                                &farm->waiting, farm->suspects, .summary = summary_create(crew)};
    if (options->shrink && !parts->is_local)
        farm->shrinking = shrinking_create(crew);
    farm->pace_varies = pace_varies(crew);
    farm->pace = pace_begin(crew);
    farm->activity = activity_begin(crew);
    if (parts->title)
        news_begin(crew, parts->title);
    return farm;
}

void farm_check_needs(farm_t *farm)
{
    crew_t *crew = &farm->crew;
    if (fit_latest_start_s(&crew->fit, crew->needs) == -INFINITY && !farm->asks)
        sdwm_die("no command can start: %s", fit_explain(&crew->fit, crew->needs));
    if (farm->asks)
        asks_check(farm->asks);
}

void farm_set_end(farm_t *farm, double end_s)
{
    farm->crew.fit.end_s = end_s;
}

static bool may_start(const farm_t *farm)
{
    return farm->may_start && !*farm->obstacle && !farm->endings.is_stopping &&
           farm->parts.ledger->halt_status < 0;
}

static slot_t *slot_of(farm_t *farm, sender_t sender)
{
    return &farm->crew.slots[sender.id];
}

static bool take_output(void *owner, sender_t sender, const void *output)
{
    farm_t *farm = owner;
    news_note_output(slot_of(farm, sender), output);
    slot_t *slot = slot_of(farm, sender);
    ledger_take_output(farm->parts.ledger, slot_running(slot), &slot->printed, output);
    return true;
}

static bool take_ending(void *owner, sender_t sender, const void *ending)
{
    farm_t *farm = owner;
    slot_t *slot = slot_of(farm, sender);
    if (!(((const ending_t *)ending)->run_s >= 0))
        return false;
    endings_take_end(&farm->endings, slot, ending);
    if (may_start(farm) && !STAILQ_EMPTY(&farm->waiting.retries))
        deal_retry_to(&farm->crew, &farm->waiting, slot);
    crew_ask(&farm->crew, slot);
    return true;
}

static bool take_back(farm_t *farm, slot_t *slot, uint64_t number)
{
    if (!endings_take_back(&farm->endings, slot, number))
        return false;
    if (STAILQ_EMPTY(&slot->attempts))
        crew_ask(&farm->crew, slot);
    return true;
}

static bool take_return(void *farm, sender_t sender, const void *back)
{
    return take_back(farm, slot_of(farm, sender), ((const reply_back_t *)back)->number);
}

static bool take_seen(void *owner, sender_t sender, const void *seen)
{
    farm_t *farm = owner;
    activity_note(&farm->activity, slot_of(farm, sender), ((const reply_seen_t *)seen)->computes);
    return true;
}

static bool take_peak(void *farm, sender_t sender, const void *peak)
{
    news_note_peak(slot_of(farm, sender), ((const reply_peak_t *)peak)->peak_bytes);
    return true;
}

static bool take_unable(void *farm, sender_t sender, const void *unable)
{
    sdwm_die("%s", ((const reply_unable_t *)unable)->reason);
}

static bool take_replies(void *owner, sender_t sender, const void *fields)
{
    static const route_t routes[] = {{&reply_output_type, take_output},
                                     {&ending_type, take_ending},
                                     {&reply_back_type, take_return},
                                     {&reply_seen_type, take_seen},
                                     {&reply_unable_type, take_unable},
                                     {&reply_peak_type, take_peak},
                                     {0}};
    farm_t *farm = owner;
    const run_replies_t *replies = fields;
    if ((farm->taken_bytes += run_replies_bytes(replies)) >= CONFIRM_BYTES) {
        farm->parts.send(MSG(run_taken, farm->taken_bytes));
        farm->taken_bytes = 0;
    }
    const slot_t *slot = crew_find_slot(&farm->crew, replies->slot);
    if (!slot)
        return false;
    wire_reader_t list = bytes_reader(replies->replies);
    for (frame_t frame; message_next_frame(&list, &frame);)
        if (!slot_running(slot) || !route_deliver(route_find(routes, &frame), farm,
                                                  (sender_t){.id = slot - farm->crew.slots}, &frame))
            return false;
    return !list.failed;
}

// Those of a worker that is lost have been taken back already.
static bool take_refused(void *owner, sender_t sender, const void *fields)
{
    farm_t *farm = owner;
    const run_refused_t *refused = fields;
    wire_reader_t list = bytes_reader(refused->orders);
    slot_t *slot = crew_find_slot(&farm->crew, refused->slot);
    if (!slot || (slot->void_ticket && refused->ticket == slot->void_ticket))
        return slot;
    for (order_run_t order; message_next(&list, &order_run_type, &order);)
        take_back(farm, slot, order.number);
    return !list.failed;
}

static bool take_grants(void *owner, sender_t sender, const void *grants)
{
    farm_t *farm = owner;
    wire_reader_t list = bytes_reader(((const run_grants_t *)grants)->changes);
    for (run_grant_t grant; message_next(&list, &run_grant_type, &grant);) {
        slot_t *slot = crew_find_slot(&farm->crew, grant.slot);
        if (!slot)
            return false;
        if (farm->asks && grant.is_granted)
            asks_take_grant(farm->asks, slot, grant.ticket);
        if (farm->asks)
            continue;
        crew_set_ticket(slot, grant.ticket);
        crew_set_granted(&farm->crew, slot, grant.is_granted);
        if (!grant.is_granted)
            pace_note_gone(&farm->pace, &farm->crew, slot->host);
    }
    return !list.failed;
}

// What becomes of a lender is no fault of this job's, or of its commands.
static void recall(farm_t *farm, slot_t *slot, bool is_of_node, int signal)
{
    // A node that is cut off, or whose broker has stalled, kills its commands at most half a period of
    // silence after the root has given it up. The hold is a whole one.
    endings_recall(&farm->endings, slot, GUARD_S + (is_of_node ? farm->silence_s : 0),
                   !is_of_node && !signal && !slot->host->is_lent);
}

// A command with needs is in no task's hands.
static bool take_loss(void *owner, sender_t sender, const void *fields)
{
    farm_t *farm = owner;
    const run_loss_t *loss = fields;
    crew_t *crew = &farm->crew;
    if (loss->node >= crew->host_count)
        return false;
    host_t *host = &crew->hosts[loss->node];
    if (loss->signal && !host->is_lent)
        farm->quit_signal = loss->signal;
    farm->has_lost_node |= loss->is_of_node && !host->is_lent;
    for (uint32_t task = 0; task < host->tasks; task++) {
        if (!loss->is_of_node && (task != loss->task || crew->needs.cpus))
            continue;
        slot_t *slot = crew_slot(crew, host, task);
        crew_lose(crew, slot);
        recall(farm, slot, loss->is_of_node, loss->signal);
    }
    pace_note_gone(&farm->pace, crew, host);
    return true;
}

static bool take_slot_loss(void *owner, sender_t sender, const void *fields)
{
    farm_t *farm = owner;
    const run_slot_loss_t *loss = fields;
    slot_t *slot = crew_find_slot(&farm->crew, loss->slot);
    if (!slot)
        return false;
    if (loss->signal && !slot->host->is_lent)
        farm->quit_signal = loss->signal;
    crew_lose_grant(&farm->crew, slot, loss->ticket);
    recall(farm, slot, false, loss->signal);
    return true;
}

static bool take_node(void *owner, sender_t sender, const void *node)
{
    farm_t *farm = owner;
    crew_t *crew = &farm->crew;
    if (!crew_add_host(crew, node))
        return false;
    suspects_add_host(farm->suspects);
    rest_add_host(farm->rest);
    summary_add_host(farm->endings.summary);
    activity_add_host(&farm->activity, &crew->hosts[crew->host_count - 1]);
    farm->pace_varies = pace_varies(crew);
    farm->pace = pace_begin(crew);
    return true;
}

static bool take_closure(void *owner, sender_t sender, const void *fields)
{
    farm_t *farm = owner;
    const run_closure_t *closure = fields;
    if (closure->node >= farm->crew.host_count)
        return false;
    crew_set_closed(&farm->crew, &farm->crew.hosts[closure->node], closure->is_closed);
    return true;
}

static bool take_owner(void *owner, sender_t sender, const void *news)
{
    farm_t *farm = owner;
    if (((const run_owner_t *)news)->node >= farm->crew.host_count)
        return false;
    rest_note(farm->rest, news);
    return true;
}

static bool take_note(void *farm, sender_t sender, const void *note)
{
    sdwm_say("%s", ((const client_note_t *)note)->text);
    return true;
}

static bool take_poll(void *farm, sender_t sender, const void *poll)
{
    news_note_poll();
    return true;
}

bool farm_take(farm_t *farm, const frame_t *frame)
{
    static const route_t routes[] = {{&run_replies_type, take_replies},
                                     {&run_grants_type, take_grants},
                                     {&run_refused_type, take_refused},
                                     {&run_loss_type, take_loss},
                                     {&run_owner_type, take_owner},
                                     {&run_slot_loss_type, take_slot_loss},
                                     {&run_node_type, take_node},
                                     {&run_closure_type, take_closure},
                                     {&client_note_type, take_note},
                                     {&status_poll_type, take_poll},
                                     {0}};
    return route_deliver(route_find(routes, frame), farm, (sender_t){0}, frame);
}

// A retry, a trial or a copy needs some other slot than those that the run has.
static void tell_wanted(farm_t *farm)
{
    const crew_t *crew = &farm->crew;
    uint64_t wanted = crew->attempts + (may_start(farm) ? waiting_count(&farm->waiting) : 0);
    if (may_start(farm) && (!STAILQ_EMPTY(&farm->waiting.retries) || suspects_are_pending(farm->suspects)))
        wanted = crew->most_busy;
    else if (crew->copies)
        wanted *= 2;
    wanted = MIN(wanted, crew->most_busy);
    if ((int64_t)wanted != farm->told_wanted)
        farm->parts.send(MSG(run_want, farm->told_wanted = wanted));
}

static double deal(void *owner)
{
    farm_t *farm = owner;
    if (farm->asks)
        return asks_tend(farm->asks, may_start(farm));
    return may_start(farm) ? deal_all(&farm->crew, &farm->waiting) : INFINITY;
}

// Returns when there will be one.
static double look_for_obstacle(farm_t *farm)
{
    crew_t *crew = &farm->crew;
    if (farm->asks || needs_are_equal(crew->needs, (needs_t){0}))
        return INFINITY;
    double latest_s = fit_latest_start_s(&crew->fit, crew->needs);
    *farm->obstacle = '\0';
    if (clock_now_s() < latest_s)
        return latest_s;
    // That no worker is left says more.
    if (crew->alive > 0)
        snprintf(farm->obstacle, sizeof farm->obstacle, "no other command can start: %.200s",
                 fit_explain(&crew->fit, crew->needs));
    return INFINITY;
}

static uint64_t count_waiting(const farm_t *farm)
{
    return waiting_count(&farm->waiting) + (farm->asks ? asks_count(farm->asks) : 0);
}

// A retry, a trial or a lost node's command may be better off on any other node.
static double tend_shrinking(farm_t *farm)
{
    const waiting_t *waiting = &farm->waiting;
    const halt_counts_t *counts = &farm->parts.ledger->counts;
    uint64_t unstarted = count_waiting(farm);
    if (farm->parts.backlog->status != ROWS_END || !STAILQ_EMPTY(&waiting->retries) ||
        !STAILQ_EMPTY(&waiting->held) || suspects_are_pending(farm->suspects))
        unstarted = UINT64_MAX;
    return shrinking_review(farm->shrinking, may_start(farm) ? unstarted : 0,
                            counts->succeeded + counts->failed);
}

double farm_tend(farm_t *farm, bool is_allowed_to_start)
{
    crew_t *crew = &farm->crew;
    waiting_t *waiting = &farm->waiting;
    farm->may_start = is_allowed_to_start;
    crew->has_news |= waiting_release(waiting, clock_now_s());
    double due_s = fmin(waiting_due_s(waiting), endings_tend(&farm->endings));
    due_s = fmin(due_s, look_for_obstacle(farm));
    due_s = fmin(due_s, suspects_review(farm->suspects, may_start(farm)));
    if (farm->pace_varies)
        pace_review(&farm->pace, crew, activity_computing_share(&farm->activity),
                    waiting_count(waiting) + crew->attempts, crew->copies);
    if (farm->shrinking) {
        due_s = fmin(due_s, tend_shrinking(farm));
        shrinking_deal_first(farm->shrinking, deal, farm);
    }
    // An eviction needs to know which slots are left idle, and a node that ends its rest may take work.
    due_s = fmin(due_s, deal(farm));
    if (farm->shrinking)
        due_s = fmin(due_s, tend_shrinking(farm));
    due_s = fmin(due_s, rest_tend(farm->rest, may_start(farm),
                                  waiting_count(waiting) > 0 || !STAILQ_EMPTY(&waiting->retries)));
    if (crew->has_news && !farm->asks)
        due_s = fmin(due_s, deal(farm));
    if (!farm->asks)
        tell_wanted(farm);
    for (uint32_t i = 0; farm->parts.ledger->watches_running && i < crew->slot_count; i++)
        if (slot_running(&crew->slots[i]))
            ledger_note_running(farm->parts.ledger, slot_running(&crew->slots[i]), &crew->slots[i].printed);
    uint64_t ended = farm->parts.ledger->counts.succeeded + farm->parts.ledger->counts.failed;
    return farm->pace_varies ? fmin(due_s, activity_tend(&farm->activity, waiting_count(waiting), ended))
                             : due_s;
}

// The commands on a node that is being drained may yet finish.
farm_state_t farm_state(const farm_t *farm)
{
    const crew_t *crew = &farm->crew;
    return (farm_state_t){.busy_slots = crew->busy,
                          .usable_slots =
                              crew->alive ? crew->alive - suspects_slots_aside(farm->suspects) : crew->busy,
                          .waiting = count_waiting(farm),
                          .quit_signal = farm->quit_signal,
                          .has_lost_node = farm->has_lost_node,
                          .has_set_aside = *suspects_set_aside(farm->suspects),
                          .has_had_commands_cut_off = farm->has_had_commands_cut_off,
                          .obstacle = *farm->obstacle ? farm->obstacle : NULL,
                          .left_out = farm->asks ? asks_left_out(farm->asks) : 0};
}

// Slots for unlike commands have no rates of their own.
double farm_left_s(const farm_t *farm)
{
    const halt_counts_t *counts = &farm->parts.ledger->counts;
    double ended = counts->succeeded + counts->failed;
    if (farm->asks)
        return ended ? count_waiting(farm) * (clock_now_s() - farm->crew.began_s) / ended : 0;
    return dealer_left_s(farm->crew.dealer, count_waiting(farm));
}

void farm_stop(farm_t *farm)
{
    farm->endings.is_stopping = true;
    if (farm->asks)
        asks_tend(farm->asks, false);
    for (slot_t *slot = farm->crew.slots; slot < farm->crew.slots + farm->crew.slot_count; slot++)
        if (slot_running(slot))
            crew_order(&farm->crew, slot, MSG(order_stop));
}

void farm_warn(farm_t *farm, int signal)
{
    for (slot_t *slot = farm->crew.slots; slot < farm->crew.slots + farm->crew.slot_count; slot++)
        if (slot_running(slot))
            crew_order(&farm->crew, slot, MSG(order_warn, signal));
}

void farm_salvage(farm_t *farm)
{
    waiting_t *waiting = &farm->waiting;
    job_list_t *lists[] = {&waiting->held, &waiting->killers, &waiting->returned, &waiting->retries,
                           &waiting->left_out};
    for (size_t i = 0; i < sizeof lists / sizeof(job_list_t *); i++)
        for (job_t *job = STAILQ_FIRST(lists[i]); job; job = STAILQ_NEXT(job, queued))
            ledger_salvage(farm->parts.ledger, job);
}

void farm_give_up(farm_t *farm)
{
    farm->has_had_commands_cut_off = farm->crew.busy > 0;
    for (slot_t *slot = farm->crew.slots; slot < farm->crew.slots + farm->crew.slot_count; slot++)
        endings_recall(&farm->endings, slot, 0, false);
    farm_salvage(farm);
}

// What is still running now will never count.
void farm_close(farm_t *farm, bool is_whole, int signal)
{
    for (const slot_t *slot = farm->crew.slots; slot < farm->crew.slots + farm->crew.slot_count; slot++)
        if (slot_running(slot))
            endings_count_waste(&farm->endings, slot);
    summary_send(farm->endings.summary, (run_close_t){is_whole, signal, suspects_set_aside(farm->suspects),
                                                      .failed = farm->parts.ledger->counts.failed});
}
