// SPDX-License-Identifier: GPL-2.0-or-later
// What the files of the stand-in share. Each calls only those before it: fake_time.c, fake_link.c,
// fake_root.c, fake_node.c, fake.c.
#ifndef DWM_TESTS_SERVICES_FAKE_PARTS_H
#define DWM_TESTS_SERVICES_FAKE_PARTS_H

#include "fake.h"

enum {
    FAKE_MOST_SERVICES = 24
};

// It stands for one broker's life.
struct reactor {
    bool is_dead;
};

// Zeroed memory that is never freed, and stays reachable for the leak check.
void *fake_keep(size_t bytes);

// fake_time.c
void fake_time_reset(void);
// Fires the earliest timer up to that time, or else moves the clock there and returns false.
bool fake_time_fire(double until_s);
void fake_time_poll(void);

// fake_link.c. An end with a NULL reactor is the test's.
void fake_links_reset(void);
link_t *fake_link_pair(reactor_t *near, reactor_t *far);
link_t *fake_link_peer(const link_t *link);
// Returns whether anything has moved.
bool fake_links_deliver(void);

// fake_root.c. The root always keeps the members, but has services only if it is not played.
void fake_root_open(const fake_step_t *step, const launch_t *launch);
void fake_root_admit(uint32_t id, const node_facts_t *facts, link_t *link);
void fake_root_set_endpoint(uint32_t id, const char *endpoint);
void fake_root_part(uint32_t id, member_state_t state, bool is_silent);
void fake_root_take_guest(link_t *link);
link_t *fake_root_add_client(void);
void fake_root_trouble(const char *reason);
bool fake_root_wants_watch(void);
bool fake_root_end(void);

// fake_node.c
void fake_node_open(const fake_step_t *step, const launch_t *launch);
void fake_node_take_guest(node_t *node, link_t *link);
link_t *fake_node_add_task(node_t *node, uint32_t task);
link_t *fake_node_add_caller(node_t *node);
void fake_node_lose_root(node_t *node, const char *reason);
// Returns whether its watch has changed.
bool fake_node_tend(node_t *node, bool root_watches);

#endif
