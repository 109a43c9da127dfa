// SPDX-License-Identifier: GPL-2.0-or-later
// In slurmstepd: starts the node's broker, or the script's, from the first task, and ends it with the last.
#include "spank_dwm.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/listen.h"
#include "profiler.h"
#include "script.h"
#include "secret.h"
#include "wire/launch.h"

enum {
    FAREWELL_MS = 2000, // longer than the broker allows itself
    REAP_TRIES = 100,
    MOST_CPUS = 8192,
};

// Made before the tasks are forked, so each of them has a copy.
static struct {
    char socket_name[64]; // "" in a step without brokers
    bool is_script;
    int lifeline, brokers_end;
    int profiler; // in the first task: a socket to dwm-profiler, or -1
    uint32_t running;
    pid_t first_task;
    secret_t secret;
    cpu_set_t *cpus; // of all tasks; shared with them, or NULL
} step = {.lifeline = -1, .brokers_end = -1, .profiler = -1};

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
    uint32_t id = item(spank, S_JOB_STEPID);
    step.is_script = (id == SLURM_BATCH_SCRIPT || id == SLURM_INTERACTIVE_STEP) && script_is_wanted();
    if (!step.is_script && (id >= WIRE_FIRST_SPECIAL_STEP || !*variable(spank, WIRE_ROOT_PORT_ENV, port)))
        return;
    // A name that nobody can guess is one that nobody can take first.
    uint64_t unguessable;
    int ends[2];
    if (getrandom(&unguessable, sizeof unguessable, GRND_NONBLOCK) != sizeof unguessable ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        slurm_error("dwm: no broker on this node: %m");
        return;
    }
    step.lifeline = ends[0];
    step.brokers_end = ends[1];
    step.secret = secret;
    profiler_init_post_opt();
    step.cpus =
        mmap(NULL, CPU_ALLOC_SIZE(MOST_CPUS), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (step.cpus == MAP_FAILED)
        step.cpus = NULL;
    step.running = item(spank, S_JOB_LOCAL_TASK_COUNT);
    snprintf(step.socket_name, sizeof step.socket_name, WIRE_BROKER_PREFIX "%u-%016" PRIx64,
             item(spank, S_JOB_ID), id, unguessable);
}

// Slurm has bound the task by now, and lets none of them go on until this has been called for all.
void stepd_task_post_fork(spank_t spank)
{
    cpu_set_t own[MOST_CPUS / CPU_SETSIZE];
    pid_t task = 0;
    if (step.cpus && spank_get_item(spank, S_TASK_PID, &task) == ESPANK_SUCCESS &&
        sched_getaffinity(task, sizeof own, own) == 0)
        CPU_OR_S(sizeof own, step.cpus, step.cpus, own);
}

void stepd_task_init_privileged(spank_t spank)
{
    if (*step.socket_name && item(spank, S_TASK_ID) == 0 && !settings_silence_report())
        step.profiler = profiler_start(spank);
}

// By this sdwm run can tell whether its output still leads to srun, or a shell has sent it elsewhere.
static const char *name_stream(int fd, char name[WIRE_TEXT_BYTES])
{
    struct stat stream;
    if (fstat(fd, &stream) != 0)
        return "";
    snprintf(name, WIRE_TEXT_BYTES, WIRE_STREAM_FORMAT, (uintmax_t)stream.st_dev, (uintmax_t)stream.st_ino);
    return name;
}

static uint32_t number(spank_t spank, const char *name)
{
    char value[PATH_MAX];
    return strtoul(variable(spank, name, value), NULL, 10);
}

static launch_subject_t subject_of(spank_t spank, char gpus[PATH_MAX])
{
    uint16_t cpus = 0;
    uint64_t memory_mib = 0;
    if (settings_silence_report())
        return (launch_subject_t){0};
    spank_get_item(spank, S_JOB_NCPUS, &cpus);
    spank_get_item(spank, S_STEP_ALLOC_MEM, &memory_mib);
    if (!memory_mib)
        spank_get_item(spank, S_JOB_ALLOC_MEM, &memory_mib);
    return (launch_subject_t){getppid(), cpus, memory_mib << 20,
                              variable(spank, settings_gpus_variable(spank), gpus),
                              step.profiler > 0 ? step.profiler : 0};
}

