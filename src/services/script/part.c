// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/script/part.h"

#include <math.h>

#include "common/clock.h"
#include "overlay/need.h"

// What goes on for longer than this after a report was not about to be killed.
static const double AGAIN_S = 10;

struct part {
    roster_t *roster;
    uint32_t user;
    meter_span_t *span;
    script_node_t own;
    double started_s, ended_s, reported_s; // the last two are 0 until then
    parcel_t **nodes;                      // of its steps: the latest script_node of each, or NULL
    size_t node_count;
};

part_t *part_create(roster_t *roster, uint32_t user, meter_span_t *span)
{
    part_t *part = NEW(part_t, .roster = roster, .user = user, .span = span, .own = roster_own_node(roster));
    part->started_s = clock_now_s() - fmax(0, meter_read(span).length_s);
    part->own.share = (usage_share_t){.yielded_s = NAN, .began_s = part->started_s};
    return part;
}

void part_destroy(part_t *part)
{
    for (size_t i = 0; i < part->node_count; i++)
        parcel_drop(part->nodes[i]);
    free(part->nodes);
    meter_end(part->span);
    free(part);
}

void part_note_ranks(part_t *part, uint32_t ranks)
{
    if (ranks <= part->own.share.ranks)
        return;
    part->own.share.ranks = ranks;
    roster_note_use(part->roster, &part->own, part->user);
}

void part_note_yield(part_t *part, double seconds)
{
    part->own.share.yielded_s = fmax(0, part->own.share.yielded_s) + seconds;
}

void part_end(part_t *part)
{
    if (!part->ended_s)
        part->ended_s = clock_now_s();
}

bool part_has_ended(const part_t *part)
{
    return part->ended_s > 0;
}

size_t part_add_step(part_t *part, uint32_t nodes)
{
    size_t first = part->node_count;
    part->node_count += nodes;
    part->nodes = need(reallocarray(part->nodes, part->node_count, sizeof(parcel_t *)));
    memset(part->nodes + first, 0, nodes * sizeof(parcel_t *));
    return first;
}

void part_take_node(part_t *part, size_t first, const script_node_t *node)
{
    parcel_drop(part->nodes[first + node->id]);
    part->nodes[first + node->id] = parcel_of_message((message_t){&script_node_type, node});
    if (node->share.ranks > 0)
        roster_note_use(part->roster, node, part->user);
}

bool part_has_begun(const part_t *part)
{
    return part->own.share.ranks > 0 || part->node_count > 0;
}

// Ranks that came and went between two looks were on the nodes that had a daemon, or mpirun itself.
static void assume_unseen_ranks(script_node_t *nodes, size_t count, bool begins_with_own)
{
    bool has_own_twice = false;
    for (size_t i = 0; i < count; i++) {
        if (nodes[i].share.ranks > 0)
            return;
        has_own_twice |= begins_with_own && i > 0 && strcmp(nodes[i].name, nodes[0].name) == 0;
    }
    for (size_t i = has_own_twice; i < count; i++)
        nodes[i].share.ranks = 1;
}

void part_report(part_t *part, report_t report)
{
    if (part->reported_s && clock_now_s() < part->reported_s + AGAIN_S)
        return;
    part->reported_s = clock_now_s();
    wire_measured_t measured = meter_read(part->span);
    wire_writer_t bytes = {0};
    wire_put_measured(&bytes, &measured);
    need_room(!bytes.failed);

    script_node_t *nodes = need(calloc(part->node_count + 1, sizeof *nodes));
    bool has_own = part->own.share.ranks > 0 || roster_has_own_node(part->roster);
    nodes[0] = part->own;
    nodes[0].share.measured = bytes_of(&bytes);
    size_t count = has_own;
    for (size_t i = 0; i < part->node_count; i++) {
        if (!part->nodes[i])
            continue;
        frame_t frame = parcel_frame(part->nodes[i]);
        count += message_get(&frame, &script_node_type, &nodes[count]);
    }
    char problem[WIRE_TEXT_BYTES];
    if (count - has_own < part->node_count) {
        report.problem = usage_describe_absent(part->node_count, count - has_own, problem);
        roster_note_unknown_use(part->roster);
    }
    assume_unseen_ranks(nodes, count, has_own);
    roster_report(part->roster, report,
                  &(roster_work_t){part->user, part->started_s, part->ended_s ? part->ended_s : clock_now_s(),
                                   nodes, count});
    free(nodes);
    wire_writer_free(&bytes);
}
