// SPDX-License-Identifier: GPL-2.0-or-later
// dwm-agent [NODE]: detaches from slurmd, and keeps one watcher running until standard input ends. A fresh
// watcher is how new settings take effect, and how a crash heals. Without NODE, slurmctld knows the name.
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "agent/service.h"
#include "agent/watch.h"

enum {
    RESTART_MS = 200,
    RESTART_AFTER_FAILURE_MS = 5000,
};

// Returns in the detached process, with nothing of slurmd's but standard input.
static void detach(void)
{
    pid_t pid = fork();
    if (pid != 0)
        _exit(pid < 0);
    setsid();
    umask(022);
    int null = open("/dev/null", O_WRONLY);
    dup2(null, STDOUT_FILENO);
    dup2(null, STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGCHLD, SIG_DFL);
}

int main(int argc, char **argv)
{
    if (argc > 2 || (argc == 2 && argv[1][0] == '-') || isatty(STDIN_FILENO)) {
        fputs("dwm-agent: slurmd starts this program through spank_dwm; try sdwm bench or sdwm nodes\n",
              stderr);
        return 2;
    }
    openlog("dwm-agent", LOG_PID, LOG_DAEMON);
    // slurmd waits for this first process, so it never stops with an agent in its cgroup.
    if (!service_leave(""))
        syslog(LOG_ERR,
               "cannot leave slurmd's cgroup: %m; if slurmd later fails to restart, kill dwm-agent first");
    // detach closes all files.
    closelog();
    detach();
    openlog("dwm-agent", LOG_PID, LOG_DAEMON);
    struct pollfd lifeline = {.fd = STDIN_FILENO, .events = POLLIN};
    int status;
    do {
        pid_t watcher = fork();
        if (watcher == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            _exit(watch_node(argv[1]));
        }
        if (watcher < 0 || waitpid(watcher, &status, 0) < 0)
            status = -1;
        if (status != 0)
            syslog(LOG_ERR, "the process that watches this node ended with status %#x; starting another",
                   status);
    } while (poll(&lifeline, 1, status ? RESTART_AFTER_FAILURE_MS : RESTART_MS) <= 0);
    return 0;
}
