// SPDX-License-Identifier: GPL-2.0-or-later
// topology.conf: it gives a network in which every node can be reached, or else a complaint.
#include "conf/topology.h"

#include "conf/links.h"
#include "fuzz.h"

static void complain(const char *message)
{
    fuzz_assert(fuzz_is_printable(message));
}

static void check_routes(const net_t *net)
{
    net_hop_t hops[NET_MAX_HOPS];
    fuzz_assert(net->nodes > 0 && net->switches > 0);
    for (uint32_t node = 1; node < net->nodes; node += 1 + node / 4) {
        size_t count = net_route(net, 0, node, hops);
        fuzz_assert(count >= 2 && count == net_route(net, node, 0, hops));
        fuzz_assert(&net->parts[hops[0].part] == net_node(net, node) && hops[count - 1].down);
        for (const net_hop_t *hop = hops; hop < hops + count; hop++)
            fuzz_assert(hop->lane < net->parts[hop->part].width);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    conf_t conf;
    net_t net = {0};
    conf_init(&conf, complain);
    conf_topology_t source = {fuzz_file("topology.conf", data, size), .usual = CONF_USUAL_LINK};
    if (conf_read_topology(&conf, &source, &net))
        check_routes(&net);
    else
        fuzz_assert(conf.mistakes > 0);
    net_free(&net);
    conf_free(&conf);
    return 0;
}
