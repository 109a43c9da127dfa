// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm relay BEAT_S CLUSTER RESTARTS [HOST]: the task of relay.h. CLUSTER and RESTARTS are part of the
// brokers' name, and srun --jobid does not tell them. HOST is that of a caller who would start them.
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/write.h"
#include "overlay/socket.h"
#include "sdwm/client/common.h"
#include "sdwm/client/relay.h"
#include "sdwm/client/rendezvous.h"
#include "sdwm/client/script.h"
#include "sdwm/sdwm.h"

enum {
    LOOK_MS = 250,
    LOOK_FOR_STARTER_MS = 20,
};

static struct {
    unsigned beat_s;
    double silent_s;
    size_t piece_bytes; // that are still to come
} caller;

static void tell(relay_news_t news)
{
    char text[] = RELAY_MARK "?";
    text[strlen(RELAY_MARK)] = (char)news;
    if (wire_write_all(STDOUT_FILENO, text, strlen(text)) != 0)
        exit(EXIT_SUCCESS);
}

static bool copy(int from, int to, size_t (*edit)(uint8_t *bytes, size_t size))
{
    static uint8_t bytes[1 << 16];
    ssize_t size = read(from, bytes, sizeof bytes);
    if (size <= 0)
        return size < 0 && (errno == EAGAIN || errno == EINTR);
    return wire_write_all(to, bytes, edit ? edit(bytes, size) : (size_t)size) == 0;
}

static size_t join_pieces(uint8_t *bytes, size_t size)
{
    size_t kept = 0;
    for (size_t i = 0; i < size; i++) {
        if (caller.piece_bytes == 0) {
            caller.piece_bytes = bytes[i];
        } else {
            bytes[kept++] = bytes[i];
            caller.piece_bytes--;
        }
    }
    return kept;
}

// Waits for bytes from either side, passes them on, and exits once a side has gone. Until there are brokers,
// the caller sends only beats. The time for which this process was stopped counts as one beat at most.
static void pump(int brokers, int ms)
{
    struct pollfd ends[] = {{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = brokers, .events = POLLIN}};
    double began_s = clock_now_s();
    poll(ends, 2, ms);
    if ((ends[1].revents && !copy(brokers, STDOUT_FILENO, NULL)) ||
        (ends[0].revents && !copy(STDIN_FILENO, brokers, join_pieces)))
        exit(EXIT_SUCCESS);
    caller.silent_s = ends[0].revents ? 0 : caller.silent_s + fmin(clock_now_s() - began_s, caller.beat_s);
    if (caller.silent_s >= RELAY_MISSED_BEATS * caller.beat_s)
        exit(EXIT_SUCCESS);
}

static void pause_for(int ms)
{
    pump(-1, ms);
}

// Only this node has the watchdog, which also answers for a root that has just come.
static bool has_lost_queue(const char *name)
{
    char watchdog[WATCHDOG_NAME_BYTES];
    if (!watchdog_knows_of_loss(script_watchdog_name(watchdog)))
        return false;
    int brokers = rendezvous_connect(name);
    if (brokers >= 0)
        socket_close(brokers);
    return brokers < 0;
}

static int await_brokers(const char *name)
{
    int brokers = rendezvous_connect(name);
    if (brokers < 0)
        tell(has_lost_queue(name) ? RELAY_LOST : RELAY_ABSENT);
    for (; brokers < 0; brokers = rendezvous_connect(name))
        pause_for(LOOK_MS);
    return brokers;
}

// Those who wait for the bell ring it, to see whose it is.
static _Noreturn void hold_bell(const char *name, int bell)
{
    // Brokers that start from another node would have an empty queue, and know of no loss.
    tell(has_lost_queue(name) ? RELAY_LOST : RELAY_YOURS);
    while (rendezvous_connect(name) < 0) {
        for (int ringer; (ringer = socket_accept(bell)) >= 0;)
            socket_close(ringer);
        pause_for(LOOK_FOR_STARTER_MS);
    }
    exit(EXIT_SUCCESS);
}

// A caller on this very host has the bell already.
static int await_brokers_or_bell(const char *name, const char *callers_host)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    for (;; pause_for(LOOK_FOR_STARTER_MS)) {
        int bell = rendezvous_take_bell(name), brokers = rendezvous_connect(name);
        if (brokers < 0 && (bell >= 0 || !strcmp(host, callers_host)))
            hold_bell(name, bell);
        if (bell >= 0)
            socket_close(bell);
        if (brokers >= 0)
            return brokers;
    }
}

int sdwm_relay(int argc, char **argv)
{
    bool is_keeper = argc > 3 && !strcmp(argv[1], RELAY_KEEPER);
    if (!is_keeper && (argc < 4 || argc > 5 || !getenv("SLURM_STEP_ID")))
        sdwm_die("only sdwm itself starts a relay");
    // What a user sends to all of the job's steps is meant for the job's own programs.
    for (const int *number = (int[]){SIGUSR1, SIGUSR2, SIGPIPE, 0}; *number; number++)
        signal(*number, SIG_IGN);
    caller.beat_s = strtoul(argv[1 + is_keeper], NULL, 10);
    if (is_keeper)
        return relay_keep((const char *const *)argv + 3, caller.beat_s);
    setenv("SLURM_CLUSTER_NAME", argv[2], 1);
    setenv("SLURM_RESTART_COUNT", argv[3], 1);
    const char *name = rendezvous_name_of_job();
    int brokers = argc == 5 ? await_brokers_or_bell(name, argv[4]) : await_brokers(name);
    tell(RELAY_OPEN);
    for (;;)
        pump(brokers, (int)caller.beat_s * 1000);
}
