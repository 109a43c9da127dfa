// SPDX-License-Identifier: GPL-2.0-or-later
#include "net/wormhole.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_NODES = 32768,
    MAX_FLITS = 200000000,
    BATCHES = 10,
};
// Student's t for those batches.
static const double T_95 = 2.262;
// At the saturation rate a queue grows with the root of time, which makes the waits of a run's second half
// this many times those of its first. Below that rate the ratio tends to 1, and above it to 3.
static const double CRITICAL_GROWTH = 1.83;
// An empty network's clock starts again after this, since a large time would round a flit's away.
static const double CLOCK_LIMIT_S = 60;

typedef struct message message_t;

typedef struct {
    message_t *owner, *first_waiting, *last_waiting;
    double flit_s;
    uint32_t hop;   // its place in the owner's route
    uint32_t flits; // how many of the owner's have started to cross
    enum {
        EMPTY,
        CROSSING,
        ARRIVED,
    } state;
} channel_t;

typedef struct {
    channel_t *channel;
    double latency_s;
    bool stored;
} leg_t;

struct message {
    message_t *next;
    uint64_t number;
    double born_s, waited_s, asked_s;
    uint32_t header, count; // the leg that the header has or waits for; all legs
    leg_t legs[];
};

// A flit reaches the end of a channel; or a whole message reaches a gateway.
typedef struct {
    double at_s;
    channel_t *channel;
    message_t *message;
} event_t;

typedef struct {
    const net_t *net;
    const net_run_t *run;
    channel_t *channels;
    size_t *first_channel; // of each part
    double *speeds;        // a running sum over the nodes
    event_t *events;       // a heap
    size_t event_count;
    unsigned short random[3];
    double now_s;
    uint64_t born, warm_up, measured;
    double latency_s[BATCHES], waited_s[2], links;
    bool failed;
} sim_t;

static void schedule(sim_t *sim, event_t event)
{
    size_t i = sim->event_count++;
    for (; i && sim->events[(i - 1) / 2].at_s > event.at_s; i = (i - 1) / 2)
        sim->events[i] = sim->events[(i - 1) / 2];
    sim->events[i] = event;
}

static event_t next_event(sim_t *sim)
{
    event_t first = sim->events[0], last = sim->events[--sim->event_count];
    size_t i = 0;
    for (size_t child; (child = 2 * i + 1) < sim->event_count; i = child) {
        child += child + 1 < sim->event_count && sim->events[child + 1].at_s < sim->events[child].at_s;
        if (sim->events[child].at_s >= last.at_s)
            break;
        sim->events[i] = sim->events[child];
    }
    sim->events[i] = last;
    return first;
}

static void vacate(sim_t *sim, channel_t *channel);

// Starts the owner's next flit over a channel, if that is free and the flit is there.
static void advance(sim_t *sim, channel_t *channel)
{
    const leg_t *leg = &channel->owner->legs[channel->hop];
    channel_t *before = leg->stored ? NULL : leg[-1].channel;
    if (channel->state != EMPTY || (before && before->state != ARRIVED))
        return;
    channel->state = CROSSING;
    channel->flits++;
    schedule(sim, (event_t){sim->now_s + channel->flit_s, channel, NULL});
    if (before)
        vacate(sim, before);
}

static void grant(sim_t *sim, channel_t *channel)
{
    message_t *message = channel->owner = channel->first_waiting;
    if (!message)
        return;
    channel->first_waiting = message->next;
    channel->hop = message->header;
    channel->flits = 0;
    message->waited_s += sim->now_s - message->asked_s;
    advance(sim, channel);
}

static void vacate(sim_t *sim, channel_t *channel)
{
    channel->state = EMPTY;
    if (channel->flits < sim->run->traffic.flits)
        advance(sim, channel);
    else
        grant(sim, channel);
}

static void request(sim_t *sim, message_t *message)
{
    channel_t *channel = message->legs[message->header].channel;
    message->next = NULL;
    message->asked_s = sim->now_s;
    *(channel->first_waiting ? &channel->last_waiting->next : &channel->first_waiting) = message;
    channel->last_waiting = message;
    if (!channel->owner)
        grant(sim, channel);
}

static void deliver(sim_t *sim, message_t *message, double at_s)
{
    uint64_t number = message->number - sim->warm_up, count = sim->run->messages;
    if (message->number >= sim->warm_up && number < count) {
        sim->measured++;
        sim->latency_s[number * BATCHES / count] += at_s - message->born_s;
        sim->links += message->count;
    }
    if (message->number < sim->warm_up + count)
        sim->waited_s[2 * message->number / (sim->warm_up + count)] += message->waited_s;
    free(message);
}

// The tail has reached a gateway or the destination, but for the latency of the links since the last store.
static void store(sim_t *sim, message_t *message)
{
    double at_s = sim->now_s;
    const leg_t *leg = &message->legs[++message->header];
    do
        at_s += (--leg)->latency_s;
    while (!leg->stored);
    if (message->header == message->count)
        deliver(sim, message, at_s);
    else
        schedule(sim, (event_t){at_s, NULL, message});
}

static void arrive(sim_t *sim, channel_t *channel)
{
    message_t *message = channel->owner;
    uint32_t next = channel->hop + 1;
    channel->state = ARRIVED;
    if (next == message->count || message->legs[next].stored) {
        bool is_tail = channel->flits == sim->run->traffic.flits;
        vacate(sim, channel);
        if (is_tail)
            store(sim, message);
    } else if (channel->flits == 1) {
        message->header = next;
        request(sim, message);
    } else {
        advance(sim, message->legs[next].channel);
    }
}

