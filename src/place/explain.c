// SPDX-License-Identifier: GPL-2.0-or-later
// Groups the nodes by why the job did or did not get them.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/hostlist.h"
#include "place/floor.h"
#include "place/rank.h"

// In the order of the report. Those before UNKNOWN have a group for each class.
typedef enum {
    CHOSEN_LOADED,
    CHOSEN,
    LOADED,
    UNFIT,
    SPEED,
    UNKNOWN,
    CHOSEN_UNKNOWN,
    SPARED,
    OWNED,
    LACKS_MEMORY,
    TOO_LOADED,
    TOO_SLOW,
    UNHEARD,
    OUTRANKED,
    NOT_NAMED,
    BUSY,
    EXCLUDED,
    OUT_OF_SERVICE,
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
    uint8_t last_class;
    bool all_named; // the job has nodes, and named them all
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
    if (tally->all_named)
        return NOT_NAMED;
    if (!node->offered && node->absence >= PLACE_EXCLUDED)
        return node->absence == PLACE_EXCLUDED ? EXCLUDED : OUT_OF_SERVICE;
    if (wire_owner_needs_node(node->owner))
        return node->owner == WIRE_OWNER_BUSY ? OWNED : LACKS_MEMORY;
    if (node->too_slow && (node->unheard || isnan(node->speed)))
        return node->unheard ? UNHEARD : UNKNOWN;
    if (tally->place->awaits_reference)
        return loaded ? LOADED : SPEED;
    if (node->too_slow)
        return node->speed >= place_least_score(tally->place, node->benchmark, node->is_measured) ? TOO_LOADED
                                                                                                  : TOO_SLOW;
    if ((!node->room_cpus && node->busy_cpus) || node->absence == PLACE_COMPLETING)
        return BUSY;
    if (!node->in_pool)
        return UNAVAILABLE;
    if (tally->place->could_have && node->class > tally->last_class)
        return loaded ? LOADED : isnan(node->speed) ? UNKNOWN : SPEED;
    if (node->tier > tally->last_tier)
        return OUTRANKED;
    if (node->rank < tally->last_rank)
        return UNFIT;
    if (node->class < tally->last_class || (node->is_spared && node->class == tally->last_class))
        return SPARED;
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

// Whether the nodes of this class lost only because the job had enough of their like. The last class has no
// lower bound on its speeds.
static bool is_tied(const tally_t *tally, reason_t reason, size_t class)
{
    return (reason == LOADED || reason == SPEED) && class == tally->last_class && class < PLACE_CLASSES - 1 &&
           (tally->cells[CHOSEN][class].count || tally->cells[CHOSEN_LOADED][class].count);
}

static const char *remark(const place_t *place, reason_t reason, bool tied)
{
    if (reason == TOO_LOADED || reason == TOO_SLOW)
        return ", under the floor";
    if (reason == SPARED)
        return ", left for jobs that need it";
    if (place->could_have && (reason == LOADED || reason == SPEED))
        return ", and the job is faster without it";
    if (tied)
        return ", about as fast as a chosen node";
    if (reason != UNFIT)
        return "";
    if (place->outcome == PLACE_YIELDED)
        return ", but a later component may need it";
    if (place->weighs_network)
        return ", but the job would be no faster with it, given the network";
    if (place->job.contiguous)
        return ", but not part of a long enough --contiguous range";
    return place->leaves > 1 && !place->job.one_node ? ", but the request does not fit on as few switches"
                                                     : ", but the request does not fit";
}

static void describe(const place_t *place, reason_t reason, bool tied, const cell_t *cell, char *text,
                     size_t size)
{
    static const char *const FIXED[REASONS] = {
        [UNKNOWN] = "speed unknown",
        [CHOSEN_UNKNOWN] = "speed unknown",
        [OWNED] = "its owner is busy",
        [LACKS_MEMORY] = "shared, and short of memory",
        [UNHEARD] = "no report since slurmctld started",
        [OUTRANKED] = "ranked lower by Weight= or power state",
        [NOT_NAMED] = "not in --nodelist",
        [BUSY] = "busy",
        [EXCLUDED] = "excluded",
        [OUT_OF_SERVICE] = "down or drained",
        [UNAVAILABLE] = "not available to this job",
    };
    if (reason == OUTRANKED && place->tiers_follow_load) {
        snprintf(text, size, "ranked lower by Weight=, power state or LLN");
        return;
    }
    double reference = isnan(place->reference) ? place->neutral_speed : place->reference;
    double least = round(100 * cell->least / reference), most = round(100 * cell->most / reference);
    char percent[48];
    snprintf(percent, sizeof percent, least == most ? "%.0f%%" : "%.0f%% to %.0f%%", least, most);
    bool is_loaded = reason == LOADED || reason == CHOSEN_LOADED || reason == TOO_LOADED;
    if (FIXED[reason])
        snprintf(text, size, "%s", FIXED[reason]);
    else if (is_loaded && place->gpus == PLACE_GPUS_COUNT)
        snprintf(text, size, "a GPU %.0f%% busy with local work leaves %s%s",
                 100 * fmaxf(cell->load, 0) / cell->count, percent, remark(place, reason, tied));
    else if (is_loaded)
        snprintf(text, size, "%.1f CPUs of local load leave %s%s", cell->load / cell->count, percent,
                 remark(place, reason, tied));
    else
        snprintf(text, size, "%sspeed %s%s", place->gpus == PLACE_GPUS_COUNT ? "GPU " : "", percent,
                 remark(place, reason, tied));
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
            bool tied = sum.count == cell->count && is_tied(tally, reason, cell - tally->cells[reason]);
            describe(tally->place, reason, tied, &sum, group->reason, sizeof group->reason);
        }
    }
}

