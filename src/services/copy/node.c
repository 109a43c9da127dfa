// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>

#include "overlay/need.h"
#include "services/copy/copy.h"
#include "services/copy/messages.h"

// Other nodes may have to call this one for the bytes.
static bool take_offer(void *node, sender_t sender, const void *offer)
{
    char why[WIRE_TEXT_BYTES];
    if (node_endpoint(node)) {
        link_send(node_task_link(node, 0), (message_t){&copy_offer_type, offer});
    } else {
        snprintf(why, sizeof why, "its broker cannot listen: %s", strerror(errno));
        node_send(node, MSG(copy_verdict, .state = COPY_FAILED, .why = why));
    }
    return true;
}

static bool take_sum(void *node, sender_t sender, const void *sum)
{
    link_send(node_task_link(node, 0), (message_t){&copy_sum_type, sum});
    return true;
}

static bool take_verdict(void *node, sender_t sender, const void *verdict)
{
    node_send(node, (message_t){&copy_verdict_type, verdict});
    return true;
}

void copy_serve_node(node_t *node)
{
    static const route_t from_root[] = {{&copy_offer_type, take_offer}, {&copy_sum_type, take_sum}, {0}};
    static const route_t from_tasks[] = {{&copy_verdict_type, take_verdict}, {0}};
    static const node_service_t service = {.from_root = from_root, .from_tasks = from_tasks};
    node_add_service(node, &service, node);
}
