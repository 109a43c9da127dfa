// SPDX-License-Identifier: GPL-2.0-or-later
// usage: request [--script=COMMAND] ENTRY...
// Allocates one CPU with these entries as the job's SPANK environment, which no flag has checked, and prints
// the node. With a command it submits a batch job instead, and prints the job's id.
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "job.h"

static int submit(job_desc_msg_t *job, const char *command)
{
    extern char **environ;
    char script[4096];
    snprintf(script, sizeof script, "#!/bin/sh\n%s\n", command);
    job->script = script;
    job->work_dir = getcwd(NULL, 0);
    for (job->environment = environ; environ[job->env_size];)
        job->env_size++;
    submit_response_msg_t *submitted;
    if (slurm_submit_batch_job(job, &submitted) != SLURM_SUCCESS)
        errx(1, "the job was refused: %s", slurm_strerror(errno));
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
    printf("%u\n", submitted->step_id.job_id);
#else
    printf("%u\n", submitted->job_id);
#endif
    return 0;
}

int main(int argc, char **argv)
{
    slurm_init(NULL);
    job_desc_msg_t job;
    job_init(&job, "request");
    job.min_nodes = 1;
    job.time_limit = 10;
    static const char SCRIPT[] = "--script=";
    int is_batch = argc > 1 && strncmp(argv[1], SCRIPT, strlen(SCRIPT)) == 0;
    job.spank_job_env = argv + 1 + is_batch;
    job.spank_job_env_size = argc - 1 - is_batch;
    if (is_batch)
        return submit(&job, argv[1] + strlen(SCRIPT));
    job.immediate = 1;
    resource_allocation_response_msg_t *granted = NULL;
    if (slurm_allocate_resources(&job, &granted) != SLURM_SUCCESS || !granted || !granted->node_list)
        errx(1, "the job did not start: %s", slurm_strerror(errno));
    puts(granted->node_list);
    slurm_free_resource_allocation_response_msg(granted);
    return 0;
}
