// SPDX-License-Identifier: GPL-2.0-or-later
// dwm-broker, which the SPANK plugin starts beside srun and on each node of a step. Without the plugin,
// libdwm does.
#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sodium.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "broker/broker.h"
#include "broker/buffer.h"
#include "common/command.h"
#include "wire/message.h"

// Arguments are KEY=VALUE. Returns "" for a missing one.
static const char *text(char **argv, const char *key)
{
    size_t size = strlen(key);
    for (; *argv; argv++)
        if (strncmp(*argv, key, size) == 0 && (*argv)[size] == '=')
            return *argv + size + 1;
    return "";
}

static uint32_t number(char **argv, const char *key)
{
    return strtoul(text(argv, key), NULL, 10);
}

static double figure(char **argv, const char *key)
{
    return *text(argv, key) ? strtod(text(argv, key), NULL) : NAN;
}

// Slurm's address of a node ends in the node's own name.
static const char *place_of(const char *address)
{
    static char place[WIRE_TEXT_BYTES];
    const char *dot = address ? strrchr(address, '.') : NULL;
    snprintf(place, sizeof place, "%.*s", dot ? (int)(dot - address) : 0, dot ? address : "");
    return place;
}

static options_t read_options(char **argv)
{
    return (options_t){
        .step = {.job = number(argv, "job"),
                 .step = number(argv, "step"),
                 .nodes = number(argv, "nodes"),
                 .ranks = number(argv, "ranks"),
                 .memory_mib = number(argv, "memory"),
                 .connections = number(argv, "connections"),
                 .munge_socket = text(argv, "munge")},
        .by_plugin = !*text(argv, "starter"),
        .by_task = strcmp(text(argv, "starter"), "task") == 0,
        .wireup = text(argv, "wireup"),
        .policy = text(argv, "policy"),
        .report = text(argv, "report"),
        .runtime_s = number(argv, "runtime"),
        .destinations = {text(argv, "output"), text(argv, "error")},
        .has_labels = number(argv, "label"),
        .streams = {text(argv, "stdout"), text(argv, "stderr")},
        .is_shared = number(argv, "shared"),
        .root = text(argv, "root"),
        .place = place_of(*text(argv, "address") ? text(argv, "address") : getenv("SLURM_TOPOLOGY_ADDR")),
        .name = text(argv, "name"),
        .id = number(argv, "id"),
        .tasks = number(argv, "tasks"),
        .first_rank = number(argv, "first"),
        .first_pid = number(argv, "pid"),
        .speed = figure(argv, "speed"),
        .load = figure(argv, "load"),
        .usable = figure(argv, "usable"),
    };
}

// Signals sent to the step or the terminal are meant for the program, which may well survive them.
static void ignore_signals(void)
{
    static const int signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
                                  SIGPIPE, SIGALRM, SIGTTOU, SIGXCPU, SIGXFSZ};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        signal(signals[i], SIG_IGN);
}

static void allow_many_links(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

// The launcher waits for the end of each of the program's streams. Only the root has anything to say.
static void drop_streams(bool is_root)
{
    int null = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fd != STDERR_FILENO || !is_root || fcntl(fd, F_GETFD) < 0)
            dup2(null, fd);
    DIR *all = opendir("/proc/self/fd");
    for (const struct dirent *one; all && (one = readdir(all));) {
        int fd = strtol(one->d_name, NULL, 10);
        if (fd > WIRE_LIFELINE_FD && fd != dirfd(all))
            close(fd);
    }
    if (all)
        closedir(all);
}

static bool take_secret(step_t *step)
{
    static uint8_t secret[WIRE_SECRET_BYTES];
    step->secret = secret;
    return recv(WIRE_LIFELINE_FD, secret, sizeof secret, MSG_DONTWAIT) == sizeof secret && sodium_init() >= 0;
}

// Leaves the process that libdwm waits for, and its group, to which launchers send their signals.
static bool leave_program(bool is_root)
{
    setsid();
    pid_t child = fork();
    if (child > 0)
        _exit(EXIT_SUCCESS);
    drop_streams(is_root);
    return child == 0;
}

int main(int argc, char **argv)
{
    options_t options = read_options(argv);
    bool is_root = argc > 1 && strcmp(argv[1], "root") == 0;
    bool is_node = argc > 1 && strcmp(argv[1], "node") == 0 && options.tasks > 0;
    if (!(is_root || is_node) || options.step.nodes == 0 || fcntl(WIRE_LIFELINE_FD, F_GETFD) < 0 ||
        fcntl(WIRE_LISTENER_FD, F_SETFL, O_NONBLOCK) < 0) {
        fputs("dwm-broker: only Slurm and libdwm start this program\n", stderr);
        return 2;
    }
    // With a stream closed, a socket would take its place and get the output.
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            dup2(open("/dev/null", O_RDONLY), fd);
    static char command[WIRE_COMMAND_BYTES];
    if (is_root)
        wire_command_of(getppid(), command);
    options.command = command;
    setvbuf(stderr, NULL, _IOLBF, 0);
    ignore_signals();
    if (number(argv, "secret") && !take_secret(&options.step))
        return 2;
    if (!options.by_plugin && !leave_program(is_root))
        return 2;
    allow_many_links();
    if (options.step.memory_mib)
        buffer_set_cap((size_t)options.step.memory_mib << 20);
    struct event_base *base = broker_need(event_base_new());
    return is_root ? root_run(base, &options) : node_run(base, &options);
}
