// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/need.h"
#include "services/copy/copy.h"
#include "services/copy/messages.h"

typedef struct {
    root_t *root;
    workers_t *workers;
    uint32_t client;
    parcel_t *offer; // NULL while there is no client
    bool has_workers;
} copy_t;

static void tell_lost(const copy_t *copy, uint32_t id, bool is_of_node)
{
    root_send_client(
        copy->root, copy->client,
        MSG(copy_verdict, id, is_of_node ? COPY_LOST : COPY_FAILED, "it was lost, or its task was killed"));
}

static void begin_if_due(void *owner)
{
    copy_t *copy = owner;
    if (!copy->offer || copy->has_workers || !(copy->has_workers = workers_take(copy->workers)))
        return;
    uint32_t count = root_step(copy->root)->nodes;
    wire_writer_t nodes = {0};
    for (uint32_t id = 0; id < count; id++)
        message_put(&nodes, MSG(copy_node, root_member(copy->root, id)->facts.name));
    need_room(!nodes.failed);
    root_send_client(copy->root, copy->client, MSG(copy_roster, bytes_of(&nodes)));
    wire_writer_free(&nodes);
    for (uint32_t id = 0; id < count; id++) {
        if (workers_have(copy->workers, id, 0))
            root_send_parcel(copy->root, id, copy->offer);
        else
            tell_lost(copy, id, root_member(copy->root, id)->state == MEMBER_LOST);
    }
}

static bool take_offer(void *owner, sender_t sender, const void *offer)
{
    copy_t *copy = owner;
    if (copy->offer || workers_are_closed(copy->workers))
        return false;
    copy->client = sender.id;
    copy->offer = parcel_of_message((message_t){&copy_offer_type, offer});
    begin_if_due(copy);
    return true;
}

static bool take_sum(void *owner, sender_t sender, const void *sum)
{
    copy_t *copy = owner;
    if (!copy->has_workers || sender.id != copy->client)
        return false;
    root_flood(copy->root, (message_t){&copy_sum_type, sum});
    return true;
}

static bool take_verdict(void *owner, sender_t sender, const void *fields)
{
    copy_t *copy = owner;
    const copy_verdict_t *verdict = fields;
    if (copy->has_workers)
        root_send_client(copy->root, copy->client,
                         MSG(copy_verdict, sender.id, verdict->state, verdict->why));
    return true;
}

static void on_loss(void *owner, const workers_loss_t *loss)
{
    const copy_t *copy = owner;
    if (copy->has_workers)
        tell_lost(copy, loss->node, loss->is_of_node);
}

static void on_silence(void *owner, uint32_t node, uint32_t task, const char *text)
{
    const copy_t *copy = owner;
    if (copy->has_workers)
        root_send_client(copy->root, copy->client, MSG(client_note, text));
}

static bool is_waiting(const void *owner)
{
    const copy_t *copy = owner;
    return copy->offer && !copy->has_workers && !workers_are_closed(copy->workers);
}

static void on_failure(void *owner, const char *reason)
{
    const copy_t *copy = owner;
    if (is_waiting(copy))
        root_send_client(copy->root, copy->client, MSG(refusal, .reason = reason));
}

static void on_client_close(void *owner, uint32_t client)
{
    copy_t *copy = owner;
    if (!copy->offer || client != copy->client)
        return;
    bool had_workers = copy->has_workers;
    parcel_drop(copy->offer);
    copy->offer = NULL;
    copy->has_workers = false;
    if (had_workers)
        workers_release(copy->workers, false);
}

void copy_serve_root(root_t *root, workers_t *workers)
{
    static const route_t from_nodes[] = {{&copy_verdict_type, take_verdict}, {0}};
    static const route_t from_clients[] = {{&copy_offer_type, take_offer}, {&copy_sum_type, take_sum}, {0}};
    static const root_service_t service = {from_nodes, from_clients, .on_client_close = on_client_close};
    static const workers_user_t user = {begin_if_due, on_failure, on_loss, on_silence, is_waiting};
    copy_t *copy = NEW(copy_t, .root = root, .workers = workers);
    workers_add_user(workers, &user, copy);
    root_add_service(root, &service, copy);
}
