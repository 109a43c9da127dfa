// SPDX-License-Identifier: GPL-2.0-or-later
// Who waits for what, and who is told. A submitted command has news if it has output or has not succeeded.
// One wait tells that, and it is forgotten only when the client has confirmed it.
#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "common/clock.h"
#include "overlay/need.h"
#include "services/queue/families.h"

enum {
    REPORT_PART_BYTES = 64 << 10
};

typedef struct watcher {
    wait_t *wait; // NULL once the command has ended
    LIST_ENTRY(watcher) entry;
} watcher_t;

struct wait {
    client_t *client;
    bool is_cancel, is_last;
    // It is for some ids, or for a family, or else for all.
    watcher_t *watchers;
    size_t watcher_count, pending;
    results_t results;
    family_t *family;
    results_t counted; // by the waits for the same that were over when it began

    command_list_t claimed; // the first is being sent
    off_t place;            // in that one's output
    bool is_sending, has_told_failure;
    command_list_t sent;
    LIST_ENTRY(wait) entry;
};

struct waits {
    LIST_HEAD(, wait) all;
    command_list_t untold;
    // Of the submitted commands.
    uint64_t unended, news, failure_news;
    results_t results, counted; // the second, by the waits for all
    uint32_t last_waits;
};

waits_t *waits_create(void)
{
    waits_t *waits = NEW(waits_t, .unended = 0);
    TAILQ_INIT(&waits->untold);
    return waits;
}

static queue_result_t result_of(const queue_t *queue, uint32_t id)
{
    return queue->entries[id].result;
}

static bool is_failure(const queue_t *queue, const command_t *command)
{
    return result_of(queue, command->id) != QUEUE_SUCCEEDED &&
           result_of(queue, command->id) != QUEUE_CANCELLED;
}

static void claim(wait_t *wait, command_t *command)
{
    if (command->teller || wait->is_cancel)
        return;
    TAILQ_REMOVE(&wait->client->queue->waits->untold, command, entry);
    TAILQ_INSERT_TAIL(&wait->claimed, command, entry);
    command->teller = wait;
}

void waits_note_added(queue_t *queue, command_t *command, command_t *parent)
{
    queue->waits->unended++;
    if (parent)
        family_join(command, parent);
}

void waits_note_end(queue_t *queue, command_t *command)
{
    waits_t *waits = queue->waits;
    queue_result_t result = result_of(queue, command->id);
    bool has_news = !command->is_attached && (result != QUEUE_SUCCEEDED || command->output.first);
    waits->unended -= !command->is_attached;
    if (!command->is_attached || (command->is_unfinished && result == QUEUE_CANCELLED))
        results_add(&waits->results, result, command->is_unfinished);
    if (has_news) {
        TAILQ_INSERT_TAIL(&waits->untold, command, entry);
        waits->news++;
        waits->failure_news += is_failure(queue, command);
    }
    for (watcher_t *watcher = LIST_FIRST(&command->watchers); watcher; watcher = LIST_NEXT(watcher, entry)) {
        watcher->wait->pending--;
        results_add(&watcher->wait->results, result, command->is_unfinished);
        if (has_news)
            claim(watcher->wait, command);
        watcher->wait = NULL;
    }
    if (has_news && command->family && command->family->wait)
        claim(command->family->wait, command);
    family_note_end(command, result, has_news);
    if (!has_news)
        command_destroy(queue, command);
}

typedef struct {
    const queue_t *queue;
    const command_t *waiter;
    bytes_t ids;
} circle_t;

static bool is_waited_for(const void *owner, uint32_t id)
{
    const circle_t *circle = owner;
    if (circle->ids.size == 0)
        return circle->waiter->children && queue_find(circle->queue, id)->family == circle->waiter->children;
    for (wire_reader_t ids = bytes_reader(circle->ids); ids.left > 0;)
        if (wire_get_u64(&ids) == id)
            return true;
    return false;
}