static void name_nodes(tally_t *tally, wire_placement_t *placement)
{
    const place_t *place = tally->place;
    wire_hostlist_t lists[WIRE_PLACEMENT_MAX_GROUPS] = {0};
    EACH_NODE (node, place) {
        uint8_t group = cell_of(tally, node)->group;
        if (group < WIRE_PLACEMENT_MAX_GROUPS)
            wire_hostlist_add(&lists[group], node->name);
    }
    for (uint32_t i = 0; i < placement->group_count; i++)
        snprintf(placement->groups[i].nodes, sizeof placement->groups[i].nodes, "%s",
                 wire_hostlist_finish(&lists[i]));
}

static const char *network_note(const place_t *place)
{
    if (!place->weighs_network && place->job.contiguous)
        return "--dwm-comm has no effect on a job with --contiguous";
    if (!place->weighs_network && place->job.request.policy == PLACE_THRIFTY)
        return "--dwm-comm has no effect on a job with --dwm=thrifty";
    if (!place->network->is_assumed || place->job.one_node)
        return "";
    return place->leaves ? "dwm.conf has no LinkSpeed=, so all links count as alike"
                         : "there is no topology and no LinkSpeed=, so all nodes count as equally near";
}

static void write_forecast(const place_t *place, bool of_chosen, wire_forecast_t *written)
{
    const place_forecast_t *forecast = of_chosen ? &place->forecast : &place->runner_up;
    if (!forecast->nodes)
        return;
    wire_hostlist_t list = {0};
    EACH_NODE (node, place)
        if (of_chosen ? node->chosen : node->in_plan)
            wire_hostlist_add(&list, node->name);
    *written = (wire_forecast_t){.compute = fmin(round(1000 * forecast->compute), UINT32_MAX),
                                 .communicate = fmin(round(1000 * forecast->communicate), UINT32_MAX),
                                 .count = forecast->nodes};
    snprintf(written->nodes, sizeof written->nodes, "%s", wire_hostlist_finish(&list));
}

