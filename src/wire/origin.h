// SPDX-License-Identifier: MIT
// How a command of a job's workers, and whatever it starts, names itself to the root.
#ifndef DWM_WIRE_ORIGIN_H
#define DWM_WIRE_ORIGIN_H

#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>

// The command's SLURM_JOB_ID, or 0, and then the fields of an origin_t.
#define ORIGIN_ENV "DWM_ORIGIN"
#define ORIGIN_ENV_FORMAT ORIGIN_ENV "=%u.%u.%u.%" PRIu64

typedef struct {
    uint32_t run, slot; // as in its `run_orders`
    uint64_t number;    // as in its `order_run`. The command may have ended since, and left this process.
} origin_t;

// For a client to send: "" if no command has started this process. A job that a command has submitted is
// none.
static inline const char *origin_name(void)
{
    const char *name = getenv(ORIGIN_ENV), *job = getenv("SLURM_JOB_ID");
    return name && strtoull(name, NULL, 10) == (job ? strtoull(job, NULL, 10) : 0) ? name : "";
}

// Returns false for "", and for anything else that is no such name.
static inline bool origin_read(const char *name, origin_t *origin)
{
    uint64_t field[4];
    for (int i = 0; i < 4; i++) {
        char *end;
        field[i] = strtoull(name, &end, 10);
        if (end == name || *end != (i < 3 ? '.' : '\0'))
            return false;
        name = end + 1;
    }
    *origin = (origin_t){field[1], field[2], field[3]};
    return true;
}

#endif
