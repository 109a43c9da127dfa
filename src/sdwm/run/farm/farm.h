// SPDX-License-Identifier: GPL-2.0-or-later
// A run's commands on their way to its slots and back. It does no I/O of its own: it takes the root's
// messages, sends through a function, and settles commands with the ledger.
#ifndef DWM_SDWM_RUN_FARM_FARM_H
#define DWM_SDWM_RUN_FARM_FARM_H

#include "sdwm/run/input/backlog.h"
#include "sdwm/run/ledger/ledger.h"

typedef struct farm farm_t;

// All of these must last.
typedef struct {
    const options_t *options;
    ledger_t *ledger;
    backlog_t *backlog;
    history_t *past; // for --longest-first; the farm frees it
    void (*send)(message_t message);
    bool is_local;
    const char *title; // the run's command, if the root is to get news for sdwm status; only needed at first
} farm_parts_t;

typedef struct {
    uint32_t busy_slots;
    uint32_t usable_slots; // whose workers live, on nodes that are not set aside
    uint64_t waiting;      // commands that no slot has had yet
    int quit_signal;       // the latest that made a worker quit
    bool has_lost_node, has_set_aside;
    bool has_had_commands_cut_off; // by farm_give_up
    const char *obstacle;          // why no command can start, as in "since ..."; or NULL
    uint64_t left_out;             // commands with needs of their own that will not start
} farm_state_t;

// NULL if the roster is malformed.
farm_t *farm_create(const farm_parts_t *parts, const run_roster_t *roster);
// Dies if a command that has been read fits no node.
void farm_check_needs(farm_t *farm);
// No command starts whose time would pass this moment.
void farm_set_end(farm_t *farm, double end_s);
// Returns false for a message that is malformed or out of place.
bool farm_take(farm_t *farm, const frame_t *frame);
// Deals what is due. Returns when it is next due, if nothing else happens.
double farm_tend(farm_t *farm, bool may_start);

farm_state_t farm_state(const farm_t *farm);
// At the recent rates, the time until no command waits.
double farm_left_s(const farm_t *farm);

// Has the workers end the running commands, which get time to save their state. None starts after this.
void farm_stop(farm_t *farm);
// Has the running commands sent a signal such as SIGUSR1.
void farm_warn(farm_t *farm, int signal);
// For a run that is stopping: delivers what the commands that are back had printed.
void farm_salvage(farm_t *farm);
// The same for those that are not.
void farm_give_up(farm_t *farm);
// Sends the `run_close`.
void farm_close(farm_t *farm, bool is_whole, int signal);

#endif
