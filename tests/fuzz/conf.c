// SPDX-License-Identifier: GPL-2.0-or-later
// dwm.conf, with its links and its Include lines.
#include "conf/conf.h"

#include "conf/links.h"
#include "figures.h"

static unsigned complaints;

static void complain(const char *message)
{
    fuzz_assert(fuzz_is_printable(message) && strstr(message, ": "));
    complaints++;
}

static void check_link(net_link_t link)
{
    fuzz_assert(link.bytes_per_s > 0 && isfinite(link.bytes_per_s));
    fuzz_assert(link.latency_s >= 0 && isfinite(link.latency_s));
}

static void check_nodes(const conf_t *conf)
{
    for (size_t i = 0; i < conf->nodes.count; i += 1 + i / 16) {
        const conf_entry_t *entry = &conf->nodes.entries[i];
        double speed = conf_node_value(conf, entry->name, CONF_SPEED);
        fuzz_assert(*entry->name && strlen(entry->name) <= 255);
        fuzz_assert(i == 0 || strcmp(entry[-1].name, entry->name) < 0);
        fuzz_assert(isnan(entry->values[CONF_SPEED]) || speed == entry->values[CONF_SPEED]);
        check_score(speed);
        check_score(conf_node_value(conf, entry->name, CONF_GPU_SPEED));
        check_link(conf_node_link(conf, entry->name, CONF_USUAL_LINK));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    conf_t conf;
    complaints = 0;
    conf_init(&conf, complain);
    conf_read_file(&conf, fuzz_file("dwm.conf", data, size));
    conf_index(&conf);
    fuzz_assert(complaints <= 20 && !complaints == !conf.mistakes);
    fuzz_assert(conf.port >= 1 && conf.port <= 65535 && conf.report_interval_s && conf.benchmark_interval_s);
    fuzz_assert(!conf.benchmark_program || *conf.benchmark_program == '/');
    check_score(conf.reference_speed);
    check_score(conf.reference_gpu_speed);
    check_nodes(&conf);
    check_link(conf_switch_link(&conf, "s1", conf_usual_switch_link(&conf, CONF_USUAL_LINK)));
    fuzz_assert(conf_partition_policy(&conf, "main") < PLACE_POLICY_COUNT);
    conf_free(&conf);
    return 0;
}
