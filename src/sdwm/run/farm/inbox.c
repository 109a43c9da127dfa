// SPDX-License-Identifier: GPL-2.0-or-later
// Takes the root's messages: replies, grants, losses and new nodes.
#include "overlay/route.h"
#include "sdwm/client/common.h"
#include "sdwm/run/farm/deal.h"
#include "sdwm/run/farm/news.h"
#include "sdwm/run/farm/state.h"

// For a dead worker's guard to kill what its command had started; and for a signal that made one quit to
// reach the others, who should not start its command first.
static const double GUARD_S = 0.5;

enum {
    CONFIRM_BYTES = 128 << 10 // less than the root lets wait under any cap
};

static slot_t *slot_of(farm_t *farm, sender_t sender)
{
    return &farm->crew.slots[sender.id];
}

static void ask_for_more(farm_t *farm, slot_t *slot)
{
    if (!slot_running(slot))
        pace_note_idle(&farm->pace, &farm->crew, slot->host);
    crew_ask(&farm->crew, slot);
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
    if (farm_may_start(farm) && !STAILQ_EMPTY(&farm->waiting.retries))
        deal_retry_to(&farm->crew, &farm->waiting, slot);
    ask_for_more(farm, slot);
    return true;
}

static bool take_back(farm_t *farm, slot_t *slot, uint64_t number)
{
    if (!endings_take_back(&farm->endings, slot, number))
        return false;
    if (STAILQ_EMPTY(&slot->attempts))
        ask_for_more(farm, slot);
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
