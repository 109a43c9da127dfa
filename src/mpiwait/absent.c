// SPDX-License-Identifier: GPL-2.0-or-later
// For a build without the SPANK plugin, which alone can start dwm-profiler: every figure is unknown.
#include "mpiwait/mpiwait.h"

#include <math.h>
#include <unistd.h>

mpiwait_t *mpiwait_create(int profiler)
{
    if (profiler >= 0)
        close(profiler);
    return NULL;
}

void mpiwait_destroy(mpiwait_t *watch)
{
}

void mpiwait_sample(mpiwait_t *watch, const pid_t *pids, size_t count)
{
}

mpiwait_totals_t mpiwait_totals(const mpiwait_t *watch)
{
    return (mpiwait_totals_t){.share = NAN, .least = NAN, .startup_s = NAN};
}

bool mpiwait_is_rank(const mpiwait_t *watch, pid_t pid)
{
    return false;
}
