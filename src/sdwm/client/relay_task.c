// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm relay CLUSTER RESTARTS [HOST]: the task of relay.h. The first two are part of the brokers' name, and
// srun --jobid does not tell them. HOST is that of a caller who would start them.
#include <limits.h>
#include <signal.h>
#include <stdlib.h>

#include "common/write.h"
#include "overlay/socket.h"
#include "sdwm/client/common.h"
#include "sdwm/client/relay.h"
#include "sdwm/client/rendezvous.h"
#include "sdwm/sdwm.h"

enum {
    LOOK_MS = 250,
    LOOK_FOR_STARTER_MS = 20,
};

static void tell(relay_news_t news)
{
    char text[] = RELAY_MARK "?";
    text[strlen(RELAY_MARK)] = (char)news;
    if (wire_write_all(STDOUT_FILENO, text, strlen(text)) != 0)
        exit(EXIT_SUCCESS);
}

// The caller says nothing before it has heard of brokers, so any news from it is its end.
static void pause_for(int ms)
{
    if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, ms) > 0)
        exit(EXIT_SUCCESS);
}

static bool copy(int from, int to)
{
    static char bytes[1 << 16];
    ssize_t size = read(from, bytes, sizeof bytes);
    return size < 0 ? errno == EAGAIN || errno == EINTR : size > 0 && wire_write_all(to, bytes, size) == 0;
}

static void pump(int brokers)
{
    struct pollfd ends[] = {{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = brokers, .events = POLLIN}};
    while (poll(ends, 2, -1) < 0 || ((!ends[1].revents || copy(brokers, STDOUT_FILENO)) &&
                                     (!ends[0].revents || copy(STDIN_FILENO, brokers))))
        continue;
}

static int await_brokers(const char *name)
{
    int brokers = rendezvous_connect(name);
    if (brokers < 0)
        tell(RELAY_ABSENT);
    for (; brokers < 0; brokers = rendezvous_connect(name))
        pause_for(LOOK_MS);
    return brokers;
}

// Those who wait for the bell ring it, to see whose it is.
static _Noreturn void hold_bell(const char *name, int bell)
{
    tell(RELAY_YOURS);
    while (rendezvous_connect(name) < 0) {
        for (int caller; (caller = socket_accept(bell)) >= 0;)
            socket_close(caller);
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
    if (argc < 3 || argc > 4 || !getenv("SLURM_STEP_ID"))
        sdwm_die("only sdwm itself starts a relay");
    // What a user sends to all of the job's steps is meant for the job's own programs.
    for (const int *number = (int[]){SIGUSR1, SIGUSR2, SIGPIPE, 0}; *number; number++)
        signal(*number, SIG_IGN);
    setenv("SLURM_CLUSTER_NAME", argv[1], 1);
    setenv("SLURM_RESTART_COUNT", argv[2], 1);
    const char *name = rendezvous_name_of_job();
    int brokers = argc == 4 ? await_brokers_or_bell(name, argv[3]) : await_brokers(name);
    tell(RELAY_OPEN);
    pump(brokers);
    return EXIT_SUCCESS;
}
