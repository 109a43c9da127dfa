// SPDX-License-Identifier: GPL-2.0-or-later
// usage: request ENTRY...
// Allocates one CPU with these entries as the job's SPANK environment, which no flag has checked, and prints
// the node.
#include <err.h>
#include <errno.h>

#include "job.h"

int main(int argc, char **argv)
{
    slurm_init(NULL);
    job_desc_msg_t job;
    job_init(&job, "request");
    job.min_nodes = 1;
    job.time_limit = 10;
    job.immediate = 1;
    job.spank_job_env = argv + 1;
    job.spank_job_env_size = argc - 1;
    resource_allocation_response_msg_t *granted = NULL;
    if (slurm_allocate_resources(&job, &granted) != SLURM_SUCCESS || !granted || !granted->node_list)
        errx(1, "the job did not start: %s", slurm_strerror(errno));
    puts(granted->node_list);
    slurm_free_resource_allocation_response_msg(granted);
    return 0;
}
