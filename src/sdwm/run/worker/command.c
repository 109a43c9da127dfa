// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/command.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sdwm/run/run.h"
#include "sdwm/run/worker/words.h"

enum {
    SCRIPT_FD = 3 // where a shell finds a command that is too long for an argument
};

// A command is no rank of this step, and must not take the task's place with PMIx or the broker.
static const char *const HIDDEN[] = {"PMIX_",       "PMI_",          "SLURM_PMIX",
                                     "DWM_BROKER=", "PARALLEL_SEQ=", "PARALLEL_JOBSLOT="};

// An mpirun would otherwise spread over the whole allocation, and wait for the CPUs that this step holds.
static char *const MPI_STAYS_HERE[] = {"OMPI_MCA_ras=^slurm", "OMPI_MCA_plm=^slurm", "OMPI_MCA_schizo=^slurm",
                                       "PRTE_MCA_ras=^slurm", "PRTE_MCA_plm=^slurm", "HYDRA_RMK=user",
                                       "HYDRA_BOOTSTRAP=fork"};

#define COUNT(array) (sizeof(array) / sizeof *(array))

// Arguments are quoted for these.
static bool is_like_sh(const char *path)
{
    char name[NAME_MAX];
    snprintf(name, sizeof name, " %s ", basename(path));
    return strstr(" sh ash bash dash ksh ksh93 mksh zsh ", name);
}

const char *command_shell(void)
{
    static char parent[PATH_MAX];
    char link[64];
    const char *chosen = getenv("PARALLEL_SHELL"), *login = getenv("SHELL");
    if (chosen && *chosen && !is_like_sh(chosen))
        run_die("PARALLEL_SHELL is %s, but must be sh, bash, dash, ksh or zsh", chosen);
    if (chosen && *chosen)
        return chosen;
    snprintf(link, sizeof link, "/proc/%d/exe", getppid());
    if (readlink(link, parent, sizeof parent - 1) > 0 && is_like_sh(parent))
        return parent;
    return login && is_like_sh(login) && access(login, X_OK) == 0 ? login : "/bin/sh";
}

static bool is_hidden(const char *variable)
{
    for (size_t i = 0; i < COUNT(HIDDEN); i++)
        if (strncmp(variable, HIDDEN[i], strlen(HIDDEN[i])) == 0)
            return true;
    return false;
}

static void copy_environment(starter_t *starter)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **to = starter->environment = run_need(calloc(count + COUNT(MPI_STAYS_HERE) + 3, sizeof *to));
    *to++ = starter->number;
    *to++ = starter->slot;
    for (size_t i = 0; i < count; i++)
        if (!is_hidden(environ[i]))
            *to++ = environ[i];
    for (size_t i = 0; i < COUNT(MPI_STAYS_HERE) && getenv("SLURM_JOB_ID"); i++) {
        char name[32];
        sscanf(MPI_STAYS_HERE[i], "%31[^=]", name);
        if (!getenv(name))
            *to++ = MPI_STAYS_HERE[i];
    }
}

void command_prepare(starter_t *starter)
{
    copy_environment(starter);
    starter->shell = command_shell();
    if ((starter->null = open("/dev/null", O_RDONLY | O_CLOEXEC)) < 0)
        run_die("cannot open /dev/null: %m");
    sigprocmask(SIG_BLOCK, NULL, &starter->mask);
}

// `files` become descriptors 0 to SCRIPT_FD, where they are not -1. posix_spawn would first reset each
// signal, with 124 system calls, which is a tenth of a short command's cost. Returns an error number, or 0.
static int spawn(starter_t *starter, const char *program, char **words, const int *files, pid_t *child)
{
    volatile int error = 0;
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork): only system calls
    // follow
    pid_t pid = vfork();
    if (pid == 0) {
        for (int fd = 0; fd <= SCRIPT_FD && files[fd] >= 0; fd++)
            if (dup2(files[fd], fd) < 0 || (files[fd] == fd && fcntl(fd, F_SETFD, 0) < 0))
                _exit(error = errno);
        setpgid(0, 0);
        sigprocmask(SIG_SETMASK, &starter->mask, NULL);
        execve(program, words, starter->environment);
        _exit(error = errno);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    if (pid < 0)
        return errno;
    if (error)
        waitpid(pid, NULL, 0);
    *child = pid;
    return error;
}

static int spawn_shell(starter_t *starter, char **words, const int *files, pid_t *child)
{
    char path[PATH_MAX];
    return words_find_program(starter->shell, path) ? spawn(starter, path, words, files, child) : ENOENT;
}

static int spawn_script(starter_t *starter, const char *command, int *files, pid_t *child)
{
    int script = files[SCRIPT_FD] = memfd_create("command", MFD_CLOEXEC);
    if (script < 0)
        return errno;
    char *words[] = {basename(starter->shell), "/proc/self/fd/3", NULL};
    int error = dprintf(script, "%s\n", command) < 0 ? errno : spawn_shell(starter, words, files, child);
    close(script);
    return error;
}

int command_start(starter_t *starter, const char *command, uint64_t number, uint32_t slot,
                  const int outputs[STREAMS], pid_t *child)
{
    sprintf(starter->number, "PARALLEL_SEQ=%" PRIu64, number);
    sprintf(starter->slot, "PARALLEL_JOBSLOT=%u", slot);
    int files[] = {starter->null, outputs[STREAM_OUT], outputs[STREAM_ERR], [SCRIPT_FD] = -1};

    // What fails to start directly goes to the shell too, which runs scripts and words its usual complaint.
    char path[PATH_MAX], **words = words_split(command);
    int error = words && words_find_program(*words, path) ? spawn(starter, path, words, files, child) : -1;
    free(words);
    if (error)
        error = spawn_shell(starter, (char *[]){basename(starter->shell), "-c", "--", (char *)command, NULL},
                            files, child);
    return error == E2BIG ? spawn_script(starter, command, files, child) : error;
}
