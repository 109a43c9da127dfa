// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/usage/launchers.h"

#include <stdio.h>
#include <string.h>

// The kernel keeps 15 bytes of a name.
static const char *const NAMES[] = {
    [ROLE_MPIRUN] = " mpirun mpiexec orterun prterun oshrun ",
    [ROLE_DAEMON] = " orted prted prte hydra_pmi_proxy hydra_bstrap_pr pmi_proxy ",
    [ROLE_REMOTE] = " srun ssh rsh ",
    [ROLE_SDWM] = " sdwm ",
    [ROLE_BROKER] = " dwm-broker dwm-profiler ",
};

// What follows a dot tells only the make, as in mpirun.mpich and mpiexec.hydra; unless it marks a user's
// script.
launchers_role_t launchers_role(const process_t *process)
{
    char word[sizeof process->name + 2];
    const char *ending = strchrnul(process->name, '.');
    if (!strcmp(ending, ".sh") || !strcmp(ending, ".py"))
        return ROLE_OTHER;
    snprintf(word, sizeof word, " %.*s ", (int)(ending - process->name), process->name);
    for (launchers_role_t role = ROLE_MPIRUN; role <= ROLE_BROKER; role++)
        if (strstr(NAMES[role], word))
            return role;
    return ROLE_OTHER;
}

static bool starts_ranks(const process_t *process)
{
    return launchers_role(process) == ROLE_MPIRUN || launchers_role(process) == ROLE_DAEMON;
}

static void count_child(void *count, pid_t pid)
{
    process_t child;
    if (!process_read(pid, &child))
        return;
    if (starts_ranks(&child))
        process_visit_children(pid, count_child, count);
    else if (launchers_role(&child) != ROLE_REMOTE)
        ++*(uint32_t *)count;
}

uint32_t launchers_count_ranks(pid_t pid)
{
    uint32_t count = 0;
    process_t process;
    if (process_read(pid, &process) && starts_ranks(&process))
        process_visit_children(pid, count_child, &count);
    return count;
}
