// SPDX-License-Identifier: GPL-2.0-or-later
// The settings and the nodes' reports, which slurmctld's threads share with the plugin's own. Only
// slurmctld's change the settings or the set of nodes, so they may read those two without the lock.
#ifndef DWM_SELECT_TABLE_H
#define DWM_SELECT_TABLE_H

#include <limits.h>

#include "conf/conf.h"
#include "wire/heartbeat.h"

enum {
    TABLE_MAX_RETIRED = 128
};

// A kind of hardware, as hashes of three descriptions; each is 0 if unknown.
typedef struct {
    uint64_t definition; // the node's CPUs, memory, features and GRES in Slurm
    uint64_t instance;   // its InstanceType
    uint64_t hardware;   // its agent's fingerprint
} table_kind_t;

// A score that its node no longer has, kept for others of the kind.
typedef struct {
    table_kind_t kind;
    double speed[WIRE_PROFILE_COUNT];
    bool is_replaced; // the node came back with the same definition and other hardware
} table_score_t;

typedef struct {
    char *name; // NULL where Slurm has no node
    double stated_speed;
    float stated_gpu_speed; // or 0
    wire_gpus_t *gpus;      // from its last report, however old; NULL if that had none
    double reported_s;      // NAN if it never has
    wire_status_t status;   // the last one, however old
    uint64_t counter, handshakes;
    uint8_t key[WIRE_KEY_BYTES];
    table_kind_t measured_on; // of the scores in `status`
    // What Slurm last said of it. A node that is booting counts as asleep.
    uint64_t definition, instance;
    bool is_cloud, is_asleep;
    bool has_kind_speed; // it lacks a score of its own, or will probably boot on other hardware
    float kind_speed[WIRE_PROFILE_COUNT];
} table_node_t;

// How far a node, or its GPUs, are from having a score.
typedef enum {
    TABLE_SCORED,   // or there is nothing to score
    TABLE_PENDING,  // its agent last said that a first benchmark is to come
    TABLE_UNSCORED, // that failed, or no agent has reported
} table_scoring_t;

// What the plugin's threads need of slurm.conf, which changes under them.
typedef struct {
    wire_auth_t auth;
    char speeds_path[PATH_MAX];
    unsigned port, slurmd_user;
    bool private_nodes;
} table_site_t;

typedef struct {
    conf_t conf;
    table_site_t site;
    table_node_t *nodes; // by Slurm's index
    size_t count;
    double started_s;
    double first_score_s;                     // when a node or its GPUs last got a score, having had none
    table_score_t retired[TABLE_MAX_RETIRED]; // oldest first
    size_t retired_count;
} table_t;

// Reads dwm.conf and Slurm's settings.
void table_configure(conf_complain_f *complain);
// Keeps the reports of the names that stay. If memory runs out, leaves no nodes and returns false.
bool table_set_nodes(size_t count, const char *(*name_of)(size_t index));

// Nothing that can block may happen under this lock: the scheduler waits for it.
table_t *table_lock(void);
void table_unlock(void);
// Takes the lock itself.
table_site_t table_site(void);

// These need the lock. The first returns NULL for an unknown name.
table_node_t *table_find(const char *name);
// The node's figures: unknown if its report is stale, and with the speed that dwm.conf states, that of its
// kind, or its last if it sleeps.
wire_status_t table_status(const table_node_t *node, double now_s);
// Its stated speed, or its last benchmark however old.
double table_benchmark(const table_node_t *node, wire_profile_t profile);
// Its GPUs, with the score that dwm.conf states, and no load if its report is stale.
void table_gpus(const table_node_t *node, double now_s, wire_gpus_t *gpus);
// NAN if none has a score.
float table_fastest_gpu(const table_node_t *node);
// Takes in a report.
void table_set_report(table_node_t *node, const wire_status_t *status, const wire_gpus_t *gpus);
// Keeps the node's score, if it has one, for others of its kind.
void table_retire_score(const table_node_t *node, bool is_replaced);
void table_add_retired(const table_score_t *score);
// If memory runs out, the node is left without.
void table_set_gpus(table_node_t *node, const wire_gpus_t *gpus);

#endif
