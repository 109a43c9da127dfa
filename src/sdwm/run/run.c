// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm run: which part this process plays.
#include "sdwm/run/run.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libdwm/launcher.h"
#include "sdwm/run/farm/dispatcher.h"
#include "sdwm/run/farm/launch.h"
#include "sdwm/run/farm/line.h"
#include "sdwm/run/start/caller.h"
#include "sdwm/run/start/workers.h"
#include "sdwm/run/worker/worker.h"
#include "sdwm/sdwm.h"

static _Noreturn void work_for_dispatcher(const options_t *options)
{
    bool is_here = strncmp(options->dispatcher, WORKERS_HERE, strlen(WORKERS_HERE)) == 0;
    const char *name = strchr(options->dispatcher, ':');
    if (!name)
        run_die("only sdwm run itself gives --worker-of");
    caller_receive();
    // Slurm would carry on in /tmp.
    if (!is_here && chdir(caller_get()->folder) != 0)
        run_die("cannot enter %s on %s: %m; start from a folder that all nodes have", caller_get()->folder,
                getenv("SLURMD_NODENAME"));
    task_t task;
    task_find(&task, is_here ? options->slots : 0);
    worker_serve(&task, (mailbox_address_t){name + 1, .beside_root = true}, options->timeout_s);
}

// Every task is a worker, and the first also the dispatcher.
static int share_step(options_t *options)
{
    task_t task;
    task_find(&task, 0);
    mailbox_address_t dispatcher = {0};
    if (task.place.rank == 0) {
        dispatcher.name = line_listen();
        if (!launch_fork())
            return dispatcher_run(options, DISPATCH_AS_TASK);
        line_forget();
    }
    worker_serve(&task, dispatcher, options->timeout_s);
}

int sdwm_run(int argc, char **argv)
{
    // With one of the three closed, a log or a socket would take its place.
    for (int fd = 0; fd <= 2; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            return RUN_EXIT_ERROR;
    options_t options = options_read(argc, argv);
    if (options.dispatcher)
        work_for_dispatcher(&options);
    caller_note();
    if (launcher_find().kind != LAUNCHER_NONE)
        return share_step(&options);
    // A command of another run has only its own slot.
    return dispatcher_run(&options, getenv("SLURM_JOB_ID") && !launcher_is_inside_rank() ? DISPATCH_STEP
                                                                                         : DISPATCH_HERE);
}
