// SPDX-License-Identifier: GPL-2.0-or-later
#include "service.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <slurm/spank.h>
#include <sodium.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/listen.h"
#include "common/printable.h"
#include "definitions.h"
#include "saved.h"
#include "steer.h"
#include "table.h"
#include "tokens.h"

// On reconfigure, a newer Slurm starts its successor while it still holds the port.
enum {
    BIND_RETRY_US = 200000,
    QUIET_BIND_ATTEMPTS = 25,
};

enum {
    UPKEEP_US = 500000
};

typedef struct {
    const char *name, *loss;
    void *(*run)(void *service);
    const char *protocol;
    int (*open)(unsigned port);
    void (*serve)(int socket);
    atomic_bool running;
} service_t;

static atomic_bool stopping;

wire_auth_t service_auth(void)
{
    wire_auth_t auth = table_site().auth;
    auth.read_token = tokens_read;
    return auth;
}

void service_complain(const char *format, ...)
{
    static wire_rate_t rate = {.per_s = 1.0 / 60, .burst = 10};
    table_lock();
    bool allowed = wire_rate_allows(&rate, clock_now_s());
    table_unlock();
    if (!allowed)
        return;
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    wire_make_printable(text);
    slurm_error("dwm: %s", text);
}

static void *serve_port(void *argument)
{
    service_t *service = argument;
    pthread_setname_np(pthread_self(), service->name);
    for (unsigned failures = 0; !stopping;) {
        unsigned port = table_site().port;
        int socket = service->open(port);
        if (socket < 0) {
            if (++failures == QUIET_BIND_ATTEMPTS)
                slurm_error("dwm: cannot listen on %s port %u: %m; %s until the port is free, or you set "
                            "another Port= in dwm.conf",
                            service->protocol, port, service->loss);
            usleep(BIND_RETRY_US);
            continue;
        }
        failures = 0;
        while (!stopping && port == table_site().port)
            service->serve(socket);
        close(socket);
    }
    service->running = false;
    return NULL;
}

// This needs no port, and may wait for a slow disk.
static void *keep_up(void *argument)
{
    service_t *service = argument;
    pthread_setname_np(pthread_self(), service->name);
    for (; !stopping; usleep(UPKEEP_US)) {
        definitions_update();
        saved_update();
        steer_remind_scheduler();
    }
    service->running = false;
    return NULL;
}

static int open_listener(unsigned port)
{
    return wire_listen(port, port, &port);
}

static service_t services[] = {
    {"dwm_reports", "nodes cannot report", serve_port, "UDP", wire_listen_datagrams, reports_serve, false},
    {"dwm_questions", "sdwm gets no answers", serve_port, "TCP", open_listener, questions_serve, false},
    {.name = "dwm_upkeep", .loss = "speeds are not saved", .run = keep_up},
};

void service_start(void)
{
    stopping = false;
    // Signals are for slurmctld's own threads.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (service_t *service = services; service < services + sizeof services / sizeof *services; service++) {
        if (atomic_exchange(&service->running, true))
            continue;
        pthread_t thread;
        int failure = sodium_init() < 0 ? EIO : pthread_create(&thread, NULL, service->run, service);
        if (failure) {
            service->running = false;
            slurm_error("dwm: cannot start a thread: %s; %s", strerror(failure), service->loss);
        } else {
            pthread_detach(thread);
        }
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

// The threads may be waiting for munged, a disk or a lock that the caller holds, so they are not joined. The
// plugin is linked so that it is never unloaded.
void service_stop(void)
{
    stopping = true;
}

bool service_is_wanted(void)
{
    return !stopping;
}
