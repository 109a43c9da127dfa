// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/client/script.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/process.h"
#include "libdwm/launcher.h"
#include "sdwm/client/reach.h"

// Containers that share the host's network also share its abstract sockets.
const char *script_session_name(void)
{
    static char name[WATCHDOG_NAME_BYTES];
    struct stat mounts = {0};
    stat("/proc/self/ns/mnt", &mounts);
    snprintf(name, sizeof name, "dwm-session.%u.%d.%ju", getuid(), getsid(0), (uintmax_t)mounts.st_ino);
    return name;
}

const char *script_watchdog_name(char name[WATCHDOG_NAME_BYTES])
{
    if (reach_has_job())
        return watchdog_name_of_job(name, getuid(), launcher_number("SLURM_JOB_ID"));
    snprintf(name, WATCHDOG_NAME_BYTES, "%s.watchdog", script_session_name());
    return name;
}

// Slurm's task, or salloc; 0 if this process descends from neither.
static pid_t find_in_job(void)
{
    pid_t task = (pid_t)launcher_number("SLURM_TASK_PID");
    process_t process;
    for (pid_t pid = getpid(); process_read(pid, &process); pid = process.parent)
        if (pid == task || strcmp(process.name, "salloc") == 0)
            return pid;
    return 0;
}

// slurmstepd's title says so, unless other users' processes are hidden.
static bool is_batch_script(pid_t pid)
{
    process_t script;
    char path[48], title[64] = "", start[64];
    if (pid != (pid_t)launcher_number("SLURM_TASK_PID") || !process_read(pid, &script))
        return false;
    snprintf(path, sizeof path, "/proc/%d/cmdline", script.parent);
    FILE *in = fopen(path, "re");
    if (!in) {
        const char *kind = getenv("ENVIRONMENT");
        return kind && strcmp(kind, "BATCH") == 0 && !getenv("SLURM_STEP_ID") && !launcher_is_inside_rank();
    }
    bool has_title = fgets(title, sizeof title, in);
    fclose(in);
    int size = snprintf(start, sizeof start, "slurmstepd: [%u.b", launcher_number("SLURM_JOB_ID"));
    return has_title && strncmp(title, start, size) == 0;
}

const char *script_describe(void)
{
    static char text[2 * WATCHDOG_NAME_BYTES];
    char name[WATCHDOG_NAME_BYTES];
    watchdog_scope_t scope = reach_has_job() ? WATCHDOG_OF_JOB : WATCHDOG_OF_SESSION;
    pid_t script = scope == WATCHDOG_OF_JOB ? find_in_job() : 0;
    if (script && is_batch_script(script))
        scope = WATCHDOG_OF_BATCH_SCRIPT;
    snprintf(text, sizeof text, WATCHDOG_ENV_FORMAT, script ? script : getsid(0), scope,
             script_watchdog_name(name));
    return text;
}

pid_t script_outermost(void)
{
    pid_t script = getppid();
    process_t process;
    while (getpgid(script) == getpgrp() && process_read(script, &process) && process.parent > 0 &&
           getpgid(process.parent) == getpgrp())
        script = process.parent;
    return getsid(script) == getsid(0) ? script : 0;
}
