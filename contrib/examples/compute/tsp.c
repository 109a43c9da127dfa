// SPDX-License-Identifier: MIT
#include "tsp.h"

#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "input.h"

// Penalties are whole numbers of this fraction of a distance, so that bounds are exact.
static const int64_t SCALE = 1024;
// Added to an edge's cost, or taken from it, this outweighs all else.
static const int64_t FORCE = INT64_C(1) << 60;

enum {
    // A node starts from its parent's penalties, and needs few steps. The root starts from none.
    NODE_STEPS = 30,
    ROOT_STEPS = 500,
};

typedef enum {
    OPEN,
    USED,
    AVOIDED
} edge_t;

typedef struct tsp_node {
    int64_t depth;
    int64_t least; // no tour in it is shorter
    double bound;  // when it was made; a node may reach a rank before the news of that does
    int64_t penalties[TSPLIB_MAX_CITIES];
    uint8_t edges[]; // an edge_t for each pair, laid out as the distances are
} node_t;

// A spanning tree of all cities but 0, and two edges to city 0. Each tour is one. Edge i joins ends[i][0] and
// ends[i][1].
typedef struct {
    int64_t cost; // with penalties, scaled; FORCE if the node has no such tree
    int ends[TSPLIB_MAX_CITIES][2], degrees[TSPLIB_MAX_CITIES];
} one_tree_t;

tsp_t *tsp_from_arguments(int argc, char **argv)
{
    input_usage(argc == 2 || argc == 3, "FILE [LONGEST]");
    const long most = (long)TSPLIB_MAX_CITIES * TSPLIB_MAX_DISTANCE;
    tsp_t *tsp = input_allocate(1, sizeof *tsp);
    tsp->bound = 1 + (argc == 3 ? input_integer("LONGEST", argv[2], -most, most) : most);
    tsp->tour.length = INT64_MAX;
    tsp->map = tsplib_read(argv[1]);
    size_t pairs = (size_t)tsp->map.cities * tsp->map.cities;
    tsp->node_bytes = sizeof(node_t) + (pairs + 7) / 8 * 8;
    tsp->root = input_allocate(1, tsp->node_bytes);
    tsp->root->least = -most;
    tsp->root->bound = tsp->bound;
    tsp->node = input_allocate(1, tsp->node_bytes);
    tsp->costs = input_allocate(pairs, sizeof *tsp->costs);
    return tsp;
}

void tsp_keep(tsp_t *tsp, const void *tour)
{
    int64_t length;
    memcpy(&length, tour, sizeof length);
    if (length < tsp->tour.length)
        memcpy(&tsp->tour, tour, sizeof tsp->tour);
    tsp->bound = fmin(tsp->bound, length);
}

int tsp_print(const tsp_t *tsp)
{
    if (tsp->tour.length == INT64_MAX) {
        warnx("no tour is as short as %.0f", tsp->bound - 1);
        return 1;
    }
    for (int i = 0; i < tsp->map.cities; i++)
        printf("%d%c", tsp->tour.cities[i] + 1, i + 1 < tsp->map.cities ? ' ' : '\n');
    printf("%" PRId64 "\n", tsp->tour.length);
    return 0;
}

static void add_edge(const tsp_t *tsp, one_tree_t *tree, int index, int a, int b)
{
    int pair = a * tsp->map.cities + b;
    tree->ends[index][0] = a;
    tree->ends[index][1] = b;
    tree->degrees[a]++;
    tree->degrees[b]++;
    if (tsp->node->edges[pair] == AVOIDED)
        tree->cost = FORCE;
    else if (tree->cost != FORCE)
        tree->cost += SCALE * tsp->map.distances[pair];
}

// Prim's algorithm, from city 1.
static void span(const tsp_t *tsp, const int64_t *penalties, one_tree_t *tree)
{
    int n = tsp->map.cities, outside[TSPLIB_MAX_CITIES], nearest[TSPLIB_MAX_CITIES];
    int64_t gaps[TSPLIB_MAX_CITIES];
    for (int i = 0; i < n - 2; i++) {
        outside[i] = i + 2;
        nearest[i] = 1;
        gaps[i] = INT64_MAX;
    }
    for (int left = n - 2, newest = 1; left-- > 0;) {
        const int64_t *costs = tsp->costs + newest * n;
        int64_t least = INT64_MAX;
        int next = 0;
        for (int i = 0; i <= left; i++) {
            int64_t gap = costs[outside[i]] + penalties[newest] + penalties[outside[i]];
            nearest[i] = gap < gaps[i] ? newest : nearest[i];
            gaps[i] = gap < gaps[i] ? gap : gaps[i];
            next = gaps[i] < least ? i : next;
            least = gaps[i] < least ? gaps[i] : least;
        }
        newest = outside[next];
        add_edge(tsp, tree, newest, newest, nearest[next]);
        outside[next] = outside[left];
        nearest[next] = nearest[left];
        gaps[next] = gaps[left];
    }
}

// Returns how far the cheapest 1-tree is from being a tour: the sum of the squares of each degree's excess.
static int find_one_tree(const tsp_t *tsp, const int64_t *penalties, one_tree_t *tree)
{
    int n = tsp->map.cities, excess = 0;
    tree->cost = 0;
    memset(tree->degrees, 0, n * sizeof *tree->degrees);
    span(tsp, penalties, tree);
    for (int index = 0, taken = 0; index < 2; index++) {
        int best = taken == 1 ? 2 : 1;
        for (int b = best + 1; b < n; b++)
            if (b != taken && tsp->costs[b] + penalties[b] < tsp->costs[best] + penalties[best])
                best = b;
        add_edge(tsp, tree, index, 0, taken = best);
    }
    for (int a = 0; a < n && tree->cost != FORCE; a++) {
        tree->cost += penalties[a] * (tree->degrees[a] - 2);
        excess += (tree->degrees[a] - 2) * (tree->degrees[a] - 2);
    }
    return excess;
}

