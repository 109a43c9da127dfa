// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm replay: this cluster's nodes and partitions from slurmctld, and their speeds from the plugin.
#include <errno.h>
#include <math.h>
#include <slurm/slurm_errno.h>
#include <stdlib.h>
#include <string.h>

#include "report/report.h"
#include "sdwm/admin/ask.h"
#include "sdwm/admin/compat.h"
#include "sdwm/admin/replay.h"
#include "sdwm/admin/sacct_values.h"

#define REFUSE(...) (fprintf(stderr, "sdwm: " __VA_ARGS__), false)

// Counts the GPUs of a list such as "gpu:a100:4(S:0,1),gpu:t4:2,nic:1".
static uint16_t count_gpus(const char *gres)
{
    double total = 0;
    while (gres && *gres) {
        char item[256];
        size_t length = strcspn(gres, ",(");
        snprintf(item, sizeof item, "%.*s", (int)length, gres);
        double count;
        if (!strncmp(item, "gpu:", strlen("gpu:")) || !strcmp(item, "gpu")) {
            const char *last = strrchr(item, ':');
            total += last && sacct_parse_count(last + 1, &count) && !isnan(count) ? count : 1;
        }
        gres += length;
        gres += *gres == '(' ? strcspn(gres, ")") : 0;
        gres += *gres != '\0';
    }
    return (uint16_t)fmin(total, UINT16_MAX);
}

static int by_name(const void *left, const void *right)
{
    return strcmp((*(replay_node_t *const *)left)->name, (*(replay_node_t *const *)right)->name);
}

replay_node_t *replay_site_find(const replay_site_t *site, const char *name)
{
    const replay_node_t *key = &(replay_node_t){.name = name};
    replay_node_t **found =
        bsearch(&key, site->by_name, site->cluster.node_count, sizeof *site->by_name, by_name);
    return found ? *found : NULL;
}

typedef void member_f(uint32_t index, void *context);

static void each_member(const replay_site_t *site, const partition_info_t *partition, member_f *take,
                        void *context)
{
    for (const int32_t *range = partition->node_inx; range && range[0] >= 0; range += 2)
        for (uint32_t i = range[0]; i <= (uint32_t)range[1] && i < site->records->record_count; i++)
            if (site->records->node_array[i].name)
                take(i, context);
}

static void set_flag(uint32_t index, void *flags)
{
    ((bool *)flags)[index] = true;
}

typedef struct {
    replay_site_t *site;
    uint64_t bit;
} marking_t;

static void set_bit(uint32_t index, void *context)
{
    const marking_t *marking = context;
    replay_node_t *node = replay_site_find(marking->site, marking->site->records->node_array[index].name);
    if (node)
        node->partitions |= marking->bit;
}

void replay_site_mark(replay_site_t *site, const partition_info_t *partition, uint64_t bit)
{
    each_member(site, partition, set_bit, &(marking_t){site, bit});
}

static replay_node_t describe(const node_info_t *record)
{
    uint64_t kept_mib = record->mem_spec_limit < record->real_memory ? record->mem_spec_limit : 0;
    return (replay_node_t){.name = record->name,
                           .cpus = record->cpus_efctv ? record->cpus_efctv : record->cpus,
                           .gpus = count_gpus(record->gres),
                           .memory_mb = record->real_memory - kept_mib,
                           .weight = record->weight,
                           .speed = NAN};
}

