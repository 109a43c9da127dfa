// SPDX-License-Identifier: GPL-2.0-or-later
#include "profiler.h"

#include "conf/conf.h"
#include "mpiwait/profiler.h"

static bool is_allowed;

void profiler_init_post_opt(void)
{
    conf_t conf;
    conf_load(&conf, NULL);
    is_allowed = conf.sample_mpi;
    conf_free(&conf);
}

int profiler_start(spank_t spank)
{
    uid_t uid;
    gid_t gid;
    if (!is_allowed || spank_get_item(spank, S_JOB_UID, &uid) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_GID, &gid) != ESPANK_SUCCESS)
        return -1;
    int socket = profiler_spawn(uid, gid);
    if (socket < 0)
        slurm_verbose("dwm: time in MPI is not measured on this node: %m");
    return socket;
}
