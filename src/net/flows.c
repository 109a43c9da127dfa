// SPDX-License-Identifier: GPL-2.0-or-later
#include "net/flows.h"

#include <math.h>
#include <stdlib.h>

// Each pair of kinds is traced.
enum {
    MAX_KINDS = 2048
};

typedef struct {
    uint32_t from, to, feeders;
    double rate, body_s, body_s2, earlier_body_s; // the times are weighted by rate
} sum_t;

typedef struct {
    const net_t *net;
    net_traffic_t traffic;
    net_flows_t *flows;
    uint32_t *first_stage; // of each part's links down, counted from the middle; those up mirror them
    sum_t *sums;           // a hash table
    size_t capacity;
} tracer_t;

// Unequal clusters load the links of one global bundle unequally, so each is a stage.
static uint32_t stages_of(const net_part_t *part)
{
    return part->by_cluster ? part->width : 1U + part->in_cluster;
}

static uint32_t stage_of(const tracer_t *tracer, const net_hop_t *hop)
{
    const net_part_t *part = &tracer->net->parts[hop->part];
    uint32_t offset = tracer->first_stage[hop->part] + (part->by_cluster ? hop->lane : hop->outer);
    uint32_t middle = tracer->flows->stage_count / 2, id = hop->down ? middle + 1 + offset : middle - offset;
    net_stage_t *stage = &tracer->flows->stages[id];
    *stage = (net_stage_t){hop->part, hop->stored,
                           (double)part->instances * (part->by_cluster ? 1 : part->width), stage->rate};
    return id;
}

static sum_t *find_sum(sum_t *sums, size_t capacity, uint32_t from, uint32_t to)
{
    size_t i = (((uint64_t)from << 32 | to) * 0x9e3779b97f4a7c15 >> 32) & (capacity - 1);
    while (sums[i].to && (sums[i].from != from || sums[i].to != to))
        i = (i + 1) & (capacity - 1);
    return &sums[i];
}

static bool make_room(tracer_t *tracer)
{
    if (4 * (tracer->flows->turn_count + NET_MAX_HOPS) < 3 * tracer->capacity)
        return true;
    size_t capacity = tracer->capacity ? 2 * tracer->capacity : 1024;
    sum_t *sums = calloc(capacity, sizeof *sums);
    if (!sums)
        return false;
    for (size_t i = 0; i < tracer->capacity; i++)
        if (tracer->sums[i].to)
            *find_sum(sums, capacity, tracer->sums[i].from, tracer->sums[i].to) = tracer->sums[i];
    free(tracer->sums);
    tracer->sums = sums;
    tracer->capacity = capacity;
    return true;
}

static uint32_t count_feeders(const net_t *net, const net_hop_t *from, const net_hop_t *to)
{
    const net_part_t *part = &net->parts[from->part], *next = &net->parts[to->part];
    // Where a bundle narrows, several of its links lead to one, though only one to each destination.
    double destinations = !to->down ? INFINITY : next->nodes / (double)next->width;
    uint32_t lanes = part->by_cluster ? 1 : fmax(1, fmin(part->width / (double)next->width, destinations));
    return lanes * (from->down ? 1 : part->copies - (part == next));
}

static double flit_s(const tracer_t *tracer, const net_hop_t *hop)
{
    return tracer->traffic.flit_bytes / tracer->net->parts[hop->part].link.bytes_per_s;
}

static double slowest_flit_s(const tracer_t *tracer, const net_hop_t *hop, const net_hop_t *end)
{
    double slowest_s = flit_s(tracer, hop);
    while (++hop < end && !hop->stored)
        slowest_s = fmax(slowest_s, flit_s(tracer, hop));
    return slowest_s;
}

// One route stands for all that are alike, which together have this rate.
static bool trace(tracer_t *tracer, uint32_t source, uint32_t destination, double rate)
{
    if (!make_room(tracer))
        return false;
    net_flows_t *flows = tracer->flows;
    net_hop_t hops[NET_MAX_HOPS];
    size_t count = net_route(tracer->net, source, destination, hops);
    double body_s = 0;
    for (uint32_t i = 0, from = 0; i < count; i++) {
        double earlier_body_s = body_s;
        if (hops[i].stored) {
            double slowest_s = slowest_flit_s(tracer, &hops[i], hops + count);
            body_s = tracer->traffic.flits * slowest_s;
            flows->unloaded_s += rate * (body_s - slowest_s);
        }
        flows->unloaded_s += rate * flit_s(tracer, &hops[i]);
        flows->delay_s += rate * tracer->net->parts[hops[i].part].link.latency_s;
        uint32_t to = stage_of(tracer, &hops[i]);
        flows->stages[to].rate += rate;
        sum_t *sum = find_sum(tracer->sums, tracer->capacity, from, to);
        flows->turn_count += !sum->to;
        *sum = (sum_t){from,
                       to,
                       i ? count_feeders(tracer->net, &hops[i - 1], &hops[i]) : 1,
                       sum->rate + rate,
                       sum->body_s + rate * body_s,
                       sum->body_s2 + rate * body_s * body_s,
                       sum->earlier_body_s + rate * earlier_body_s};
        from = to;
    }
    flows->rate += rate;
    flows->mean_links += rate * count;
    return true;
}

