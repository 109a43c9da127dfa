// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster.h"

#include <math.h>

#include "broker/services.h"
#include "dice.h"
#include "network.h"
#include "overlay/need.h"
#include "verdict.h"
#include "wraps.h"

#define ROOT_PORT "1"

// slurmstepd waits this long for its broker.
static const double FAREWELL_S = 2;

typedef struct {
    launch_t launch;
    char name[16], address[32];
    process_t *process;
    int listener;
    node_t *node;
    watch_t *lifeline;
    uint32_t exits[CLUSTER_MOST_TASKS], exit_count, told_count;
    bool is_given_up;
} broker_t;

static struct {
    cluster_plan_t plan;
    broker_t brokers[CLUSTER_MOST_NODES + 1];
    process_t *tasks[CLUSTER_MOST_RANKS];
    uint32_t node_of[CLUSTER_MOST_RANKS];
    char root_endpoint[32];
    root_t *root;
    bool has_succeeded;
} cluster;

static broker_t *root_broker(void)
{
    return &cluster.brokers[cluster.plan.nodes];
}

static void on_roots_lifeline(void *broker)
{
    root_release(cluster.root);
}

static void root_main(void *owner)
{
    broker_t *broker = owner;
    cluster.root = root_open(broker->process, &broker->launch, broker->listener);
    services_add_to_root(cluster.root, "");
}

static bool tend_root(void *broker)
{
    if (root_tend(cluster.root))
        return true;
    cluster.has_succeeded = !root_end(cluster.root);
    verdict_trace("the root exits with %d", !cluster.has_succeeded);
    return false;
}

static void on_nodes_lifeline(void *owner)
{
    broker_t *broker = owner;
    uint32_t rank = broker->exits[broker->told_count++];
    if (cluster.plan.has_plugin)
        node_note_exit(broker->node, rank);
    else if (rank == broker->launch.node.first_rank)
        node_release(broker->node);
    if (broker->told_count < broker->exit_count)
        watch_after(broker->lifeline, 0);
}

static void node_main(void *owner)
{
    broker_t *broker = owner;
    broker->node = node_open(broker->process, &broker->launch, broker->listener);
    services_add_to_node(broker->node);
    if (broker->exit_count > 0)
        watch_after(broker->lifeline, 0);
}

static bool tend_node(void *owner)
{
    const broker_t *broker = owner;
    return node_tend(broker->node);
}

static void release_root_if_due(void)
{
    bool has_brokers = false;
    for (const broker_t *broker = cluster.brokers; broker < root_broker(); broker++) {
        if (broker->is_given_up)
            continue;
        if (broker->exit_count < broker->launch.node.tasks)
            return;
        has_brokers |= process_is_alive(broker->process);
    }
    watch_after(root_broker()->lifeline, has_brokers ? FAREWELL_S : cluster.plan.latency_s);
}

static void on_nodes_end(void *broker)
{
    verdict_trace("the broker on %s has ended", ((broker_t *)broker)->name);
    release_root_if_due();
}

void cluster_note_exit(uint32_t rank)
{
    broker_t *broker = &cluster.brokers[cluster.node_of[rank]];
    broker->exits[broker->exit_count++] = rank;
    if (broker->node)
        watch_after(broker->lifeline, dice_scale(1e-6, 1e-2));
    if (rank == 0 && !cluster.plan.has_plugin)
        watch_after(root_broker()->lifeline, 0);
    release_root_if_due();
}

void cluster_give_up(uint32_t node)
{
    cluster.brokers[node].is_given_up = true;
    release_root_if_due();
}

bool cluster_is_given_up(uint32_t host)
{
    return cluster.brokers[host].is_given_up;
}

// With a width of 2, the seventh node is three links from the root.
static cluster_plan_t draw_plan(void)
{
    cluster_plan_t plan = {.nodes = 1 + dice_below(dice_one_in(3) ? CLUSTER_MOST_NODES : 7)};
    plan.width = dice_one_in(4) ? 3 + dice_below(3) : 2;
    plan.connections = dice_one_in(8) ? 5 + dice_below(8) : 0;
    plan.memory_mib = dice_one_in(2);
    plan.sites = dice_one_in(5) ? 2 + dice_below(2) : 0;
    plan.latency_s = dice_scale(2e-5, 1e-2);
    uint32_t most_tasks = 1 + dice_below(CLUSTER_MOST_TASKS);
    plan.has_plugin = !dice_one_in(4);
    plan.has_shared = dice_one_in(5);
    for (uint32_t id = 0; id < plan.nodes; id++) {
        plan.ranks += plan.each[id].tasks = 1 + dice_below(most_tasks);
        plan.each[id].speed = dice_scale(0.3, 3);
        plan.each[id].is_shared = plan.has_shared && dice_one_in(2);
    }
    verdict_trace("%u nodes, %u ranks, width %u, %u connections, %u sites, latency %.3g s, %s plugin",
                  plan.nodes, plan.ranks, plan.width, plan.connections, plan.sites, plan.latency_s,
                  plan.has_plugin ? "with the" : "no");
    return plan;
}

