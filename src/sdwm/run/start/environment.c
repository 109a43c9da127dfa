// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/start/environment.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libdwm/launcher.h"
#include "sdwm/client/common.h"
#include "sdwm/client/reach.h"
#include "sdwm/run/start/shell.h"
#include "sdwm/run/start/srun.h"
#include "sdwm/run/start/variables.h"
#include "sdwm/run/worker/gpus.h"
#include "wire/origin.h"

// The worker's process id, and how many commands it has started.
#define MARK_ENV "DWM_COMMAND_ID"
// What DWM has set OMP_NUM_THREADS to, so that a command's own commands do not take that for the user's wish.
#define THREADS_ENV "DWM_OMP_NUM_THREADS"

static pid_t worker_id;
static uint64_t started;

// What srun, mpirun and mpiexec tell their tasks. With these, MPI_Init would try to join the other tasks.
static const char OF_SRUN[] =
    "SLURM_STEP_* SLURM_STEPID SLURM_SRUN_COMM_* SLURM_LAUNCH_NODE_IPADDR SLURM_PTY_* SLURM_CPU_BIND* "
    "SLURM_MEM_BIND* SLURM_DISTRIBUTION SLURM_LABELIO SLURM_UMASK SLURM_MPI_TYPE SLURM_PMIXP_* "
    "SLURM_PMIX_MAPPING_SERV SLURM_PMI2_* SLURMD_TRES_* SRUN_DEBUG " WIRE_BROKER_ENV " " WIRE_STALE_STEP_ENV
    " " WIRE_ROOT_PORT_ENV " " WIRE_HETEROGENEOUS_ENV;
static const char OF_MPIRUN[] =
    "OMPI_COMM_WORLD_* OMPI_UNIVERSE_SIZE OMPI_APP_CTX_NUM_PROCS OMPI_NUM_APP_CTX OMPI_FIRST_RANKS OMPI_ARGV "
    "OMPI_COMMAND OMPI_FILE_LOCATION OMPI_WORLD_* OMPI_MCA_ess* OMPI_MCA_orte_* OMPI_MCA_pmix "
    "OMPI_MCA_initial_wdir OMPI_MCA_num_procs PRTE_LAUNCHED";
static const char OF_PMI[] = "PMI_* PMIX_* MPI_LOCALRANKID MPI_LOCALNRANKS";
// Settings and paths that only look like those.
static const char OF_USER[] = "PMIX_MCA_* PMIX_INSTALL_PREFIX PMIX_ROOT PMIX_HOME PMIX_DIR";

// Programs such as PyTorch Lightning write results only where these are 0, as they are in a batch script.
static char *const FIRST_RANK[] = {"SLURM_PROCID=0", "SLURM_LOCALID=0", "SLURM_NODEID=0", "SLURM_GTIDS=0",
                                   NULL};

// The caller's values would be wrong on another node, or for another task.
static const char OF_WORKER[] = "SLURMD_NODENAME SLURM_TOPOLOGY_ADDR* SLURM_CONF SLURM_TASK_PID DWM_SPEED";

// A job that the command submits inherits these where the plugin is missing, so none may cost it a node.
static char *const MPI_SETTINGS[] = {
    // Open MPI binds its first rank to the node's first core, whichever CPUs the command has, and refuses
    // more ranks than slots. Versions 4 and 5 have different names. Unless it maps by slot, version 5 would
    // oversubscribe the first node before it uses a second.
    "OMPI_MCA_hwloc_base_binding_policy=none", "PRTE_MCA_hwloc_default_binding_policy=none",
    "OMPI_MCA_rmaps_base_oversubscribe=1", "PRTE_MCA_rmaps_default_mapping_policy=slot:oversubscribe",
    // Hydra would use srun even for its own host. Its ssh launcher forks there.
    "HYDRA_BOOTSTRAP=ssh", NULL};

static const char *value_in(char *const *list, const char *name)
{
    const char *entry = variables_find(list, name);
    return entry ? variables_value(entry) : "";
}

static void copy_matching(char ***list, char *const *from, const char *patterns)
{
    for (; from && *from; from++)
        if (variables_match(*from, patterns))
            variables_put(list, *from);
}

