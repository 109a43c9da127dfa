// SPDX-License-Identifier: GPL-2.0-or-later
// In slurmstepd: starts the node's broker from the first task, and ends it with the last.
#include "spank_dwm.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/listen.h"
#include "launch.h"
#include "secret.h"
#include "wire/message.h"

enum {
    FAREWELL_MS = 2000 // longer than the broker allows itself
};

// Made before the tasks are forked, so each of them has a copy.
static struct {
    char socket_name[64]; // "" in a step without brokers
    int lifeline, brokers_end;
    uint32_t running;
    bool has_secret;
} step = {.lifeline = -1, .brokers_end = -1};

static uint32_t item(spank_t spank, spank_item_t which)
{
    uint32_t value = 0;
    spank_get_item(spank, which, &value);
    return value;
}

static const char *variable(spank_t spank, const char *name, char value[PATH_MAX])
{
    return spank_getenv(spank, name, value, PATH_MAX) == ESPANK_SUCCESS ? value : "";
}

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void stepd_init_post_opt(spank_t spank)
{
    // Before any task, task prolog or task epilog gets a copy of the environment.
    secret_t secret = secret_import(spank);
    char port[PATH_MAX];
    if (item(spank, S_JOB_STEPID) >= WIRE_FIRST_SPECIAL_STEP || !*variable(spank, WIRE_ROOT_PORT_ENV, port))
        return;
    // A name that nobody can guess is one that nobody can take first.
    uint64_t unguessable;
    int ends[2];
    if (getrandom(&unguessable, sizeof unguessable, GRND_NONBLOCK) != sizeof unguessable ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0 || !secret_send(&secret, ends[0])) {
        slurm_error("dwm: no broker on this node: %m");
        return;
    }
    step.lifeline = ends[0];
    step.brokers_end = ends[1];
    step.has_secret = secret.is_set;
    step.running = item(spank, S_JOB_LOCAL_TASK_COUNT);
    snprintf(step.socket_name, sizeof step.socket_name, WIRE_BROKER_PREFIX "%u-%016" PRIx64,
             item(spank, S_JOB_ID), item(spank, S_JOB_STEPID), unguessable);
}

static launch_t command_line(spank_t spank, node_figures_t figures)
{
    char value[PATH_MAX], port[PATH_MAX];
    launch_t launch = {0};
    launch_add(&launch, "node");
    launch_add(&launch, "job=%u", item(spank, S_JOB_ID));
    launch_add(&launch, "step=%u", item(spank, S_JOB_STEPID));
    launch_add(&launch, "name=%s", variable(spank, "SLURMD_NODENAME", value));
    launch_add(&launch, "address=%s", variable(spank, "SLURM_TOPOLOGY_ADDR", value));
    launch_add(&launch, "id=%u", item(spank, S_JOB_NODEID));
    launch_add(&launch, "nodes=%u", item(spank, S_JOB_NNODES));
    launch_add(&launch, "ranks=%u", item(spank, S_JOB_TOTAL_TASK_COUNT));
    launch_add(&launch, "tasks=%u", item(spank, S_JOB_LOCAL_TASK_COUNT));
    launch_add(&launch, "first=%u", item(spank, S_TASK_GLOBAL_ID));
    launch_add(&launch, "pid=%d", getpid());
    launch_add(&launch, "root=%s:%s", variable(spank, "SLURM_LAUNCH_NODE_IPADDR", value),
               variable(spank, WIRE_ROOT_PORT_ENV, port));
    launch_add(&launch, "munge=%s", variable(spank, LAUNCH_MUNGE_ENV, value));
    launch_add(&launch, "secret=%d", step.has_secret);
    launch_add(&launch, "memory=%s", variable(spank, LAUNCH_MEMORY_ENV, value));
    launch_add(&launch, "connections=%s", variable(spank, LAUNCH_CONNECTIONS_ENV, value));
    launch_add(&launch, "shared=%d", yield_is_shared());
    launch_add(&launch, "speed=%.17g", figures.speed);
    launch_add(&launch, "load=%.17g", figures.load);
    launch_add(&launch, "usable=%.17g", figures.usable);
    return launch;
}

