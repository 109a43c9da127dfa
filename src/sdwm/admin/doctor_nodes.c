// SPDX-License-Identifier: GPL-2.0-or-later
// The checks of the agents: all of them as the controller sees them, and this host's own from close by.
#include "sdwm/admin/doctor.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sodium.h>
#include <string.h>
#include <unistd.h>

#include "agent/sender.h"
#include "common/hostlist.h"
#include "sdwm/admin/this_node.h"

enum {
    PROBES = 3,
    PROBE_WAIT_MS = 700,
};

typedef enum {
    SILENT,
    MISMATCHED,
    FAILED,
    PENDING,
    DEGRADED,
    SHORT,
    HEALTHY,
} condition_t;

// Those without a fix are notes.
static const struct {
    const char *text, *fix;
} findings[HEALTHY] = {
    [SILENT] = {"slurmd runs, but no report reaches the controller",
                "run sdwm doctor there, to see whether the cause is a missing plugin, a blocked port or a "
                "bad key. If the node has no sdwm, install DWM and restart slurmd. The first report can take "
                "15 s after a restart"},
    [MISMATCHED] =
        {"the agent was built for another Slurm version than the node has, or its DWM version differs from "
         "the controller's",
         "install the controller's version of DWM there, built for that Slurm, and restart slurmd"},
    [FAILED] = {"the benchmark failed", "look for dwm-agent in the node's syslog; a BenchmarkProgram must "
                                        "work when the user nobody runs it"},
    [PENDING] = {"no speed has been measured yet",
                 "wait until slurmd has run for 2 minutes. A BenchmarkProgram runs only on an idle node, so "
                 "if dwm.conf sets one, drain the node once or state its Speed="},
    [DEGRADED] = {"clearly slower than in the past", NULL},
    [SHORT] = {"the speed is from the short benchmark; the full one runs once the node is idle", NULL},
};

static bool has_slurmd(const node_info_t *node)
{
    uint32_t base = node->node_state & NODE_STATE_BASE;
    return node->version && base != NODE_STATE_UNKNOWN && base != NODE_STATE_DOWN &&
           base != NODE_STATE_FUTURE &&
           !(node->node_state & (NODE_STATE_NO_RESPOND | NODE_STATE_POWERED_DOWN | NODE_STATE_POWERING_UP |
                                 NODE_STATE_POWERING_DOWN | NODE_STATE_REBOOT_ISSUED));
}

static condition_t condition_of(const node_info_t *node, const node_view_t *view)
{
    const wire_status_t *status = &view->status;
    if (!wire_status_is_fresh(status, view->age_s))
        return SILENT;
    char release[16];
    int length = snprintf(release, sizeof release, "%u.%02u", SLURM_VERSION_MAJOR(status->slurm_version),
                          SLURM_VERSION_MINOR(status->slurm_version));
    if (strncmp(node->version, release, length) != 0)
        return MISMATCHED;
    if (status->source == WIRE_SOURCE_FAILED)
        return FAILED;
    if (status->source == WIRE_SOURCE_PENDING || status->source == WIRE_SOURCE_KIND)
        return PENDING;
    // Scores on another scale read as unknown.
    if (isnan(status->speed[WIRE_PROFILE_MIXED]))
        return MISMATCHED;
    if (status->source == WIRE_SOURCE_SHORT)
        return SHORT;
    return wire_status_is_degraded(status) ? DEGRADED : HEALTHY;
}

void doctor_check_nodes(const doctor_t *doctor)
{
    if (!doctor->has_view || !doctor->nodes || !doctor->has_spank_line)
        return;
    wire_hostlist_t names[HEALTHY + 1] = {0};
    unsigned counts[HEALTHY + 1] = {0};
    for (uint32_t i = 0; i < doctor->nodes->record_count; i++) {
        const node_info_t *node = &doctor->nodes->node_array[i];
        const node_view_t *view = doctor_find_node(doctor, node->name);
        if (!view || !has_slurmd(node))
            continue;
        condition_t condition = condition_of(node, view);
        wire_hostlist_add(&names[condition], node->name);
        counts[condition]++;
    }
    if (counts[HEALTHY])
        doctor_ok("%s: speed and load are reported", wire_hostlist_finish(&names[HEALTHY]));
    for (int i = 0; i < HEALTHY; i++) {
        if (counts[i] && findings[i].fix) {
            doctor_problem("%s: %s", wire_hostlist_finish(&names[i]), findings[i].text);
            doctor_fix("%s", findings[i].fix);
        } else if (counts[i]) {
            doctor_note("%s: %s", wire_hostlist_finish(&names[i]), findings[i].text);
        }
    }
}

// A controller answers a report under a key that it does not know with a challenge, and stores nothing.
static bool is_heard(const char *node, unsigned port)
{
    static sender_t sender;
    if (sodium_init() < 0)
        return false;
    sender_init(&sender, node, port);
    wire_status_t status = wire_status_unknown();
    struct pollfd polled[SENDER_MAX_CONTROLLERS];
    bool heard = false;
    for (int probe = 0; probe < PROBES && !heard; probe++) {
        sender_report(&sender, &status);
        for (size_t i = 0; i < sender.count; i++)
            polled[i] = (struct pollfd){sender.links[i].socket, POLLIN, 0};
        heard = poll(polled, sender.count, PROBE_WAIT_MS) > 0;
    }
    for (size_t i = 0; i < sender.count; i++)
        if (sender.links[i].socket >= 0)
            close(sender.links[i].socket);
    return heard;
}

static bool is_node(const doctor_t *doctor, const char *name)
{
    for (uint32_t i = 0; doctor->nodes && i < doctor->nodes->record_count; i++)
        if (doctor->nodes->node_array[i].name && strcmp(doctor->nodes->node_array[i].name, name) == 0)
            return true;
    return false;
}

void doctor_check_this_node(const doctor_t *doctor)
{
    char node[HOST_NAME_MAX + 1];
    this_node_name(node);
    if (!doctor->has_spank_line || !is_node(doctor, node))
        return;
    wire_status_t status;
    if (wire_status_read(node, &status)) {
        doctor_ok("the agent runs on this node, %s", node);
    } else {
        doctor_problem("no agent runs on this node, %s", node);
        doctor_fix("restart slurmd; if that does not help, look for \"dwm\" in its log and in syslog");
    }
    const char *program = doctor->conf.benchmark_program;
    if (program && isnan(conf_node_value(&doctor->conf, node, CONF_SPEED)) && access(program, X_OK) != 0) {
        doctor_problem("cannot run BenchmarkProgram=%s: %s", program, strerror(errno));
        doctor_fix("install it on this node, executable by all");
    }
    if (!doctor->view.answer.reached)
        return;
    if (is_heard(node, doctor->conf.port)) {
        doctor_ok("this node reaches the controller on UDP port %u", doctor->conf.port);
    } else {
        doctor_problem("this node gets no answer from the controller on UDP port %u", doctor->conf.port);
        doctor_fix("open that port from the nodes to the controllers, and let the replies back");
    }
}