static pid_t launch_node(spank_t spank, node_figures_t figures, int listener)
{
    char name[PATH_MAX], address[PATH_MAX], munge[PATH_MAX], host[PATH_MAX], root[WIRE_TEXT_BYTES];
    char gpus[PATH_MAX], streams[WIRE_STREAM_COUNT][WIRE_TEXT_BYTES];
    snprintf(root, sizeof root, "%s:%u", variable(spank, "SLURM_LAUNCH_NODE_IPADDR", host),
             number(spank, WIRE_ROOT_PORT_ENV));
    launch_t launch = {
        .starter = LAUNCH_BY_PLUGIN,
        .step = {item(spank, S_JOB_ID), item(spank, S_JOB_STEPID), item(spank, S_JOB_NNODES),
                 item(spank, S_JOB_TOTAL_TASK_COUNT), number(spank, BROKER_MEMORY_ENV),
                 number(spank, BROKER_CONNECTIONS_ENV), variable(spank, BROKER_MUNGE_ENV, munge),
                 secret_bytes(&step.secret)},
        .address = variable(spank, "SLURM_TOPOLOGY_ADDR", address),
        .root = root,
        .id = item(spank, S_JOB_NODEID),
        .node = {variable(spank, "SLURMD_NODENAME", name), item(spank, S_JOB_LOCAL_TASK_COUNT),
                 item(spank, S_TASK_GLOBAL_ID), .speed = figures.speed, .load = figures.load,
                 .usable = figures.usable},
        .first_pid = getpid(),
        .is_shared = yield_is_shared(),
        .profile = figures.profile,
        .cpus = figures.cpus,
        .affinity = {step.cpus, step.cpus ? CPU_ALLOC_SIZE(MOST_CPUS) : 0},
        .subject = subject_of(spank, gpus),
    };
    char **variables = NULL;
    if (step.is_script)
        return spank_get_item(spank, S_JOB_ENV, &variables) == ESPANK_SUCCESS && variables
                   ? script_launch(&launch, variables, listener, step.brokers_end)
                   : -1;
    for (int i = 0; launch.node.first_rank == 0 && i < WIRE_STREAM_COUNT; i++)
        launch.node.streams[i] = name_stream(STDOUT_FILENO + i, streams[i]);
    return launch_broker(BROKER_PROGRAM, &launch, NULL, listener, step.brokers_end);
}

// Only here is the process both the user's and inside the step's cgroups and namespaces.
static bool start_broker(spank_t spank, node_figures_t figures)
{
    int listener = wire_listen_locally(step.socket_name);
    bool started = listener >= 0 && launch_node(spank, figures, listener) > 0;
    if (!started)
        slurm_error("dwm: cannot start %s/dwm-broker: %m", DWM_LIBEXECDIR);
    close_once(&listener);
    close_once(&step.profiler);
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
    if (item(spank, S_JOB_STEPID) >= WIRE_FIRST_SPECIAL_STEP)
        spank_unsetenv(spank, WIRE_SCRIPT_ENV);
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
    if (step.is_script) {
        if (start_broker(spank, figures))
            spank_setenv(spank, WIRE_SCRIPT_ENV, step.socket_name, 1);
        return 0;
    }
    if (isfinite(figures.usable)) {
        char text[32];
        snprintf(text, sizeof text, "%.4g", figures.usable);
        spank_setenv(spank, "DWM_SPEED", text, 1);
    }
    if (item(spank, S_TASK_ID) != 0 || start_broker(spank, figures))
        spank_setenv(spank, WIRE_BROKER_ENV, step.socket_name, 1);
    spank_unsetenv(spank, WIRE_ROOT_PORT_ENV);
    spank_unsetenv(spank, BROKER_MUNGE_ENV);
    spank_unsetenv(spank, BROKER_MEMORY_ENV);
    spank_unsetenv(spank, BROKER_CONNECTIONS_ENV);
    return 0;
}

// Waiting lets the broker's last words reach the root before srun learns that the step is over.
static void end_broker(void)
{
    close_once(&step.brokers_end);
    if (step.lifeline < 0)
        return;
    shutdown(step.lifeline, SHUT_WR);
    poll(&(struct pollfd){.fd = step.lifeline, .events = POLLIN}, 1,
         step.is_script ? SCRIPT_FAREWELL_MS : FAREWELL_MS);
    close_once(&step.lifeline);
}

// The broker is slurmstepd's child, and at once leaves the tasks' process group. If it is killed before that,
// it would stay there as a zombie, for which proctrack/pgid would wait until the node is drained. All tasks
// have been reaped by now, so no other child is in that group but the profiler, of which the same holds.
static void reap_unborn_broker(void)
{
    for (int tries = 0;
         step.first_task > 0 && tries < REAP_TRIES && waitpid(-step.first_task, NULL, WNOHANG) >= 0; tries++)
        poll(NULL, 0, 1);
}

void stepd_task_exit(spank_t spank)
{
    if (step.lifeline < 0)
        return;
    launch_exit_t exit = {.rank = item(spank, S_TASK_GLOBAL_ID)};
    spank_get_item(spank, S_TASK_EXIT_STATUS, &exit.status);
    getrusage(RUSAGE_CHILDREN, &exit.reaped);
    send(step.lifeline, &exit, sizeof exit, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (item(spank, S_TASK_ID) == 0)
        spank_get_item(spank, S_TASK_PID, &step.first_task);
    if (--step.running > 0)
        return;
    end_broker();
    reap_unborn_broker();
}

void stepd_exit(spank_t spank)
{
    end_broker();
}
