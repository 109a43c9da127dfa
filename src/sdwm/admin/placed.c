// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/admin/placed.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "sdwm/admin/ask.h"
#include "wire/placed.h"

static bool ask_placed(wire_placed_t *placed)
{
    answer_t answer;
    bool answered = ask(WIRE_QUERY_PLACED, 0, &answer);
    *placed = wire_get_placed(&answer.fields);
    answered &= !answer.fields.failed;
    answer_free(&answer);
    return answered;
}

void placed_print_text(void)
{
    wire_placed_t placed;
    if (!ask_placed(&placed) || placed.jobs == 0)
        return;
    char since[32] = "its start";
    struct tm local;
    if (localtime_r(&(time_t){(time_t)placed.since}, &local))
        strftime(since, sizeof since, "%Y-%m-%dT%H:%M:%S", &local);
    printf("\nDWM has placed %" PRIu64 " job%s since %s.\n", placed.jobs, placed.jobs == 1 ? "" : "s", since);
    if (placed.rated)
        printf("The nodes that it chose had a mean speed of %.0f%%, against %.0f%% for all that were free.\n",
               100 * placed.speed_sum / (double)placed.rated,
               100 * placed.free_speed_sum / (double)placed.rated);
    printf("Choosing took %.2f ms a job, and %.2f ms at most.\n",
           1e3 * placed.deciding_s / (double)placed.jobs, 1e3 * placed.longest_s);
}

// A counter needs all its digits, or its rate would move in steps.
static void print_metric(const char *name, const char *type, const char *help, double value)
{
    printf("# HELP %s %s\n# TYPE %s %s\n%s %.15g\n", name, help, name, type, name, value);
}

void placed_print_prometheus(void)
{
    wire_placed_t placed;
    if (!ask_placed(&placed))
        return;
    print_metric("dwm_jobs_placed_total", "counter", "Jobs that started on nodes which DWM chose.",
                 (double)placed.jobs);
    print_metric("dwm_jobs_rated_total", "counter", "Placed jobs for which speeds were known.",
                 (double)placed.rated);
    print_metric("dwm_placed_speed_ratio_total", "counter",
                 "Sum over rated jobs of their nodes' mean usable speed, as a share of the reference.",
                 placed.speed_sum);
    print_metric("dwm_free_speed_ratio_total", "counter",
                 "The same for all the nodes that had room for each job.", placed.free_speed_sum);
    print_metric("dwm_placement_seconds_total", "counter", "Time spent choosing the placed jobs' nodes.",
                 placed.deciding_s);
    print_metric("dwm_placement_longest_seconds", "gauge", "The longest such time for one job.",
                 placed.longest_s);
}
