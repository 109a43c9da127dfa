// SPDX-License-Identifier: GPL-2.0-or-later
// The agent's event loop.
#include "agent/watch.h"

#include <math.h>
#include <poll.h>
#include <sodium.h>
#include <syslog.h>
#include <unistd.h>

#include "agent/gpus.h"
#include "agent/name.h"
#include "agent/owner.h"
#include "agent/sender.h"
#include "agent/speed.h"
#include "common/clock.h"
#include "conf/site.h"
#include "conf/sources.h"

// A restarted controller knows every node again within this time.
enum {
    MAX_HEARTBEAT_S = 10
};
// A controller does not confirm a report. So news of the speed is repeated after this time, and then at
// doubling gaps, in case the controller was not listening yet or the handshake failed.
static const double FIRST_REPEAT_S = 0.5;

typedef struct {
    const char *node;
    conf_t conf;
    conf_sources_t sources;
    probe_layout_t layout;
    speed_t speed;
    gpus_t gpus;
    owner_watch_t owner;
    sender_t sender;
    probe_load_t *load;
    probe_smoother_t smoother;
    wire_status_t status;
    double next_look_s, next_heartbeat_s, repeat_s;
} agent_t;

static void complain(const char *message)
{
    syslog(LOG_ERR, "%s", message);
}

// slurmd does not tell its plugins of a reconfigure, so the files themselves are watched.
static void watch_configuration(conf_sources_t *sources)
{
    char path[PATH_MAX];
    site_slurm_conf_path(path);
    conf_sources_add(sources, path);
    site_file_path("dwm.conf", path);
    conf_sources_add(sources, path);
    site_plugstack_path(path);
    conf_sources_add(sources, path);
}

static bool differ(double a, double b)
{
    return isnan(a) || isnan(b) ? isnan(a) != isnan(b) : a != b;
}

static void report_if_due(agent_t *agent, double load, double now_s)
{
    wire_status_t status = agent->status;
    status.load = load;
    status.owner = agent->owner.judge.owner;
    speed_describe(&agent->speed, &status);
    bool changed = differ(load, agent->status.load) || status.source != agent->status.source ||
                   status.is_provisional != agent->status.is_provisional ||
                   status.owner != agent->status.owner || agent->gpus.has_news ||
                   differ(status.speed[WIRE_PROFILE_MIXED], agent->status.speed[WIRE_PROFILE_MIXED]);
    if (!changed && now_s < agent->next_heartbeat_s)
        return;
    if (status.source != agent->status.source)
        agent->repeat_s = FIRST_REPEAT_S;
    agent->status = status;
    agent->next_heartbeat_s = now_s + fmin(agent->repeat_s, status.heartbeat_s);
    agent->repeat_s = fmin(2 * agent->repeat_s, MAX_HEARTBEAT_S);
    agent->gpus.has_news = false;
    wire_status_publish(agent->node, &status, &agent->gpus.figures);
    sender_report(&agent->sender, &status);
}

// Sleeps until there is something to do, and does it. Returns false when slurmd has gone.
static bool wait_and_serve(agent_t *agent)
{
    const probe_child_t *child = &agent->speed.child, *of_gpus = &agent->gpus.child;
    struct pollfd polled[3 + SENDER_MAX_CONTROLLERS] = {{STDIN_FILENO, POLLIN, 0},
                                                        {child->pid ? child->output : -1, POLLIN, 0},
                                                        {of_gpus->pid ? of_gpus->output : -1, POLLIN, 0}};
    for (size_t i = 0; i < agent->sender.count; i++)
        polled[3 + i] = (struct pollfd){agent->sender.links[i].socket, POLLIN, 0};
    double wake_s = fmin(fmin(agent->next_look_s, agent->next_heartbeat_s),
                         fmin(agent->gpus.next_s, agent->owner.next_s));
    // The two benchmarks would disturb each other.
    double speed_s = gpus_are_benchmarked(&agent->gpus) ? INFINITY : agent->speed.next_s;
    wake_s = fmin(wake_s, speed_s);
    poll(polled, 3 + agent->sender.count, ceil(1000 * fmax(0, wake_s - clock_now_s())));

    double now_s = clock_now_s();
    for (size_t i = 0; i < agent->sender.count; i++)
        if (polled[3 + i].revents)
            sender_answer(&agent->sender.links[i], now_s);
    if (polled[1].revents || now_s >= speed_s)
        speed_advance(&agent->speed, polled[1].revents, now_s);
    if (polled[2].revents || now_s >= agent->gpus.next_s)
        gpus_advance(&agent->gpus, polled[2].revents, !child->pid, now_s);
    return !polled[0].revents;
}

static void run(agent_t *agent)
{
    double load = NAN;
    while (wait_and_serve(agent)) {
        double now_s = clock_now_s();
        if (now_s >= agent->next_look_s) {
            probe_look_t look = probe_load_look(agent->load, now_s);
            // On a shared node, jobs give way to a thread of any weight.
            bool is_shared = agent->owner.load;
            load = probe_smooth(&agent->smoother, is_shared ? look.occupied : look.load);
            // The first looks come quickly, since the smoother needs two to show any load.
            agent->next_look_s = now_s + (agent->smoother.count < 3 ? 0.5 : agent->conf.report_interval_s);
        }
        if (now_s >= agent->owner.next_s)
            owner_look(&agent->owner, now_s);
        if (conf_sources_changed(&agent->sources))
            return;
        report_if_due(agent, load, now_s);
    }
}

int watch_node(const char *node)
{
    static agent_t agent;
    static char name[HOST_NAME_MAX + 1];
    slurm_init(NULL);
    watch_configuration(&agent.sources);
    if (!node && !name_from_controller(name)) {
        syslog(LOG_ERR, "slurmctld does not say which node this host is");
        return 1;
    }
    agent.node = node ? node : name;
    conf_load(&agent.conf, complain);
    agent.load = probe_load_create();
    if (!agent.load || sodium_init() < 0 || !probe_layout_here(&agent.layout)) {
        syslog(LOG_ERR, "cannot examine this node: %m");
        return 1;
    }
    agent.status = wire_status_unknown();
    agent.status.cpus = agent.layout.cpus;
    agent.status.heartbeat_s = fmin(2 * agent.conf.report_interval_s, MAX_HEARTBEAT_S);
    agent.status.slurm_version = SLURM_VERSION_NUMBER;
    agent.status.hardware = wire_hash(0, agent.layout.fingerprint);
    agent.repeat_s = FIRST_REPEAT_S;
    speed_init(&agent.speed, &agent.conf, &agent.layout, agent.node);
    owner_init(&agent.owner, conf_node_is_shared(&agent.conf, agent.node), agent.layout.cpus);
    sender_init(&agent.sender, agent.node, agent.conf.port);
    gpus_init(&agent.gpus, &agent.conf, agent.node, agent.layout.cpus);
    if (agent.gpus.devices.count) {
        char path[PATH_MAX];
        site_file_path("gres.conf", path);
        conf_sources_add(&agent.sources, path);
    }
    agent.sender.gpus = &agent.gpus.figures;
    run(&agent);
    gpus_stop(&agent.gpus);
    speed_stop(&agent.speed);
    return 0;
}
