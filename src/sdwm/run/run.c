// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm run's command line, and the step that it starts.
#include "sdwm/run/run.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sdwm/sdwm.h"
#include "wire/message.h"

static const char USAGE[] =
    "Usage: sdwm run [--name=NAME] FILE\n"
    "Runs each line of FILE once, as a shell command, on whichever task of the allocation is free.\n"
    "Use it in a batch script, in salloc, or as srun sdwm run FILE. FILE may be - for standard input.\n"
    "\n"
    "  --name=NAME  what messages call the list\n"
    "\n"
    "Exit status: 0, or the number of commands that failed (101 for more than 100); 255 for a bad list.\n";

void run_die(const char *action)
{
    fprintf(stderr, "sdwm: cannot %s: %s\n", action, strerror(errno));
    exit(RUN_EXIT_ERROR);
}

int run_open_list(const char *path)
{
    int fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY);
    struct stat file;
    if (fd >= 0 && fstat(fd, &file) == 0 && S_ISDIR(file.st_mode)) {
        close(fd);
        fd = -1;
        errno = EISDIR;
    }
    if (fd < 0)
        fprintf(stderr, "sdwm: cannot read %s: %s\n", path, strerror(errno));
    return fd;
}

// sbatch and salloc pass on the variables of the task that calls them.
static bool step_is_inherited(void)
{
    const char *broker = getenv(WIRE_BROKER_ENV), *job = getenv("SLURM_JOB_ID");
    char prefix[32];
    int size =
        snprintf(prefix, sizeof prefix, WIRE_BROKER_PREFIX, job ? (unsigned)strtoul(job, NULL, 10) : 0);
    return getenv(WIRE_STALE_STEP_ENV) || (broker && job && strncmp(broker, prefix, size) != 0);
}

static bool is_task_of_a_step(void)
{
    const char *step = getenv("SLURM_STEP_ID");
    return step && (uint32_t)strtoll(step, NULL, 10) < WIRE_FIRST_SPECIAL_STEP && !step_is_inherited();
}

// Becomes srun. The list goes to rank 0 as srun's standard input, so no other node need see the file.
static int start_step(const char *path, char *name)
{
    int list = run_open_list(path);
    if (list < 0)
        return RUN_EXIT_ERROR;
    if (list != STDIN_FILENO && (dup2(list, STDIN_FILENO) < 0 || close(list) != 0))
        run_die("pass on the list");
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        run_die("find its own program");

    // On a node without the plugin, these would make each task start a step in its turn.
    unsetenv(WIRE_BROKER_ENV);
    unsetenv(WIRE_STALE_STEP_ENV);

    // srun does not inherit the job's -c.
    const char *cpus = getenv("SLURM_CPUS_PER_TASK");
    if (cpus)
        setenv("SRUN_CPUS_PER_TASK", cpus, 0);
    char *mpi = getenv("SLURM_MPI_TYPE");

    // Rank 0's status is the list's, and must not get the other ranks killed.
    execvp("srun", (char *[]){"srun", "--mpi", mpi ? mpi : "pmix", "--input=0", "--export=ALL",
                              "--kill-on-bad-exit=0", self, "run", "--name", name, "-", NULL});
    run_die("start srun");
}

int sdwm_run(int argc, char **argv)
{
    static const struct option options[] = {
        {"name", required_argument, NULL, 'n'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    char *name = NULL;
    argv[0] = "sdwm run";
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option != 'n') {
            fputs(USAGE, option == 'h' ? stdout : stderr);
            return option == 'h' ? EXIT_SUCCESS : RUN_EXIT_ERROR;
        }
        name = optarg;
    }
    if (optind != argc - 1) {
        fputs(USAGE, stderr);
        return RUN_EXIT_ERROR;
    }
    char *path = argv[optind];
    if (!name)
        name = strcmp(path, "-") == 0 ? "standard input" : path;

    if (is_task_of_a_step())
        return farm_run(path, name);
    if (getenv("SLURM_JOB_ID"))
        return start_step(path, name);
    fputs("sdwm: run needs an allocation: use it in sbatch or salloc, or as srun sdwm run FILE\n", stderr);
    return RUN_EXIT_ERROR;
}
