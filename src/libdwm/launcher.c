// SPDX-License-Identifier: MIT
#include "libdwm/launcher.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// The process that has taken a task's place, and the step and PMIx namespace in which it has.
#define CLAIM_ENV "DWM_PARENT_RANK"
#define SLURM_NAMESPACE "slurm.pmix."

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

uint32_t launcher_number(const char *name)
{
    return strtoll(variable(name), NULL, 10);
}

const char *launcher_node_name(char name[WIRE_TEXT_BYTES])
{
    snprintf(name, WIRE_TEXT_BYTES, "%s", variable("SLURMD_NODENAME"));
    if (!*name)
        gethostname(name, WIRE_TEXT_BYTES);
    return name;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

// Returns the first entry of /proc/PID/FILE that has this start, to free; or NULL.
static char *find_in_proc(uint32_t pid, const char *file, int separator, const char *start)
{
    char path[64], *entry = NULL;
    snprintf(path, sizeof path, "/proc/%u/%s", pid, file);
    FILE *in = fopen(path, "re");
    bool found = false;
    for (size_t size = 0; in && !found && getdelim(&entry, &size, separator, in) > 0;)
        found = starts_with(entry, start);
    if (in)
        fclose(in);
    if (found)
        return entry;
    free(entry);
    return NULL;
}

typedef enum {
    AT_START_UNKNOWN, // or unset
    AT_START_SAME,
    AT_START_OTHER,
} at_start_t;

// Compares a variable with the one that Slurm's task or batch script began with.
static at_start_t at_task_start(const char *name)
{
    char start[64];
    snprintf(start, sizeof start, "%s=", name);
    char *entry = find_in_proc(launcher_number("SLURM_TASK_PID"), "environ", '\0', start);
    if (!entry)
        return AT_START_UNKNOWN;
    bool is_same = strcmp(entry + strlen(start), variable(name)) == 0;
    free(entry);
    return is_same ? AT_START_SAME : AT_START_OTHER;
}

static bool is_set_inside_task(const char *name)
{
    return getenv(name) && at_task_start(name) != AT_START_SAME;
}

static uint32_t parent_of(uint32_t pid)
{
    char *line = find_in_proc(pid, "status", '\n', "PPid:");
    uint32_t parent = line ? strtoul(strchr(line, ':') + 1, NULL, 10) : 0;
    free(line);
    return parent;
}

uint32_t launcher_parent_in_task(uint32_t pid)
{
    return pid == launcher_number("SLURM_TASK_PID") ? 0 : parent_of(pid);
}

// Its parent's title is "slurmstepd: [JOB.batch]", though that may be cut short.
static bool task_is_a_script(void)
{
    char start[64];
    int size = snprintf(start, sizeof start, "slurmstepd: [%u.", launcher_number("SLURM_JOB_ID"));
    char *title = find_in_proc(parent_of(launcher_number("SLURM_TASK_PID")), "cmdline", '\0', start);
    bool is_script = title && isalpha((unsigned char)title[size]);
    free(title);
    return is_script;
}

static bool is_shell(const char *program)
{
    char name[32];
    snprintf(name, sizeof name, " %s ", basename(program + (*program == '-')));
    return strstr(" sh ash bash dash ksh mksh zsh csh tcsh fish ", name);
}

// A shell with neither a script nor -c reads its commands from standard input.
static bool is_shell_without_script(uint32_t pid)
{
    char path[64], *word = NULL;
    size_t size = 0;
    snprintf(path, sizeof path, "/proc/%u/cmdline", pid);
    FILE *in = fopen(path, "re");
    bool is_so = in && getdelim(&word, &size, '\0', in) > 0 && is_shell(word);
    for (bool is_value = false; is_so && getdelim(&word, &size, '\0', in) > 0;) {
        is_so = is_value || starts_with(word, "--") || (*word == '-' && !strchr(word, 'c'));
        is_value = strcmp(word, "--rcfile") == 0 || strcmp(word, "--init-file") == 0;
    }
    if (in)
        fclose(in);
    free(word);
    return is_so;
}

static bool has_terminal(uint32_t pid)
{
    char path[64], input[32] = "";
    snprintf(path, sizeof path, "/proc/%u/fd/0", pid);
    return readlink(path, input, sizeof input - 1) > 0 && starts_with(input, "/dev/pts/");
}

// Under `srun --pty bash` only the first task has the terminal, so the others never run what is typed there.
static bool is_typed_at_terminal(void)
{
    if (!getenv("SLURM_PTY_PORT") || launcher_number("SLURM_STEP_NUM_TASKS") < 2)
        return false;
    uint32_t pid = getpid();
    while ((pid = launcher_parent_in_task(pid)))
        if (is_shell_without_script(pid))
            return has_terminal(pid);
    return false;
}

// sbatch and salloc pass on the step's variables of the task that calls them. In doubt the answer is yes,
// which may end in an error, but never in a program that runs once in every task.
static bool is_in_step(void)
{
    return getenv("SLURM_STEP_ID") && launcher_number("SLURM_STEP_ID") < WIRE_FIRST_SPECIAL_STEP &&
           !getenv(WIRE_STALE_STEP_ENV) && at_task_start("SLURM_JOB_ID") != AT_START_OTHER &&
           !task_is_a_script() && !is_typed_at_terminal();
}

static const char *step_place(char text[WIRE_TEXT_BYTES])
{
    snprintf(text, WIRE_TEXT_BYTES, " step=%s.%s;", variable("SLURM_JOB_ID"), variable("SLURM_STEP_ID"));
    return text;
}

static const char *pmix_place(char text[WIRE_TEXT_BYTES])
{
    snprintf(text, WIRE_TEXT_BYTES, " pmix=%s;", variable("PMIX_NAMESPACE"));
    return text;
}

void launcher_claim(void)
{
    char step[WIRE_TEXT_BYTES], pmix[WIRE_TEXT_BYTES], claim[LAUNCHER_CLAIM_BYTES];
    snprintf(claim, sizeof claim, "%d%s%s", getpid(), step_place(step), pmix_place(pmix));
    setenv(CLAIM_ENV, claim, 1);
}

const char *launcher_claim_without_step(const char *job, char entry[LAUNCHER_CLAIM_BYTES])
{
    snprintf(entry, LAUNCHER_CLAIM_BYTES, CLAIM_ENV "=%d step=%s.;", getpid(), job);
    return entry;
}

// A launcher that a rank starts has a step or namespace of its own, which nobody has claimed.
static bool is_claimed(const char *place)
{
    return launcher_number(CLAIM_ENV) != (uint32_t)getpid() && strstr(variable(CLAIM_ENV), place);
}

bool launcher_is_inside_rank(void)
{
    char place[WIRE_TEXT_BYTES];
    return is_claimed(step_place(place));
}

// Its mark names no step, so it hides no launcher from what this process starts.
uint32_t launcher_claim_job(void)
{
    char place[WIRE_TEXT_BYTES], claim[LAUNCHER_CLAIM_BYTES];
    snprintf(place, sizeof place, " step=%s.", variable("SLURM_JOB_ID"));
    if (!getenv("SLURM_JOB_ID") || strstr(variable(CLAIM_ENV), place))
        return 0;
    snprintf(claim, sizeof claim, "%d%snone;", getpid(), place);
    setenv(CLAIM_ENV, claim, 1);
    return launcher_number(getenv("SLURM_NTASKS") ? "SLURM_NTASKS" : "SLURM_JOB_NUM_NODES");
}

static bool has_pmix_of_step(void)
{
    // The job's id in the name is that of a heterogeneous job's first component.
    const char *name = variable("PMIX_NAMESPACE");
    return starts_with(name, SLURM_NAMESPACE) && !strcmp(strrchr(name, '.') + 1, variable("SLURM_STEP_ID")) &&
           (getenv("SLURM_HET_SIZE") ||
            strtoul(name + strlen(SLURM_NAMESPACE), NULL, 10) == launcher_number("SLURM_JOB_ID"));
}

uint32_t launcher_local_tasks(void)
{
    uint32_t tasks = 0;
    for (const char *rank = getenv("SLURM_GTIDS"); rank && *rank; rank = strchr(rank + 1, ','))
        tasks++;
    return tasks;
}

static launcher_t describe_step(void)
{
    launcher_t step = {.kind = LAUNCHER_SRUN};
    step.tasks = launcher_number("SLURM_STEP_NUM_TASKS");
    step.local_id = launcher_number("SLURM_LOCALID");
    step.local_tasks = launcher_local_tasks();
    step.heterogeneous = getenv(WIRE_HETEROGENEOUS_ENV);
    step.lacks_broker = getenv(WIRE_ROOT_PORT_ENV);
    if (getenv(WIRE_BROKER_ENV))
        step.kind = LAUNCHER_PLUGIN;
    else if (has_pmix_of_step())
        step.kind = LAUNCHER_PMIX;
    return step;
}

static launcher_t describe_mpirun(void)
{
    return (launcher_t){.kind = LAUNCHER_PMIX,
                        .tasks = launcher_number("OMPI_COMM_WORLD_SIZE"),
                        .local_tasks = launcher_number("OMPI_COMM_WORLD_LOCAL_SIZE"),
                        .local_id = launcher_number("OMPI_COMM_WORLD_LOCAL_RANK")};
}

// srun --mpi=pmi2 sets these too.
static bool is_under_pmi(void)
{
    return is_set_inside_task("PMI_SIZE") &&
           !(strcmp(variable("PMI_SIZE"), variable("SLURM_NTASKS")) == 0 &&
             strcmp(variable("PMI_RANK"), variable("SLURM_PROCID")) == 0 && getenv("SLURM_STEP_ID"));
}

// In a job, mpirun and mpiexec start their daemons as a step, which is not the program's. So they come first.
launcher_t launcher_find(void)
{
    char place[WIRE_TEXT_BYTES];
    if (!starts_with(variable("PMIX_NAMESPACE"), SLURM_NAMESPACE) && is_set_inside_task("PMIX_NAMESPACE"))
        return is_claimed(pmix_place(place)) ? (launcher_t){0} : describe_mpirun();
    if (is_under_pmi())
        return (launcher_t){LAUNCHER_PMI, .tasks = launcher_number("PMI_SIZE")};
    return is_in_step() && !is_claimed(step_place(place)) ? describe_step() : (launcher_t){0};
}