// The caller is itself a task under `srun sdwm run`, and a job has the variables of a task that submitted it.
static void leave_rank(char ***list, char *const *callers)
{
    if (variables_find(callers, "SLURM_STEP_NODELIST"))
        variables_remove(*list, OF_SRUN);
    // Newer Slurm gives a batch script these too, and Open MPI then takes it for a rank.
    variables_remove(*list, "SLURM_STEP_ID SLURM_STEPID");
    if (variables_find(callers, "OMPI_COMM_WORLD_RANK"))
        variables_remove(*list, OF_MPIRUN);
    if (variables_find(callers, "PMIX_RANK") || variables_find(callers, "PMI_RANK")) {
        variables_remove(*list, OF_PMI);
        copy_matching(list, callers, OF_USER);
    }
    for (char *const *entry = FIRST_RANK; *entry; entry++)
        if (variables_find(*list, *entry))
            variables_put(list, *entry);
}

static void take_from_worker(char ***list, const char *patterns)
{
    variables_remove(*list, patterns);
    copy_matching(list, environ, patterns);
}

static uint32_t cpus_of_task(void)
{
    uint32_t cpus = srun_cpus_per_task(), tasks = launcher_local_tasks();
    if (!cpus && tasks)
        cpus = launcher_number("SLURM_CPUS_ON_NODE") / tasks;
    return cpus ? cpus : 1;
}

// Open MPI and Hydra take their hosts from these two variables. Slurm sets both anew for a job that the
// command submits.
static void keep_mpi_on_node(char ***list, const char *host)
{
    variables_print(list, "SLURM_NODELIST=%.*s", (int)strcspn(host, "."), host);
    variables_print(list, "SLURM_TASKS_PER_NODE=%u", cpus_of_task());
}

static void keep_mpi_on_cpus(char ***list)
{
    // From 23.11, Slurm itself tells Hydra to use srun, with arguments that only srun takes.
    if (variables_find(*list, "HYDRA_LAUNCHER_EXTRA_ARGS"))
        variables_remove(*list, "HYDRA_BOOTSTRAP HYDRA_LAUNCHER_EXTRA_ARGS");
    // The caller may itself be a command, and have them from its worker.
    const char *inherited = value_in(*list, WIRE_COMMAND_ONLY_ENV);
    char added[WIRE_COMMAND_ONLY_BYTES] = "", *end = added;
    for (char *const *entry = MPI_SETTINGS; *entry; entry++) {
        const char *own = variables_find(*list, *entry);
        if (own && (strcmp(own, *entry) != 0 || !strstr(inherited, own)))
            continue;
        variables_put(list, *entry);
        end += sprintf(end, "%s%s", end > added ? " " : "", *entry);
    }
    variables_print(list, WIRE_COMMAND_ONLY_ENV "=%s", added);
}

void environment_prepare(environment_t *environment, const caller_t *caller, const char *broker)
{
    char **list = NULL, host[HOST_NAME_MAX + 1] = "", claim[LAUNCHER_CLAIM_BYTES];
    char *const *callers = caller->variables;
    for (char *const *entry = callers; entry && *entry; entry++)
        variables_add(&list, *entry);
    leave_rank(&list, callers);
    take_from_worker(&list, OF_WORKER);
    if (getenv("SLURM_STEP_GPUS"))
        take_from_worker(&list, GPUS_VARIABLES);
    gethostname(host, sizeof host - 1);
    if (getenv("SLURM_STEP_ID") && variables_find(list, "HOSTNAME"))
        variables_print(&list, "HOSTNAME=%s", host);
    // A run among the commands of another has its slot, and so these, already.
    if (getenv("SLURM_JOB_ID") && (getenv("SLURM_STEP_ID") || !getenv(WIRE_COMMAND_ONLY_ENV))) {
        keep_mpi_on_node(&list, host);
        keep_mpi_on_cpus(&list);
    }
    variables_print(&list, "%s", launcher_claim_without_step(value_in(list, "SLURM_JOB_ID"), claim));
    // Commands that were written for GNU parallel may count on it.
    if (!variables_find(list, "TMPDIR"))
        variables_add(&list, "TMPDIR=/tmp");
    variables_print(&list, SHELL_OF_RUN_ENV "=%s", caller->shell);
    worker_id = getpid();
    environment->has_root = broker;
    environment->job = strtoul(value_in(list, "SLURM_JOB_ID"), NULL, 10);
    if (broker)
        variables_print(&list, REACH_ENV_FORMAT, environment->job, launcher_number("SLURM_JOB_ID"), broker);
    const char *threads = value_in(list, "OMP_NUM_THREADS");
    environment->has_users_threads = *threads && strcmp(threads, value_in(list, THREADS_ENV)) != 0;
    environment->shared = list;
}

