// SPDX-License-Identifier: MIT
// Each node's first task publishes a card: its broker's socket, its node's ranks and, from rank 0, the root.
// Launchers differ in what they tell of other nodes, so the cards alone give the nodes their numbers.
#include "libdwm/meet.h"

#include <stdio.h>
#include <stdlib.h>

#include "libdwm/error.h"
#include "libdwm/wireup.h"

typedef struct {
    brokers_root_t root;
    const char *broker;
    const char *ranks; // such as "0,1,4"
    void *memory;
} card_t;

// Returns false at the end of a list of ranks.
static bool next_rank(const char **list, uint32_t *rank)
{
    char *end;
    *rank = strtoul(*list, &end, 10);
    bool found = end != *list;
    *list = end + (*end == ',');
    return found;
}

static void count_neighbours(const char *ranks, brokers_plan_t *plan, start_t *start)
{
    plan->first_rank = start->rank;
    for (uint32_t rank; next_rank(&ranks, &rank); plan->tasks++) {
        start->local_id += rank < start->rank;
        plan->first_rank = rank < plan->first_rank ? rank : plan->first_rank;
    }
}

static bool publish_card(const char *ranks, brokers_plan_t *plan, start_t *start)
{
    if ((start->rank == 0 && !brokers_listen_as_root(plan->tasks < plan->ranks, &plan->root)) ||
        !brokers_listen_as_node(start->broker))
        return false;
    wire_writer_t card = {0};
    wire_put_u32(&card, WIRE_VERSION);
    wire_put_string(&card, plan->root.endpoint);
    wire_put_raw(&card, plan->root.secret, WIRE_SECRET_BYTES);
    wire_put_string(&card, start->broker);
    wire_put_string(&card, ranks);
    bool published = card.failed ? error_raise("out of memory") : wireup_publish(card.data, card.size);
    wire_writer_free(&card);
    return published;
}

// Free `card->memory`, whatever the result.
static bool fetch_card(uint32_t rank, card_t *card)
{
    size_t size = 0;
    *card = (card_t){.memory = wireup_fetch(rank, &size)};
    wire_reader_t reader = wire_reader(card->memory, size);
    uint32_t version = wire_get_u32(&reader);
    snprintf(card->root.endpoint, WIRE_TEXT_BYTES, "%s", wire_get_string(&reader));
    const void *secret = wire_get_raw(&reader, WIRE_SECRET_BYTES);
    card->broker = wire_get_string(&reader);
    card->ranks = wire_get_string(&reader);
    if (card->memory && version != WIRE_VERSION)
        return error_raise("rank %u speaks protocol version %u and this one version %u; install the same DWM "
                           "everywhere",
                           rank, version, WIRE_VERSION);
    if (reader.failed)
        return error_raise("PMIx has no word of rank %u's broker; every rank must call dwm_init, and the "
                           "launcher may allow only one libdwm program in a task",
                           rank);
    memcpy(card->root.secret, secret, WIRE_SECRET_BYTES);
    return true;
}

// The lowest rank that is on no card so far is the first of the next node.
static bool number_nodes(brokers_plan_t *plan)
{
    bool *placed = calloc(plan->ranks, sizeof *placed), sound = true;
    if (!placed)
        return error_raise("out of memory");
    for (uint32_t first = 0; sound && first < plan->ranks; first++) {
        if (placed[first])
            continue;
        card_t card;
        sound = fetch_card(first, &card);
        for (uint32_t rank; next_rank(&card.ranks, &rank) && rank < plan->ranks;)
            placed[rank] = true;
        if (first == 0)
            plan->root = card.root;
        if (first == plan->first_rank)
            plan->id = plan->nodes;
        plan->nodes++;
        free(card.memory);
    }
    free(placed);
    return sound;
}

static bool follow(uint32_t first_rank, start_t *start)
{
    card_t card;
    bool found = fetch_card(first_rank, &card);
    snprintf(start->broker, sizeof start->broker, "%s", card.broker);
    free(card.memory);
    return found;
}

bool meet(uint32_t timeout_s, brokers_plan_t *plan, start_t *start)
{
    char *neighbours = NULL;
    *start = (start_t){0};
    bool met = wireup_open(&start->rank, &plan->ranks, &neighbours);
    if (met && plan->ranks > 1) {
        count_neighbours(neighbours, plan, start);
        met = start->local_id == 0
                  ? publish_card(neighbours, plan, start) && wireup_fence(timeout_s) && number_nodes(plan)
                  : wireup_fence(timeout_s) && follow(plan->first_rank, start);
    }
    free(neighbours);
    wireup_close();
    return met;
}
