// SPDX-License-Identifier: GPL-2.0-or-later
// A pool's packets go from node to node. The root only sees when it is finished, and finds heirs for the
// packets of a node that has lost all its tasks.
#include <stdlib.h>

#include "broker/root/root.h"

void root_pool_begin(root_t *root)
{
    free(root->quiet.nodes);
    root->quiet = sched_quiet_begin(broker_need(calloc(root_nodes(root), sizeof(sched_quiet_node_t))),
                                    root_nodes(root));
}

void root_pool_note(member_t *member, sched_quiet_node_t news)
{
    root_t *root = member->root;
    if (!root->work.open || root->work.over || root->work.call.kind != WIRE_CALL_POOL)
        return;
    sched_verdict_t verdict = sched_quiet_note(&root->quiet, member_id(member), news);
    wire_writer_t body = {0};
    if (verdict == SCHED_FINISHED) {
        root_work_stop(root);
    } else if (verdict != SCHED_GO_ON) {
        wire_put_u64(&body, root->quiet.probe);
        root_flood(root, verdict == SCHED_PROBE ? WIRE_PROBE : WIRE_GROW, &body);
    }
}

// With no heir, the last node's retirement fails the program.
static void bequeath(member_t *member, const wire_reader_t *packets)
{
    root_t *root = member->root;
    for (uint32_t i = 1; i < root_nodes(root); i++) {
        member_t *heir = &root->members[(member_id(member) + i) % root_nodes(root)];
        if (!heir->parting && !heir->gone) {
            member_send_raw(heir, WIRE_PACKETS, packets->data, packets->left);
            return;
        }
    }
}

bool root_pool_message(member_t *member, wire_type_t type, wire_reader_t *body)
{
    if (type == WIRE_PACKETS) {
        bequeath(member, body);
        return true;
    }
    sched_quiet_node_t news = {.state = wire_get_u8(body)};
    news.sent = wire_get_u64(body);
    news.received = wire_get_u64(body);
    news.probe = wire_get_u64(body);
    if (type != WIRE_STATE || body->failed || news.state >= SCHED_RETIRED)
        return false;
    root_pool_note(member, news);
    return true;
}
