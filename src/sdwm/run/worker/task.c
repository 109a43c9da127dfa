// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/task.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "libdwm/launcher.h"
#include "sdwm/client/common.h"
#include "sdwm/run/start/workers.h"
#include "sdwm/run/worker/gpus.h"
#include "sdwm/run/worker/guard.h"
#include "sdwm/run/worker/leftovers.h"
#include "sdwm/run/worker/resources.h"
#include "sdwm/run/worker/stepd.h"
#include "sdwm/run/worker/worker.h"

// At the end of a step, for what commands have left running; and for a worker that quits, to be heard.
static const double LAST_S = 5;

static bool is_local;

// slurmstepd leaves sockets of its MPI plugins open in a task.
static void hide_sockets(void)
{
    DIR *open_files = opendir("/proc/self/fd");
    for (const struct dirent *file; open_files && (file = readdir(open_files));) {
        int fd = strtol(file->d_name, NULL, 10);
        struct stat status;
        if (fd > STDERR_FILENO && fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode))
            fcntl(fd, F_SETFD, FD_CLOEXEC);
    }
    if (open_files)
        closedir(open_files);
}

void task_prepare(uint32_t local_tasks)
{
    if (launcher_number("SLURM_TASK_PID") == (uint32_t)getpid())
        hide_sockets();
    is_local = local_tasks > 0;
    gpus_prepare(local_tasks);
}

static void take_leave(enrolment_t *enrolment)
{
    link_send(enrolment->link, MSG(worker_gone, .signal = worker_stop_signal()));
    for (double end_s = clock_now_s() + LAST_S;
         link_backlog_bytes(enrolment->link) > 0 && clock_now_s() < end_s;)
        worker_await_news(end_s);
    link_close(enrolment->link);
    enrolment->link = NULL;
}

// They live on as under GNU parallel, as far as Slurm lets them: until their job or their step ends.
static void see_to_leftovers(reactor_t *reactor, workers_lifetime_t lifetime, bool may_stay)
{
    if (may_stay && lifetime == WORKERS_FOR_CLIENT) {
        worker_stop_watching();
        leftovers_leave_reader(reactor);
        return;
    }
    double end_s = !may_stay ? 0 : lifetime == WORKERS_FOR_JOB ? INFINITY : clock_now_s() + LAST_S;
    while (worker_has_leftovers() && !worker_stop_signal() && clock_now_s() < end_s)
        worker_await_news(end_s);
    if (worker_has_leftovers() && may_stay && !worker_stop_signal())
        sdwm_say("killed what commands had left in the background, %g s after the run, since the step is "
                 "ending; to let background processes finish, end the command with the shell's wait",
                 LAST_S);
    guard_kill_descendants(NULL, NULL);
}

void task_serve(const start_t *place, workers_lifetime_t lifetime, const char *name, bytes_t own_caller)
{
    // Input that a task never reads would hold up srun's for rank 0.
    if (!freopen("/dev/null", "r", stdin))
        sdwm_die("cannot open /dev/null: %m");
    stepd_find();
    gpus_take_place(place->local_id);
    uint32_t serial = guard_start();
    if (serial)
        start_forget();
    // Slurm sends this some seconds before it suspends a job. The borrower goes on, and runs the command
    // again.
    if (!strncmp(name, WORKERS_OF_LOAN, strlen(WORKERS_OF_LOAN)))
        guard_end_all_on(SIGTSTP);
    reactor_t *reactor = reactor_create(true);
    enrolment_t *enrolment = worker_open(reactor, place, lifetime, own_caller);
    if (serial)
        link_send(enrolment->link, MSG(worker_forked, serial));
    else
        enrolment_attach(enrolment, place, lifetime, name,
                         &(message_t){&task_resources_type, resources_find(is_local)});
    worker_serve();
    bool has_failed = enrolment->has_failed;
    take_leave(enrolment);
    see_to_leftovers(reactor, lifetime, enrolment->is_dismissed && !enrolment->has_failed);
    if (has_failed && worker_stop_signal())
        guard_die_of(worker_stop_signal());
    if (lifetime != WORKERS_FOR_CLIENT && !serial)
        start_stop_brokers();
    exit(has_failed);
}
