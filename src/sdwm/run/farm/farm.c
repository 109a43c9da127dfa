// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/farm.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/clock.h"
#include "sdwm/client/common.h"
#include "sdwm/run/farm/deal.h"
#include "sdwm/run/farm/news.h"
#include "sdwm/run/farm/state.h"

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

// A retry, a trial or a copy needs some other slot than those that the run has.
static void tell_wanted(farm_t *farm)
{
    const crew_t *crew = &farm->crew;
    uint64_t wanted = crew->attempts + (farm_may_start(farm) ? waiting_count(&farm->waiting) : 0);
    if (farm_may_start(farm) &&
        (!STAILQ_EMPTY(&farm->waiting.retries) || suspects_are_pending(farm->suspects)))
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
        return asks_tend(farm->asks, farm_may_start(farm), activity_computing_share(&farm->activity));
    return farm_may_start(farm) ? deal_all(&farm->crew, &farm->waiting) : INFINITY;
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
    return shrinking_review(farm->shrinking, farm_may_start(farm) ? unstarted : 0,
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
    due_s = fmin(due_s, suspects_review(farm->suspects, farm_may_start(farm)));
    if (farm->pace_varies && !farm->asks)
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
    due_s = fmin(due_s, rest_tend(farm->rest, farm_may_start(farm),
                                  waiting_count(waiting) > 0 || !STAILQ_EMPTY(&waiting->retries)));
    if (crew->has_news && !farm->asks)
        due_s = fmin(due_s, deal(farm));
    if (!farm->asks)
        tell_wanted(farm);
    for (uint32_t i = 0; farm->parts.ledger->watches_running && i < crew->slot_count; i++)
        if (slot_running(&crew->slots[i]))
            ledger_note_running(farm->parts.ledger, slot_running(&crew->slots[i]), &crew->slots[i].printed);
    uint64_t ended = farm->parts.ledger->counts.succeeded + farm->parts.ledger->counts.failed;
    bool withholds = farm->asks ? asks_have_floor(farm->asks) : crew->busy < crew->granted;
    return farm->pace_varies
               ? fmin(due_s, activity_tend(&farm->activity, count_waiting(farm), ended, withholds))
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
        asks_tend(farm->asks, false, 1);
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
