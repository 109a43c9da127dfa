// SPDX-License-Identifier: GPL-2.0-or-later
// DWM's settings. A mistake is reported with its file and line, and costs only that setting.
#ifndef DWM_CONF_CONF_H
#define DWM_CONF_CONF_H

#include <stdio.h>

#include "place/request.h"

// Gets each mistake as one line. NULL ignores them.
typedef void conf_complain_f(const char *message);

// As in slurm.conf, this name speaks for all that have no setting of their own.
#define CONF_DEFAULT_NAME "DEFAULT"

// Where a NodeName=, SwitchName= or PartitionName= stands.
typedef struct conf_origin {
    struct conf_origin *next;
    const struct conf_entry *first_unknown; // these two are for conf_check_names
    size_t unknown_count;
    unsigned line;
    char path[];
} conf_origin_t;

// The settings of a NodeName=, SwitchName= or PartitionName= line.
typedef enum {
    CONF_SPEED,
    CONF_GPU_SPEED,
    CONF_SHARED,       // 1 or 0
    CONF_POLICY,       // a place_policy_t
    CONF_LINK_SPEED,   // bytes a second
    CONF_LINK_LATENCY, // seconds
    CONF_KEYS,
} conf_key_t;

// What such a line says of one name.
typedef struct conf_entry {
    char *name;
    conf_origin_t *origin;      // the first line that names it
    size_t order;               // later lines outrank earlier ones
    double values[CONF_KEYS];   // NAN if not stated
    double defaults[CONF_KEYS]; // from the last DEFAULT before the first line that names it
} conf_entry_t;

typedef struct {
    conf_entry_t *entries;
    size_t count, capacity;
    conf_origin_t *first_origin, *last_origin;
} conf_table_t;

typedef struct {
    place_policy_t default_policy;
    bool inject_always, sample_mpi;
    unsigned port, report_interval_s, benchmark_interval_s;
    unsigned broker_memory_mib, broker_connections; // 0 for no cap
    char *benchmark_program;                        // NULL for DWM's own benchmark
    double reference_speed;                         // NAN for the partition's fastest benchmark
    double reference_gpu_speed;                     // NAN for its fastest GPU
    conf_table_t nodes, partitions, switches;
    conf_complain_f *complain;
    unsigned mistakes;
} conf_t;

// Reads the dwm.conf beside slurm.conf, then the arguments of spank_dwm in plugstack.conf, which reaches
// the nodes of a configless cluster. Slurm's configuration must be loaded.
void conf_load(conf_t *conf, conf_complain_f *complain);
void conf_free(conf_t *conf);

// The parts of conf_load: the defaults, any number of sources, and the index for the look-ups below.
void conf_init(conf_t *conf, conf_complain_f *complain);
// A missing file is no mistake.
void conf_read_file(conf_t *conf, const char *path);
void conf_read_plugstack(conf_t *conf);
// Changes `line`.
void conf_read_line(conf_t *conf, char *line, const char *path, unsigned number);
void conf_index(conf_t *conf);

// Reports each line that names a node or partition which Slurm does not have. The settings stay, since the
// name may be created later. NULL skips that kind.
typedef bool conf_knows_f(const char *name);
void conf_check_names(conf_t *conf, conf_knows_f *is_node, conf_knows_f *is_partition);
void conf_check_switches(conf_t *conf, conf_knows_f *is_switch);

// Both return NAN if it is not stated.
double conf_node_value(const conf_t *conf, const char *node, conf_key_t key);
double conf_switch_value(const conf_t *conf, const char *name, conf_key_t key);
bool conf_node_is_shared(const conf_t *conf, const char *node);
// For jobs without --dwm.
place_policy_t conf_partition_policy(const conf_t *conf, const char *partition);

void conf_mistake(conf_t *conf, const char *path, unsigned line, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

#endif