// Only here is the process both the user's and inside the step's cgroups and namespaces.
static bool start_broker(spank_t spank, node_figures_t figures)
{
    int listener = wire_listen_locally(step.socket_name);
    bool started = listener >= 0;
    if (started) {
        launch_t launch = command_line(spank, figures);
        started = launch_detached(&launch, listener, step.brokers_end) == 0;
    }
    if (!started)
        slurm_error("dwm: cannot start %s/dwm-broker: %m", DWM_LIBEXECDIR);
    close_once(&listener);
    return started;
}

// A value that the command has changed since is the user's own, and stays.
static void drop_settings_of_command(spank_t spank)
{
    char list[PATH_MAX], value[PATH_MAX], *rest;
    if (!*variable(spank, WIRE_COMMAND_ONLY_ENV, list))
        return;
    for (char *entry = strtok_r(list, " ", &rest); entry; entry = strtok_r(NULL, " ", &rest)) {
        const char *name = strsep(&entry, "=");
        if (entry && strcmp(variable(spank, name, value), entry) == 0)
            spank_unsetenv(spank, name);
    }
    spank_unsetenv(spank, WIRE_COMMAND_ONLY_ENV);
}

// These describe one task of one step, so none is inherited from the task that submitted it.
static void disinherit(spank_t spank)
{
    spank_unsetenv(spank, WIRE_BROKER_ENV);
    spank_unsetenv(spank, WIRE_STALE_STEP_ENV);
    spank_unsetenv(spank, "DWM_SPEED");
    drop_settings_of_command(spank);
    // Slurm's own variable is left as stock Slurm leaves it.
    char id[PATH_MAX];
    if (item(spank, S_JOB_STEPID) >= WIRE_FIRST_SPECIAL_STEP && *variable(spank, "SLURM_STEP_ID", id) &&
        (uint32_t)strtoll(id, NULL, 10) < WIRE_FIRST_SPECIAL_STEP)
        spank_setenv(spank, WIRE_STALE_STEP_ENV, "1", 1);
}

int stepd_task_init(spank_t spank)
{
    disinherit(spank);
    if (!*step.socket_name)
        return 0;

    node_figures_t figures = settings_node_figures(spank);
    if (isfinite(figures.usable)) {
        char text[32];
        snprintf(text, sizeof text, "%.4g", figures.usable);
        spank_setenv(spank, "DWM_SPEED", text, 1);
    }
    if (item(spank, S_TASK_ID) != 0 || start_broker(spank, figures))
        spank_setenv(spank, WIRE_BROKER_ENV, step.socket_name, 1);
    spank_unsetenv(spank, WIRE_ROOT_PORT_ENV);
    spank_unsetenv(spank, LAUNCH_MUNGE_ENV);
    spank_unsetenv(spank, LAUNCH_MEMORY_ENV);
    spank_unsetenv(spank, LAUNCH_CONNECTIONS_ENV);
    return 0;
}

// Waiting lets the broker's last words reach the root before srun learns that the step is over.
static void end_broker(void)
{
    close_once(&step.brokers_end);
    if (step.lifeline < 0)
        return;
    shutdown(step.lifeline, SHUT_WR);
    poll(&(struct pollfd){.fd = step.lifeline, .events = POLLIN}, 1, FAREWELL_MS);
    close_once(&step.lifeline);
}

void stepd_task_exit(spank_t spank)
{
    if (step.lifeline < 0)
        return;
    uint32_t rank = item(spank, S_TASK_GLOBAL_ID);
    send(step.lifeline, &rank, sizeof rank, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (--step.running == 0)
        end_broker();
}

void stepd_exit(spank_t spank)
{
    end_broker();
}
