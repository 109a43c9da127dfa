// SPDX-License-Identifier: GPL-2.0-or-later
// Carries results to rank 0's node, and mail to a dispatcher. A node may send only so many ahead, so a slow
// gatherer holds the senders back instead of filling memory.
#include "broker/root/root.h"

static void pay(member_t *member)
{
    const root_t *root = member->root;
    if (root->undelivered_bytes > caps_backlog_bytes(&root->options->step) ||
        (int64_t)member->owed_bytes < caps_credit_bytes(&root->options->step) / 2)
        return;
    wire_writer_t body = {0};
    wire_put_u64(&body, member->owed_bytes);
    member_send(member, WIRE_CREDIT, &body);
    member->owed_bytes = 0;
}

static void forward(member_t *member, const void *result, size_t size, bool counts)
{
    root_t *root = member->root;
    if (counts && root->losses.rank_0) {
        root_trouble(root, "%s, and rank 0 was to gather the results", root->losses.first);
    } else if (counts) {
        member_send_raw(root->gatherer, WIRE_RESULT, result, size);
        root->undelivered_bytes += size;
    }
    member->owed_bytes += size;
    pay(member);
}

void root_results_settle(member_t *member, bool counts)
{
    for (wire_reader_t result; buffer_peek(member->staged, &result); buffer_pop(member->staged))
        forward(member, result.data, result.left, counts);
}

bool root_results_message(member_t *member, wire_type_t type, wire_reader_t *body)
{
    root_t *root = member->root;
    if (!root->gatherer)
        return false;
    if (type == WIRE_RESULT) {
        forward(member, body->data, body->left, true);
    } else if (type == WIRE_MAIL) {
        root_dispatcher_send(root, type, body->data, body->left);
        root->undelivered_bytes += body->left;
        forward(member, body->data, body->left, false);
    } else if (type == WIRE_STAGED) {
        buffer_push(member->staged, type, body);
    } else {
        root->undelivered_bytes -= wire_get_u64(body);
        for (uint32_t i = 0; i < root_nodes(root); i++)
            pay(&root->members[i]);
    }
    return true;
}
