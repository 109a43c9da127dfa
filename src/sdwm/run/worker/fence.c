// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/fence.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "libdwm/launcher.h"
#include "sdwm/client/common.h"

enum {
    // A broker that is back before the root has given it up must find its workers alive.
    SPARE_TICKS = 2
};

static watch_t *timer;
static unsigned silent_ticks;

// Only the worker has this pipe. When either end closes, the kernel signals the owner of the other.
void fence_bind_group(pid_t group)
{
    static int ends[2] = {-1, -1};
    bool is_new = ends[0] < 0;
    if (is_new && pipe2(ends, O_CLOEXEC) != 0)
        sdwm_die("cannot make a pipe: %m");
    for (int i = 0; i < 2; i++) {
        if (is_new && (fcntl(ends[i], F_SETSIG, SIGKILL) != 0 || fcntl(ends[i], F_SETFL, O_ASYNC) != 0))
            sdwm_die("cannot tie commands to their worker: %m");
        fcntl(ends[i], F_SETOWN, -group);
    }
}

// Counting ticks one by one leaves out the time for which the job is suspended.
static void on_tick(void *owner)
{
    enrolment_t *enrolment = owner;
    if (!enrolment->link)
        return;
    watch_after(timer, enrolment->welcome.tick_s);
    silent_ticks = link_take_news(enrolment->link) ? 0 : silent_ticks + 1;
    if (silent_ticks <= enrolment->welcome.silence_ticks + SPARE_TICKS)
        return;
    char node[WIRE_TEXT_BYTES];
    dprintf(STDERR_FILENO, "sdwm: the broker on %s has stalled, so its commands are killed\n",
            launcher_node_name(node));
    kill(getpid(), SIGKILL);
}

void fence_watch_broker(reactor_t *reactor, enrolment_t *enrolment, bool is_on)
{
    if (!timer)
        timer = watch_timer(reactor, on_tick, enrolment);
    watch_keep_ticking(timer, enrolment->welcome.tick_s, is_on && enrolment->link);
}