// A job id of 0 keeps the root from asking squeue.
static broker_t *prepare(uint32_t host)
{
    static const uint8_t secret[WIRE_SECRET_BYTES] = {1};
    const cluster_plan_t *plan = &cluster.plan;
    broker_t *broker = &cluster.brokers[host];
    snprintf(broker->name, sizeof broker->name, "h%u", host);
    if (plan->sites)
        snprintf(broker->address, sizeof broker->address, "top.s%u.h%u", dice_below(plan->sites), host);
    broker->launch = (launch_t){.version = WIRE_VERSION,
                                .starter = plan->has_plugin ? LAUNCH_BY_PLUGIN : LAUNCH_BY_TASK,
                                .step = {.nodes = plan->nodes,
                                         .ranks = plan->ranks,
                                         .memory_mib = plan->memory_mib,
                                         .connections = plan->connections,
                                         .munge_socket = "",
                                         .secret = {secret, sizeof secret}},
                                .address = broker->address,
                                .policy = "",
                                .report = "none",
                                .wireup = "",
                                .destinations = {"", ""},
                                .root = cluster.root_endpoint,
                                .id = host};
    return broker;
}

static void start_root(void)
{
    static const process_handler_t handler = {.tend = tend_root};
    char width[16];
    snprintf(width, sizeof width, "%u", cluster.plan.width);
    setenv("DWM_TREE_WIDTH", width, true);
    unsetenv("DWM_SILENCE_TIMEOUT");
    snprintf(cluster.root_endpoint, sizeof cluster.root_endpoint, "h%u:" ROOT_PORT, cluster.plan.nodes);
    broker_t *broker = prepare(cluster.plan.nodes);
    broker->launch.is_root = true;
    broker->process = process_start(cluster.plan.nodes, 0, root_main, &handler, broker);
    broker->listener = network_listen(broker->process, ROOT_PORT);
    broker->lifeline = watch_timer(broker->process, on_roots_lifeline, broker);
}

static void start_node(uint32_t id, uint32_t first_rank, cluster_start_f *start_task)
{
    static const process_handler_t handler = {tend_node, on_nodes_end};
    broker_t *broker = prepare(id);
    double delay_s = dice_up_to(10 * cluster.plan.latency_s);
    double speed = dice_one_in(4) ? NAN : cluster.plan.each[id].speed;
    broker->launch.is_shared = cluster.plan.each[id].is_shared;
    broker->launch.node =
        (node_facts_t){broker->name, cluster.plan.each[id].tasks, first_rank, speed, NAN, speed, {"", ""}};
    broker->process = process_start(id, delay_s, node_main, &handler, broker);
    broker->listener = network_listen(broker->process, CLUSTER_BROKER_SOCKET);
    broker->lifeline = watch_timer(broker->process, on_nodes_lifeline, broker);
    for (uint32_t task = 0; task < broker->launch.node.tasks; task++) {
        cluster.node_of[first_rank + task] = id;
        cluster.tasks[first_rank + task] = start_task((cluster_task_t){
            id, task, first_rank + task, cluster.plan.ranks, delay_s + dice_up_to(cluster.plan.latency_s)});
    }
}

const cluster_plan_t *cluster_start(cluster_start_f *start_task)
{
    memset(&cluster, 0, sizeof cluster);
    processes_begin(dice_scale(1e-6, 1e-3));
    cluster.plan = draw_plan();
    network_begin(cluster.plan.latency_s, dice_scale(1 << 10, 1 << 18));
    wraps_begin();
    start_root();
    for (uint32_t id = 0, rank = 0; id < cluster.plan.nodes; rank += cluster.plan.each[id++].tasks)
        start_node(id, rank, start_task);
    return &cluster.plan;
}

process_t *cluster_broker(uint32_t host)
{
    return cluster.brokers[host].process;
}

process_t *cluster_task(uint32_t rank)
{
    return cluster.tasks[rank];
}

static const broker_t *find_running_broker(void)
{
    for (const broker_t *broker = root_broker(); broker >= cluster.brokers; broker--)
        if (!broker->is_given_up && process_is_alive(broker->process))
            return broker;
    return NULL;
}

static int find_running_rank(void)
{
    for (uint32_t rank = 0; rank < cluster.plan.ranks; rank++)
        if (!cluster.brokers[cluster.node_of[rank]].is_given_up && process_is_alive(cluster.tasks[rank]))
            return rank;
    return -1;
}

bool cluster_is_over(void)
{
    return !find_running_broker() && find_running_rank() < 0;
}

bool cluster_seems_suspended(void)
{
    uint32_t children = network_callers(cluster.plan.nodes), frozen = 0;
    for (uint32_t id = 0; id < cluster.plan.nodes; id++)
        frozen |= (uint32_t)cluster.brokers[id].is_given_up << id;
    return children && !(children & ~frozen);
}

const char *cluster_straggler(void)
{
    static char text[64];
    int rank = find_running_rank();
    const broker_t *broker = find_running_broker();
    if (rank >= 0)
        snprintf(text, sizeof text, "rank %d on h%u", rank, cluster.node_of[rank]);
    else
        snprintf(text, sizeof text, "the broker on %s", broker ? broker->name : "no host");
    return text;
}

bool cluster_has_succeeded(void)
{
    return cluster.has_succeeded;
}
