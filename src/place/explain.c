// SPDX-License-Identifier: GPL-2.0-or-later
// Groups the nodes by why the job did or did not get them.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "place/place.h"
#include "wire/hostlist.h"

// In the order of the report. Those before UNKNOWN have a group for each class.
typedef enum {
    CHOSEN_LOADED,
    CHOSEN,
    LOADED,
    UNFIT,
    SPEED,
    UNKNOWN,
    CHOSEN_UNKNOWN,
    OUTRANKED,
    BUSY,
    UNAVAILABLE,
    REASONS,
} reason_t;

// Up to this many groups a side are told apart, so that the last few reasons always have room.
enum {
    MAX_CHOSEN_CLASSES = 2,
    MAX_OTHER_CLASSES = WIRE_PLACEMENT_MAX_GROUPS - (REASONS - UNKNOWN) - MAX_CHOSEN_CLASSES,
};

typedef struct {
    uint32_t count;
    float load, least, most; // a sum, and the range of usable speeds
    uint8_t group;
} cell_t;

typedef struct {
    const place_t *place;
    uint64_t last_tier;
    uint32_t last_rank;
    cell_t cells[REASONS][PLACE_CLASSES];
} tally_t;

static bool is_chosen(reason_t reason)
{
    return reason <= CHOSEN || reason == CHOSEN_UNKNOWN;
}

static reason_t reason_of(const tally_t *tally, const place_node_t *node)
{
    bool loaded = node->usable < 0.95F * (isnan(node->speed) ? tally->place->neutral_speed : node->speed);
    if (node->chosen)
        return loaded ? CHOSEN_LOADED : isnan(node->speed) ? CHOSEN_UNKNOWN : CHOSEN;
    if (!node->room_cpus && node->busy_cpus)
        return BUSY;
    if (!node->in_pool)
        return UNAVAILABLE;
    if (node->tier > tally->last_tier)
        return OUTRANKED;
    if (node->rank < tally->last_rank)
        return UNFIT;
    return loaded ? LOADED : isnan(node->speed) ? UNKNOWN : SPEED;
}

static cell_t *cell_of(tally_t *tally, const place_node_t *node)
{
    reason_t reason = reason_of(tally, node);
    return &tally->cells[reason][reason < UNKNOWN ? node->class : 0];
}

static void add_cell(cell_t *sum, const cell_t *cell)
{
    sum->least = sum->count && sum->least < cell->least ? sum->least : cell->least;
    sum->most = sum->most > cell->most ? sum->most : cell->most;
    sum->load += cell->load;
    sum->count += cell->count;
}

static void describe(const place_t *place, reason_t reason, const cell_t *cell, char *text, size_t size)
{
    static const char *const FIXED[REASONS] = {
        [UNKNOWN] = "speed unknown",
        [CHOSEN_UNKNOWN] = "speed unknown",
        [OUTRANKED] = "later by Weight= or power state",
        [BUSY] = "busy",
        [UNAVAILABLE] = "not available to this job",
    };
    double reference = isnan(place->reference) ? place->neutral_speed : place->reference;
    double least = round(100 * cell->least / reference), most = round(100 * cell->most / reference);
    char percent[48];
    snprintf(percent, sizeof percent, least == most ? "%.0f%%" : "%.0f%% to %.0f%%", least, most);
    if (FIXED[reason])
        snprintf(text, size, "%s", FIXED[reason]);
    else if (reason == LOADED || reason == CHOSEN_LOADED)
        snprintf(text, size, "%.1f CPUs of local load leave %s", cell->load / cell->count, percent);
    else
        snprintf(text, size, "speed %s%s", percent, reason == UNFIT ? ", but the request does not fit" : "");
}

// Whether a reason that has a group already may have another, with room kept for each reason still to come.
static bool may_split(reason_t reason, uint32_t groups)
{
    return is_chosen(reason) ? groups + (CHOSEN - reason) < MAX_CHOSEN_CLASSES
                             : groups + (SPEED - reason) < MAX_CHOSEN_CLASSES + MAX_OTHER_CLASSES;
}

static void form_groups(tally_t *tally, bool name_others, wire_placement_t *placement)
{
    for (reason_t reason = 0; reason < REASONS; reason++) {
        cell_t sum = {0};
        for (cell_t *cell = tally->cells[reason]; cell < tally->cells[reason] + PLACE_CLASSES; cell++) {
            cell->group = WIRE_PLACEMENT_MAX_GROUPS;
            if (!cell->count || !(name_others || is_chosen(reason)))
                continue;
            if (!sum.count || may_split(reason, placement->group_count)) {
                sum = (cell_t){0};
                placement->group_count++;
            }
            add_cell(&sum, cell);
            cell->group = placement->group_count - 1;
            wire_placement_group_t *group = &placement->groups[cell->group];
            group->chosen = is_chosen(reason);
            group->count = sum.count;
            describe(tally->place, reason, &sum, group->reason, sizeof group->reason);
        }
    }
}

static void name_nodes(tally_t *tally, wire_placement_t *placement)
{
    const place_t *place = tally->place;
    wire_hostlist_t lists[WIRE_PLACEMENT_MAX_GROUPS] = {0};
    for (const place_node_t *node = place->nodes; node < place->nodes + place->count; node++) {
        uint8_t group = cell_of(tally, node)->group;
        if (group < WIRE_PLACEMENT_MAX_GROUPS)
            wire_hostlist_add(&lists[group], node->name);
    }
    for (uint32_t i = 0; i < placement->group_count; i++)
        snprintf(placement->groups[i].nodes, sizeof placement->groups[i].nodes, "%s",
                 wire_hostlist_finish(&lists[i]));
}

void place_explain(const place_t *place, bool name_others, wire_placement_t *placement)
{
    static const char *const NOTES[] = {
        [PLACE_STEERED] = "",
        [PLACE_NO_DATA] = "no node has a fresh report, so Slurm chose the nodes as it does without DWM",
        [PLACE_ALL_ALIKE] = "",
        [PLACE_NO_BETTER] = "no better nodes could start the job as soon, so Slurm's own choice stands",
    };
    *placement = (wire_placement_t){.reference = place->reference, .candidate_count = place->count};
    snprintf(placement->policy, sizeof placement->policy, "%s", place_policy_name(place->job.request.policy));
    snprintf(placement->profile, sizeof placement->profile, "%s",
             wire_profile_name(place->job.request.profile));
    snprintf(placement->note, sizeof placement->note, "%s", NOTES[place->outcome]);

    tally_t tally = {.place = place};
    const place_node_t *end = place->nodes + place->count;
    for (const place_node_t *node = place->nodes; node < end; node++) {
        placement->chosen_count += node->chosen;
        if (node->chosen && !node->required && node->in_pool && node->rank >= tally.last_rank) {
            tally.last_rank = node->rank;
            tally.last_tier = node->tier;
        }
    }
    // With nothing chosen freely, no tier was passed over.
    if (tally.last_rank == 0 && tally.last_tier == 0)
        tally.last_tier = UINT64_MAX;
    for (const place_node_t *node = place->nodes; node < end; node++)
        add_cell(cell_of(&tally, node), &(cell_t){1, node->load, node->usable, node->usable, 0});
    form_groups(&tally, name_others, placement);
    name_nodes(&tally, placement);
}
