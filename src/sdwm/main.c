// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "sdwm/sdwm.h"

// Every task of `sdwm run` starts this program, so the subcommands that need libslurm and hwloc, which are
// slow to load, live in a second one.
#define ADMIN_PROGRAM DWM_LIBEXECDIR "/sdwm-admin"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} COMMANDS[] = {
    // clang-format off
    {"run", sdwm_run},
    {"exec", sdwm_exec},
    {"submit", sdwm_submit},
    {"wait", sdwm_wait},
    {"cancel", sdwm_cancel},
    {"bcast", sdwm_bcast},
    {"status", sdwm_status},
    {"join", sdwm_join},
    {"env", sdwm_env},
    {"relay", sdwm_relay},
    {"bridge", sdwm_bridge},
    {"give-back", sdwm_give_back},
    // clang-format on
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < sizeof COMMANDS / sizeof *COMMANDS; i++)
        if (!strcmp(argv[1], COMMANDS[i].name))
            return COMMANDS[i].run(argc - 1, argv + 1);
    execv(ADMIN_PROGRAM, argv);
    fprintf(stderr, "sdwm: cannot start %s: %s; install all of DWM on this host\n", ADMIN_PROGRAM,
            strerror(errno));
    return 1;
}
