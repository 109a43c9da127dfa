// SPDX-License-Identifier: GPL-2.0-or-later
#include "replay/state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "wire/score.h"

static void push_event(replay_state_t *state, replay_event_t event)
{
    if (state->event_count == state->event_capacity) {
        size_t capacity = 2 * state->event_capacity + 64;
        replay_event_t *events = reallocarray(state->events, capacity, sizeof *events);
        if (!events) {
            state->lacks_memory = true;
            return;
        }
        state->events = events;
        state->event_capacity = capacity;
    }
    size_t at = state->event_count++;
    for (; at > 0 && state->events[(at - 1) / 2].at_s > event.at_s; at = (at - 1) / 2)
        state->events[at] = state->events[(at - 1) / 2];
    state->events[at] = event;
}

static replay_event_t pop_event(replay_state_t *state)
{
    replay_event_t *events = state->events, first = events[0], last = events[--state->event_count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < state->event_count; at = child) {
        child += child + 1 < state->event_count && events[child + 1].at_s < events[child].at_s;
        if (last.at_s <= events[child].at_s)
            break;
        events[at] = events[child];
    }
    events[at] = last;
    return first;
}

static void await_load(replay_state_t *state, uint32_t index)
{
    const replay_node_t *node = &state->cluster->nodes[index];
    size_t next = state->hosts[index].next_load;
    if (next < node->load_count)
        push_event(state, (replay_event_t){node->loads[next].from_s, index, true});
}

static bool add_host(replay_state_t *state, uint32_t index)
{
    const replay_node_t *node = &state->cluster->nodes[index];
    state->hosts[index] = (replay_host_t){.unused = replay_resources_of(node),
                                          .holds = reallocarray(NULL, node->cpus + 1, sizeof(replay_hold_t)),
                                          .cpus = node->cpus};
    bits_add(state->open, index);
    EACH_BIT (partition, w, 1, node->partitions)
        bits_add(state->members + partition * state->words, index);
    await_load(state, index);
    return state->hosts[index].holds && !state->lacks_memory;
}

bool replay_state_init(replay_state_t *state, const replay_cluster_t *cluster, const replay_job_t *jobs,
                       size_t job_count, replay_outcome_t *outcomes)
{
    size_t words = (cluster->node_count + 63) / 64;
    *state = (replay_state_t){.cluster = cluster,
                              .jobs = jobs,
                              .records = calloc(job_count + 1, sizeof *state->records),
                              .hosts = calloc(cluster->node_count, sizeof *state->hosts),
                              .now_s = -INFINITY,
                              .first_waiting = REPLAY_NO_JOB,
                              .last_waiting = REPLAY_NO_JOB,
                              .words = words,
                              .open = calloc(words, sizeof(uint64_t)),
                              .members = calloc(words * REPLAY_MAX_PARTITIONS, sizeof(uint64_t)),
                              .outcomes = outcomes};
    replay_kinds_t kinds;
    bool is_ready =
        replay_kinds_init(&kinds, cluster) && state->records && state->hosts && state->open && state->members;
    for (size_t i = 0; is_ready && i < cluster->node_count; i++)
        is_ready = add_host(state, i);
    for (size_t i = 0; is_ready && i < job_count; i++) {
        state->records[i].need = replay_need_of(&kinds, &jobs[i]);
        if (outcomes)
            outcomes[i] = (replay_outcome_t){.start_s = NAN, .end_s = NAN};
    }
    replay_kinds_free(&kinds);
    return is_ready;
}

void replay_state_free(replay_state_t *state)
{
    for (size_t i = 0; state->hosts && i < state->cluster->node_count; i++) {
        for (size_t j = 0; j < state->hosts[i].hold_count; j++) {
            replay_record_t *record = &state->records[state->hosts[i].holds[j].job];
            free(record->nodes);
            record->nodes = NULL;
        }
        free(state->hosts[i].holds);
    }
    free(state->records);
    free(state->hosts);
    free(state->open);
    free(state->members);
    free(state->events);
}

