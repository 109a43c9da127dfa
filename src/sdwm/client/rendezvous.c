// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/client/rendezvous.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/clock.h"
#include "libdwm/launcher.h"
#include "overlay/local.h"
#include "overlay/socket.h"
#include "sdwm/client/common.h"
#include "sdwm/client/interrupts.h"
#include "sdwm/client/line.h"
#include "sdwm/client/subprocess.h"
#include "services/workers/messages.h"

// Whoever starts the brokers listens here too, and accepts nobody. So its callers hear at once when it is
// done, and the hundreds that make starts need not take the CPUs from srun by asking again and again.
#define LOBBY_SUFFIX ".lobby"

static const double LOOK_S = 0.25;
// Before the next call to brokers that are on their way out, or to one that has yet to listen.
static const double PAUSE_S = 0.01;

enum {
    MOST_STARTS = 4,
    MOST_CALLS = 1000, // in vain
    NAME_BYTES = 96,
    TRIED_NAMES = 8, // by those who only look for brokers
};

typedef struct {
    const rendezvous_t *of;
    char name[NAME_BYTES], bell[NAME_BYTES + sizeof WORKERS_BELL_SUFFIX];
    char lobby[NAME_BYTES + sizeof LOBBY_SUFFIX];
    int seat; // in the lobby, or -1
    unsigned names, starts;
    start_try_t last;
    bool is_through_node, was_refused;
} search_t;

// A requeued job keeps its id, and a login node may serve several clusters.
const char *rendezvous_name_of_job(void)
{
    static char name[80];
    const char *cluster = getenv("SLURM_CLUSTER_NAME");
    snprintf(name, sizeof name, "dwm-job.%u.%.32s.%u.%u", getuid(), cluster ? cluster : "",
             launcher_number("SLURM_JOB_ID"), launcher_number("SLURM_RESTART_COUNT"));
    return name;
}

static int connect_to_any(const char *name, const char *suffix)
{
    int fd = -1;
    for (unsigned number = 0; fd < 0 && number < TRIED_NAMES; number++) {
        char whole[WIRE_TEXT_BYTES];
        snprintf(whole, sizeof whole, "%s.%u%s", name, number, suffix);
        fd = socket_connect_locally(whole);
    }
    return fd;
}

int rendezvous_connect(const char *name)
{
    int fd = connect_to_any(name, "");
    return fd >= 0 ? fd : connect_to_any(name, LOCAL_NODE_SUFFIX);
}

// Any user can take an abstract name, and the clients of one job then all move on to the same next one.
static void take_next_name(search_t *search)
{
    uint64_t unguessable = 0;
    if (search->of->name)
        snprintf(search->name, sizeof search->name, "%s.%u", search->of->name, search->names++);
    else if (getentropy(&unguessable, sizeof unguessable) == 0)
        snprintf(search->name, sizeof search->name, "dwm-client.%016" PRIx64, unguessable);
    else
        sdwm_die("cannot get random bytes: %m");
    snprintf(search->bell, sizeof search->bell, "%s" WORKERS_BELL_SUFFIX, search->name);
    snprintf(search->lobby, sizeof search->lobby, "%s" LOBBY_SUFFIX, search->name);
}

static bool is_strangers(const char *name)
{
    int fd = socket_connect_locally(name);
    if (fd >= 0)
        socket_close(fd);
    return fd < 0 && errno == EPERM;
}

int rendezvous_take_bell(const char *name)
{
    search_t search = {.of = &(rendezvous_t){.name = name}};
    do
        take_next_name(&search);
    while (is_strangers(search.name) || is_strangers(search.bell));
    return socket_listen_locally(search.bell);
}

// A failure leaves the errno of the call to the root.
static bool open_line(search_t *search)
{
    search->is_through_node = false;
    if (line_open(search->name))
        return true;
    int error = errno;
    int fd = search->of->name ? connect_to_any(search->of->name, LOCAL_NODE_SUFFIX) : -1;
    if (fd >= 0)
        line_adopt(fd);
    errno = error;
    return search->is_through_node = fd >= 0;
}

