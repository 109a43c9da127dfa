// SPDX-License-Identifier: GPL-2.0-or-later
// Starts dwm-agent from slurmd. Its standard input is a pipe that only slurmd holds open, so the agent ends
// when slurmd does, however that happens. A failure here costs the node its figures and nothing else.
#include "spank_dwm.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "conf/site.h"

#define AGENT DWM_LIBEXECDIR "/dwm-agent"

static int lifeline = -1;
static int slurmd_argc;
static char **slurmd_argv;

__attribute__((constructor)) static void keep_command_line(int argc, char **argv)
{
    slurmd_argc = argc;
    slurmd_argv = argv;
}

// slurmd keeps its name in a private record, whose layout may change with any release. So this goes by
// slurmd's command line and slurmd's own look-ups. Returns NULL for -F, where slurmctld has chosen the name.
static const char *node_name(char buffer[HOST_NAME_MAX + 1])
{
    static const struct option NO_LONG_OPTIONS[] = {{0}};
    // Only those with a value need listing. The leading signs keep getopt from reordering or printing.
    static const char OPTIONS[] = "-:d:f:F::L:n:N:Z";
    const char *given = NULL;
    bool is_dynamic = false;
    optind = 0;
    for (int option;
         (option = getopt_long(slurmd_argc, slurmd_argv, OPTIONS, NO_LONG_OPTIONS, NULL)) != -1;) {
        if (option == 'F')
            return NULL;
        if (option == 'N')
            given = optarg;
        is_dynamic |= option == 'Z';
    }
    if (given)
        return given;
    if (is_dynamic)
        gethostname(buffer, HOST_NAME_MAX + 1);
    else
        site_node_name(buffer);
    return buffer;
}

static int spawn_agent(int input)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    char name[HOST_NAME_MAX + 1] = "";
    char *argv[] = {AGENT, (char *)node_name(name), NULL};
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
