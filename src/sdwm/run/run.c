// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm run: which part this process plays.
#include "sdwm/run/run.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "libdwm/launcher.h"
#include "sdwm/client/enrolment.h"
#include "sdwm/client/here.h"
#include "sdwm/client/subprocess.h"
#include "sdwm/elastic/shrink.h"
#include "sdwm/run/dispatcher.h"
#include "sdwm/run/start/caller.h"
#include "sdwm/run/start/orphans.h"
#include "sdwm/run/start/workers.h"
#include "sdwm/run/worker/task.h"
#include "sdwm/sdwm.h"

static _Noreturn void work_for_others(const options_t *options)
{
    bool is_here = strncmp(options->dispatcher, WORKERS_HERE, strlen(WORKERS_HERE)) == 0;
    bool is_local =
        is_here || strncmp(options->dispatcher, WORKERS_IN_SESSION, strlen(WORKERS_IN_SESSION)) == 0;
    const char *name = strchr(options->dispatcher, ':');
    if (!name)
        sdwm_die("--worker-of is for sdwm's internal use");
    if (!is_local && enrolment_lacks_brokers())
        exit(EXIT_SUCCESS);
    if (is_here)
        orphans_enlist();
    else
        caller_shed_limits();
    uint32_t local_tasks = is_local ? options->slots : 0;
    task_prepare(local_tasks);
    start_t place = enrolment_find_place(local_tasks);
    task_serve(&place, is_here ? WORKERS_FOR_CLIENT : WORKERS_FOR_JOB, name + 1, (bytes_t){0});
}

// Every task is a worker, and the first also the dispatcher.
static int share_step(options_t *options, bytes_t caller)
{
    task_prepare(0);
    start_t place = enrolment_find_place(0);
    if (place.rank == 0 && !subprocess_fork(false))
        return dispatcher_run(options, (dispatch_t){DISPATCH_AS_TASK, .task = &place});
    task_serve(&place, WORKERS_FOR_STEP, "", caller);
}

// Commands see it too, as under GNU parallel, and must find it from any folder.
static void export_tmpdir(const options_t *options)
{
    char path[PATH_MAX];
    setenv("TMPDIR", realpath(options->tmpdir, path) ? path : options->tmpdir, 1);
}

int sdwm_run(int argc, char **argv)
{
    // With one of the three closed, a log or a socket would take its place.
    for (int fd = 0; fd <= 2; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            return RUN_EXIT_ERROR;
    options_t options = options_read(argc, argv);
    if (options.dispatcher)
        work_for_others(&options);
    if (options.shrink)
        shrink_check();
    if (options.tmpdir)
        export_tmpdir(&options);
    bytes_t caller = caller_describe();
    if (launcher_find().kind != LAUNCHER_NONE)
        return share_step(&options, caller);
    // A command of another run has only its own slot.
    bool has_job = getenv("SLURM_JOB_ID") && !launcher_is_inside_rank() && !here_is_asked();
    return dispatcher_run(&options,
                          (dispatch_t){has_job ? DISPATCH_TO_JOB : DISPATCH_HERE, .caller = caller});
}