static void write_note(const place_t *place, uint32_t chosen, char *text, size_t size)
{
    static const char *const NOTES[] = {
        [PLACE_STEERED] = "",
        [PLACE_NO_DATA] = "no node has a fresh report, so Slurm chose the nodes as it does without DWM",
        [PLACE_ALL_ALIKE] = "",
        [PLACE_NO_BETTER] = "no better nodes could start the job as soon, so Slurm's own choice stands",
        [PLACE_SHAPE_UNKNOWN] = "DWM cannot weigh this topology, so Slurm's own choice stands",
        [PLACE_YIELDED] = "a later component needs particular nodes, so Slurm's own choice stands",
    };
    const place_request_t *request = &place->job.request;
    const char *note = chosen ? NOTES[place->outcome] : "";
    char of_range[100];
    if (place->could_have) {
        snprintf(of_range, sizeof of_range, "it could have had %u nodes, but should finish sooner on %u",
                 place->could_have, chosen);
        note = of_range;
    }
    if (chosen && place->outcome == PLACE_NO_DATA && place->job.floor > 0)
        note = "no node has a fresh report, so the floor was compared with the nodes' last benchmarks";
    char of_gpus[200];
    if (place->gpus >= PLACE_GPUS_UNKNOWN && place->outcome != PLACE_NO_DATA) {
        snprintf(of_gpus, sizeof of_gpus, "%s, so CPU speed counts%s%s",
                 place->gpus == PLACE_GPUS_UNKNOWN ? "no GPU in the partition has a score"
                                                   : "the job asks for no GPU",
                 *note ? "; " : "", note);
        note = of_gpus;
    }
    if (place->forecast.nodes && !*note)
        note = network_note(place);
    if (request->runtime_s && place->job.floor == 0 && !*note)
        note = "--dwm-runtime ruled out no node, since the job has neither a time limit nor a deadline";
    if (place->job.floor == 0) {
        snprintf(text, size, "%s", note);
        return;
    }
    bool is_stated = place->job.floor == place_request_floor(request, INFINITY);
    snprintf(text, size, "the floor is %.4g%%%s%s%s",
             is_stated ? request->min_speed_permille / 10.0 : round(1000 * place->job.floor) / 10,
             is_stated ? "" : ", the least speed at which --dwm-runtime fits the time allowed",
             *note ? "; " : "", note);
}

static void tally_chosen(tally_t *tally, wire_placement_t *placement)
{
    bool is_free_choice = false;
    uint32_t named = 0;
    EACH_NODE (node, tally->place) {
        placement->chosen_count += node->chosen;
        named += node->chosen && node->required;
        if (!node->chosen || node->required || !node->in_pool)
            continue;
        is_free_choice = true;
        tally->last_rank = node->rank > tally->last_rank ? node->rank : tally->last_rank;
        tally->last_tier = node->tier > tally->last_tier ? node->tier : tally->last_tier;
        tally->last_class = node->class > tally->last_class ? node->class : tally->last_class;
    }
    tally->all_named = named && named == placement->chosen_count && !tally->place->could_have;
    if (!is_free_choice)
        tally->last_tier = UINT64_MAX;
}

void place_explain(const place_t *place, bool name_others, wire_placement_t *placement)
{
    *placement =
        (wire_placement_t){.reference = place->reference, .candidate_count = place->count + place->left_out};
    snprintf(placement->policy, sizeof placement->policy, "%s", place_policy_name(place->job.request.policy));
    snprintf(placement->profile, sizeof placement->profile, "%s",
             place->gpus == PLACE_GPUS_COUNT ? PLACE_GPU_PROFILE
                                             : wire_profile_name(place->job.request.profile));

    placement->comm_permille = place->job.request.comm_permille;
    placement->message_bytes = place->job.request.message_bytes;
    write_forecast(place, true, &placement->forecast);
    if (name_others)
        write_forecast(place, false, &placement->runner_up);

    tally_t tally = {.place = place};
    tally_chosen(&tally, placement);
    write_note(place, placement->chosen_count, placement->note, sizeof placement->note);
    EACH_NODE (node, place)
        add_cell(cell_of(&tally, node), &(cell_t){1, node->load, node->usable, node->usable, 0});
    form_groups(&tally, name_others, placement);
    name_nodes(&tally, placement);
    if (name_others && place->left_out && placement->group_count < WIRE_PLACEMENT_MAX_GROUPS)
        placement->groups[placement->group_count++] =
            (wire_placement_group_t){false, place->left_out, "...", "busy, or not available to this job"};
}
