// SPDX-License-Identifier: MIT
#include "libdwm/brokers.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/listen.h"
#include "libdwm/address.h"
#include "libdwm/error.h"
#include "libdwm/launcher.h"

enum {
    FAREWELL_MS = 15000, // longer than a broker allows itself, the saving of a report included
    MAX_ARGUMENTS = 20,
};

typedef struct {
    int listener, lifeline;
} broker_t;

typedef struct {
    char *words[MAX_ARGUMENTS + 1];
    int count;
    bool failed;
} command_t;

static char program[PATH_MAX];
static broker_t root = {-1, -1}, node = {-1, -1};

// An installation may have been moved as a whole, so the library's own place counts first.
bool brokers_find(void)
{
    Dl_info library;
    char folder[PATH_MAX] = "";
    if (dladdr(program, &library) && realpath(library.dli_fname, folder))
        *strrchr(folder, '/') = '\0';
    snprintf(program, sizeof program, "%s/%s/dwm-broker", folder, DWM_LIBDIR_TO_LIBEXECDIR);
    if (*folder && access(program, X_OK) == 0)
        return true;
    snprintf(program, sizeof program, "%s/dwm-broker", DWM_LIBEXECDIR);
    return access(program, X_OK) == 0 ||
           error_raise("cannot find dwm-broker in %s/%s or in %s (%m); install all of DWM on this host",
                       folder, DWM_LIBDIR_TO_LIBEXECDIR, DWM_LIBEXECDIR);
}

static bool randomize(void *bytes, size_t size)
{
    return getentropy(bytes, size) == 0 || error_raise("cannot get random bytes: %m");
}

bool brokers_listen_as_root(bool across_nodes, brokers_root_t *own)
{
    char host[ADDRESS_BYTES] = "127.0.0.1";
    unsigned port;
    if (!randomize(own->secret, sizeof own->secret) || (across_nodes && !address_of_host(host)))
        return false;
    root.listener = across_nodes ? wire_listen(0, 0, &port) : wire_listen_on_loopback(&port);
    if (root.listener < 0)
        return error_raise("cannot listen on %s: %m", host);
    snprintf(own->endpoint, sizeof own->endpoint, "%s:%u", host, port);
    return true;
}

bool brokers_listen_as_node(char name[WIRE_TEXT_BYTES])
{
    uint64_t unguessable;
    if (!randomize(&unguessable, sizeof unguessable))
        return false;
    snprintf(name, WIRE_TEXT_BYTES, "dwm-%016" PRIx64, unguessable);
    node.listener = wire_listen_locally(name);
    return node.listener >= 0 || error_raise("cannot make the broker's socket: %m");
}

__attribute__((format(printf, 2, 3))) static void add(command_t *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (command->count < MAX_ARGUMENTS && vasprintf(&command->words[command->count], format, arguments) >= 0)
        command->count++;
    else
        command->failed = true;
    va_end(arguments);
}

static command_t command_line(const broker_t *broker, const brokers_plan_t *plan)
{
    char name[WIRE_TEXT_BYTES];
    uint32_t step = launcher_number("SLURM_STEP_ID");
    command_t command = {0};
    add(&command, "dwm-broker");
    add(&command, "%s", broker == &root ? "root" : "node");
    add(&command, "starter=%s", plan->one_program ? "task" : "parent");
    add(&command, "secret=1");
    add(&command, "job=%u", launcher_number("SLURM_JOB_ID"));
    add(&command, "step=%u", step < WIRE_FIRST_SPECIAL_STEP ? step : 0);
    add(&command, "nodes=%u", plan->nodes);
    add(&command, "ranks=%u", plan->ranks);
    if (broker == &root) {
        add(&command, "wireup=%s", plan->wireup);
        add(&command, "report=%s", plan->report);
        return command;
    }
    add(&command, "name=%s", launcher_node_name(name));
    add(&command, "id=%u", plan->id);
    add(&command, "tasks=%u", plan->tasks);
    add(&command, "first=%u", plan->first_rank);
    add(&command, "root=%s", plan->root.endpoint);
    return command;
}

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

// The broker forks and its first process exits, so that it is not this program's child. Returns an errno.
static int spawn(char **words, const posix_spawn_file_actions_t *actions)
{
    // A subreaper would get it back.
    int reaps = 0, status = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &reaps);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    pid_t child;
    int error = posix_spawn(&child, program, actions, NULL, words, environ);
    // The program's own handler of SIGCHLD may be first.
    if (!error)
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    prctl(PR_SET_CHILD_SUBREAPER, reaps);
    return error ? error : status ? ENOEXEC : 0;
}

static int spawn_with(char **words, int listener, int lifeline)
{
    // The listener's place is filled first, and may be where the lifeline is now.
    int moved = fcntl(lifeline, F_DUPFD_CLOEXEC, WIRE_LIFELINE_FD + 1);
    if (moved < 0)
        return errno;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, listener, WIRE_LISTENER_FD);
    posix_spawn_file_actions_adddup2(&actions, moved, WIRE_LIFELINE_FD);
    int error = spawn(words, &actions);
    posix_spawn_file_actions_destroy(&actions);
    close(moved);
    return error;
}

static bool start(broker_t *broker, const brokers_plan_t *plan)
{
    int ends[2] = {-1, -1}, error = ENOMEM;
    if (broker->listener < 0)
        return true;
    command_t command = command_line(broker, plan);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0 ||
        send(ends[0], plan->root.secret, WIRE_SECRET_BYTES, 0) < 0)
        error = errno;
    else if (!command.failed)
        error = spawn_with(command.words, broker->listener, ends[1]);
    for (int i = 0; i < command.count; i++)
        free(command.words[i]);
    close_once(&ends[1]);
    close_once(&broker->listener);
    broker->lifeline = ends[0];
    return !error || error_raise("cannot start %s: %s", program, strerror(error));
}

bool brokers_start(const brokers_plan_t *plan)
{
    return start(&root, plan) && start(&node, plan);
}

void brokers_note_exit(uint32_t rank)
{
    send(node.lifeline, &rank, sizeof rank, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void stop(broker_t *broker)
{
    close_once(&broker->listener);
    if (broker->lifeline >= 0 && shutdown(broker->lifeline, SHUT_WR) == 0)
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = broker->lifeline, .events = POLLIN}, 1, FAREWELL_MS));
    close_once(&broker->lifeline);
}

// In this order, so that the root has the node's last words.
void brokers_stop(void)
{
    stop(&node);
    stop(&root);
}

void brokers_forget(void)
{
    close_once(&node.listener);
    close_once(&node.lifeline);
    close_once(&root.listener);
    close_once(&root.lifeline);
}
