// SPDX-License-Identifier: GPL-2.0-or-later
// In srun, before it reads its options: in a job that has given nodes back, the script's variables still ask
// for the nodes, tasks and GPUs that have gone, and Slurm would refuse the step.
#include "spank_dwm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "wire/shrunk.h"

void shrunk_follow_job(void)
{
    const char *job = getenv("SLURM_JOB_ID");
    if (!job || !wire_shrunk_is_marked(strtoul(job, NULL, 10)))
        return;
    // NOLINTNEXTLINE(cert-env33-c): the command is constant
    FILE *changes = popen("exec '" DWM_BINDIR "/sdwm' env --plain </dev/null", "re");
    if (!changes)
        return;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, changes) > 0;) {
        char *value = line, *name = strsep(&value, "=");
        if (value)
            setenv(name, strsep(&value, "\n"), 1);
    }
    free(line);
    pclose(changes);
}
