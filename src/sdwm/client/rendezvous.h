// SPDX-License-Identifier: GPL-2.0-or-later
// How a client comes by its brokers. Their root listens on a name, and whoever holds that name's bell is
// starting them. So of many clients that come at once, one starts them and the others wait for the bell to
// go.
#ifndef DWM_SDWM_CLIENT_RENDEZVOUS_H
#define DWM_SDWM_CLIENT_RENDEZVOUS_H

#include "overlay/parcel.h"

// What has come of the last try at starting them.
typedef enum {
    START_FIRST,
    START_WITHOUT_BROKERS, // the tasks found none, and ended: the plugin is missing
    START_FAILED,
} start_try_t;

// Starts a job's brokers. The functions are those of a rendezvous_t, and get no owner.
typedef struct {
    bool (*start)(void *unused, const char *name, start_try_t last);
    void (*on_wait)(void *unused);
} starter_t;

typedef struct {
    const char *name; // of a job's brokers; NULL for some of the client's own
    // Forks the subprocess that starts the workers, or opens the line, and returns true; or false to give up.
    bool (*start)(void *owner, const char *name, start_try_t last);
    void (*on_wait)(void *owner); // optional: a few times a second while they start
    void *owner;
    message_t request;
} rendezvous_t;

// The name by which the processes of this job find its brokers.
const char *rendezvous_name_of_job(void);
// A socket to the root or the node's broker of that name; -1 if this host has neither.
int rendezvous_connect(const char *name);
// The listening bell of that name; -1 if another process of the user has it.
int rendezvous_take_bell(const char *name);

// Opens the line, to the root or else to this node's broker. Sends the request, and returns the root's first
// answer, which the caller drops. NULL if none has come: after a signal, a refusal, or a failure to start
// them.
parcel_t *rendezvous_call(const rendezvous_t *rendezvous);
// The same with the broker of the caller's own task, and a limit on the wait.
parcel_t *rendezvous_call_node(const char *broker, message_t request, double until_s);
// The same on a line that is open.
parcel_t *rendezvous_ask(message_t request, double until_s);

#endif
