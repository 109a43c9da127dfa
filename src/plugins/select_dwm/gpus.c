// SPDX-License-Identifier: GPL-2.0-or-later
#include "gpus.h"

#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "gres.h"

// For each of the place's nodes. Nothing is allocated until a job asks for GPUs that have scores.
static struct {
    uint64_t too_slow, passed_over;
} * unwanted;
static size_t capacity;
static gres_wishes_t wishes;

static float fastest_gpu(const partitions_t *partitions, const table_t *table)
{
    float fastest = NAN;
    for (size_t i = 0; i < MIN(table->count, (size_t)node_record_count); i++) {
        const table_node_t *node = &table->nodes[i];
        float speed = table_fastest_gpu(node);
        if (!(speed <= fastest) && speed > 0 && eligible_is_member(partitions, i) &&
            node_record_table_ptr[i] && node_record_table_ptr[i]->gres_list)
            fastest = speed;
    }
    return fastest;
}

static bool make_room(size_t count)
{
    if (count > capacity) {
        free(unwanted);
        unwanted = calloc(count, sizeof *unwanted);
        capacity = unwanted ? count : 0;
    }
    return unwanted;
}

void gpus_begin_survey(const job_record_t *job, const partitions_t *partitions, const table_t *table,
                       place_t *place)
{
    place_measure_t measure = place->job.request.measure;
    if (measure == PLACE_BY_CPU)
        return;
    wishes = gres_wishes_of(job);
    float fastest = wishes.count ? fastest_gpu(partitions, table) : NAN;
    // A floor that is meant for GPUs says nothing of CPUs, so it waits for their scores.
    if ((fastest > 0 || (wishes.count && place->job.floor > 0)) && make_room(table->count)) {
        place->gpus = PLACE_GPUS_COUNT;
        place->reference_may_rise = isnan(table->conf.reference_gpu_speed);
        place->reference = place->reference_may_rise ? fastest : table->conf.reference_gpu_speed;
    } else if (wishes.count || measure == PLACE_BY_GPU) {
        place->gpus = wishes.count ? PLACE_GPUS_UNKNOWN : PLACE_GPUS_UNWANTED;
    }
}

// `selected` goes by what the last trial took, and else by the request.
static place_pick_t pick_on(const job_record_t *job, const place_t *place, const table_node_t *known,
                            size_t index, double now_s, bool selected)
{
    place_pick_t all = {0};
    wire_gpus_t gpus;
    table_gpus(known, now_s, &gpus);
    uint64_t wanted = 0;
    for (unsigned i = 0; i < wishes.count; i++) {
        place_devices_t devices;
        // An agent that counts otherwise, as with MIG, may also number otherwise.
        if (gres_describe(job, &place->job, wishes.each[i], node_record_table_ptr[index], &devices) !=
            gpus.count)
            gpus.count = 0;
        if (selected)
            devices.least = devices.likely = MIN(MAX(gres_selected(wishes.each[i], index), 1), WIRE_MAX_GPUS);
        place_pick_t pick = place_pick_devices(place, &gpus, &devices);
        if (i == 0 || (!isnan(all.pace.score) && !(wire_gpu_usable(pick.pace) >= wire_gpu_usable(all.pace))))
            all.pace = pick.pace;
        all.benchmark = i == 0 ? pick.benchmark : fminf(all.benchmark, pick.benchmark);
        all.has_room = pick.has_room && (i == 0 || all.has_room);
        all.is_suited = pick.is_suited && (i == 0 || all.is_suited);
        all.too_slow |= pick.too_slow;
        all.passed_over |= pick.passed_over;
        wanted |= devices.suited & ~pick.passed_over;
    }
    all.passed_over &= ~wanted | all.too_slow;
    return all;
}

void gpus_survey_node(const job_record_t *job, const table_t *table, double now_s, place_t *place,
                      place_node_t *node)
{
    const table_node_t *known = &table->nodes[node->index];
    place_pick_t pick = pick_on(job, place, known, node->index, now_s, false);
    bool holds = wire_status_is_fresh(&known->status, now_s - known->reported_s) || node->asleep ||
                 node->unheard || IS_NODE_POWERING_UP(node_record_table_ptr[node->index]) ||
                 known->stated_gpu_speed > 0;
    node->speed = holds ? pick.pace.score : NAN;
    node->benchmark = pick.benchmark;
    node->load = pick.pace.load;
    node->is_measured = !(known->stated_gpu_speed > 0);
    node->load_cpus = 1;
    node->owner = wire_owner_needs_node(node->owner) ? node->owner : WIRE_NO_OWNER;
    node->room_cpus = pick.has_room ? node->room_cpus : 0;
    node->most_cpus = pick.is_suited ? node->most_cpus : 0;
    unwanted[node - place->nodes].too_slow = pick.too_slow;
}

table_scoring_t gpus_scoring(const table_node_t *known, const node_record_t *node)
{
    if (known->stated_gpu_speed > 0 || !gres_has_gpus(node))
        return TABLE_SCORED;
    const wire_gpus_t *gpus = known->gpus;
    for (unsigned i = 0; gpus && !gpus->failed && i < gpus->count; i++)
        if (isnan(wire_gpu_at(gpus, i).score))
            return TABLE_PENDING;
    return isnan(table_fastest_gpu(known)) ? TABLE_UNSCORED : TABLE_SCORED;
}

bool gpus_narrow(const job_record_t *job, const place_t *place)
{
    if (place->gpus != PLACE_GPUS_COUNT)
        return false;
    bool narrows = false;
    double now_s = clock_now_s();
    const table_t *table = table_lock();
    for (size_t i = 0; i < place->count; i++) {
        size_t index = place->nodes[i].index;
        unwanted[i].passed_over = unwanted[i].too_slow;
        if (place->nodes[i].chosen)
            unwanted[i].passed_over |=
                pick_on(job, place, &table->nodes[index], index, now_s, true).passed_over;
        narrows |= unwanted[i].passed_over != unwanted[i].too_slow;
    }
    table_unlock();
    return narrows;
}

void gpus_hide(const place_t *place, bool narrowed, bool hidden)
{
    for (size_t i = 0; place->gpus == PLACE_GPUS_COUNT && i < place->count; i++) {
        uint64_t set = narrowed ? unwanted[i].passed_over : unwanted[i].too_slow;
        if (set && place->nodes[i].listed)
            gres_hide(node_record_table_ptr[place->nodes[i].index], set, hidden);
    }
}
