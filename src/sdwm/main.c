// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "sdwm/sdwm.h"

// Every task of `sdwm run` starts this program, so the subcommands that need libslurm and hwloc, which are
// slow to load, live in a second one.
#define ADMIN_PROGRAM DWM_LIBEXECDIR "/sdwm-admin"

int main(int argc, char **argv)
{
    if (argc > 1 && !strcmp(argv[1], "run"))
        return sdwm_run(argc - 1, argv + 1);
    if (argc > 1 && !strcmp(argv[1], "bcast"))
        return sdwm_bcast(argc - 1, argv + 1);
    if (argc > 1 && !strcmp(argv[1], "status"))
        return sdwm_status(argc - 1, argv + 1);
    if (argc > 1 && !strcmp(argv[1], "relay"))
        return sdwm_relay(argc - 1, argv + 1);
    execv(ADMIN_PROGRAM, argv);
    fprintf(stderr, "sdwm: cannot start %s: %s; run make install\n", ADMIN_PROGRAM, strerror(errno));
    return 1;
}
