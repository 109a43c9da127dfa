// SPDX-License-Identifier: GPL-2.0-or-later
// Commands that give up their CPUs while they wait for others.
#include "overlay/need.h"
#include "services/executors/state.h"

struct pause {
    executors_t *executors;
    grant_t *slot;   // NULL once its command is over
    uint64_t number; // of that command
    bool is_over;
    pause_t *next; // on the slot's node

    void (*on_resumed)(void *owner); // while it is among those that are resuming
    void *owner;
    LIST_ENTRY(pause) entry;
};

static pause_t **list_of(executors_t *executors, const grant_t *slot)
{
    return &executors->nodes[slot->booking->node].pauses;
}

pause_t *executors_pause(executors_t *executors, grant_t *slot, uint64_t number)
{
    pause_t **list = list_of(executors, slot);
    *list = NEW(pause_t, executors, slot, number, .next = *list);
    grants_pause(executors->grants, slot);
    executors_review_soon(executors);
    return *list;
}

static void resume_if_free(executors_t *executors, grant_t *slot)
{
    for (const pause_t *pause = *list_of(executors, slot); pause; pause = pause->next)
        if (pause->slot == slot && !pause->is_over)
            return;
    grants_resume(executors->grants, slot);
}

static void end(pause_t *pause)
{
    bool was_over = pause->is_over;
    pause->is_over = true;
    if (was_over || !pause->slot)
        return;
    resume_if_free(pause->executors, pause->slot);
    executors_review_soon(pause->executors);
}

void pause_resume(pause_t *pause, void (*on_resumed)(void *owner), void *owner)
{
    end(pause);
    if (!pause->on_resumed)
        LIST_INSERT_HEAD(&pause->executors->resuming, pause, entry);
    pause->on_resumed = on_resumed;
    pause->owner = owner;
    executors_review_soon(pause->executors);
}

void pause_free(pause_t *pause)
{
    end(pause);
    if (pause->on_resumed)
        LIST_REMOVE(pause, entry);
    if (pause->slot) {
        pause_t **link = list_of(pause->executors, pause->slot);
        while (*link != pause)
            link = &(*link)->next;
        *link = pause->next;
    }
    free(pause);
}

// One that was queued behind a paused command may have been handed back, or have begun and need the CPUs.
void pauses_end(executors_t *executors, grant_t *slot, bool has_more)
{
    if (!slot->has_paused)
        return;
    for (pause_t **link = list_of(executors, slot), *pause; (pause = *link);) {
        if (pause->slot != slot || held_has(executors, slot, pause->number)) {
            link = &pause->next;
            continue;
        }
        pause->slot = NULL;
        *link = pause->next;
    }
    if (has_more)
        resume_if_free(executors, slot);
}

// A user's function may free any pause.
void pauses_review(executors_t *executors)
{
    for (pause_t *pause = LIST_FIRST(&executors->resuming); pause;) {
        if (!pause->on_resumed || (pause->slot && pause->slot->booking->state == BOOKING_RESUMING)) {
            pause = LIST_NEXT(pause, entry);
            continue;
        }
        void (*on_resumed)(void *owner) = pause->on_resumed;
        LIST_REMOVE(pause, entry);
        pause->on_resumed = NULL;
        on_resumed(pause->owner);
        pause = LIST_FIRST(&executors->resuming);
    }
}
