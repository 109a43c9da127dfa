// SPDX-License-Identifier: GPL-2.0-or-later
// Hosts with a fast pair between them are one group. Each round pairs groups that are not yet known to
// differ.
#include "net/sites.h"

#include <math.h>
#include <stdlib.h>

// A pair is near at this share of the best rate. Less of a difference may be noise, and gains little.
static const double NEAR = 0.4;
// While all pairs are alike, they may all be far, as when sites take turns in the hosts' order. So pairs at
// these distances are tried too.
static const uint32_t DOUBTS[] = {3, 1, 4, 2};

#define NONE UINT32_MAX

typedef struct {
    net_pair_t pair;
    double rate;
} edge_t;

typedef struct {
    uint32_t up;         // towards the lowest host of its group
    uint32_t next, free; // the group's next host; and, of the lowest, the first that is in no pair yet
    double best;
} host_t;

struct net_sites {
    uint32_t count, rounds, most_rounds, doubts;
    host_t *hosts;
    net_pair_t *pairs, *apart;
    edge_t *edges;
    size_t edge_count, apart_count;
    double *rates;
};

net_sites_t *net_sites_create(uint32_t hosts)
{
    net_sites_t *sites = calloc(1, sizeof *sites);
    if (!sites)
        return NULL;
    *sites = (net_sites_t){.count = hosts, .most_rounds = 4 + 3 * (uint32_t)ceil(log2(hosts))};
    size_t most_edges = (size_t)sites->most_rounds * (hosts / 2 + 1);
    sites->hosts = calloc(hosts, sizeof *sites->hosts);
    sites->pairs = calloc(hosts, sizeof *sites->pairs);
    sites->rates = calloc(hosts, sizeof *sites->rates);
    sites->apart = calloc(most_edges, sizeof *sites->apart);
    sites->edges = calloc(most_edges, sizeof *sites->edges);
    if (sites->hosts && sites->pairs && sites->rates && sites->apart && sites->edges)
        return sites;
    net_sites_destroy(sites);
    return NULL;
}

void net_sites_destroy(net_sites_t *sites)
{
    free(sites->hosts);
    free(sites->pairs);
    free(sites->rates);
    free(sites->apart);
    free(sites->edges);
    free(sites);
}

void net_sites_note(net_sites_t *sites, net_pair_t pair, double bytes_per_s)
{
    sites->edges[sites->edge_count++] = (edge_t){pair, bytes_per_s > 0 ? bytes_per_s : 0};
}

static uint32_t group_of(net_sites_t *sites, uint32_t host)
{
    host_t *hosts = sites->hosts;
    while (hosts[host].up != host)
        host = hosts[host].up = hosts[hosts[host].up].up;
    return host;
}

static net_pair_t groups_of(net_sites_t *sites, net_pair_t pair)
{
    uint32_t a = group_of(sites, pair.a), b = group_of(sites, pair.b);
    return a < b ? (net_pair_t){a, b} : (net_pair_t){b, a};
}

static int fastest_first(const void *left, const void *right)
{
    double a = ((const edge_t *)left)->rate, b = ((const edge_t *)right)->rate;
    return (a < b) - (a > b);
}

// While measuring, only a pair as fast as the best of all is trusted. In the end each group is judged by its
// own best, since one site may have slower links than another.
static void form_groups(net_sites_t *sites, bool by_best_of_all)
{
    for (uint32_t i = 0; i < sites->count; i++)
        sites->hosts[i] = (host_t){.up = i, .next = NONE, .free = NONE};
    qsort(sites->edges, sites->edge_count, sizeof *sites->edges, fastest_first);
    for (const edge_t *edge = sites->edges; edge < sites->edges + sites->edge_count; edge++) {
        net_pair_t groups = groups_of(sites, edge->pair);
        host_t *low = &sites->hosts[groups.a], *high = &sites->hosts[groups.b];
        low->best = fmax(low->best, edge->rate);
        high->best = fmax(high->best, edge->rate);
        double best = by_best_of_all ? sites->edges[0].rate : fmax(low->best, high->best);
        if (edge->rate > 0 && edge->rate >= NEAR * best) {
            high->up = groups.a;
            low->best = fmax(low->best, high->best);
        }
    }
}

static int by_groups(const void *left, const void *right)
{
    const net_pair_t *a = left, *b = right;
    return a->a != b->a ? (a->a > b->a) - (a->a < b->a) : (a->b > b->b) - (a->b < b->b);
}

static void list_groups(net_sites_t *sites)
{
    form_groups(sites, true);
    for (uint32_t i = sites->count; i-- > 0;) {
        host_t *group = &sites->hosts[group_of(sites, i)];
        sites->hosts[i].next = group->free;
        group->free = i;
    }
    sites->apart_count = 0;
    for (size_t i = 0; i < sites->edge_count; i++) {
        net_pair_t groups = groups_of(sites, sites->edges[i].pair);
        if (groups.a != groups.b)
            sites->apart[sites->apart_count++] = groups;
    }
    qsort(sites->apart, sites->apart_count, sizeof *sites->apart, by_groups);
}

static uint32_t take_host(net_sites_t *sites, uint32_t group)
{
    uint32_t host = sites->hosts[group].free;
    sites->hosts[group].free = sites->hosts[host].next;
    return host;
}

// A group meets as many others at once as it has hosts.
static uint32_t pair_groups(net_sites_t *sites)
{
    uint32_t count = 0;
    for (uint32_t a = 0; a < sites->count; a++) {
        for (uint32_t b = a + 1; b < sites->count && sites->hosts[a].free != NONE; b++) {
            if (sites->hosts[b].free != NONE && !bsearch(&(net_pair_t){a, b}, sites->apart,
                                                         sites->apart_count, sizeof(net_pair_t), by_groups))
                sites->pairs[count++] = (net_pair_t){take_host(sites, a), take_host(sites, b)};
        }
    }
    return count;
}

static uint32_t pair_at_distance(net_sites_t *sites, uint32_t distance)
{
    uint32_t count = 0, first = distance == 1; // the first round had the other neighbours
    for (uint32_t block = first; block < sites->count; block += 2 * distance)
        for (uint32_t a = block; a < block + distance && a + distance < sites->count; a++)
            sites->pairs[count++] = (net_pair_t){a, a + distance};
    return count;
}

uint32_t net_sites_next_round(net_sites_t *sites, const net_pair_t **pairs)
{
    *pairs = sites->pairs;
    if (sites->rounds == sites->most_rounds)
        return 0;
    list_groups(sites);
    uint32_t count = pair_groups(sites);
    while (count == 0 && sites->apart_count == 0 && sites->doubts < sizeof DOUBTS / sizeof *DOUBTS)
        count = pair_at_distance(sites, DOUBTS[sites->doubts++]);
    sites->rounds += count > 0;
    return count;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double net_sites_judge(net_sites_t *sites, net_verdict_t *verdicts)
{
    form_groups(sites, false);
    for (uint32_t i = 0; i < sites->count; i++)
        sites->rates[i] = sites->hosts[verdicts[i].site = group_of(sites, i)].best;
    qsort(sites->rates, sites->count, sizeof *sites->rates, ascending);
    double usual = sites->rates[sites->count / 2];
    for (uint32_t i = 0; i < sites->count; i++)
        verdicts[i].is_slow = sites->hosts[verdicts[i].site].best < NEAR * usual;
    return usual;
}
