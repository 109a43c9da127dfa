// SPDX-License-Identifier: MIT
#include "libdwm/brokers.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/listen.h"
#include "libdwm/address.h"
#include "libdwm/error.h"
#include "libdwm/launcher.h"
#include "wire/launch.h"

enum {
    FAREWELL_MS = 15000, // longer than a broker allows itself, the saving of a report included
};

typedef struct {
    int listener, lifeline;
} broker_t;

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

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static bool start(broker_t *broker, const brokers_plan_t *plan)
{
    if (broker->listener < 0)
        return true;
    char name[WIRE_TEXT_BYTES];
    uint32_t step = launcher_number("SLURM_STEP_ID");
    launch_t launch = {.is_root = broker == &root,
                       .starter = plan->one_program ? LAUNCH_BY_TASK : LAUNCH_BY_PARENT,
                       .step = {launcher_number("SLURM_JOB_ID"), step < WIRE_FIRST_SPECIAL_STEP ? step : 0,
                                plan->nodes, plan->ranks, .secret = {plan->root.secret, WIRE_SECRET_BYTES}},
                       .address = getenv("SLURM_TOPOLOGY_ADDR"),
                       .report = plan->report,
                       .wireup = plan->wireup,
                       .root = plan->root.endpoint,
                       .id = plan->id,
                       .node = {launcher_node_name(name), plan->tasks, plan->first_rank, .speed = NAN,
                                .load = NAN, .usable = NAN}};
    int ends[2] = {-1, -1};
    bool has_started = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 &&
                       launch_broker(program, &launch, NULL, broker->listener, ends[1]) > 0;
    int error = errno;
    close_once(&ends[1]);
    close_once(&broker->listener);
    broker->lifeline = ends[0];
    return has_started || error_raise("cannot start %s: %s", program, strerror(error));
}

bool brokers_start(const brokers_plan_t *plan)
{
    return start(&root, plan) && start(&node, plan);
}

void brokers_note_exit(uint32_t rank)
{
    send(node.lifeline, &(launch_exit_t){.rank = rank}, sizeof(launch_exit_t), MSG_DONTWAIT | MSG_NOSIGNAL);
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