void environment_free(environment_t *environment)
{
    free(environment->shared);
    free(environment->entries);
    environment->shared = environment->entries = NULL;
    variables_free_printed();
}

// Each entry has a place of its own in the environment_t.
#define PUT(environment, place, ...)                                                                         \
    (snprintf((environment)->place, sizeof(environment)->place, __VA_ARGS__),                                \
     variables_put(&(environment)->entries, (environment)->place))

static void name_cpus(environment_t *environment, uint32_t cpus)
{
    // Newer Slurm has the job's -c in this too, and srun refuses to start if the two differ.
    variables_remove(environment->entries, "SLURM_TRES_PER_TASK");
    PUT(environment, cpus[0], "SLURM_CPUS_PER_TASK=%u", cpus);
    if (environment->job)
        PUT(environment, cpus[1], "SLURM_TASKS_PER_NODE=%u", cpus);
    if (environment->has_users_threads)
        return;
    PUT(environment, cpus[2], "OMP_NUM_THREADS=%u", cpus);
    PUT(environment, cpus[3], THREADS_ENV "=%u", cpus);
    // A job that the command submits has other CPUs.
    const char *only = variables_find(environment->entries, WIRE_COMMAND_ONLY_ENV);
    if (only)
        PUT(environment, only, "%s OMP_NUM_THREADS=%u " THREADS_ENV "=%u", only, cpus, cpus);
}

void environment_name_command(environment_t *environment, const assignment_t *assignment)
{
    const order_run_t *order = assignment->order;
    size_t count = 1;
    while (environment->shared[count - 1])
        count++;
    environment->entries = sdwm_need(reallocarray(environment->entries, count, sizeof(char *)));
    memcpy(environment->entries, environment->shared, count * sizeof(char *));

    PUT(environment, mark, MARK_ENV "=%d.%" PRIu64, worker_id, ++started);
    if (order->job_slot) {
        PUT(environment, number, "PARALLEL_SEQ=%" PRIu64, order->number);
        PUT(environment, slot, "PARALLEL_JOBSLOT=%u", order->job_slot);
    }
    if (environment->has_root)
        PUT(environment, origin, ORIGIN_ENV_FORMAT, environment->job, assignment->run, assignment->slot,
            order->number);
    char folder[PATH_MAX];
    if (*order->folder && getcwd(folder, sizeof folder))
        PUT(environment, folder, "PWD=%s", folder);
    if (assignment->binding->cpus)
        name_cpus(environment, assignment->binding->cpus);
    gpus_name(assignment->binding, &environment->entries);
    char *more = (char *)order->variables.data;
    for (size_t at = 0; at < order->variables.size; at += strlen(more + at) + 1)
        variables_put(&environment->entries, more + at);
}

bool environment_is_of_earlier_command(pid_t process)
{
    char path[32], own[48], *entry = NULL;
    snprintf(path, sizeof path, "/proc/%d/environ", process);
    FILE *variables = fopen(path, "re");
    if (!variables)
        return false;
    int length = snprintf(own, sizeof own, MARK_ENV "=%d.", worker_id);
    bool is_earlier = false;
    for (size_t size = 0; !is_earlier && getdelim(&entry, &size, '\0', variables) > 0;)
        is_earlier = !strncmp(entry, own, length) && strtoull(entry + length, NULL, 10) < started;
    free(entry);
    fclose(variables);
    return is_earlier;
}
