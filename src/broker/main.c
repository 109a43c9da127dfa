// SPDX-License-Identifier: GPL-2.0-or-later
// dwm-broker, as the root, on a node or beside a script. wire/launch.h says how it is started.
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "broker/services.h"
#include "broker/starter.h"
#include "common/command.h"
#include "overlay/buffer.h"
#include "services/script/script.h"

enum {
    EXIT_USAGE = 2
};

static struct {
    launch_t launch;
    reactor_t *reactor;
    watch_t *lifeline;
    root_t *root;
    node_t *node;
    script_t *script;
    metering_t *metering;
    bool first_has_exited;
    bool has_failed; // by the lifeline's word
} broker;

static bool receive_launch(launch_t *launch)
{
    static uint8_t bytes[LAUNCH_BYTES];
    ssize_t size = pread(STDIN_FILENO, bytes, sizeof bytes, 0);
    wire_reader_t list = wire_reader(bytes, size < 0 ? 0 : size);
    return freopen("/dev/null", "r", stdin) && message_next(&list, &launch_type, launch) &&
           launch->version == WIRE_VERSION && launch->step.nodes > 0 &&
           (launch->is_root || launch->node.tasks > 0) &&
           (launch->step.secret.size == 0 || launch->step.secret.size == WIRE_SECRET_BYTES);
}

// Signals sent to the step or the terminal are meant for the program, which may well survive them.
static void ignore_signals(void)
{
    static const int signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
                                  SIGPIPE, SIGALRM, SIGTTOU, SIGXCPU, SIGXFSZ};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        signal(signals[i], SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void allow_many_links(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

// It has inherited those of the first task alone.
static void use_cpus(bytes_t affinity)
{
    if (affinity.size > 0)
        sched_setaffinity(0, affinity.size, affinity.data);
}

// With a stream closed, a socket would take its place and get the output.
static void fill_closed_streams(void)
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            dup2(open("/dev/null", O_RDONLY), fd);
    setvbuf(stderr, NULL, _IOLBF, 0);
}

// Leaves the process that libdwm waits for.
static bool become_orphan(void)
{
    pid_t child = fork();
    if (child > 0)
        _exit(EXIT_SUCCESS);
    return child == 0;
}

// The broker may see the first task's end for itself, and then hear of it too.
static void note_exit(uint32_t rank)
{
    if (rank == broker.launch.node.first_rank) {
        if (broker.first_has_exited)
            return;
        broker.first_has_exited = true;
        starter_forget();
    }
    node_note_exit(broker.node, rank);
}

static void on_starters_end(void *unused)
{
    note_exit(broker.launch.node.first_rank);
}

static void on_lifeline(void *unused)
{
    launch_exit_t exit;
    if (recv(LAUNCH_LIFELINE_FD, &exit, sizeof exit, MSG_DONTWAIT) == sizeof exit) {
        broker.has_failed |= exit.status != 0;
        if (broker.launch.first_pid)
            metering_note_exit(broker.metering, &exit);
        if (broker.node)
            note_exit(exit.rank);
        return;
    }
    watch_stop(broker.lifeline);
    if (broker.node)
        node_release(broker.node);
    else if (broker.script)
        script_release(broker.script, broker.has_failed);
    else
        root_release(broker.root);
}

static int serve_as_root(const char *command)
{
    broker.root = root_open(broker.reactor, &broker.launch, LAUNCH_LISTENER_FD);
    services_t *services = services_add_to_root(broker.root, command);
    script_call_t *call = script_call(broker.root, services->usage, services->workers);
    while (root_tend(broker.root) || script_call_lingers(call))
        reactor_step(broker.reactor);
    bool has_failed = root_end(broker.root);
    // srun waits for this process, so the user must be able to end it.
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    bool has_report = script_call_has_handed_over(call) || services_report(services, broker.has_failed);
    if (has_failed)
        return EXIT_FAILURE;
    return has_report ? EXIT_SUCCESS : LAUNCH_EXIT_LOST_REPORT;
}

// slurmstepd waits for the lifeline's end. Under contain_spank it keeps a copy of the broker's descriptor,
// since its hook runs in a child, so to exit would not be enough.
static int take_leave(void)
{
    if (broker.launch.starter == LAUNCH_BY_PLUGIN)
        shutdown(LAUNCH_LIFELINE_FD, SHUT_WR);
    return EXIT_SUCCESS;
}

static int serve_as_node(void)
{
    broker.node = node_open(broker.reactor, &broker.launch, LAUNCH_LISTENER_FD);
    broker.metering = services_add_to_node(broker.node);
    if (broker.launch.first_pid)
        starter_watch(broker.reactor, broker.launch.first_pid, on_starters_end, NULL);
    while (node_tend(broker.node))
        reactor_step(broker.reactor);
    return take_leave();
}

static void on_termination(void *signals)
{
    struct signalfd_siginfo signal;
    if (read(*(const int *)signals, &signal, sizeof signal) > 0)
        script_note_termination(broker.script);
}

// Beside a batch script, the parent is slurmstepd and has no command worth telling.
static int serve_script(const char *command)
{
    static char buffer[1 << 16];
    setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
    bool is_sallocs = !broker.launch.first_pid;
    broker.script =
        script_open(broker.reactor, &broker.launch, LAUNCH_LISTENER_FD, is_sallocs ? command : NULL);
    broker.metering = script_metering(broker.script);
    sigset_t termination;
    sigemptyset(&termination);
    sigaddset(&termination, SIGTERM);
    int signals = is_sallocs ? -1 : signalfd(-1, &termination, SFD_NONBLOCK | SFD_CLOEXEC);
    if (signals >= 0) {
        sigprocmask(SIG_BLOCK, &termination, NULL);
        watch_start(watch_input(broker.reactor, signals, on_termination, &signals));
    }
    while (script_tend(broker.script))
        reactor_step(broker.reactor);
    return take_leave();
}

int main(void)
{
    launch_t *launch = &broker.launch;
    if (!receive_launch(launch) || fcntl(LAUNCH_LISTENER_FD, F_SETFL, O_NONBLOCK) < 0) {
        fputs("dwm-broker: only Slurm and libdwm of the same DWM start this program\n", stderr);
        return EXIT_USAGE;
    }
    fill_closed_streams();
    ignore_signals();
    use_cpus(launch->affinity);
    char command[WIRE_COMMAND_BYTES] = "";
    if (launch->is_root || launch->is_for_script)
        wire_command_of(getppid(), command);
    if (sodium_init() < 0 || (launch->starter != LAUNCH_BY_PLUGIN && !become_orphan()))
        return EXIT_USAGE;
    allow_many_links();
    if (launch->step.memory_mib)
        buffer_set_cap((size_t)launch->step.memory_mib << 20);
    broker.reactor = reactor_create(false);
    broker.lifeline = watch_input(broker.reactor, LAUNCH_LIFELINE_FD, on_lifeline, NULL);
    watch_start(broker.lifeline);
    if (launch->is_for_script)
        return serve_script(command);
    return launch->is_root ? serve_as_root(command) : serve_as_node();
}
