// SPDX-License-Identifier: GPL-2.0-or-later
// Starts dwm-agent from slurmd. Its standard input is a pipe that only slurmd holds open, so the agent ends
// when slurmd does, however that happens. A failure here costs the node its figures and nothing else.
#include "spank_dwm.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define AGENT DWM_LIBEXECDIR "/dwm-agent"

// slurmd's private settings are the only other place that has its -N, so take it from the command line.
static const char *node_option;
static int lifeline = -1;

__attribute__((constructor)) static void find_node_option(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (argv[i][0] != '-')
            continue;
        const char *letter = argv[i] + 1 + strspn(argv[i] + 1, "bcDMsvZ");
        if (*letter == 'N')
            node_option = letter[1] ? letter + 1 : argv[i + 1];
    }
}

static int spawn_agent(int input)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    char *argv[] = {AGENT, (char *)node_option, NULL};
    pid_t pid;
    int error = posix_spawn(&pid, AGENT, &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    // The agent detaches at once.
    if (!error)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return error;
}

void slurmd_start_agent(void)
{
    slurmd_stop_agent();
    int ends[2];
    int error = pipe2(ends, O_CLOEXEC) ? errno : 0;
    if (!error) {
        lifeline = ends[1];
        error = spawn_agent(ends[0]);
        close(ends[0]);
    }
    if (error)
        slurm_error("dwm: cannot start %s: %s; this node's speed and load stay unknown", AGENT,
                    strerror(error));
}

void slurmd_stop_agent(void)
{
    if (lifeline >= 0)
        close(lifeline);
    lifeline = -1;
}