static place_demand_t *demand_of(replay_state_t *state, const replay_record_t *record)
{
    return &state->demands[__builtin_ctzll(record->need.partitions)];
}

void replay_enqueue(replay_state_t *state, uint32_t job)
{
    replay_record_t *record = &state->records[job];
    place_shape_t shape = replay_shape_of(&record->need);
    place_demand_enter(demand_of(state, record), &shape);
    record->waits = true;
    record->previous = state->last_waiting;
    record->next = REPLAY_NO_JOB;
    if (state->waiting++)
        state->records[state->last_waiting].next = job;
    else
        state->first_waiting = job;
    state->last_waiting = job;
}

static void dequeue(replay_state_t *state, replay_record_t *record)
{
    place_shape_t shape = replay_shape_of(&record->need);
    place_demand_leave(demand_of(state, record), &shape);
    if (record->previous == REPLAY_NO_JOB)
        state->first_waiting = record->next;
    else
        state->records[record->previous].next = record->next;
    if (record->next == REPLAY_NO_JOB)
        state->last_waiting = record->previous;
    else
        state->records[record->next].previous = record->previous;
    record->waits = false;
    state->waiting--;
}

static double slowest_speed(const replay_state_t *state, const replay_record_t *record)
{
    double slowest = INFINITY;
    for (size_t i = 0; i < record->need.nodes; i++) {
        const replay_host_t *host = &state->hosts[record->nodes[i]];
        double share = wire_core_share(WIRE_NO_OWNER, host->cpus, host->load, host->cpus - host->unused.cpus);
        slowest = MIN(slowest, share * state->cluster->nodes[record->nodes[i]].speed);
    }
    return slowest;
}

static void set_speed(replay_state_t *state, uint32_t job, double speed, double work_left_s)
{
    replay_record_t *record = &state->records[job];
    record->speed = speed;
    record->end_s = state->now_s + work_left_s / speed;
    push_event(state, (replay_event_t){record->end_s, job, false});
}

// The jobs on a node share with its owner, so each change to either may change their speeds.
static void update_speeds(replay_state_t *state, const replay_host_t *host)
{
    for (const replay_hold_t *hold = host->holds; hold < host->holds + host->hold_count; hold++) {
        const replay_record_t *record = &state->records[hold->job];
        double speed = slowest_speed(state, record);
        if (speed != record->speed)
            set_speed(state, hold->job, speed, (record->end_s - state->now_s) * record->speed);
    }
}

static void update_neighbours(replay_state_t *state, const replay_record_t *record)
{
    for (size_t i = 0; i < record->need.nodes; i++)
        if (state->hosts[record->nodes[i]].load > 0)
            update_speeds(state, &state->hosts[record->nodes[i]]);
}

static void give_back(replay_resources_t *unused, const replay_hold_t *hold)
{
    unused->memory_mb += hold->resources.memory_mb;
    unused->cpus += hold->resources.cpus;
    unused->gpus += hold->resources.gpus;
}

static void add_hold(replay_state_t *state, size_t node, replay_hold_t hold)
{
    replay_host_t *host = &state->hosts[node];
    size_t at = host->hold_count++;
    for (; at > 0 && host->holds[at - 1].until_s > hold.until_s; at--)
        host->holds[at] = host->holds[at - 1];
    host->holds[at] = hold;
    host->unused.memory_mb -= hold.resources.memory_mb;
    host->unused.cpus -= hold.resources.cpus;
    host->unused.gpus -= hold.resources.gpus;
    if (!host->unused.cpus)
        bits_remove(state->open, node);
}

static void remove_hold(replay_state_t *state, size_t node, uint32_t job)
{
    replay_host_t *host = &state->hosts[node];
    replay_hold_t *hold = host->holds;
    while (hold->job != job)
        hold++;
    give_back(&host->unused, hold);
    memmove(hold, hold + 1, (host->holds + --host->hold_count - hold) * sizeof *hold);
    bits_add(state->open, node);
}