static bool list_nodes(replay_site_t *site)
{
    size_t records = site->records->record_count, count = 0;
    bool *is_member = calloc(records + 1, sizeof *is_member);
    site->cluster.nodes = site->nodes = calloc(records + 1, sizeof *site->nodes);
    site->by_name = calloc(records + 1, sizeof *site->by_name);
    if (!is_member || !site->nodes || !site->by_name) {
        free(is_member);
        return REFUSE("out of memory\n");
    }
    for (uint32_t i = 0; i < site->partitions->record_count; i++)
        each_member(site, &site->partitions->partition_array[i], set_flag, is_member);
    for (size_t i = 0; i < records; i++) {
        const node_info_t *record = &site->records->node_array[i];
        if (!is_member[i] || (record->node_state & NODE_STATE_BASE) == NODE_STATE_FUTURE)
            continue;
        site->nodes[count] = describe(record);
        site->by_name[count] = &site->nodes[count];
        count++;
    }
    free(is_member);
    site->cluster.node_count = count;
    qsort(site->by_name, count, sizeof *site->by_name, by_name);
    if (count > REPLAY_MAX_NODES)
        return REFUSE("the cluster has %zu nodes, and a replay takes at most %d\n", count, REPLAY_MAX_NODES);
    return count || REFUSE("slurmctld shows no partition that has nodes\n");
}

static bool ask_speeds(replay_site_t *site)
{
    answer_t answer;
    bool answered = ask(WIRE_QUERY_BENCHMARKS, 0, &answer);
    while (answered && answer.fields.left && !answer.fields.failed) {
        replay_node_t *node = replay_site_find(site, wire_get_string(&answer.fields));
        double speed = wire_get_double(&answer.fields);
        if (node && wire_score_is_valid(speed))
            node->speed = speed;
    }
    if (!answered || answer.fields.failed)
        report_print_line("sdwm: ", answered ? "the controller's answer was cut short" : answer.error,
                          stderr);
    answered &= !answer.fields.failed;
    answer_free(&answer);
    return answered;
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

// As in placement, a node without a score counts as the median.
static bool fill_in_speeds(replay_site_t *site)
{
    size_t count = site->cluster.node_count, known = 0;
    double *speeds = calloc(count + 1, sizeof *speeds);
    if (!speeds)
        return REFUSE("out of memory\n");
    for (size_t i = 0; i < count; i++)
        if (!isnan(site->nodes[i].speed))
            speeds[known++] = site->nodes[i].speed;
    qsort(speeds, known, sizeof *speeds, by_value);
    for (size_t i = 0; known && i < count; i++)
        if (isnan(site->nodes[i].speed))
            site->nodes[i].speed = sqrt(speeds[(known - 1) / 2] * speeds[known / 2]);
    free(speeds);
    site->unmeasured = count - known;
    return known || REFUSE("no node has a speed yet; wait until sdwm nodes shows them, or run sdwm doctor\n");
}

// Returns 0 if SchedulerParameters does not have it.
static uint32_t parameter(const slurm_conf_t *conf, const char *key)
{
    const char *found = conf->sched_params ? strcasestr(conf->sched_params, key) : NULL;
    long value = found ? strtol(found + strlen(key), NULL, 10) : 0;
    return value > 0 && value < INT32_MAX / 60 ? (uint32_t)value : 0;
}

bool replay_site_load(replay_site_t *site)
{
    *site = (replay_site_t){0};
    slurm_init(NULL);
    if (slurm_load_ctl_conf(0, &site->conf) != SLURM_SUCCESS ||
        slurm_load_partitions(0, &site->partitions, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS ||
        slurm_load_node(0, &site->records, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return REFUSE("cannot get the cluster's nodes from slurmctld: %s\n", slurm_strerror(errno));
    site->counts_memory = admin_counts_memory(site->conf);
    site->cluster.backfill = (replay_backfill_t){.interval_s = parameter(site->conf, "bf_interval="),
                                                 .max_jobs = parameter(site->conf, "bf_max_job_test="),
                                                 .window_s = 60 * parameter(site->conf, "bf_window="),
                                                 .resolution_s = parameter(site->conf, "bf_resolution=")};
    return list_nodes(site) && ask_speeds(site) && fill_in_speeds(site);
}

void replay_site_free(replay_site_t *site)
{
    free(site->nodes);
    free(site->by_name);
    slurm_free_node_info_msg(site->records);
    slurm_free_partition_info_msg(site->partitions);
    if (site->conf)
        admin_free_conf(site->conf);
}
