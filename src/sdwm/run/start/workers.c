// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/start/workers.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "sdwm/run/farm/launch.h"
#include "sdwm/run/run.h"
#include "sdwm/run/start/caller.h"
#include "sdwm/run/start/srun.h"

void workers_start(const options_t *options, const char *dispatcher, uint32_t local_tasks)
{
    if (!launch_fork())
        return;
    // Ctrl-C is the dispatcher's to act on. Its input is the list, and nothing but the commands writes its
    // output.
    setpgid(0, 0);
    signal(SIGTTOU, SIG_IGN);
    if (!freopen("/dev/null", "r", stdin) || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        run_die("cannot open /dev/null: %m");
    caller_send();
    char of[96], slots[32], timeout[64], *self = realpath("/proc/self/exe", NULL);
    snprintf(of, sizeof of, "--worker-of=%s%s", local_tasks ? WORKERS_HERE : WORKERS_IN_STEP, dispatcher);
    snprintf(slots, sizeof slots, "--jobs=%u", local_tasks);
    snprintf(timeout, sizeof timeout, "--timeout=%.9g", options->timeout_s);
    char *worker[] = {self, "run", of, slots, options->timeout_s ? timeout : NULL, NULL};
    if (self && !local_tasks)
        srun_become(worker);
    if (self)
        execv(self, worker);
    run_die("cannot start its own program: %m");
}
