// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/queue/families.h"

#include "overlay/need.h"

void results_add(results_t *results, queue_result_t result, bool is_unfinished)
{
    results->succeeded += result == QUEUE_SUCCEEDED;
    results->failed += result == QUEUE_FAILED || result == QUEUE_TIMED_OUT;
    results->cancelled += result == QUEUE_CANCELLED && !is_unfinished;
    results->unfinished += result == QUEUE_CANCELLED && is_unfinished;
    results->skipped += result == QUEUE_SKIPPED;
    results->broken += result == QUEUE_BROKEN;
}

results_t results_since(const results_t *results, const results_t *earlier)
{
    return (results_t){results->succeeded - earlier->succeeded, results->failed - earlier->failed,
                       results->cancelled - earlier->cancelled, results->skipped - earlier->skipped,
                       results->broken - earlier->broken,       results->unfinished - earlier->unfinished};
}

static void add_all(results_t *sum, const results_t *more)
{
    sum->succeeded += more->succeeded;
    sum->failed += more->failed;
    sum->cancelled += more->cancelled;
    sum->unfinished += more->unfinished;
    sum->skipped += more->skipped;
    sum->broken += more->broken;
}

family_t *family_of(command_t *head)
{
    if (!head->children)
        head->children = NEW(family_t, .above = head->family, .has_head = true);
    return head->children;
}

void family_join(command_t *command, command_t *parent)
{
    command->family = family_of(parent);
    command->family->open++;
}

static void free_if_unused(family_t *family)
{
    if (!family->has_head && family->open == 0 && family->holders == 0)
        free(family);
}

// A family that is complete closes its head's place in the one above, so each is visited once.
static void complete(family_t *family)
{
    while (family && !family->has_head && family->open == 0) {
        family_t *above = family->above;
        if (above) {
            add_all(&above->results, &family->results);
            above->open--;
        }
        family->above = NULL;
        free_if_unused(family);
        family = above;
    }
}

void family_note_end(command_t *command, queue_result_t result, bool has_news)
{
    family_t *family = command->family, *children = command->children;
    command->children = NULL;
    if (family)
        results_add(&family->results, result, command->is_unfinished);
    if (family && has_news) {
        LIST_INSERT_HEAD(&family->news, command, sibling);
        family->holders++;
    } else {
        command->family = NULL;
    }
    if (children)
        children->has_head = false;
    else if (family)
        family->open--;
    complete(children ? children : family);
}

void family_drop(family_t *family)
{
    family->holders--;
    free_if_unused(family);
}

void family_forget(command_t *command)
{
    if (!command->family)
        return;
    LIST_REMOVE(command, sibling);
    family_drop(command->family);
}
