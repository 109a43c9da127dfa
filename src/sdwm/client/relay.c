// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/client/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "libdwm/launcher.h"
#include "sdwm/client/common.h"
#include "sdwm/client/interrupts.h"

enum {
    REMEMBERED_KEEPERS = 8,
    // As the brokers take DWM_SILENCE_TIMEOUT.
    DEFAULT_BEAT_S = 8,
    MOST_BEAT_S = 86400,
};

// Nobody waits for a relay's end, so each start collects those that have ended since.
static void remember(pid_t keeper)
{
    static pid_t keepers[REMEMBERED_KEEPERS];
    for (pid_t *place = keepers; place < keepers + REMEMBERED_KEEPERS; place++) {
        if (*place > 0 && waitpid(*place, NULL, WNOHANG) == 0)
            continue;
        *place = keeper;
        keeper = 0;
    }
}

relay_t relay_start(const job_facts_t *job, bool would_start)
{
    char id[16], restarts[16], beat[16], host[HOST_NAME_MAX + 1] = "",
                                                              *self = realpath("/proc/self/exe", NULL);
    int ends[2], log = jobs_open_log();
    if (!self || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        sdwm_die("cannot start srun: %m");
    snprintf(id, sizeof id, "%u", job->id);
    snprintf(restarts, sizeof restarts, "%u", job->restarts);
    uint32_t beat_s = launcher_number("DWM_SILENCE_TIMEOUT");
    snprintf(beat, sizeof beat, "%u", beat_s > 0 && beat_s <= MOST_BEAT_S ? beat_s : DEFAULT_BEAT_S);
    gethostname(host, sizeof host - 1);
    const char *const words[] = {self,
                                 "relay",
                                 RELAY_KEEPER,
                                 beat,
                                 "srun",
                                 "--jobid",
                                 id,
                                 "--nodelist",
                                 job->first_node,
                                 "--nodes=1",
                                 "--ntasks=1",
                                 "--overlap",
                                 "--gres=none",
                                 "--mpi=none",
                                 "--chdir=/",
                                 "--export=ALL",
                                 "--unbuffered",
                                 "--quiet",
                                 "--job-name=sdwm-relay",
                                 self,
                                 "relay",
                                 beat,
                                 job->cluster,
                                 restarts,
                                 would_start ? host : NULL,
                                 NULL};
    pid_t keeper = jobs_spawn(words, ends[1], ends[1], log);
    if (keeper < 0 || fcntl(ends[0], F_SETFL, O_NONBLOCK) != 0)
        sdwm_die("cannot start srun: %m");
    remember(keeper);
    close(ends[1]);
    free(self);
    return (relay_t){.socket = ends[0], .log = log};
}

// It reads byte by byte, since what follows the news is for the link.
relay_news_t relay_await(relay_t *relay, double until_s)
{
    while (!interrupts_take()) {
        char byte;
        ssize_t size = read(relay->socket, &byte, 1);
        if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
            return RELAY_GONE;
        if (size > 0 && relay->matched == strlen(RELAY_MARK)) {
            relay->matched = 0;
            return byte == RELAY_OPEN || byte == RELAY_ABSENT || byte == RELAY_YOURS || byte == RELAY_LOST
                       ? byte
                       : RELAY_GONE;
        }
        if (size > 0) {
            relay->matched = byte == RELAY_MARK[relay->matched] ? relay->matched + 1 : byte == *RELAY_MARK;
            continue;
        }
        if (clock_now_s() >= until_s)
            break;
        struct pollfd news[] = {{.fd = relay->socket, .events = POLLIN},
                                {.fd = interrupts_fd(), .events = POLLIN}};
        poll(news, 2, sdwm_wait_ms(until_s));
    }
    return RELAY_SILENT;
}

int relay_finish(relay_t *relay)
{
    close(relay->log);
    return relay->socket;
}
