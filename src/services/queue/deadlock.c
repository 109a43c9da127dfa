// SPDX-License-Identifier: GPL-2.0-or-later
// Commands that wait for others keep their memory and GPUs, so a ready command may find no room although
// nothing runs. Then one has to be given up. Commands may also wait for each other, and then one wait has to.
#include <math.h>

#include "common/clock.h"
#include "services/queue/families.h"

// A command within which a run waits may be between two of that run's commands.
static const double PATIENCE_S = 2;

static bool is_shunned(const void *command, uint32_t node)
{
    return caller_shuns(((const command_t *)command)->caller, node);
}

static bool has_parent(const command_t *command)
{
    return command->family || (command->client && command->client->pause);
}

// Its parent cannot go on before it has ended.
static bool is_awaited_with(const command_t *command, const family_t *family)
{
    return family && command->family == family && (family->wait || !LIST_EMPTY(&command->watchers));
}

// With its siblings, or each would take a turn of its own. An end skips only later commands.
static void give_up(queue_t *queue, command_t *victim)
{
    const family_t *family = is_awaited_with(victim, victim->family) ? victim->family : NULL;
    for (command_t *command = victim, *earlier; command; command = earlier) {
        earlier = TAILQ_PREV(command, command_list, entry);
        while (earlier &&
               !(is_awaited_with(earlier, family) && planner_is_ready(queue->planner, earlier->id)))
            earlier = TAILQ_PREV(earlier, command_list, entry);
        endings_conclude(queue, command, QUEUE_BROKEN, NULL,
                         "not started: commands that wait for others hold the memory or GPUs that it needs; "
                         "ask for less in the waiting ones",
                         NULL);
    }
}

// The planner passes over a smaller command that is behind a like one, so it is told of any that fits.
// Failing that, to give up a command's child lets that command go on, and free its room for the others.
static void resolve(queue_t *queue, bool may_give_up)
{
    command_t *victim = NULL;
    for (command_t *command = TAILQ_LAST(&queue->unended, command_list); command;
         command = TAILQ_PREV(command, command_list, entry)) {
        if (!planner_is_ready(queue->planner, command->id))
            continue;
        if (executors_find(queue->executors, command->needs, is_shunned, command) != EXECUTORS_NO_NODE) {
            if (planner_hasten(queue->planner, command->id))
                queue_review_soon(queue);
            return;
        }
        if (!victim && has_parent(command))
            victim = command;
    }
    if (may_give_up)
        give_up(queue, victim ? victim : queue_find(queue, queue->roomless));
}

// If none is ready and each that runs waits for another, none can ever end.
static bool have_circle(const queue_t *queue)
{
    const attempt_t *attempt = attempts_first_running(queue);
    if (!attempt || planner_ready_count(queue->planner) > 0)
        return false;
    while (attempt && attempt->pauses > 0)
        attempt = LIST_NEXT(attempt, entry);
    if (attempt)
        return false;
    const client_t *client = LIST_FIRST(&queue->client_list);
    while (client && !client->last_word)
        client = LIST_NEXT(client, entry);
    return !client;
}

double deadlock_tend(queue_t *queue, bool has_held)
{
    double now_s = clock_now_s();
    bool is_stuck = queue->roomless ? executors_are_stuck(queue->executors) : have_circle(queue);
    if (!is_stuck || has_held || waits_are_ending(queue)) {
        queue->stuck_since_s = 0;
        return INFINITY;
    }
    bool is_due = queue->stuck_since_s && now_s >= queue->stuck_since_s + PATIENCE_S;
    if (queue->stuck_since_s && !is_due)
        return queue->stuck_since_s + PATIENCE_S;
    queue->stuck_since_s = now_s;
    if (queue->roomless)
        resolve(queue, is_due);
    else if (is_due)
        waits_break_circle(queue);
    return now_s + PATIENCE_S;
}
