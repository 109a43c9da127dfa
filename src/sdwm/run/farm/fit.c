// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/fit.h"

#include <math.h>
#include <sys/param.h>

#include "common/clock.h"
#include "sdwm/client/common.h"

fit_t fit_begin(void)
{
    return (fit_t){sdwm_need(capacity_create()), INFINITY};
}

void fit_add_node(fit_t *fit, const run_node_t *node)
{
    uint32_t gpus = MIN(node->size.gpu_parts / NEEDS_WHOLE_GPU, NEEDS_MOST_GPUS);
    capacity_task_t share = {.reach = gpuset_range(0, gpus)};
    capacity_node_t size = {.speed = 1,
                            .end_s = node->size.time_s ? clock_now_s() + node->size.time_s : INFINITY,
                            .cpus = MIN(MAX(node->size.cpus, 1), NEEDS_MOST_CPUS),
                            .mem_mib = node->size.mem_mib,
                            .gpus = gpus,
                            .tasks = 1,
                            .task_cpus = 1,
                            .shares = &share};
    if (!capacity_add_node(fit->sizes, &size))
        sdwm_die("out of memory");
}

void fit_set_closed(fit_t *fit, uint32_t node, bool is_closed)
{
    capacity_set_open(fit->sizes, node, !is_closed);
}

static double latest_end_s(fit_t *fit, needs_t needs)
{
    return capacity_latest_end_s(fit->sizes, &(capacity_request_t){.needs = needs});
}

double fit_latest_start_s(fit_t *fit, needs_t needs)
{
    double end_s = latest_end_s(fit, needs);
    if (needs.time_s == 0)
        return end_s > -INFINITY ? INFINITY : end_s;
    return fmin(end_s, fit->end_s) - needs.time_s;
}

bool fit_suits_node(fit_t *fit, needs_t needs, uint32_t node)
{
    return capacity_has_room(fit->sizes, &(capacity_request_t){.needs = needs}, node, clock_now_s());
}

const char *fit_explain(fit_t *fit, needs_t needs)
{
    static char text[3 * NEEDS_TEXT_BYTES];
    char asked[NEEDS_TEXT_BYTES], left[NEEDS_TEXT_BYTES];
    if (capacity_misfit(fit->sizes, needs, text, sizeof text))
        return text;
    double end_s = latest_end_s(fit, needs);
    snprintf(text, sizeof text, "it may take %s, and %s %s left", needs_describe_time(needs.time_s, asked),
             end_s < fit->end_s ? "the lent nodes that are large enough for it have" : "the job has",
             needs_describe_time(fmin(end_s, fit->end_s) - clock_now_s(), left));
    return text;
}
