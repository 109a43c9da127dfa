// SPDX-License-Identifier: GPL-2.0-or-later
// srun takes most of its options from variables too. A job inherits those of the job or task that submitted
// it, and its script may set more for steps of its own. The workers' step follows only what this job asked
// for.
#include "sdwm/run/start/srun.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "libdwm/launcher.h"
#include "sdwm/client/common.h"
#include "sdwm/elastic/env.h"
#include "sdwm/run/start/variables.h"
#include "wire/shrunk.h"

static const char UNWANTED[] =
    // Where tasks run, and with what.
    "SLURM_CPU_BIND* SLURM_DISTRIBUTION SLURM_DIST_PLANESIZE SLURM_HOSTFILE SLURM_ARBITRARY_NODELIST "
    "SLURM_EXACT SLURM_EXCLUSIVE SLURM_MEM_PER_* SLURM_GRES SLURM_GRES_FLAGS SLURM_STEP_* SLURM_CONSTRAINT "
    "SLURM_CORE_SPEC SLURM_THREAD_SPEC SLURM_NCORES_PER_SOCKET SLURM_NSOCKETS_PER_NODE SLURM_NTASKS_PER_GPU "
    "SLURM_NTASKS_PER_TRES SLURM_RESV_PORTS SLURM_IMMEDIATE "
    // What they start as.
    "SLURM_BCAST* SLURM_COMPRESS SLURM_SEND_LIBS SLURM_TEST_EXEC SLURM_EXPORT_ENV SLURM_REMOTE_CWD "
    "SLURM_WORKING_DIR SLURM_UMASK SLURM_RLIMIT_* SLURM_PROLOG SLURM_EPILOG SLURM_TASK_PROLOG "
    "SLURM_TASK_EPILOG "
    // When they end.
    "SLURM_TIMELIMIT SLURM_SIGNAL SLURM_KILL_BAD_EXIT SLURM_WAIT SLURM_EXIT_* "
    // Where their messages go.
    "SLURM_STDINMODE SLURM_STDOUTMODE SLURM_STDERRMODE SLURM_OPEN_MODE SLURM_LABELIO SLURM_UNBUFFEREDIO "
    "SLURM_PTY_* SLURM_DEBUG SLURMD_DEBUG "
    // What only a new job can use.
    "SLURM_DEPENDENCY SLURM_BURST_BUFFER "
    // Any of those under a newer name, and the rank of an outer step.
    "SRUN_* PMI_RANK PMI_SIZE PMI_FD PMIX_RANK PMIX_NAMESPACE " WIRE_STALE_STEP_ENV " " SRUN_TASK_CPUS_ENV;

// Options of a job, which sbatch and salloc also pass to its steps, but which a step sets as well.
static const char UNWANTED_FROM_STEP[] = "SLURM_MEM_BIND* SLURM_CPU_FREQ_REQ";

// In the order of a wire_job_t.
#define ASK_FOR_FIELDS                                                                                       \
    "unset SQUEUE_STATES SQUEUE_PARTITION SQUEUE_ACCOUNT SQUEUE_NAMES SQUEUE_QOS SQUEUE_LICENSES "           \
    "SQUEUE_USERS; "                                                                                         \
    "squeue --noheader --me --jobs=\"$SLURM_JOB_ID\" 2>/dev/null --Format='JobID: ,NumNodes: ,NumTasks: ,"   \
    "NTPerNode: ,cpus-per-task: ,tres-per-job: ,tres-per-node: ,tres-per-socket: ,tres-per-task: ,"          \
    "cpus-per-tres: '"

// Where the job has the option, sbatch or salloc has set the variable anew.
static const char *const OF_GPUS[WIRE_GPU_OPTION_COUNT] = {"SLURM_GPUS", "SLURM_GPUS_PER_NODE",
                                                           "SLURM_GPUS_PER_SOCKET", "SLURM_GPUS_PER_TASK",
                                                           "SLURM_CPUS_PER_GPU"};

static void set_number(const char *name, uint32_t number)
{
    char text[16];
    snprintf(text, sizeof text, "%u", number);
    setenv(name, text, 1);
}

static void follow_job(const wire_job_t *job)
{
    set_number("SLURM_JOB_NUM_NODES", job->nodes);
    set_number("SLURM_NNODES", job->nodes);
    variables_remove(environ, "SLURM_NTASKS SLURM_NPROCS SLURM_NTASKS_PER_NODE SLURM_TRES_PER_TASK");
    if (job->tasks >= job->nodes)
        set_number("SLURM_NTASKS", job->tasks);
    if (job->tasks_per_node > 0)
        set_number("SLURM_NTASKS_PER_NODE", job->tasks_per_node);
    // Without -c the tasks of a node share all that the job has there, which -c1 would take from them.
    if (getenv("SLURM_CPUS_PER_TASK") || job->cpus_per_task > 1)
        set_number("SLURM_CPUS_PER_TASK", job->cpus_per_task > 1 ? job->cpus_per_task : 1);
    for (int option = 0; option < WIRE_GPU_OPTION_COUNT; option++)
        if (!(job->gpu_options >> option & 1))
            unsetenv(OF_GPUS[option]);
    // Newer Slurm sets this for --gpus-per-task, perhaps that of the job that submitted this one.
    const char *binding = getenv("SLURM_TRES_BIND");
    if (binding && strstr(binding, "per_task:") && !(job->gpu_options >> WIRE_GPUS_PER_TASK & 1))
        unsetenv("SLURM_TRES_BIND");
}

