// SPDX-License-Identifier: GPL-2.0-or-later
#include "share/priority.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    IOPRIO_OF_PROCESS = 1,
    IOPRIO_IDLE = 3 << 13,
    LOWEST_PRIORITY = 19,
};

bool priority_lower(pid_t pid)
{
    syscall(SYS_ioprio_set, IOPRIO_OF_PROCESS, pid, IOPRIO_IDLE);
    // With both limits at 0, no process can raise its priority or leave SCHED_IDLE.
    return setpriority(PRIO_PROCESS, pid, LOWEST_PRIORITY) == 0 &&
           sched_setscheduler(pid, SCHED_IDLE, &(struct sched_param){0}) == 0 &&
           prlimit(pid, RLIMIT_NICE, &(struct rlimit){0}, NULL) == 0 &&
           prlimit(pid, RLIMIT_RTPRIO, &(struct rlimit){0}, NULL) == 0;
}
