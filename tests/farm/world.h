// SPDX-License-Identifier: GPL-2.0-or-later
// A job in simulated time. The real farm and the real grants exchange real messages; the root's routing, the
// workers, the list and the ledger are stand-ins. Node 0 is called n0, and commands count from 1.
#ifndef DWM_TESTS_FARM_WORLD_H
#define DWM_TESTS_FARM_WORLD_H

#include "sdwm/run/farm/farm.h"

// After which the root gives a node up. The node itself kills its commands half as long after that.
static const double WORLD_SILENCE_S = 8;

typedef struct { // NOLINT(clang-analyzer-optin.performance.Padding): most tests give only the first two
    uint32_t tasks;
    double speed;
    uint32_t cpus;   // of its quota; it has one for each task
    uint32_t lent_s; // for how long, if it is not there until world_lend. Those come last.
} world_node_t;

typedef struct {
    uint64_t number;
    uint32_t node, earlier_starts;
} start_t;

// What a command does once it has started.
typedef struct {
    double work_s; // at speed 1
    int status, cut_by;
    bool sleeps; // so that the node's speed does not matter
    bool kills_worker;
} conduct_t;

typedef struct {
    uint64_t commands;
    options_t options;                   // with no `tries`, one
    conduct_t (*conduct)(start_t start); // NULL for commands that succeed after `work_s`
    needs_t (*needs)(uint64_t number);   // NULL for those of the options
    double work_s;
    double arrival_s; // between commands, if the list is a stream
    const char *text; // of every command, in place of such as "c7"
    bool prints;      // each start prints its node's name
    const char *log;  // the text of one, for --longest-first; number 7 is the command "c7"
} plan_t;

// What has become of a command.
typedef struct {
    uint32_t starts, failures, kills;
    uint32_t running, most_running; // at once
    uint32_t first_node;
    double first_start_s, last_start_s;

    uint32_t settled, node; // how often, and where
    ending_t ending;
    char printed[8];
} fate_t;

typedef struct {
    plan_t plan;
    fate_t *fates; // by number
    farm_t *farm;
    ledger_t ledger;
    uint32_t running, most_running, most_job_slot;
    bool is_over;
    double over_s;
    wire_writer_t summary; // the frame of its `run_close`
    char said[1024];       // to the user
} run_t;

// The program that uses the world defines this. It is told why the farm has died, or which rule it has
// broken.
_Noreturn void world_fail(const char *reason);

// Ends the last one. `hop_s` is a message's time to or from the root.
void world_begin(const world_node_t *nodes, uint32_t count, double hop_s);
// The run lasts as long as the process, as a farm does.
run_t *world_start(plan_t plan);
double world_now_s(void);
void world_pass(double time_s);
// Returns false if the run is not over within that time.
bool world_finish(const run_t *run, double patience_s);

// With a signal it quits, and without one it dies.
void world_lose_worker(uint32_t node, uint32_t task, int signal);
// The root has just given it up.
void world_lose_node(uint32_t node);
// While a node's owner needs it, the commands there crawl.
void world_set_owner(uint32_t node, bool is_needed);
// Adds the next node that is lent.
void world_lend(void);
// A closed node gets no more commands.
void world_set_closed(uint32_t node, bool is_closed);
// As after SIGSTOP: the client takes and sends nothing for so long.
void world_freeze(run_t *run, double time_s);
// As after SIGTERM. The client gives up on its commands after `patience_s`.
void world_stop(run_t *run, double patience_s);
// Gives the client a message at once, as if from the root. Returns whether the farm accepts it.
bool world_tell(run_t *run, message_t message);

#endif
