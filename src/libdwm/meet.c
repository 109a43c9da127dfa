// SPDX-License-Identifier: MIT
// Each node's first task publishes a contact: its node, its broker's socket and, from rank 0, the root. What
// PMIx itself tells of the layout is wrong in some versions, so the contacts alone give the nodes their
// numbers.
#include "libdwm/meet.h"

#include <stdio.h>
#include <stdlib.h>

#include "libdwm/error.h"
#include "libdwm/wireup.h"

typedef struct {
    brokers_root_t root;
    char node[WIRE_TEXT_BYTES], broker[WIRE_TEXT_BYTES];
    uint32_t tasks;
} contact_t;

// From the other tasks, since a search for a contact that is not there could wait for it.
static const uint8_t NO_CONTACT[1];

static bool publish_contact(brokers_plan_t *plan, start_t *start)
{
    if ((start->rank == 0 && !brokers_listen_as_root(plan->tasks < plan->ranks, &plan->root)) ||
        !brokers_listen_as_node(start->broker))
        return false;
    char node[WIRE_TEXT_BYTES];
    wire_writer_t contact = {0};
    wire_put_u32(&contact, WIRE_VERSION);
    wire_put_string(&contact, plan->root.endpoint);
    wire_put_raw(&contact, plan->root.secret, WIRE_SECRET_BYTES);
    wire_put_string(&contact, launcher_node_name(node));
    wire_put_string(&contact, start->broker);
    wire_put_u32(&contact, plan->tasks);
    bool published =
        contact.failed ? error_raise("out of memory") : wireup_publish(contact.data, contact.size);
    wire_writer_free(&contact);
    return published;
}

// Returns false if that rank has none.
static bool fetch_contact(uint32_t rank, contact_t *contact)
{
    size_t size;
    void *data = wireup_fetch(rank, &size);
    wire_reader_t reader = wire_reader(data, size);
    uint32_t version = wire_get_u32(&reader);
    snprintf(contact->root.endpoint, WIRE_TEXT_BYTES, "%s", wire_get_string(&reader));
    const void *secret = wire_get_raw(&reader, WIRE_SECRET_BYTES);
    if (secret)
        memcpy(contact->root.secret, secret, WIRE_SECRET_BYTES);
    snprintf(contact->node, WIRE_TEXT_BYTES, "%s", wire_get_string(&reader));
    snprintf(contact->broker, WIRE_TEXT_BYTES, "%s", wire_get_string(&reader));
    contact->tasks = wire_get_u32(&reader);
    free(data);
    if (size > sizeof NO_CONTACT && version != WIRE_VERSION)
        return error_raise("rank %u speaks protocol version %u and this one version %u; install the same DWM "
                           "everywhere",
                           rank, version, WIRE_VERSION);
    return !reader.failed && contact->tasks > 0;
}

// Numbers the nodes by their first ranks, and returns whether all were found. With ranks in blocks or in
// cycles, one of the two ways asks for no more than a contact a node.
static bool number_nodes(bool in_blocks, brokers_plan_t *plan, uint32_t own_rank)
{
    uint32_t placed = 0;
    contact_t contact;
    plan->nodes = 0;
    for (uint32_t rank = 0; rank < plan->ranks && placed < plan->ranks && !error_occurred;) {
        if (!fetch_contact(rank, &contact)) {
            if (in_blocks)
                return false;
            rank++;
            continue;
        }
        if (rank == 0)
            plan->root = contact.root;
        if (rank == own_rank)
            plan->id = plan->nodes;
        plan->nodes++;
        placed += contact.tasks;
        rank += in_blocks ? contact.tasks : 1;
    }
    return placed == plan->ranks && *plan->root.endpoint;
}

static bool follow(uint32_t rank, start_t *start)
{
    char node[WIRE_TEXT_BYTES];
    contact_t contact;
    if (!fetch_contact(rank, &contact) || strcmp(contact.node, launcher_node_name(node)) != 0)
        return false;
    memcpy(start->broker, contact.broker, sizeof start->broker);
    return true;
}

static bool read_contacts(brokers_plan_t *plan, start_t *start)
{
    bool found;
    if (start->local_id == 0) {
        found = number_nodes(true, plan, start->rank) || number_nodes(false, plan, start->rank);
    } else {
        found = follow(start->rank - start->local_id, start);
        for (uint32_t rank = 0; !found && !error_occurred && rank < plan->ranks; rank++)
            found = follow(rank, start);
    }
    return found ||
           error_raise(
               "PMIx does not have the address of every node's broker; check that every rank calls dwm_init, "
               "and that neither SLURM_PMIX_FENCE=tree nor SLURM_PMIX_DIRECT_CONN=false is set");
}

bool meet(const launcher_t *launcher, uint32_t timeout_s, brokers_plan_t *plan, start_t *start)
{
    *start = (start_t){.local_id = launcher->local_id};
    plan->tasks = launcher->local_tasks;
    bool met = wireup_open(timeout_s, &start->rank, &plan->ranks);
    plan->first_rank = start->rank;
    if (met && plan->ranks > 1)
        met = (plan->tasks > 0 || wireup_ask_place(&start->local_id, &plan->tasks)) &&
              (start->local_id > 0 ? wireup_publish(NO_CONTACT, sizeof NO_CONTACT)
                                   : publish_contact(plan, start)) &&
              wireup_gather() && read_contacts(plan, start);
    wireup_close();
    return met;
}
