// SPDX-License-Identifier: GPL-2.0-or-later
#include "share/judge.h"

#include <math.h>

// A desktop at rest wants less than this.
static const double NOISE_CPUS = 0.15;
// Shares of the CPUs. While a quarter is left, slowed tasks are still worth their packets.
static const double BUSY_FROM = 0.75, BUSY_UNTIL = 0.5;
// Opening a window is no work, and a pause between two commands is not its end.
static const double COMES_S = 0.45, GOES_S = 0.95;
static const double LACKS_BELOW = 0.05, LACKS_UNTIL = 0.1;

void judge_look(judge_t *judge, double load, double foreground, double cpus, double free_memory,
                double interval_s)
{
    load = fmax(load, 0);
    // Work in the background must not keep an owner busy who has left.
    bool looks_busy = load >= cpus * BUSY_FROM || (judge->is_busy && foreground >= cpus * BUSY_UNTIL);
    judge->contrary_s = looks_busy == judge->is_busy ? 0 : judge->contrary_s + interval_s;
    if (judge->contrary_s >= (judge->is_busy ? GOES_S : COMES_S)) {
        judge->is_busy = looks_busy;
        judge->contrary_s = 0;
    }
    judge->lacks_memory = free_memory < (judge->lacks_memory ? LACKS_UNTIL : LACKS_BELOW);
    judge->owner = judge->is_busy        ? WIRE_OWNER_BUSY
                   : judge->lacks_memory ? WIRE_OWNER_LACKS_MEMORY
                                         : WIRE_OWNER_AWAY;
    double kept = fmax(load, judge->last_load);
    judge->jobs_share = kept < NOISE_CPUS ? 1 : fmax(WIRE_JOBS_FLOOR, 1 - kept / cpus);
    judge->last_load = load;
}