static parcel_t *await_answer(const rendezvous_t *rendezvous, double until_s)
{
    line_send(rendezvous->request);
    parcel_t *answer;
    while (!(answer = line_next()) && line_is_open() && !interrupts_take() && clock_now_s() < until_s) {
        line_wait(fmin(until_s, clock_now_s() + LOOK_S), -1);
        if (rendezvous->on_wait)
            rendezvous->on_wait(rendezvous->owner);
    }
    return answer;
}

// Returns whether the line is open. The root rings the bell, and so do those who check that it is this
// user's.
static bool await_start(search_t *search, int bell)
{
    while (!interrupts_take() && !subprocess_has_ended()) {
        int caller = line_wait(clock_now_s() + LOOK_S, bell) ? socket_accept(bell) : -1;
        if (caller >= 0)
            socket_close(caller);
        if (search->of->on_wait)
            search->of->on_wait(search->of->owner);
        if (line_open(search->name))
            return true;
    }
    search->last = subprocess_has_failed() ? START_FAILED : START_WITHOUT_BROKERS;
    return false;
}

// Returns false to give up. Another client may have come and gone since the last look.
static bool start_with_bell(search_t *search, int bell)
{
    while (!open_line(search)) {
        if (search->starts++ == MOST_STARTS ||
            !search->of->start(search->of->owner, search->name, search->last))
            return false;
        if (line_is_open() || await_start(search, bell))
            return true;
        if (interrupts_take()) {
            subprocess_await(0);
            return false;
        }
    }
    return true;
}

static void leave_lobby(search_t *search)
{
    if (search->seat >= 0)
        socket_close(search->seat);
    search->seat = -1;
}

// The starter may have been stopped, so this returns now and then to look for the root.
static void await_bell(search_t *search)
{
    if (search->seat < 0 && is_strangers(search->bell))
        take_next_name(search);
    if (search->seat < 0)
        search->seat = socket_connect_locally(search->lobby);
    if (line_wait(clock_now_s() + (search->seat < 0 ? PAUSE_S : LOOK_S), search->seat))
        leave_lobby(search);
}

// Returns false to give up. Otherwise the line may be open.
static bool try_once(search_t *search, unsigned *calls)
{
    if (open_line(search))
        return ++*calls < MOST_CALLS;
    if (errno == EPERM) {
        take_next_name(search);
        return ++*calls < MOST_CALLS;
    }
    int bell = socket_listen_locally(search->bell);
    if (bell < 0 && errno != EADDRINUSE)
        sdwm_die("cannot make a socket: %m");
    if (bell < 0) {
        await_bell(search);
        return true;
    }
    leave_lobby(search);
    int lobby = socket_listen_locally(search->lobby);
    bool is_open = start_with_bell(search, bell);
    socket_close(bell);
    if (lobby >= 0)
        socket_close(lobby);
    return is_open;
}

parcel_t *rendezvous_call(const rendezvous_t *rendezvous)
{
    search_t search __attribute__((cleanup(leave_lobby))) = {.of = rendezvous, .seat = -1};
    take_next_name(&search);
    for (unsigned calls = 0; !interrupts_take() && try_once(&search, &calls);) {
        if (!line_is_open())
            continue;
        parcel_t *answer = await_answer(rendezvous, INFINITY);
        // A node's broker takes clients until it learns that its root has gone, and then turns them away.
        if (!answer && *line_refusal() && search.is_through_node && !search.was_refused) {
            search.was_refused = true;
            line_forget_refusal();
        }
        if (answer || *line_refusal() || !rendezvous->name)
            return answer;
        line_close();
        line_wait(clock_now_s() + PAUSE_S, -1);
    }
    return NULL;
}

parcel_t *rendezvous_call_node(const char *broker, message_t request, double until_s)
{
    for (unsigned calls = 1; !line_open(broker); calls++) {
        if (errno != ECONNREFUSED || calls == MOST_CALLS)
            sdwm_die("cannot reach this node's broker: %m");
        line_wait(clock_now_s() + PAUSE_S, -1);
    }
    return rendezvous_ask(request, until_s);
}

parcel_t *rendezvous_ask(message_t request, double until_s)
{
    return await_answer(&(rendezvous_t){.request = request}, until_s);
}
