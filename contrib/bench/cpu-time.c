// SPDX-License-Identifier: MIT
// Preloaded into a step: each task adds its CPU seconds to the file task-cpu as it exits.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

__attribute__((destructor)) static void note_cpu_time(void)
{
    const char *task = getenv("SLURM_TASK_PID");
    FILE *file = task && strtol(task, NULL, 10) == getpid() ? fopen("task-cpu", "a") : NULL;
    if (!file)
        return;
    fprintf(file, "%.3f\n", (double)clock() / CLOCKS_PER_SEC);
    fclose(file);
}