static void offer(tsp_t *tsp, const tour_t *tour)
{
    if (tour->length < tsp->bound)
        tsp_keep(tsp, tour);
}

static void offer_cycle(tsp_t *tsp, const one_tree_t *cycle)
{
    // The sum of a city's two neighbours gives the one ahead from the one behind.
    int sums[TSPLIB_MAX_CITIES] = {0};
    for (int i = 0; i < tsp->map.cities; i++) {
        sums[cycle->ends[i][0]] += cycle->ends[i][1];
        sums[cycle->ends[i][1]] += cycle->ends[i][0];
    }
    tour_t tour = {.cities = {0, cycle->ends[0][1]}};
    for (int i = 2; i < tsp->map.cities; i++)
        tour.cities[i] = sums[tour.cities[i - 1]] - tour.cities[i - 2];
    tour_measure(&tsp->map, &tour);
    offer(tsp, &tour);
}

// Raises the node's lower bound by subgradient steps, which penalise cities of more than two edges. Returns
// whether the node may still hold a shorter tour; `best` is then the tree that came closest.
static bool ascend(tsp_t *tsp, one_tree_t *best)
{
    node_t *node = tsp->node;
    int n = tsp->map.cities, steps = node->depth ? NODE_STEPS : ROOT_STEPS;
    int64_t penalties[TSPLIB_MAX_CITIES];
    memcpy(penalties, node->penalties, sizeof penalties);
    best->cost = -FORCE;
    for (int step = 0; step < steps; step++) {
        one_tree_t tree;
        int excess = find_one_tree(tsp, penalties, &tree);
        if (tree.cost > SCALE * ((int64_t)tsp->bound - 1))
            return false;
        if (excess == 0) {
            offer_cycle(tsp, &tree);
            return false;
        }
        if (tree.cost > best->cost) {
            *best = tree;
            memcpy(node->penalties, penalties, sizeof penalties);
        }
        double stride = 2 * pow(0.1, (double)step / steps) * (SCALE * tsp->bound - best->cost) / excess;
        for (int a = 0; a < n; a++)
            penalties[a] += (int64_t)ceil(stride) * (tree.degrees[a] - 2);
    }
    node->least = (int64_t)ceil((double)best->cost / SCALE);
    return true;
}

static void set_edge(tsp_t *tsp, int a, int b, edge_t edge)
{
    int n = tsp->map.cities;
    tsp->node->edges[a * n + b] = tsp->node->edges[b * n + a] = edge;
}

// Returns the city other than `behind` that a used edge joins to `city`, or -1.
static int follow(const tsp_t *tsp, int city, int behind)
{
    for (int n = tsp->map.cities, b = 0; b < n; b++)
        if (b != behind && tsp->node->edges[city * n + b] == USED)
            return b;
    return -1;
}

// Also avoids the edges that would give a city a third one, or close a loop too early.
static void use_edge(tsp_t *tsp, int a, int b)
{
    int n = tsp->map.cities, ends[2] = {a, b}, path_cities = 2;
    set_edge(tsp, a, b, USED);
    for (int side = 0; side < 2; side++) {
        int city = ends[side], behind = side ? a : b;
        for (int ahead; (ahead = follow(tsp, ends[side], behind)) >= 0; path_cities++) {
            behind = ends[side];
            ends[side] = ahead;
        }
        for (int other = 0; other < n && ends[side] != city; other++)
            if (tsp->node->edges[city * n + other] == OPEN)
                set_edge(tsp, city, other, AVOIDED);
    }
    if (path_cities > 2 && path_cities < n)
        set_edge(tsp, ends[0], ends[1], AVOIDED);
}

// Splits the node on the longest open edge of the tree at a city that has too many.
static void branch(tsp_t *tsp, const one_tree_t *tree, tsp_put_t *put, void *where)
{
    int n = tsp->map.cities, longest = -1;
    for (int i = 0; i < n; i++) {
        int a = tree->ends[i][0], b = tree->ends[i][1], pair = a * n + b;
        if (tsp->node->edges[pair] == OPEN && (tree->degrees[a] > 2 || tree->degrees[b] > 2) &&
            (longest < 0 || tsp->map.distances[pair] > tsp->map.distances[longest]))
            longest = pair;
    }
    tsp->node->depth++;
    tsp->node->bound = tsp->bound;
    set_edge(tsp, longest / n, longest % n, AVOIDED);
    put(where, tsp->node, tsp->node_bytes);
    use_edge(tsp, longest / n, longest % n);
    put(where, tsp->node, tsp->node_bytes);
}

bool tsp_visit(tsp_t *tsp, const void *node, tsp_put_t *put, void *where)
{
    const int64_t forces[] = {[OPEN] = 0, [USED] = -FORCE, [AVOIDED] = FORCE};
    int n = tsp->map.cities;
    memcpy(tsp->node, node, tsp->node_bytes);
    double before = tsp->bound = fmin(tsp->bound, tsp->node->bound);
    if (tsp->node->depth == 0) {
        tour_t guess = tour_guess(&tsp->map);
        offer(tsp, &guess);
    }
    // Three cities have only one tour.
    if (n > 3 && tsp->node->least < tsp->bound) {
        for (int pair = 0; pair < n * n; pair++)
            tsp->costs[pair] = SCALE * tsp->map.distances[pair] + forces[tsp->node->edges[pair]];
        one_tree_t tree;
        if (ascend(tsp, &tree))
            branch(tsp, &tree, put, where);
    }
    return tsp->bound < before;
}
