// SPDX-License-Identifier: GPL-2.0-or-later
// Phase one sets the slow hosts aside, and gives each other one the parent that can start on it soonest.
// Phase two hangs the slow ones on hosts that have the least to send.
#include "net/schedule.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// What a relay adds to a packet's way, with the time to wake it.
static const double HOP_S = 0.0003;

typedef struct {
    const net_host_t *hosts, *source;
} order_t;

unsigned net_closeness(const char *a, const char *b)
{
    unsigned shared = 0;
    if (!*a || !*b)
        return 0;
    for (; *a && *a == *b; a++, b++)
        shared += *a == '.';
    return shared + ((!*a || *a == '.') && (!*b || *b == '.'));
}

// Outwards from the source, so that what lies under one switch is in a row.
static int outwards(const void *left, const void *right, void *context)
{
    const order_t *order = context;
    const net_host_t *a = &order->hosts[*(const uint32_t *)left],
                     *b = &order->hosts[*(const uint32_t *)right];
    if (a == order->source || b == order->source)
        return (b == order->source) - (a == order->source);
    int nearer = (int)net_closeness(b->place, order->source->place) -
                 (int)net_closeness(a->place, order->source->place);
    int by_place = nearer ? nearer : strcmp(a->place, b->place);
    return by_place ? by_place : (a > b) - (a < b);
}

// The busiest sender's time for all the data, and the first packet's way to the last host. So large data
// takes a chain, and small data a broad tree.
static uint32_t best_children(net_cast_t cast, double hosts, double places)
{
    uint32_t best = 1;
    double best_s = INFINITY;
    for (uint32_t children = 1; children <= cast.most_children; children++) {
        double each = hosts / places,
               depth = places * (children == 1 ? each : log(1 + each * (children - 1)) / log(children));
        double time_s = children * cast.size_bytes / cast.bytes_per_s +
                        depth * (HOP_S + children * cast.packet_bytes / cast.bytes_per_s);
        best = time_s < best_s ? children : best;
        best_s = fmin(best_s, time_s);
    }
    return best;
}

static void attach(net_host_t *hosts, uint32_t child, uint32_t parent)
{
    hosts[child].parent = parent;
    hosts[parent].children++;
}

static bool share_place(const net_host_t *hosts, uint32_t a, uint32_t b)
{
    return strcmp(hosts[a].place, hosts[b].place) == 0;
}

// Each place is a heap, and the next place's first host is that heap's next entry.
static void grow_tree(net_host_t *hosts, const uint32_t *relays, uint32_t count, net_cast_t cast)
{
    uint32_t places = 1;
    for (uint32_t i = 1; i < count; i++)
        places += !share_place(hosts, relays[i - 1], relays[i]);
    uint32_t children = best_children(cast, count, places);
    for (uint32_t i = 1, first = 0; i < count; i++) {
        attach(hosts, relays[i], relays[first + (i - first - 1) / children]);
        first = share_place(hosts, relays[first], relays[i]) ? first : i;
    }
}

// The last relays of a place have the fewest children. `slow` is in the relays' order.
static void attach_leaves(net_host_t *hosts, const uint32_t *relays, uint32_t relay_count,
                          const uint32_t *slow, uint32_t count)
{
    for (uint32_t i = 0, from = 0, to = 0, next = 0, spare = relay_count; i < count; i++) {
        if (i == 0 || !share_place(hosts, slow[i - 1], slow[i])) {
            for (from = 0; from < relay_count && !share_place(hosts, relays[from], slow[i]);)
                from++;
            for (to = from; to < relay_count && share_place(hosts, relays[to], slow[i]);)
                to++;
            next = to;
        } else if (from == to) {
            // A place that has only slow hosts must still be entered once.
            attach(hosts, slow[i], slow[i - 1]);
            continue;
        }
        if (from == to)
            attach(hosts, slow[i], relays[spare = (spare ? spare : relay_count) - 1]);
        else
            attach(hosts, slow[i], relays[next = (next > from ? next : to) - 1]);
    }
}

bool net_schedule(net_host_t *hosts, uint32_t count, uint32_t source, net_cast_t cast)
{
    uint32_t *relays = calloc(2 * (size_t)count, sizeof *relays), relay_count = 0, slow_count = 0;
    if (!relays)
        return false;
    uint32_t *slow = relays + count;
    for (uint32_t i = 0; i < count; i++) {
        hosts[i].parent = NET_NO_PARENT;
        hosts[i].children = 0;
        if (i == source || !(hosts[i].is_absent || hosts[i].is_slow))
            relays[relay_count++] = i;
        else if (!hosts[i].is_absent)
            slow[slow_count++] = i;
    }
    order_t order = {hosts, &hosts[source]};
    qsort_r(relays, relay_count, sizeof *relays, outwards, &order);
    qsort_r(slow, slow_count, sizeof *slow, outwards, &order);
    grow_tree(hosts, relays, relay_count, cast);
    attach_leaves(hosts, relays, relay_count, slow, slow_count);
    free(relays);
    return true;
}
