// SPDX-License-Identifier: MIT
#include "libdwm/start.h"

#include <stdio.h>
#include <stdlib.h>

#include "libdwm/error.h"

static bool task_number(const char *name, uint32_t *number)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return error_raise("%s is not set; start the program with srun --dwm", name);
    *number = strtoul(text, NULL, 10);
    return true;
}

bool start_find_broker(start_t *start)
{
    const char *broker = getenv(WIRE_BROKER_ENV);
    if (!broker)
        return error_raise("this task has no broker: start it with srun --dwm");
    snprintf(start->broker, sizeof start->broker, "%s", broker);
    return task_number("SLURM_PROCID", &start->rank) && task_number("SLURM_LOCALID", &start->local_id);
}
