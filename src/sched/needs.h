// SPDX-License-Identifier: GPL-2.0-or-later
// Reads, checks and describes a command's needs.
#ifndef DWM_SCHED_NEEDS_H
#define DWM_SCHED_NEEDS_H

#include <stdbool.h>
#include <stddef.h>

#include "common/gpuset.h"
#include "common/needs.h"

enum {
    NEEDS_WHOLE_GPU = 1000,
    NEEDS_MOST_CPUS = 65535,
    NEEDS_MOST_GPUS = GPUSET_MOST,
    NEEDS_TEXT_BYTES = 128,
};

typedef enum {
    NEED_CPUS,
    NEED_MEM,
    NEED_GPUS,
    NEED_TIME,
    NEED_KINDS,
} need_kind_t;

// Reads one of them as Slurm would: "4", "2G" or "500" (MiB), "1" or "0.25" or "1/3", "90" (minutes) or
// "1:30:00". Blanks around it do not matter. Returns false and changes nothing if the text is no such value.
bool needs_read(needs_t *needs, need_kind_t kind, const char *text);
// For messages: "--mem", and "a size such as 500M or 4G".
const char *needs_option(need_kind_t kind);
const char *needs_expected(need_kind_t kind);

// Check those that come in a message.
bool needs_are_valid(needs_t needs);
// Such as "4 CPUs, 2 GiB and 0.5 GPUs". It leaves the time out, and returns `text`.
const char *needs_describe(needs_t needs, char text[NEEDS_TEXT_BYTES]);
// As Slurm writes it, such as "1:30:00" or "2-00:00:00". Returns `text`.
const char *needs_describe_time(double time_s, char text[NEEDS_TEXT_BYTES]);

static inline bool needs_are_equal(needs_t a, needs_t b)
{
    return a.cpus == b.cpus && a.mem_mib == b.mem_mib && a.gpu_parts == b.gpu_parts && a.time_s == b.time_s;
}

#endif
