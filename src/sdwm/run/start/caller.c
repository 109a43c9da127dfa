// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/start/caller.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libdwm/launcher.h"
#include "sdwm/run/run.h"
#include "sdwm/run/start/shell.h"
#include "sdwm/run/start/variables.h"

// srun carries most variables as they are. One that may be changed on the way also goes as the value of
// DWM_CALLER_SET_<N>.
#define SENT "DWM_CALLER_"
#define SENT_VARIABLE SENT "SET_"

enum {
    // A second copy of longer values could take the environment past the kernel's limit.
    MAX_COPIED_BYTES = 16 << 10
};

static caller_t caller;

const caller_t *caller_get(void)
{
    return &caller;
}

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void caller_note(void)
{
    for (char **entry = environ; *entry; entry++)
        variables_add(&caller.variables, *entry);
    caller.folder = get_current_dir_name();
    caller.shell = shell_find();
    umask(caller.umask = umask(0));
    // On a shared node DWM has itself lowered the priority, which is not to spread to other nodes.
    caller.nice = sched_getscheduler(0) == SCHED_IDLE ? 0 : getpriority(PRIO_PROCESS, 0);
    sigprocmask(SIG_BLOCK, NULL, &caller.blocked);
    for (int number = 1; number < NSIG; number++)
        if (is_ignored(number))
            sigaddset(&caller.ignored, number);
    caller.has_limits = getenv("SLURMD_NODENAME");
    for (int resource = 0; resource < RLIM_NLIMITS; resource++)
        getrlimit(resource, &caller.limits[resource]);
}

static void send_numbers(void)
{
    char *text;
    size_t size;
    FILE *out = run_need(open_memstream(&text, &size));
    fprintf(out, "%u %d %d", caller.umask, caller.nice, caller.has_limits);
    for (int number = 1; number < NSIG; number++)
        fprintf(out, " %d %d", sigismember(&caller.ignored, number), sigismember(&caller.blocked, number));
    for (const struct rlimit *limit = caller.limits; limit < caller.limits + RLIM_NLIMITS; limit++)
        fprintf(out, " %lld %lld", (long long)limit->rlim_cur, (long long)limit->rlim_max);
    fclose(out);
    setenv(SENT "NUMBERS", run_need(text), 1);
    free(text);
}

static void receive_numbers(char *text)
{
    caller.umask = strtoll(text, &text, 10);
    caller.nice = strtoll(text, &text, 10);
    caller.has_limits = strtoll(text, &text, 10);
    for (int number = 1; number < NSIG; number++) {
        if (strtoll(text, &text, 10) > 0)
            sigaddset(&caller.ignored, number);
        if (strtoll(text, &text, 10) > 0)
            sigaddset(&caller.blocked, number);
    }
    for (struct rlimit *limit = caller.limits; limit < caller.limits + RLIM_NLIMITS; limit++) {
        limit->rlim_cur = strtoll(text, &text, 10);
        limit->rlim_max = strtoll(text, &text, 10);
    }
}

// Those with which the job's script began, after the TaskProlog; NULL outside a task.
static char **variables_at_task_start(void)
{
    char path[64], **variables = NULL, *entry = NULL;
    snprintf(path, sizeof path, "/proc/%u/environ", launcher_number("SLURM_TASK_PID"));
    FILE *in = fopen(path, "re");
    for (size_t size = 0; in && getdelim(&entry, &size, '\0', in) > 0;)
        variables_add(&variables, run_need(strdup(entry)));
    if (in)
        fclose(in);
    free(entry);
    return variables;
}

static bool is_set_by_script(const char *entry, char **at_start)
{
    const char *before = variables_find(at_start, entry);
    return at_start && (!before || strcmp(before, entry) != 0);
}

void caller_send(void)
{
    if (!caller.folder)
        run_die("cannot find the current folder; it may have been removed");
    setenv(SENT "FOLDER", caller.folder, 1);
    setenv(SENT "SHELL", caller.shell, 1);
    send_numbers();
    // The TaskProlog runs again for each worker, and would undo what the script has set since.
    char **at_start = variables_at_task_start(), name[64];
    for (char **entry = caller.variables; entry && *entry; entry++) {
        snprintf(name, sizeof name, SENT_VARIABLE "%td", entry - caller.variables);
        if (variables_is_launchers(*entry) ||
            (strlen(*entry) <= MAX_COPIED_BYTES && is_set_by_script(*entry, at_start)))
            setenv(name, *entry, 1);
    }
}

static char *received(const char *name)
{
    char *value = getenv(name);
    if (!value)
        run_die("a worker lacks %s; only sdwm run itself can start one", name);
    return value;
}

// The script may have made its TMPDIR on a disk that only its own node has.
static bool is_missing_tmpdir(const char *entry)
{
    return variables_match(entry, "TMPDIR") && access(variables_value(entry), F_OK) != 0;
}

void caller_receive(void)
{
    caller.folder = received(SENT "FOLDER");
    caller.shell = received(SENT "SHELL");
    receive_numbers(received(SENT "NUMBERS"));
    for (char **entry = environ; *entry; entry++)
        if (!variables_is_launchers(*entry))
            variables_add(&caller.variables, *entry);
    for (char **entry = environ; *entry; entry++)
        if (variables_match(*entry, SENT_VARIABLE "*") && !is_missing_tmpdir(variables_value(*entry)))
            variables_put(&caller.variables, variables_value(*entry));
}

// As under GNU parallel, a command can be stopped, and can use pipes and children, whatever the caller
// ignores.
static bool is_always_heeded(int number)
{
    return number == SIGHUP || number == SIGINT || number == SIGTERM || number == SIGPIPE ||
           number == SIGCHLD;
}

static void imitate_limit(int resource, struct rlimit wanted)
{
    struct rlimit own;
    // Slurm sets the first to the step's memory, and DWM the others on a shared node.
    if (resource == RLIMIT_RSS || resource == RLIMIT_NICE || resource == RLIMIT_RTPRIO ||
        getrlimit(resource, &own) != 0)
        return;
    if (wanted.rlim_max > own.rlim_max)
        wanted.rlim_max = own.rlim_max;
    if (wanted.rlim_cur > wanted.rlim_max)
        wanted.rlim_cur = wanted.rlim_max;
    setrlimit(resource, &wanted);
}

void caller_imitate(const caller_t *model)
{
    umask(model->umask);
    if (model->nice > 0 && model->nice > getpriority(PRIO_PROCESS, 0))
        setpriority(PRIO_PROCESS, 0, model->nice);
    for (int number = 1; number < NSIG; number++) {
        bool ignores = sigismember(&model->ignored, number) > 0 && !is_always_heeded(number);
        if (ignores != is_ignored(number))
            signal(number, ignores ? SIG_IGN : SIG_DFL);
    }
    sigprocmask(SIG_SETMASK, &model->blocked, NULL);
    for (int resource = 0; model->has_limits && resource < RLIM_NLIMITS; resource++)
        imitate_limit(resource, model->limits[resource]);
}