const char *waits_check(const client_t *client, bytes_t ids, bool will_wait, char text[WIRE_TEXT_BYTES])
{
    const queue_t *queue = client->queue;
    for (wire_reader_t reader = bytes_reader(ids); reader.left > 0;) {
        uint64_t id = wire_get_u64(&reader);
        if (id > 0 && id <= queue->last_id)
            continue;
        snprintf(text, WIRE_TEXT_BYTES, "there is no command %" PRIu64, id);
        return text;
    }
    const command_t *waiter = will_wait ? client_parent(client) : NULL;
    uint32_t id = waiter ? planner_find_follower(queue->planner, waiter->id, is_waited_for,
                                                 &(circle_t){queue, waiter, ids})
                         : 0;
    if (!id)
        return NULL;
    if (id == waiter->id)
        snprintf(text, WIRE_TEXT_BYTES, "command %u cannot wait for itself", id);
    else
        snprintf(text, WIRE_TEXT_BYTES, "command %u cannot wait for command %u, which comes after it",
                 waiter->id, id);
    return text;
}

static int compare_ids(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

// An id that is given twice counts once.
static void watch(wait_t *wait, bytes_t list)
{
    queue_t *queue = wait->client->queue;
    wire_reader_t reader = bytes_reader(list);
    wait->watcher_count = list.size / sizeof(uint64_t);
    wait->watchers = need(calloc(wait->watcher_count + 1, sizeof *wait->watchers));
    uint32_t *ids = need(calloc(wait->watcher_count + 1, sizeof *ids));
    for (size_t i = 0; i < wait->watcher_count; i++)
        ids[i] = wire_get_u64(&reader);
    qsort(ids, wait->watcher_count, sizeof *ids, compare_ids);
    for (size_t i = 0; i < wait->watcher_count; i++) {
        if (i > 0 && ids[i] == ids[i - 1])
            continue;
        command_t *command = queue_find(queue, ids[i]);
        if (command && !command->has_ended) {
            wait->watchers[i].wait = wait;
            LIST_INSERT_HEAD(&command->watchers, &wait->watchers[i], entry);
            wait->pending++;
            continue;
        }
        results_add(&wait->results, result_of(queue, ids[i]), false);
        if (command)
            claim(wait, command);
    }
    free(ids);
}

// The family's news is listed with the latest first.
static void watch_family(wait_t *wait, family_t *family)
{
    wait->family = family;
    family->holders++;
    family->wait = wait;
    for (command_t *command = LIST_FIRST(&family->news); command; command = LIST_NEXT(command, sibling)) {
        if (command->teller)
            continue;
        claim(wait, command);
        TAILQ_REMOVE(&wait->claimed, command, entry);
        TAILQ_INSERT_HEAD(&wait->claimed, command, entry);
    }
}

static bool is_pending(const wait_t *wait)
{
    const queue_t *queue = wait->client->queue;
    if (wait->watchers)
        return wait->pending > 0;
    if (wait->family)
        return wait->family->open > 0;
    return (wait->is_last ? queue->unended_count : queue->waits->unended) > 0;
}

void waits_begin(client_t *client, bytes_t ids, bool is_cancel, bool is_last)
{
    waits_t *waits = client->queue->waits;
    wait_t *wait = client->wait = NEW(wait_t, client, is_cancel, .is_last = is_last);
    TAILQ_INIT(&wait->claimed);
    TAILQ_INIT(&wait->sent);
    LIST_INSERT_HEAD(&waits->all, wait, entry);
    waits->last_waits += is_last;
    command_t *parent = is_last ? NULL : client_parent(client);
    if (ids.size > 0 || is_cancel)
        watch(wait, ids);
    else if (parent)
        watch_family(wait, family_of(parent));
    if (!wait->watchers)
        wait->counted = wait->family ? wait->family->counted : waits->counted;
    if (!is_cancel && is_pending(wait))
        client_block(client);
    queue_review_soon(client->queue);
}

static void give_back(waits_t *waits, command_list_t *list)
{
    for (command_t *command; (command = TAILQ_LAST(list, command_list));) {
        TAILQ_REMOVE(list, command, entry);
        TAILQ_INSERT_HEAD(&waits->untold, command, entry);
        command->teller = NULL;
    }
}

static void forget(queue_t *queue, command_list_t *list, command_t *command)
{
    TAILQ_REMOVE(list, command, entry);
    queue->waits->news--;
    queue->waits->failure_news -= is_failure(queue, command);
    family_forget(command);
    command_destroy(queue, command);
}

static void forget_confirmed(wait_t *wait)
{
    for (command_t *command;
         (command = TAILQ_FIRST(&wait->sent)) && command->told_bytes <= wait->client->taken_bytes;)
        forget(wait->client->queue, &wait->sent, command);
}

void waits_abandon(client_t *client)
{
    waits_t *waits = client->queue->waits;
    wait_t *wait = client->wait;
    if (!wait)
        return;
    forget_confirmed(wait);
    give_back(waits, &wait->claimed);
    give_back(waits, &wait->sent);
    for (size_t i = 0; i < wait->watcher_count; i++)
        if (wait->watchers[i].wait)
            LIST_REMOVE(&wait->watchers[i], entry);
    if (wait->family && wait->family->wait == wait)
        wait->family->wait = NULL;
    if (wait->family)
        family_drop(wait->family);
    waits->last_waits -= wait->is_last;
    LIST_REMOVE(wait, entry);
    free(wait->watchers);
    free(wait);
    client->wait = NULL;
}

// Sends one message of it. Returns false and errno if the spool cannot be read.
static bool send_part(wait_t *wait, command_t *command)
{
    static uint8_t data[SPOOL_PIECE_BYTES];
    client_t *client = wait->client;
    if (!wait->is_sending)
        wait->place = command->output.first;
    wait->is_sending = wait->place != 0;
    if (wait->is_sending) {
        queue_output_t output = {command->id, .data = {data}};
        ssize_t size = spool_read(&client->queue->spool, &wait->place, &output.stream, data);
        if (size < 0)
            return false;
        output.data.size = size;
        command_t *taker = client_parent(client);
        if (taker)
            taker->unrepeatable = "had taken the output of others";
        client_send(client, (message_t){&queue_output_type, &output}, queue_output_bytes(&output));
        return true;
    }
    ended_texts_t texts;
    queue_ended_t ended = command_describe(client->queue, command, &texts);
    client_send(client, (message_t){&queue_ended_type, &ended}, queue_ended_bytes(&ended));
    wait->has_told_failure |= ended.result != QUEUE_SUCCEEDED;
    command->told_bytes = client->sent_bytes;
    TAILQ_REMOVE(&wait->claimed, command, entry);
    TAILQ_INSERT_TAIL(&wait->sent, command, entry);
    return true;
}

static bool is_for_all(const wait_t *wait)
{
    return !wait->watchers && !wait->family;
}

static command_t *next_news(wait_t *wait)
{
    command_t *untold = TAILQ_FIRST(&wait->client->queue->waits->untold);
    if (TAILQ_EMPTY(&wait->claimed) && untold && is_for_all(wait))
        claim(wait, untold);
    return TAILQ_FIRST(&wait->claimed);
}

static void answer(client_t *client, queue_waited_t waited)
{
    waits_abandon(client);
    client_send_end(client, (message_t){&queue_waited_type, &waited}, 0);
}

static void print_report(void *json, const report_t *report)
{
    need_room(report_print_json(report, json));
}

static void answer_with_report(client_t *client, queue_waited_t waited)
{
    char *json = NULL;
    size_t size = 0, sent = 0;
    FILE *out = need(open_memstream(&json, &size));
    char *folder = need(strdup(account_folder(client->queue->account)));
    account_report(client->queue->account, print_report, out);
    need_room(fclose(out) == 0);
    for (; size - sent > REPORT_PART_BYTES; sent += REPORT_PART_BYTES)
        client_send(client, MSG(queue_report_part, {json + sent, REPORT_PART_BYTES}), 0);
    usage_wishes_t wishes = usage_wishes(root_launch(client->queue->root));
    waited.is_printed = wishes.is_printed;
    waited.pattern = wishes.pattern;
    waited.folder = folder;
    waited.report = (bytes_t){json + sent, size - sent};
    answer(client, waited);
    free(folder);
    free(json);
}

// Returns when to try again.
static double conclude(wait_t *wait)
{
    client_t *client = wait->client;
    const queue_t *queue = client->queue;
    const results_t *all = wait->watchers ? &wait->results
                           : wait->family ? &wait->family->results
                                          : &queue->waits->results;
    results_t results = results_since(all, &wait->counted);
    queue_waited_t waited = {"",
                             results.succeeded,
                             results.failed,
                             results.cancelled,
                             results.skipped,
                             results.broken,
                             .unfinished = results.unfinished};
    if (wait->is_last && !wait->has_told_failure && results.unfinished == 0)
        waited = (queue_waited_t){.refusal = ""};
    bool gets_report = is_for_all(wait) && !*client->within && queue->unended_count == 0;
    double ready_s = gets_report ? account_close(queue->account) : NAN;
    if (ready_s > clock_now_s())
        return ready_s;
    if (!wait->watchers)
        *(wait->family ? &wait->family->counted : &queue->waits->counted) = *all;
    (isnan(ready_s) ? answer : answer_with_report)(client, waited);
    return INFINITY;
}

static double tend(wait_t *wait)
{
    forget_confirmed(wait);
    for (command_t *command; !client_is_behind(wait->client) && (command = next_news(wait));) {
        if (send_part(wait, command))
            continue;
        char text[WIRE_TEXT_BYTES];
        snprintf(text, sizeof text, "cannot read the output of command %u back from %s: %m", command->id,
                 spool_folder());
        forget(wait->client->queue, &wait->claimed, command);
        answer(wait->client, (queue_waited_t){.refusal = text});
        return INFINITY;
    }
    return is_pending(wait) || !TAILQ_EMPTY(&wait->sent) || next_news(wait) ? INFINITY : conclude(wait);
}

double waits_tend(queue_t *queue)
{
    double due_s = INFINITY;
    for (wait_t *wait = LIST_FIRST(&queue->waits->all), *next; wait; wait = next) {
        next = LIST_NEXT(wait, entry);
        due_s = fmin(due_s, tend(wait));
    }
    return due_s;
}

bool waits_are_closing(const queue_t *queue)
{
    return queue->waits->last_waits > 0;
}

bool waits_are_ending(const queue_t *queue)
{
    const wait_t *wait = LIST_FIRST(&queue->waits->all);
    while (wait && (!wait->client->pause || is_pending(wait)))
        wait = LIST_NEXT(wait, entry);
    return wait;
}

// A family's wait is in a circle only together with another kind.
void waits_break_circle(queue_t *queue)
{
    wait_t *victim = NULL;
    for (wait_t *wait = LIST_FIRST(&queue->waits->all); wait; wait = LIST_NEXT(wait, entry))
        if (wait->client->paused_id && (!victim || (victim->family && !wait->family)))
            victim = wait;
    if (victim)
        answer(victim->client,
               (queue_waited_t){.refusal = "stopped waiting, since the commands wait for each other"});
}

void waits_count(const queue_t *queue, queue_counts_t *counts)
{
    counts->submitted_left = queue->waits->unended;
    counts->unseen = queue->waits->news;
    counts->unseen_failures = queue->waits->failure_news;
}

command_t *waits_first_untold(const queue_t *queue)
{
    return TAILQ_FIRST(&queue->waits->untold);
}
