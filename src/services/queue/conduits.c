// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/queue/conduits.h"

#include "overlay/need.h"

conduit_t *conduit_take(queue_t *queue, const command_t *command, const channel_user_t *functions)
{
    conduit_t *conduit = command->is_attached ? NULL : *caller_note(command->caller);
    if (!conduit) {
        conduit = NEW(conduit_t, .queue = queue);
        run_setup_t setup = {.caller = caller_bytes(command->caller), .is_live = command->is_attached};
        conduit->channel = channel_open(queue->executors, setup, functions, conduit);
        if (!command->is_attached) {
            conduit->caller = caller_hold(command->caller);
            *caller_note(command->caller) = conduit;
        }
    }
    conduit->users++;
    return conduit;
}

void conduit_release(conduits_t *idle, conduit_t *conduit)
{
    if (--conduit->users > 0 || conduit->is_listed)
        return;
    conduit->is_listed = true;
    SLIST_INSERT_HEAD(idle, conduit, entry);
}

void conduits_sweep(conduits_t *idle)
{
    for (conduit_t *conduit; (conduit = SLIST_FIRST(idle));) {
        SLIST_REMOVE_HEAD(idle, entry);
        conduit->is_listed = false;
        if (conduit->users > 0)
            continue;
        channel_close(conduit->channel);
        if (conduit->caller)
            *caller_note(conduit->caller) = NULL;
        caller_drop(conduit->caller);
        free(conduit);
    }
}
