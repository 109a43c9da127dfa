// SPDX-License-Identifier: GPL-2.0-or-later
// The folders and environments of the queue's commands. Equal ones are kept once, and like ones as their
// differences, so that a million commands from a loop that exports a variable take little memory.
#ifndef DWM_SERVICES_QUEUE_CALLERS_H
#define DWM_SERVICES_QUEUE_CALLERS_H

#include "common/message.h"

typedef struct callers callers_t;
typedef struct caller caller_t;

callers_t *callers_create(void);
// Only once all callers are dropped.
void callers_destroy(callers_t *callers);
// Of all that are held.
size_t callers_bytes(const callers_t *callers);

// The one who asks is a holder.
caller_t *callers_keep(callers_t *callers, bytes_t bytes);
caller_t *caller_hold(caller_t *caller);
// Takes NULL too.
void caller_drop(caller_t *caller);
// They last until the next call for any caller.
bytes_t caller_bytes(const caller_t *caller);

// A pointer for the holders' use, NULL at first.
void **caller_note(caller_t *caller);
// This node cannot run its commands, as when it lacks the folder.
void caller_shun(caller_t *caller, uint32_t node, const char *reason);
bool caller_shuns(const caller_t *caller, uint32_t node);
// The first of those reasons, or NULL.
const char *caller_trouble(const caller_t *caller);

#endif
