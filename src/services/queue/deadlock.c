// SPDX-License-Identifier: GPL-2.0-or-later
// Commands that wait for others keep their memory and GPUs, so a ready command may find no room although
// nothing runs. Then one has to be given up.
#include <math.h>

#include "common/clock.h"
#include "services/queue/state.h"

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
        endings_conclude(queue, victim ? victim : queue_find(queue, queue->roomless), QUEUE_BROKEN, NULL,
                         "not started: commands that wait for others hold the memory or GPUs that it needs",
                         NULL);
}

double deadlock_tend(queue_t *queue, bool has_held)
{
    double now_s = clock_now_s();
    if (!queue->roomless || has_held || !executors_are_stuck(queue->executors) || waits_are_ending(queue)) {
        queue->stuck_since_s = 0;
        return INFINITY;
    }
    if (!queue->stuck_since_s) {
        queue->stuck_since_s = now_s;
        resolve(queue, false);
    } else if (now_s >= queue->stuck_since_s + PATIENCE_S) {
        queue->stuck_since_s = now_s;
        resolve(queue, true);
    }
    return queue->stuck_since_s + PATIENCE_S;
}