static uint32_t pick_source(sim_t *sim)
{
    uint32_t low = 0, high = sim->net->nodes - 1;
    for (double point = erand48(sim->random) * sim->speeds[high]; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (sim->speeds[middle] > point)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void send_one(sim_t *sim)
{
    const net_t *net = sim->net;
    uint32_t source = pick_source(sim), other = erand48(sim->random) * (net->nodes - 1);
    net_hop_t hops[NET_MAX_HOPS];
    size_t count = net_route(net, source, other + (other >= source), hops);
    message_t *message = count ? calloc(1, sizeof *message + count * sizeof(leg_t)) : NULL;
    if ((sim->failed = !message))
        return;
    *message = (message_t){.number = sim->born++, .born_s = sim->now_s, .count = count};
    for (size_t i = 0; i < count; i++) {
        const net_part_t *part = &net->parts[hops[i].part];
        size_t link = (size_t)hops[i].instance * part->width + hops[i].lane;
        channel_t *channel =
            &sim->channels[sim->first_channel[hops[i].part] + 4 * link + 2 * hops[i].outer + hops[i].down];
        channel->flit_s = sim->run->traffic.flit_bytes / part->link.bytes_per_s;
        message->legs[i] = (leg_t){channel, part->link.latency_s, hops[i].stored};
    }
    request(sim, message);
}

static bool set_up(sim_t *sim)
{
    const net_t *net = sim->net;
    size_t channels = 0;
    if (!(sim->first_channel = calloc(net->count, sizeof *sim->first_channel)) ||
        !(sim->speeds = calloc(net->nodes, sizeof *sim->speeds)))
        return false;
    for (uint32_t i = 1; i < net->count; i++) {
        sim->first_channel[i] = channels;
        channels += 4 * (size_t)net->parts[i].instances * net->parts[i].width;
    }
    for (uint32_t node = 0; node < net->nodes; node++)
        sim->speeds[node] = (node ? sim->speeds[node - 1] : 0) + net_node(net, node)->speed;
    // A channel has one event at most, and so has a message.
    sim->events = calloc(channels + 2 * sim->warm_up + sim->run->messages + 1, sizeof *sim->events);
    return sim->events && (sim->channels = calloc(channels + 1, sizeof *sim->channels));
}

// Sources go on for a while after the last measured message, so that it meets the same traffic. Then the
// network drains.
static void play(sim_t *sim, double rate)
{
    double total_rate = rate * sim->speeds[sim->net->nodes - 1], birth_s = 0;
    for (;;) {
        bool sends = !sim->failed && sim->measured < sim->run->messages &&
                     sim->born < 2 * sim->warm_up + sim->run->messages;
        if (sends && (!sim->event_count || birth_s < sim->events[0].at_s)) {
            birth_s = !sim->event_count && birth_s > CLOCK_LIMIT_S ? 0 : birth_s;
            sim->now_s = birth_s;
            send_one(sim);
            birth_s -= log(1 - erand48(sim->random)) / total_rate;
        } else if (sim->event_count) {
            event_t event = next_event(sim);
            sim->now_s = event.at_s;
            if (event.channel)
                arrive(sim, event.channel);
            else
                request(sim, event.message);
        } else {
            return;
        }
    }
}

static net_sample_t sum_up(const sim_t *sim)
{
    double sum_s = 0, squares = 0, count = sim->run->messages;
    for (int i = 0; i < BATCHES; i++)
        sum_s += sim->latency_s[i];
    for (int i = 0; i < BATCHES; i++)
        squares += pow((BATCHES * sim->latency_s[i] - sum_s) / count, 2);
    // Rare waits are too noisy to compare.
    bool mostly_waits = sim->waited_s[0] + sim->waited_s[1] > sum_s / 2;
    return (net_sample_t){sum_s / count, sim->links / count, T_95 * sqrt(squares / (BATCHES - 1) / BATCHES),
                          mostly_waits && sim->waited_s[1] > CRITICAL_GROWTH * sim->waited_s[0]};
}

const char *net_simulate(const net_t *net, const net_run_t *run, double rate, net_sample_t *sample)
{
    if (net->nodes > MAX_NODES)
        return "the simulator takes at most 32768 nodes";
    if ((uint64_t)run->messages * run->traffic.flits > MAX_FLITS)
        return "the simulator takes at most 200 million flits a run; use larger flits or fewer messages";
    // Neighbouring seeds would start erand48 alike.
    uint64_t seed = (run->seed + 1) * 0x9e3779b97f4a7c15;
    sim_t sim = {net, run, .random = {seed >> 16, seed >> 32, seed >> 48}, .warm_up = run->messages / 10};
    if (!(sim.failed = !set_up(&sim)))
        play(&sim, rate);
    *sample = sum_up(&sim);
    free(sim.channels);
    free(sim.first_channel);
    free(sim.speeds);
    free(sim.events);
    return sim.failed ? "out of memory" : NULL;
}

const char *net_simulate_saturation(const net_t *net, const net_run_t *run, double high_rate, double *rate)
{
    double low_rate = 0;
    for (int i = 0; i < 64 && high_rate - low_rate > 0.02 * high_rate; i++) {
        net_sample_t sample;
        const char *error = net_simulate(net, run, (low_rate + high_rate) / 2, &sample);
        if (error)
            return error;
        *(sample.is_saturated ? &high_rate : &low_rate) = (low_rate + high_rate) / 2;
    }
    *rate = (low_rate + high_rate) / 2;
    return NULL;
}
