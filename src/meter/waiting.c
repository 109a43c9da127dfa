// SPDX-License-Identifier: GPL-2.0-or-later
#include "meter/waiting.h"

#include <math.h>

// How much of the past is remembered from one sample to the next.
static const double FADING = 0.9;
// From this share of the CPU time on, the threads that were seen cannot speak for the others.
static const double MUCH_UNSEEN = 0.25;
// Less CPU time than this does not show who does the work.
static const double LEAST_CPU_S = 0.1;

void census_add(census_t *sum, const census_t *part)
{
    sum->ran_s += part->ran_s;
    sum->waited_s += part->waited_s;
    sum->new_ran_s += part->new_ran_s;
    sum->new_active += part->new_active;
    sum->old_ran_s += part->old_ran_s;
}

// Where threads come and go between samples, as many want a CPU at any moment as at the moment of a sample.
void waiting_learn(waiting_t *waiting, const census_t *census, double cpu_s, double length_s)
{
    // A thread that has just ended may have run as long as it did before. If such threads did most of the
    // work, they may have gone on for the whole pause, however long that was.
    double of_ended_s = fmax(0, waiting->ran_s - census->old_ran_s);
    if (waiting->last_cpu_s >= LEAST_CPU_S && of_ended_s > waiting->last_cpu_s / 2)
        of_ended_s = cpu_s;
    waiting->ran_s = census->ran_s;
    waiting->last_cpu_s = cpu_s;
    waiting->cpu_s *= FADING;
    waiting->demand_s *= FADING;
    if (cpu_s - census->ran_s - of_ended_s > MUCH_UNSEEN * cpu_s) {
        waiting->cpu_s += cpu_s - census->ran_s + census->new_ran_s;
        waiting->demand_s += census->new_active * length_s;
    } else {
        waiting->cpu_s += census->ran_s;
        waiting->demand_s += census->ran_s + census->waited_s;
    }
}

double waiting_total_s(const waiting_t *waiting, const census_t *census, double cpu_s)
{
    double ratio = waiting->cpu_s > 0 ? waiting->demand_s / waiting->cpu_s - 1 : 0;
    return census->waited_s + fmax(0, ratio) * fmax(0, cpu_s - census->ran_s);
}
