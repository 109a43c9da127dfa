// SPDX-License-Identifier: MIT
// The brokers that this process starts where the SPANK plugin has not. A false result follows an error.
#ifndef DWM_LIBDWM_BROKERS_H
#define DWM_LIBDWM_BROKERS_H

#include <stdbool.h>
#include <stdint.h>

#include "wire/protocol.h"

typedef struct {
    char endpoint[WIRE_TEXT_BYTES];
    uint8_t secret[WIRE_SECRET_BYTES];
} brokers_root_t;

typedef struct {
    brokers_root_t root;
    uint32_t nodes, ranks;
    uint32_t id, tasks, first_rank; // of this node
    const char *wireup;             // for the report
    const char *report;             // as DWM_REPORT
    bool one_program;               // the brokers outlive this process until the program is over
} brokers_plan_t;

// Looks for dwm-broker.
bool brokers_find(void);

// Each opens the socket of a broker that brokers_start will start, so that its address can be given out.
bool brokers_listen_as_root(bool across_nodes, brokers_root_t *root);
bool brokers_listen_as_node(char name[WIRE_TEXT_BYTES]);
bool brokers_start(const brokers_plan_t *plan);

// Tells the node's broker that a task has ended.
void brokers_note_exit(uint32_t rank);
// Tells them to go, and waits until they have.
void brokers_stop(void);
// In a forked child: lets go of them.
void brokers_forget(void);

#endif
