// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/start/workers.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/spawn.h"
#include "common/write.h"
#include "sdwm/client/common.h"
#include "sdwm/client/here.h"
#include "sdwm/client/script.h"
#include "sdwm/client/subprocess.h"
#include "sdwm/run/start/caller.h"
#include "sdwm/run/start/srun.h"

#define LOG_NAME "dwm-srun"

// A pipe would end srun when its reader has gone, and the caller's streams would keep their readers waiting.
static int log_file = -1;
static off_t shown_bytes;

static char *own_program(void)
{
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        sdwm_die("cannot find its own program: %m");
    return self;
}

void workers_start_here(const char *name, uint32_t tasks)
{
    if (!subprocess_fork(false))
        return;
    // Ctrl-C is the dispatcher's to act on. Its input is the list, and nothing but the commands writes its
    // output.
    setpgid(0, 0);
    signal(SIGTTOU, SIG_IGN);
    if (!freopen("/dev/null", "r", stdin) || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        sdwm_die("cannot open /dev/null: %m");
    char of[WIRE_TEXT_BYTES], slots[32], *self = own_program();
    snprintf(of, sizeof of, "--worker-of=" WORKERS_HERE "%s", name);
    snprintf(slots, sizeof slots, "--jobs=%u", tasks);
    execv(self, (char *[]){self, "run", of, slots, NULL});
    sdwm_die("cannot start its own program: %m");
}

// It must keep nothing of the caller's open, such as a lock, a mount or make's job server.
static void leave_caller(void)
{
    int null = open("/dev/null", O_RDONLY);
    if (dup2(null, STDIN_FILENO) < 0 || dup2(log_file, STDOUT_FILENO) < 0 ||
        dup2(log_file, STDERR_FILENO) < 0 || chdir("/") != 0)
        sdwm_die("cannot start the workers: %m");
    spawn_close_from(STDERR_FILENO + 1);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

// Returns true in the child.
static bool fork_detached(void)
{
    if (log_file < 0 &&
        ((log_file = memfd_create(LOG_NAME, MFD_CLOEXEC)) < 0 || fcntl(log_file, F_SETFL, O_APPEND) != 0))
        sdwm_die("cannot make a file for the workers' messages: %m");
    const char *script = script_describe();
    if (!subprocess_fork(true))
        return false;
    setenv(WATCHDOG_ENV, script, 1);
    return true;
}

void workers_start_in_session(const char *name)
{
    if (!fork_detached())
        return;
    char of[WIRE_TEXT_BYTES], *self = own_program();
    snprintf(of, sizeof of, "--worker-of=" WORKERS_IN_SESSION "%s", name);
    leave_caller();
    execv(self, (char *[]){self, "run", of, "--jobs=1", NULL});
    sdwm_die("cannot start its own program: %m");
}

bool workers_start_in_job(const char *name, start_try_t last)
{
    static srun_plan_t plan;
    here_need_srun();
    if (!srun_make_plan(&plan, last))
        return false;
    if (!fork_detached())
        return true;
    char of[WIRE_TEXT_BYTES], *self = own_program();
    snprintf(of, sizeof of, "--worker-of=" WORKERS_IN_JOB "%s", name);
    caller_leave_digest();
    leave_caller();
    srun_become(&plan, (char *[]){self, "run", of, NULL});
}

// Under the plugin the root is srun's child, and so has its log.
void workers_follow_log(pid_t root)
{
    char path[48], target[sizeof "/memfd:" LOG_NAME] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%d", root, STDERR_FILENO);
    if (log_file < 0 && readlink(path, target, sizeof target - 1) > 0 &&
        !strcmp(target, "/memfd:" LOG_NAME) && (log_file = open(path, O_RDONLY | O_CLOEXEC)) >= 0)
        shown_bytes = lseek(log_file, 0, SEEK_END);
}

void workers_show_log(void)
{
    char text[4096];
    for (ssize_t size; log_file >= 0 && (size = pread(log_file, text, sizeof text, shown_bytes)) > 0;
         shown_bytes += size)
        wire_write_all(STDERR_FILENO, text, size);
}

static bool start_in_job(void *unused, const char *name, start_try_t last)
{
    return workers_start_in_job(name, last);
}

static void show_log(void *unused)
{
    workers_show_log();
}

const starter_t workers_of_job = {start_in_job, show_log};
