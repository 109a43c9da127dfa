// SPDX-License-Identifier: MIT
#include "libdwm/start.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "libdwm/brokers.h"
#include "libdwm/error.h"
#include "libdwm/launcher.h"
#include "libdwm/meet.h"
#include "libdwm/ranks.h"
#include "libdwm/wireup.h"

enum {
    MAX_TASKS = 1024,
    INIT_TIMEOUT_S = 60,
    MAX_INIT_TIMEOUT_S = 1000000,
};

// The first two are this process's alone, and so are taken out of the environment.
static struct {
    uint32_t tasks;
    char report[PATH_MAX];
    uint32_t timeout_s;
    bool ignores_launcher;
} settings;

// The place of a rank of DWM_TASKS, which it keeps for its later programs.
static start_t forked;

// Returns the variable without the blanks around it; "" if it is unset.
static const char *setting(const char *name, char text[PATH_MAX])
{
    static const char BLANKS[] = " \t\r\n";
    const char *value = getenv(name);
    snprintf(text, PATH_MAX, "%s", value ? value + strspn(value, BLANKS) : "");
    for (size_t size = strlen(text); size > 0 && strchr(BLANKS, text[size - 1]);)
        text[--size] = '\0';
    return text;
}

// Leaves `*count` as it is if the variable is unset.
static bool read_count(const char *name, long most, const char *otherwise, uint32_t *count)
{
    char text[PATH_MAX], *end;
    long value = strtol(setting(name, text), &end, 10);
    if (*text && (*end || value < 1 || value > most))
        return error_raise("%s is \"%.64s\", but must be a number from 1 to %ld%s", name, text, most,
                           otherwise);
    *count = *text ? value : *count;
    return true;
}

static uint32_t usable_cpus(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : MAX_TASKS;
}

static bool read_settings(void)
{
    char text[PATH_MAX];
    if (strcasecmp(setting("DWM_TASKS", text), "all") == 0)
        settings.tasks = usable_cpus();
    else if (!read_count("DWM_TASKS", MAX_TASKS, ", or all", &settings.tasks))
        return false;
    if (getenv("DWM_REPORT"))
        setting("DWM_REPORT", settings.report);
    unsetenv("DWM_TASKS");
    unsetenv("DWM_REPORT");
    settings.ignores_launcher = strcasecmp(setting("DWM_LAUNCHER", text), "none") == 0;
    if (*text && !settings.ignores_launcher)
        return error_raise("DWM_LAUNCHER is \"%.64s\", but can only be none", text);
    settings.timeout_s = INIT_TIMEOUT_S;
    return read_count("DWM_INIT_TIMEOUT", MAX_INIT_TIMEOUT_S, ", in seconds", &settings.timeout_s);
}

static bool use_plugins_broker(start_t *start)
{
    if (!getenv("SLURM_PROCID") || !getenv("SLURM_LOCALID"))
        return error_raise("SLURM_PROCID or SLURM_LOCALID has been unset, so this task has no rank");
    *start = (start_t){
        .by_plugin = true, .rank = launcher_number("SLURM_PROCID"), .timeout_s = settings.timeout_s};
    start->local_id = launcher_number("SLURM_LOCALID");
    snprintf(start->broker, sizeof start->broker, "%s", getenv(WIRE_BROKER_ENV));
    return true;
}

static bool run_locally(start_t *start)
{
    uint32_t tasks = settings.tasks ? settings.tasks : 1;
    if (tasks > 1 && wireup_mpi_state() == WIREUP_MPI_RUNNING)
        return error_raise("DWM_TASKS cannot fork an MPI program; start it with mpirun -n %u", tasks);
    brokers_plan_t plan = {.nodes = 1, .ranks = tasks, .tasks = tasks, .one_program = tasks == 1};
    plan.wireup = "none";
    plan.report = settings.report;
    *start = (start_t){0};
    if (!brokers_find() || !brokers_listen_as_root(false, &plan.root) ||
        !brokers_listen_as_node(start->broker) || !brokers_start(&plan))
        return false;
    if (tasks == 1)
        return true;
    if (!ranks_fork(tasks, &start->rank))
        return false;
    start->local_id = start->rank;
    forked = *start;
    return true;
}

static bool run_under_pmix(const launcher_t *launcher, start_t *start)
{
    if (wireup_mpi_state() == WIREUP_MPI_UNSTARTED)
        return error_raise("call MPI_Init before dwm_init, or use srun --dwm; otherwise libdwm's use of PMIx "
                           "would break MPI_Init");
    brokers_plan_t plan = {.wireup = "pmix", .report = settings.report, .one_program = true};
    if (!brokers_find() || !meet(launcher, settings.timeout_s, &plan, start))
        return false;
    return plan.ranks == 1 ? run_locally(start) : brokers_start(&plan);
}

static bool refuse(const launcher_t *launcher)
{
    static const char ALONE[] = "or set DWM_LAUNCHER=none to run the whole program in each task";
    if (launcher->kind == LAUNCHER_PMI)
        return error_raise(
            "this launcher has no PMIx, so its %u tasks cannot find each other: use srun --dwm "
            "or Open MPI's mpirun, %s",
            launcher->tasks, ALONE);
    // Slurm's PMIx kills such a step unless its components' nodes happen to be in order.
    if (launcher->heterogeneous)
        return error_raise(
            "libdwm cannot run in a heterogeneous step: use one component, with --multi-prog if "
            "the programs differ, %s",
            ALONE);
    return error_raise(
        "the %u tasks of this step cannot find each other: add --dwm or --mpi=pmix to srun, %s",
        launcher->tasks, ALONE);
}

// The shell of `srun --pty` holds the job's CPUs, so another step must overlap it.
static void say_if_alone(void)
{
    uint32_t tasks = launcher_claim_job();
    if (tasks > 1 && !settings.tasks && !settings.ignores_launcher)
        fprintf(stderr,
                "dwm: %s is running alone, in a job of %u tasks; to use them all, type: srun --dwm %s%s\n",
                program_invocation_short_name, tasks, getenv("SLURM_PTY_PORT") ? "--overlap " : "",
                program_invocation_name);
}

static bool find_place(start_t *start)
{
    launcher_t launcher = settings.ignores_launcher ? (launcher_t){0} : launcher_find();
    if (launcher.kind == LAUNCHER_NONE) {
        say_if_alone();
        return run_locally(start);
    }
    launcher_claim();
    if (launcher.tasks == 1 && (launcher.kind != LAUNCHER_PLUGIN || settings.tasks > 1))
        return run_locally(start);
    if (launcher.kind == LAUNCHER_PLUGIN)
        return use_plugins_broker(start);
    if (launcher.lacks_broker)
        return error_raise("this node has no broker; ask the admin to check that every node has spank_dwm.so "
                           "in plugstack.conf");
    return launcher.kind == LAUNCHER_PMIX && !launcher.heterogeneous ? run_under_pmix(&launcher, start)
                                                                     : refuse(&launcher);
}

bool start_find_broker(start_t *start)
{
    if (*forked.broker) {
        *start = forked;
    } else if (!read_settings() || !find_place(start)) {
        brokers_stop();
        return false;
    }
    if (*forked.broker)
        ranks_note_in_program(forked.rank, true);
    return true;
}

void start_note_finalize(void)
{
    if (*forked.broker)
        ranks_note_in_program(forked.rank, false);
}

void start_stop_brokers(void)
{
    brokers_stop();
}

void start_forget(void)
{
    brokers_forget();
    *forked.broker = *settings.report = '\0';
    settings.tasks = 0;
}
