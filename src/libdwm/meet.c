// SPDX-License-Identifier: MIT
// Each node's first task publishes a card: its node, its broker's socket and, from rank 0, the root. What
// PMIx itself tells of the layout is wrong in some versions, so the cards alone give the nodes their numbers.
#include "libdwm/meet.h"

#include <stdio.h>
#include <stdlib.h>

#include "libdwm/error.h"
#include "libdwm/wireup.h"

typedef struct {
    brokers_root_t root;
    char node[WIRE_TEXT_BYTES], broker[WIRE_TEXT_BYTES];
    uint32_t tasks;
} card_t;

// From the other tasks, since a search for a card that is not there could wait for it.
static const uint8_t NO_CARD[1];

static bool publish_card(brokers_plan_t *plan, start_t *start)
{
    if ((start->rank == 0 && !brokers_listen_as_root(plan->tasks < plan->ranks, &plan->root)) ||
        !brokers_listen_as_node(start->broker))
        return false;
    char node[WIRE_TEXT_BYTES];
    wire_writer_t card = {0};
    wire_put_u32(&card, WIRE_VERSION);
    wire_put_string(&card, plan->root.endpoint);
    wire_put_raw(&card, plan->root.secret, WIRE_SECRET_BYTES);
    wire_put_string(&card, launcher_node_name(node));
    wire_put_string(&card, start->broker);
    wire_put_u32(&card, plan->tasks);
    bool published = card.failed ? error_raise("out of memory") : wireup_publish(card.data, card.size);
    wire_writer_free(&card);
    return published;
}

// Returns false if that rank has none.
static bool fetch_card(uint32_t rank, card_t *card)
{
    size_t size;
    void *data = wireup_fetch(rank, &size);
    wire_reader_t reader = wire_reader(data, size);
    uint32_t version = wire_get_u32(&reader);
    snprintf(card->root.endpoint, WIRE_TEXT_BYTES, "%s", wire_get_string(&reader));
    const void *secret = wire_get_raw(&reader, WIRE_SECRET_BYTES);
    if (secret)
        memcpy(card->root.secret, secret, WIRE_SECRET_BYTES);
    snprintf(card->node, WIRE_TEXT_BYTES, "%s", wire_get_string(&reader));
    snprintf(card->broker, WIRE_TEXT_BYTES, "%s", wire_get_string(&reader));
    card->tasks = wire_get_u32(&reader);
    free(data);
    if (size > sizeof NO_CARD && version != WIRE_VERSION)
        return error_raise("rank %u speaks protocol version %u and this one version %u; install the same DWM "
                           "everywhere",
                           rank, version, WIRE_VERSION);
    return !reader.failed && card->tasks > 0;
}

// Numbers the nodes by their first ranks, and returns whether all were found. With ranks in blocks or in
// cycles, one of the two ways asks for no more than a card a node.
static bool number_nodes(bool in_blocks, brokers_plan_t *plan, uint32_t own_rank)
{
    uint32_t placed = 0;
    card_t card;
    plan->nodes = 0;
    for (uint32_t rank = 0; rank < plan->ranks && placed < plan->ranks && !error_occurred;) {
        if (!fetch_card(rank, &card)) {
            if (in_blocks)
                return false;
            rank++;
            continue;
        }
        if (rank == 0)
            plan->root = card.root;
        if (rank == own_rank)
            plan->id = plan->nodes;
        plan->nodes++;
        placed += card.tasks;
        rank += in_blocks ? card.tasks : 1;
    }
    return placed == plan->ranks && *plan->root.endpoint;
}

static bool follow(uint32_t rank, start_t *start)
{
    char node[WIRE_TEXT_BYTES];
    card_t card;
    if (!fetch_card(rank, &card) || strcmp(card.node, launcher_node_name(node)) != 0)
        return false;
    memcpy(start->broker, card.broker, sizeof start->broker);
    return true;
}

static bool read_cards(brokers_plan_t *plan, start_t *start)
{
    bool found;
    if (start->local_id == 0) {
        found = number_nodes(true, plan, start->rank) || number_nodes(false, plan, start->rank);
    } else {
        found = follow(start->rank - start->local_id, start);
        for (uint32_t rank = 0; !found && !error_occurred && rank < plan->ranks; rank++)
            found = follow(rank, start);
    }
    return found || error_raise("PMIx has no word of some node's broker; every rank must call dwm_init, and "
                                "SLURM_PMIX_FENCE=tree or SLURM_PMIX_DIRECT_CONN=false can lose it");
}

bool meet(const launcher_t *launcher, uint32_t timeout_s, brokers_plan_t *plan, start_t *start)
{
    *start = (start_t){.local_id = launcher->local_id};
    plan->tasks = launcher->local_tasks;
    bool met = wireup_open(timeout_s, &start->rank, &plan->ranks);
    plan->first_rank = start->rank;
    if (met && plan->ranks > 1)
        met = (plan->tasks > 0 || wireup_ask_place(&start->local_id, &plan->tasks)) &&
              (start->local_id > 0 ? wireup_publish(NO_CARD, sizeof NO_CARD) : publish_card(plan, start)) &&
              wireup_gather() && read_cards(plan, start);
    wireup_close();
    return met;
}
