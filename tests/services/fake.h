// SPDX-License-Identifier: GPL-2.0-or-later
// A stand-in for the overlay, the reactor and the clock, under the real services. A whole step lives in one
// process, and nothing happens in it until a test acts or lets time pass.
//
// A test plays the tasks and the clients, and may play the nodes or the root. It holds one end of a link for
// each, and what the services send waits there. link_pause on such an end makes a slow reader.
#ifndef DWM_TESTS_SERVICES_FAKE_H
#define DWM_TESTS_SERVICES_FAKE_H

#include "../unit/unit.h"
#include "broker/services.h"

enum {
    FAKE_MOST_NODES = 8,
    FAKE_MOST_TASKS = 4, // on a node
    FAKE_JOB = 7,
    FAKE_SILENCE_TICKS = 5, // of a second each
};

typedef enum {
    FAKE_WHOLE,       // the test fails if one half refuses a message of the other
    FAKE_ROOT_ALONE,  // the test plays the nodes
    FAKE_NODES_ALONE, // and here the root
} fake_halves_t;

// Nodes are named n0, n1 and so on, and ranks count through them in order.
typedef struct {
    uint32_t nodes, tasks; // the second on each node
    fake_halves_t halves;
    bool is_bare;    // the test adds the services
    bool joins_late; // the test calls fake_join
    launch_starter_t starter;
    bool is_shared;
    uint32_t memory_mib, connections;
    double speeds[FAKE_MOST_NODES]; // 0 for 1
    const char *report;             // NULL for none
    const char *output;             // srun's --output, if it is known
    bool has_labels;
} fake_step_t;

// What lies outside the brokers. A test may change it at any time.
typedef struct {
    wire_owner_t owners[FAKE_MOST_NODES];
    int listen_error, bell_error; // an errno for any listening, and for ringing the workers' bell
    bool is_found_at_once;        // by the client, which then gives up the bell
    bool has_firewall;            // between any two brokers, but for the tree
    pid_t task_pid;               // of every task

    // What the services have done to it.
    char listened[WIRE_TEXT_BYTES], rung[WIRE_TEXT_BYTES]; // the first is "" unless the root listens
    unsigned regroupings, refreshes;
    link_t *call; // the callee's end of the last call between brokers
} fake_outside_t;

extern fake_outside_t fake_outside;

// Begins a new step. The services have no destructors, so earlier steps stay in memory.
void fake_open(fake_step_t step);
// The number of nodes comes first, and then that of the tasks.
#define OPEN(...) fake_open((fake_step_t){.nodes = __VA_ARGS__})
const fake_step_t *fake_step(void);

// Delivers messages and fires the timers that are due, until nothing moves. All that acts below ends with it.
void fake_settle(void);
void fake_pass(double seconds);
// Waits in real time for a descriptor that a service watches.
void fake_await_input(void);
// That are running in any living broker, the ticks of a watch included.
unsigned fake_timers(void);

// The root.

root_t *fake_root(void);
const services_t *fake_services(void);
void fake_join(uint32_t id);
void fake_leave(uint32_t id);
// The node's broker stops dead, and all its links close.
void fake_lose(uint32_t id, bool is_silent);
void fake_trouble(const char *reason);
link_t *fake_client(void);
// Ends the step, and gives its report.
const report_t *fake_end(bool *has_failed);
// Of any record, so far.
const report_t *fake_report(record_t *record);

// The nodes.

node_t *fake_node(uint32_t id);
link_t *fake_task(uint32_t id, uint32_t task);
// A process that calls the node's broker, and is neither a task nor a client.
link_t *fake_caller(uint32_t id);
// The launcher has seen the rank exit.
void fake_exit(uint32_t rank);
void fake_lose_root(uint32_t id, const char *reason);
bool fake_node_is_busy(uint32_t id);

// The two ends of a node's stream to the root: to play one, or to delay it with link_pause.
link_t *fake_nodes_end(uint32_t id);
link_t *fake_roots_end(uint32_t id);

// A test's end of a link.

void fake_say(link_t *link, message_t message);
#define SAY(link, ...) fake_say(link, MSG(__VA_ARGS__))
// Takes the oldest waiting message of the type, or gives NULL. Its fields last.
const void *fake_take(link_t *link, const message_type_t *type);
#define TAKE(link, name) ((const name##_t *)fake_take(link, &name##_type))
// Likewise, but fails the test if there is none.
const void *fake_hear(link_t *link, const message_type_t *type, const char *file, int line);
#define HEAR(link, name) ((const name##_t *)fake_hear(link, &name##_type, __FILE__, __LINE__))
// Takes all of the type, and returns how many there were.
unsigned fake_take_all(link_t *link, const message_type_t *type);
#define COUNT(link, name) fake_take_all(link, &name##_type)

// The last that has come with a message.
int fake_descriptor(const link_t *link);
void fake_hang_up(link_t *link);
// Whether the other end has closed.
bool fake_is_cut(const link_t *link);

#endif
