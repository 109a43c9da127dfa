// SPDX-License-Identifier: GPL-2.0-or-later
#include "table.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "conf/site.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static table_t table;
static table_node_t **by_name;
static size_t named;

table_t *table_lock(void)
{
    pthread_mutex_lock(&lock);
    return &table;
}

void table_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

table_site_t table_site(void)
{
    table_site_t site = table_lock()->site;
    table_unlock();
    return site;
}

void table_configure(conf_complain_f *complain)
{
    conf_t conf;
    conf_load(&conf, complain);
    table_site_t site = {.port = conf.port,
                         .auth = site_auth(),
                         .slurmd_user = slurm_conf.slurmd_user_id,
                         .private_nodes = slurm_conf.private_data & PRIVATE_DATA_NODES};
    snprintf(site.speeds_path, sizeof site.speeds_path, "%s/dwm_speeds", slurm_conf.state_save_location);
    table_lock();
    conf_free(&table.conf);
    table.conf = conf;
    table.site = site;
    table.started_s = table.started_s ? table.started_s : clock_now_s();
    table_unlock();
}

static int compare_names(const void *left, const void *right)
{
    return strcmp((*(table_node_t *const *)left)->name, (*(table_node_t *const *)right)->name);
}

table_node_t *table_find(const char *name)
{
    const table_node_t *key = &(table_node_t){.name = (char *)name};
    table_node_t **found = named ? bsearch(&key, by_name, named, sizeof *by_name, compare_names) : NULL;
    return found ? *found : NULL;
}

static bool fill(table_node_t *node, const char *name)
{
    const table_node_t *old = table_find(name);
    *node = old ? *old : (table_node_t){.reported_s = NAN, .status = wire_status_unknown()};
    node->stated_speed = conf_node_value(&table.conf, name, CONF_SPEED);
    node->stated_gpu_speed = fmax(conf_node_value(&table.conf, name, CONF_GPU_SPEED), 0);
    node->gpus = NULL;
    if (old && old->gpus)
        table_set_gpus(node, old->gpus);
    node->name = strdup(name);
    return node->name;
}

static void free_nodes(table_node_t *nodes, size_t count, table_node_t **index)
{
    for (size_t i = 0; nodes && i < count; i++) {
        free(nodes[i].name);
        free(nodes[i].gpus);
    }
    free(nodes);
    free((void *)index);
}

bool table_set_nodes(size_t count, const char *(*name_of)(size_t index))
{
    table_node_t *nodes = calloc(count + 1, sizeof *nodes);
    table_node_t **index = (table_node_t **)calloc(count + 1, sizeof *index);
    size_t indexed = 0;
    bool done = nodes && index;
    table_lock();
    for (size_t i = 0; done && i < count; i++) {
        if (name_of(i)) {
            done = fill(&nodes[i], name_of(i));
            index[indexed++] = &nodes[i];
        }
    }
    if (done)
        qsort((void *)index, indexed, sizeof *index, compare_names);
    else
        free_nodes(nodes, count, index);
    table_node_t *old_nodes = table.nodes, **old_index = by_name;
    size_t old_count = table.count;
    table.nodes = done ? nodes : NULL;
    table.count = done ? count : 0;
    by_name = done ? index : NULL;
    named = done ? indexed : 0;
    for (size_t i = 0; i < old_count; i++)
        if (old_nodes[i].name && !table_find(old_nodes[i].name))
            table_retire_score(&old_nodes[i], false);
    free_nodes(old_nodes, old_count, old_index);
    table_unlock();
    return done;
}

wire_status_t table_status(const table_node_t *node, double now_s)
{
    bool is_fresh = wire_status_is_fresh(&node->status, now_s - node->reported_s);
    wire_status_t status = is_fresh ? node->status : wire_status_unknown();
    if (!isnan(node->stated_speed)) {
        wire_status_state_speed(&status, node->stated_speed);
    } else if (node->has_kind_speed) {
        for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++)
            status.speed[profile] = node->kind_speed[profile];
        status.source = WIRE_SOURCE_KIND;
        status.is_provisional = true;
    } else if (!is_fresh && node->is_asleep && !isnan(node->status.speed[WIRE_PROFILE_MIXED])) {
        memcpy(status.speed, node->status.speed, sizeof status.speed);
        status.source = WIRE_SOURCE_SAVED;
    }
    return status;
}