static uint32_t first_node(const net_t *net, const net_part_t *part)
{
    uint32_t node = 0;
    for (; part > net->parts; part = &net->parts[part->parent])
        node += part->first;
    return node;
}

// Two nodes lie in one copy of the lowest part that holds both kinds, or in two copies of it or of a higher.
static bool trace_kinds(tracer_t *tracer, const net_part_t *from, const net_part_t *to)
{
    const net_t *net = tracer->net;
    const net_part_t *common = from;
    for (const net_part_t *other = to; common != other;) {
        const net_part_t **later = common > other ? &common : &other;
        *later = &net->parts[(*later)->parent];
    }
    uint32_t source = first_node(net, from), destination = first_node(net, to);
    double rate = from->speed * from->instances * to->instances / (net->nodes - 1);
    bool traced = from == to || trace(tracer, source, destination, rate / common->instances);
    for (; traced && common > net->parts; common = &net->parts[common->parent])
        if (common->copies > 1)
            traced = trace(tracer, source, destination + common->nodes,
                           rate * (common->copies - 1) / common->instances);
    return traced;
}

static int by_falling_stage(const void *left, const void *right)
{
    const net_turn_t *a = left, *b = right;
    return a->to != b->to ? (a->to < b->to) - (a->to > b->to) : (a->from < b->from) - (a->from > b->from);
}

static bool list_turns(tracer_t *tracer)
{
    net_flows_t *flows = tracer->flows;
    net_turn_t *next = flows->turns = calloc(flows->turn_count + 1, sizeof *next);
    if (!next)
        return false;
    for (size_t i = 0; i < tracer->capacity; i++) {
        const sum_t *sum = &tracer->sums[i];
        if (sum->to)
            *next++ = (net_turn_t){sum->from,
                                   sum->to,
                                   sum->feeders,
                                   sum->rate,
                                   sum->body_s / sum->rate,
                                   sum->body_s2 / sum->rate,
                                   sum->earlier_body_s / sum->rate};
    }
    qsort(flows->turns, flows->turn_count, sizeof *next, by_falling_stage);
    flows->mean_links /= flows->rate;
    flows->delay_s /= flows->rate;
    flows->unloaded_s = flows->unloaded_s / flows->rate + flows->delay_s;
    return true;
}

const char *net_flows_trace(net_flows_t *flows, const net_t *net, net_traffic_t traffic)
{
    *flows = (net_flows_t){0};
    const net_part_t *kinds[MAX_KINDS];
    uint32_t kind_count = 0, stages = 0;
    for (uint32_t i = 1; i < net->count; i++) {
        if (net->parts[i].kind == NET_NODE && kind_count == MAX_KINDS)
            return "it has over 2048 groups of nodes, where a group is the nodes of one kind on one leaf "
                   "switch";
        if (net->parts[i].kind == NET_NODE)
            kinds[kind_count++] = &net->parts[i];
    }
    tracer_t tracer = {net, traffic, flows, .first_stage = calloc(net->count + 1, sizeof(uint32_t))};
    for (uint32_t i = 1; tracer.first_stage && i < net->count; i++) {
        tracer.first_stage[i] = stages;
        stages += stages_of(&net->parts[i]);
    }
    flows->stage_count = 2 * stages + 1;
    bool traced = tracer.first_stage && (flows->stages = calloc(flows->stage_count, sizeof *flows->stages));
    for (uint32_t pair = 0; traced && pair < kind_count * kind_count; pair++)
        traced = trace_kinds(&tracer, kinds[pair / kind_count], kinds[pair % kind_count]);
    traced = traced && list_turns(&tracer);
    free(tracer.first_stage);
    free(tracer.sums);
    return traced ? NULL : "out of memory";
}

void net_flows_free(net_flows_t *flows)
{
    free(flows->stages);
    free(flows->turns);
    *flows = (net_flows_t){0};
}
