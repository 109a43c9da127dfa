// SPDX-License-Identifier: GPL-2.0-or-later
// usage: allocate [-c COUNT] [-H HELD] [-k] [-N NODES] [-n TASKS] [-p PARTITION] [-q] [-w HOSTLIST] [-x]
//                 [REQUEST...]
// Asks slurmctld for COUNT allocations, one after another, and gives them back after every HELD, or never
// with -k. Prints the seconds spent waiting for them, and the last one's nodes. The jobs take the REQUESTs
// in turn, as their DWM_REQUEST. -N, -n, -p and -w are salloc's, and -x is --exclusive. With -q the jobs are
// held, and stay in the queue.
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "../../tests/cluster/programs/job.h"

typedef struct {
    job_desc_msg_t job;
    long count, held;
    bool keep;
} options_t;

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

static options_t parse_options(int argc, char **argv)
{
    options_t options = {.count = 1, .held = 1};
    job_desc_msg_t *job = &options.job;
    job_init(job, "allocate");
    job->immediate = 1;
    job->min_nodes = job->num_tasks = 1;
    for (int option; (option = getopt(argc, argv, "c:H:kN:n:p:qw:x")) != -1;) {
        switch (option) {
        case 'c':
            options.count = atol(optarg);
            break;
        case 'H':
            options.held = atol(optarg);
            break;
        case 'k':
            options.keep = true;
            break;
        case 'N':
            job->min_nodes = job->max_nodes = atol(optarg);
            break;
        case 'n':
            job->num_tasks = atol(optarg);
            break;
        case 'p':
            job->partition = optarg;
            break;
        case 'q':
            job->immediate = job->priority = 0;
            options.keep = true;
            break;
        case 'w':
            job->req_nodes = optarg;
            break;
        case 'x':
            job->shared = JOB_SHARED_NONE;
            break;
        default:
            exit(2);
        }
    }
    if (options.count < 1 || options.held < 1)
        errx(2, "-c and -H need a positive number");
    job->min_cpus = job->num_tasks = job->num_tasks > job->min_nodes ? job->num_tasks : job->min_nodes;
    return options;
}

static resource_allocation_response_msg_t *allocate(job_desc_msg_t job, const char *request)
{
    char entry[512], *entries[] = {entry, NULL};
    if (request) {
        snprintf(entry, sizeof entry, "DWM_REQUEST=%s", request);
        job.spank_job_env = entries;
        job.spank_job_env_size = 1;
    }
    resource_allocation_response_msg_t *granted = NULL;
    if (slurm_allocate_resources(&job, &granted) != SLURM_SUCCESS || !granted ||
        (job.immediate && !granted->node_list))
        errx(1, "a job %s: %s", job.immediate ? "did not start at once" : "was refused",
             slurm_strerror(errno));
    return granted;
}

static void give_back(const uint32_t *jobs, long count)
{
    for (long i = 0; i < count; i++)
        if (job_give_back(jobs[i]) != SLURM_SUCCESS)
            errx(1, "cannot end job %u: %s", jobs[i], slurm_strerror(errno));
}

int main(int argc, char **argv)
{
    slurm_init(NULL);
    options_t options = parse_options(argc, argv);
    uint32_t *jobs = calloc(options.held, sizeof *jobs);
    if (!jobs)
        err(1, "cannot hold %ld jobs", options.held);
    double waited_s = 0;
    for (long i = 0; i < options.count; i++) {
        double start_s = now_s();
        resource_allocation_response_msg_t *granted =
            allocate(options.job, optind < argc ? argv[optind + i % (argc - optind)] : NULL);
        waited_s += now_s() - start_s;
        long held = i % options.held + 1;
        jobs[held - 1] = job_granted_id(granted);
        bool last = i + 1 == options.count;
        if (last)
            printf("%.6f %s\n", waited_s, granted->node_list ? granted->node_list : "");
        slurm_free_resource_allocation_response_msg(granted);
        if (!options.keep && (last || held == options.held))
            give_back(jobs, held);
    }
    free(jobs);
    return 0;
}