void replay_start(replay_state_t *state, uint32_t job, const replay_offer_t *taken)
{
    replay_record_t *record = &state->records[job];
    const replay_need_t *need = &record->need;
    dequeue(state, record);
    record->nodes = calloc(need->nodes, sizeof *record->nodes);
    if (!record->nodes) {
        state->lacks_memory = true;
        return;
    }
    uint16_t first = UINT16_MAX;
    for (size_t i = 0; i < need->nodes; i++) {
        replay_resources_t resources = {need->memory_mb, taken[i].cpus, need->gpus};
        add_hold(state, taken[i].node, (replay_hold_t){state->now_s + need->limit_s, resources, job});
        record->nodes[i] = taken[i].node;
        first = MIN(first, taken[i].node);
    }
    state->running++;
    record->start_s = state->now_s;
    set_speed(state, job, slowest_speed(state, record), state->jobs[job].work_s);
    update_neighbours(state, record);
    if (state->outcomes)
        state->outcomes[job] = (replay_outcome_t){.start_s = state->now_s, .first_node = first};
}

static void end_job(replay_state_t *state, uint32_t job)
{
    replay_record_t *record = &state->records[job];
    for (size_t i = 0; i < record->need.nodes; i++)
        remove_hold(state, record->nodes[i], job);
    update_neighbours(state, record);
    free(record->nodes);
    record->nodes = NULL;
    state->running--;
    if (state->outcomes)
        state->outcomes[job].end_s = record->end_s;
}

static void change_load(replay_state_t *state, uint32_t node)
{
    replay_host_t *host = &state->hosts[node];
    host->load = state->cluster->nodes[node].loads[host->next_load++].cpus;
    update_speeds(state, host);
    await_load(state, node);
}

double replay_next_event_s(const replay_state_t *state)
{
    return state->event_count ? state->events[0].at_s : INFINITY;
}

size_t replay_advance(replay_state_t *state, double now_s)
{
    size_t running = state->running;
    state->now_s = now_s;
    while (state->event_count && state->events[0].at_s <= now_s) {
        replay_event_t event = pop_event(state);
        if (event.is_load)
            change_load(state, event.index);
        else if (state->records[event.index].nodes && state->records[event.index].end_s == event.at_s)
            end_job(state, event.index);
    }
    return running - state->running;
}

size_t replay_list_offers(const replay_state_t *state, const replay_need_t *need, const uint64_t *offered,
                          double at_s, size_t most, replay_offer_t *offers)
{
    const replay_need_t wanted = *need; // in registers
    const replay_node_t *nodes = state->cluster->nodes;
    bool is_now = at_s == -INFINITY;
    size_t count = 0;
    EACH_BIT (node, w, state->words, offered[w] & (is_now ? state->open[w] : UINT64_MAX)) {
        const replay_host_t *host = &state->hosts[node];
        replay_resources_t unused = host->unused;
        for (size_t i = 0; !is_now && i < host->hold_count && host->holds[i].until_s <= at_s; i++)
            give_back(&unused, &host->holds[i]);
        uint16_t room = replay_room(&wanted, host->cpus, unused);
        offers[count] = (replay_offer_t){nodes[node].weight, node, room};
        count += room > 0;
        if (count == most)
            return count;
    }
    return count;
}

double replay_ready_s(const replay_state_t *state, const replay_need_t *need, size_t node)
{
    const replay_host_t *host = &state->hosts[node];
    if (!replay_room(need, host->cpus, replay_resources_of(&state->cluster->nodes[node])))
        return INFINITY;
    if (need->is_whole || need->is_uneven || need->least_cpus == host->cpus)
        return host->hold_count ? host->holds[host->hold_count - 1].until_s : -INFINITY;
    replay_resources_t unused = host->unused;
    size_t ended = 0;
    while (!replay_room(need, host->cpus, unused))
        give_back(&unused, &host->holds[ended++]);
    return ended ? host->holds[ended - 1].until_s : -INFINITY;
}