double table_benchmark(const table_node_t *node, wire_profile_t profile)
{
    return isnan(node->stated_speed) ? node->status.speed[profile] : node->stated_speed;
}

void table_gpus(const table_node_t *node, double now_s, wire_gpus_t *gpus)
{
    *gpus = node->gpus ? *node->gpus : (wire_gpus_t){0};
    gpus->stated = node->stated_gpu_speed > 0 ? node->stated_gpu_speed : gpus->stated;
    if (!wire_status_is_fresh(&node->status, now_s - node->reported_s))
        for (unsigned i = 0; i < gpus->count; i++)
            gpus->each[i].load = NAN;
}

float table_fastest_gpu(const table_node_t *node)
{
    return node->stated_gpu_speed > 0 ? node->stated_gpu_speed
           : node->gpus               ? wire_gpus_fastest(node->gpus)
                                      : NAN;
}

void table_set_gpus(table_node_t *node, const wire_gpus_t *gpus)
{
    if (!wire_gpus_exist(gpus)) {
        free(node->gpus);
        node->gpus = NULL;
    } else if (node->gpus || (node->gpus = malloc(sizeof *node->gpus))) {
        *node->gpus = *gpus;
    }
}

static int count_scored(const table_node_t *node)
{
    return !isnan(table_benchmark(node, WIRE_PROFILE_MIXED)) + !isnan(table_fastest_gpu(node));
}

void table_add_retired(const table_score_t *score)
{
    // It takes the place of an older score of the same kind, or else of the oldest if there is no room.
    size_t old = 0;
    while (old < table.retired_count &&
           memcmp(&table.retired[old].kind, &score->kind, sizeof score->kind) != 0)
        old++;
    if (old == TABLE_MAX_RETIRED)
        old = 0;
    if (old < table.retired_count)
        memmove(table.retired + old, table.retired + old + 1, (--table.retired_count - old) * sizeof *score);
    table.retired[table.retired_count++] = *score;
}

void table_retire_score(const table_node_t *node, bool is_replaced)
{
    table_score_t score = {.kind = node->measured_on, .is_replaced = is_replaced};
    memcpy(score.speed, node->status.speed, sizeof score.speed);
    if (!isnan(score.speed[WIRE_PROFILE_MIXED]) && (score.kind.definition || score.kind.hardware))
        table_add_retired(&score);
}

// Notes what the report's scores were measured on, and keeps those that it pushes out.
static void follow_kind(table_node_t *node, const wire_status_t *status)
{
    table_kind_t *kind = &node->measured_on;
    bool is_other = kind->hardware && status->hardware && kind->hardware != status->hardware;
    bool has_score = !isnan(status->speed[WIRE_PROFILE_MIXED]);
    if (is_other || !has_score)
        table_retire_score(node, is_other && node->is_cloud && kind->definition == node->definition);
    if (has_score && kind->hardware != status->hardware)
        for (table_score_t *old = table.retired; old < table.retired + table.retired_count; old++)
            old->is_replaced &=
                old->kind.definition != node->definition || old->kind.hardware != status->hardware;
    // Slurm forgets the instance type as it powers the node down, which may be before the last report.
    if (has_score)
        *kind = (table_kind_t){node->definition, node->instance || is_other ? node->instance : kind->instance,
                               status->hardware};
    node->has_kind_speed &= status->source == WIRE_SOURCE_PENDING;
}

void table_set_report(table_node_t *node, const wire_status_t *status, const wire_gpus_t *gpus)
{
    int scored = count_scored(node);
    follow_kind(node, status);
    node->status = *status;
    table_set_gpus(node, gpus);
    node->reported_s = clock_now_s();
    if (count_scored(node) > scored)
        table.first_score_s = node->reported_s;
}
