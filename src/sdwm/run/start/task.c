// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/start/task.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libdwm/launcher.h"
#include "sdwm/run/start/caller.h"
#include "sdwm/run/start/variables.h"
#include "sdwm/run/worker/gpus.h"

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

static void prepare_for_commands(starter_t *starter)
{
    caller_imitate(caller_get());
    command_prepare(starter);
    // The worker looks for the commands' programs.
    char *path = variables_find(starter->environment.entries, "PATH");
    if (path)
        putenv(path);
    // On a terminal, a worker's message comes from the background. The commands do not inherit this mask.
    sigset_t output;
    sigemptyset(&output);
    sigaddset(&output, SIGTTOU);
    sigprocmask(SIG_BLOCK, &output, NULL);
}

void task_find(task_t *task, uint32_t local_tasks)
{
    task->is_whole = launcher_number("SLURM_TASK_PID") == (uint32_t)getpid();
    if (task->is_whole)
        hide_sockets();
    gpus_prepare(local_tasks);
    // The user's settings for libdwm are meant for the commands.
    unsetenv("DWM_TASKS");
    unsetenv("DWM_REPORT");
    unsetenv("DWM_LAUNCHER");
    if (local_tasks) {
        char count[16];
        snprintf(count, sizeof count, "%u", local_tasks);
        setenv("DWM_TASKS", count, 1);
        setenv("DWM_LAUNCHER", "none", 1);
    }
    start_find_broker(&task->place);
    prepare_for_commands(&task->starter);
}

// libdwm uses PMIx only in a program that is the whole task.
void task_stand_in(const task_t *task)
{
    char own[16];
    snprintf(own, sizeof own, "%d", getpid());
    if (task->is_whole)
        setenv("SLURM_TASK_PID", own, 1);
}
