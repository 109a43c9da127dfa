// SPDX-License-Identifier: GPL-2.0-or-later
// Another SPANK plugin beside DWM's. It says when srun lets it clean up. On the node that its argument names,
// it takes 2 s to prepare a step, as a container plugin may.
#include <slurm/spank.h>
#include <string.h>
#include <unistd.h>

SPANK_PLUGIN(neighbour, 1)

int slurm_spank_user_init(spank_t spank, int argc, char **argv)
{
    char node[64] = "";
    spank_getenv(spank, "SLURMD_NODENAME", node, sizeof node);
    if (!*node)
        gethostname(node, sizeof node);
    if (argc > 0 && strcmp(argv[0], node) == 0)
        sleep(2);
    return 0;
}

int slurm_spank_exit(spank_t spank, int argc, char **argv)
{
    if (spank_context() == S_CTX_LOCAL)
        slurm_spank_log("the neighbour has cleaned up");
    return 0;
}
