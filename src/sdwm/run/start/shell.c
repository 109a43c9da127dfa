// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/start/shell.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libdwm/launcher.h"
#include "sdwm/client/common.h"
#include "sdwm/run/start/variables.h"
#include "sdwm/run/worker/words.h"

bool shell_is_like_sh(const char *path)
{
    return variables_match(basename(path), "sh ash bash dash ksh ksh93 mksh zsh");
}

static bool is_usable(const char *path)
{
    return path && shell_is_like_sh(path) && access(path, X_OK) == 0;
}

static bool read_program(uint32_t pid, char path[PATH_MAX])
{
    char link[64];
    snprintf(link, sizeof link, "/proc/%u/exe", pid);
    ssize_t size = readlink(link, path, PATH_MAX - 1);
    path[size > 0 ? size : 0] = '\0';
    return size > 0;
}

// A program such as timeout, env or make may stand between. Above a worker of another run there is only what
// started that run's workers.
static const char *nearest_ancestor(void)
{
    char own[PATH_MAX];
    static char path[PATH_MAX];
    read_program(getpid(), own);
    for (uint32_t pid = getppid(); pid; pid = launcher_parent_in_task(pid)) {
        if (!read_program(pid, path))
            continue;
        if (is_usable(path))
            return path;
        if (strcmp(path, own) == 0)
            break;
    }
    return NULL;
}

static bool has_bash_functions(void)
{
    for (char **entry = environ; *entry; entry++)
        if (variables_match(*entry, "BASH_FUNC_*"))
            return true;
    return false;
}

const char *shell_find(void)
{
    static char bash[PATH_MAX];
    const char *shell = getenv("PARALLEL_SHELL");
    if (shell && *shell && !shell_is_like_sh(shell))
        sdwm_die("PARALLEL_SHELL is %s, but must be sh, bash, dash, ksh or zsh", shell);
    if ((shell && *shell) || (shell = nearest_ancestor()) || (shell = getenv(SHELL_OF_RUN_ENV)))
        return shell;
    // The script's shell is out of sight after exec or srun, but only bash exports functions.
    if (has_bash_functions() && words_find_program("bash", bash))
        return bash;
    return is_usable(getenv("SHELL")) ? getenv("SHELL") : "/bin/sh";
}