static bool read_job(char *line, wire_job_t *job)
{
    uint32_t *const numbers[] = {&job->id, &job->nodes, &job->tasks, &job->tasks_per_node,
                                 &job->cpus_per_task};
    char *field = line, *rest;
    *job = (wire_job_t){0};
    for (size_t i = 0; field && i < sizeof numbers / sizeof *numbers; i++)
        if ((field = strtok_r(i ? NULL : line, " \n", &rest)))
            *numbers[i] = strtoul(field, NULL, 10);
    for (int option = 0; field && option < WIRE_GPU_OPTION_COUNT; option++)
        if ((field = strtok_r(NULL, " \n", &rest)) && strstr(field, "gpu"))
            job->gpu_options |= 1U << option;
    return field;
}

// The id of an array's last task, or of a first component, also lists the others. A job that salloc has made
// on another cluster is not listed, and has only its variables to go by.
static bool ask_for_job(uint32_t id, wire_job_t *job)
{
    FILE *answer = popen(ASK_FOR_FIELDS, "re"); // NOLINT(cert-env33-c): the command is constant
    if (!answer)
        sdwm_die("cannot start squeue: %m");
    char *line = NULL;
    bool is_found = false;
    for (size_t size = 0; !is_found && getline(&line, &size, answer) > 0;)
        is_found = read_job(line, job) && job->id == id;
    free(line);
    pclose(answer);
    return is_found;
}

// A job that has been shrunk, or has lost a node, is no longer as select/dwm described it. Only the first
// shows in its variables.
bool srun_make_plan(srun_plan_t *plan, start_try_t last)
{
    uint32_t id = launcher_number("SLURM_JOB_ID"), nodes = plan->job.nodes;
    if (last == START_WITHOUT_BROKERS) {
        bool is_new = !plan->with_pmix;
        plan->with_pmix = true;
        return is_new;
    }
    if (last == START_FIRST && !plan->has_asked && wire_job_find(id, &plan->job) &&
        plan->job.nodes == launcher_number("SLURM_JOB_NUM_NODES"))
        return plan->knows_job = true;
    plan->has_asked = true;
    plan->knows_job = ask_for_job(id, &plan->job);
    // Slurm goes on counting the tasks of the nodes that have gone.
    if (plan->knows_job &&
        (plan->job.nodes != launcher_number("SLURM_JOB_NUM_NODES") || wire_shrunk_is_told(id)) &&
        env_follow_job())
        plan->job.tasks = launcher_number("SLURM_NTASKS");
    return last == START_FIRST || (plan->knows_job && plan->job.nodes != nodes);
}

// Without the plugin, the brokers meet through PMIx. Another type is meant for the script's MPI programs.
static char *mpi_type(const srun_plan_t *plan)
{
    char *type = getenv("SLURM_MPI_TYPE");
    return !plan->with_pmix ? "none" : type && variables_match(type, "pmix*") ? type : "pmix";
}

// Whether a node has CPUs to spare for another task, as under --exclusive, while each has enough for an even
// part of the tasks. The list is as in 16(x3),8.
static bool has_spare_cpus(const wire_job_t *job, uint32_t task_cpus)
{
    if (!job->nodes || getenv("SLURM_THREADS_PER_CORE") || getenv("SLURM_NTASKS_PER_CORE") ||
        getenv("SLURM_HINT") || getenv("SLURM_CPUS_PER_GPU"))
        return false;
    uint64_t tasks = job->tasks_per_node ? job->tasks_per_node : (MAX(job->tasks, 1) - 1) / job->nodes + 1;
    bool has_spare = false;
    for (const char *at = getenv("SLURM_JOB_CPUS_PER_NODE"); at;
         at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
        uint64_t cpus = strtoul(at, NULL, 10);
        if (cpus < tasks * task_cpus)
            return false;
        has_spare |= cpus >= (tasks + 1) * task_cpus;
    }
    return has_spare;
}

// srun does not inherit the job's -c. With one, its step gets no more CPUs than the tasks' own.
static void pass_cpus_on(const srun_plan_t *plan)
{
    uint32_t cpus = launcher_number("SLURM_CPUS_PER_TASK");
    if (!cpus)
        return;
    bool is_withheld = plan->knows_job && has_spare_cpus(&plan->job, cpus);
    set_number(is_withheld ? SRUN_TASK_CPUS_ENV : "SRUN_CPUS_PER_TASK", cpus);
    if (is_withheld)
        unsetenv("SLURM_CPUS_PER_TASK");
}

uint32_t srun_cpus_per_task(void)
{
    return launcher_number(getenv(SRUN_TASK_CPUS_ENV) ? SRUN_TASK_CPUS_ENV : "SLURM_CPUS_PER_TASK");
}

void srun_become(const srun_plan_t *plan, char *const *worker)
{
    if (getenv("SLURM_STEP_NODELIST"))
        variables_remove(environ, UNWANTED_FROM_STEP);
    variables_remove(environ, UNWANTED);
    if (plan->knows_job)
        follow_job(&plan->job);
    pass_cpus_on(plan);
    // The workers read a few bytes each, for which PMIx's shared store costs more to set up than it saves.
    setenv("PMIX_MCA_gds", "hash", 0);
    // No worker's end may end another's, nor a lost node the step. Like any other program of the script, the
    // workers neither wait for the job's other steps nor hold them up.
    char *own[] = {"srun",
                   "--mpi",
                   mpi_type(plan),
                   "--input=none",
                   "--chdir=/",
                   "--export=ALL",
                   "--no-kill",
                   "--kill-on-bad-exit=0",
                   "--wait=0",
                   "--overlap",
                   NULL};
    char **words = NULL;
    for (char **word = own; *word; word++)
        variables_add(&words, *word);
    for (; *worker; worker++)
        variables_add(&words, *worker);
    execvp(*own, words);
    sdwm_die("cannot start srun: %m");
}
