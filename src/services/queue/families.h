// SPDX-License-Identifier: GPL-2.0-or-later
// A family is the commands that one command has submitted, with their own families. A wait for all within
// that command waits for these, as a shell's waits for its children.
#ifndef DWM_SERVICES_QUEUE_FAMILIES_H
#define DWM_SERVICES_QUEUE_FAMILIES_H

#include "services/queue/state.h"

typedef struct {
    uint64_t succeeded, failed, cancelled, skipped, broken, unfinished;
} results_t;

struct family {
    family_t *above;            // of its head, until this one is complete
    uint64_t open;              // members that have not ended, or whose own families are not complete
    uint32_t holders;           // besides those
    bool has_head;              // which may submit more
    results_t results, counted; // the second, by its waits
    LIST_HEAD(, command) news;  // the members that are untold
    wait_t *wait;
};

void results_add(results_t *results, queue_result_t result, bool is_unfinished);
results_t results_since(const results_t *results, const results_t *earlier);

// That of the command's children, which is made if need be.
family_t *family_of(command_t *head);
void family_join(command_t *command, command_t *parent);
// With `has_news`, the command stays among its family's until family_forget.
void family_note_end(command_t *command, queue_result_t result, bool has_news);
void family_forget(command_t *command);
void family_drop(family_t *family);

#endif
