// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm bench: the agent's benchmark, by hand. The result is shown and not kept.
#include <errno.h>
#include <math.h>
#include <string.h>

#include "common/clock.h"
#include "probe/child.h"
#include "probe/kernels.h"
#include "probe/load.h"
#include "report/json.h"
#include "sdwm/admin/admin.h"
#include "sdwm/admin/bench_gpus.h"

typedef struct {
    probe_layout_t layout;
    probe_result_t run;
    probe_look_t beside;
    bench_gpus_t gpus;
} result_t;

static bool measure(result_t *result)
{
    probe_child_t child;
    probe_load_t *load = probe_load_create();
    bool done = load && probe_layout_here(&result->layout);
    bool had_job = done && probe_load_look(load, clock_now_s()).has_job;
    done = done && probe_child_start_bench(&child, &result->layout, false);
    if (done) {
        while (probe_child_read(&child))
            continue;
        result->beside = probe_load_look(load, clock_now_s());
        result->beside.has_job |= had_job;
        errno = probe_child_finish_bench(&child, &result->run);
        done = !errno;
    }
    if (done)
        bench_gpus_measure(&result->gpus, load);
    probe_load_destroy(load);
    return done;
}

static void print_json(const result_t *result)
{
    json_object *document = report_json_begin();
    report_json_figure(document, "speed", result->run.speed[WIRE_PROFILE_MIXED]);
    report_json_speeds(document, result->run.speed);
    report_json_figure(document, "load", result->beside.load);
    report_json_count(document, "cores", result->layout.core_count);
    report_json_text(document, "vectors", probe_vector_name());
    report_json_text(document, "hardware", result->layout.fingerprint);
    bench_gpus_add_json(&result->gpus, document);
    report_json_end(document, stdout);
}

static void print_text(const result_t *result)
{
    printf("%s\nScore of one core with %u busy (scale version %d):\n", result->layout.fingerprint,
           result->layout.core_count, WIRE_SCALE_VERSION);
    for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++)
        printf("  %-7s %.3f\n", wire_profile_name(profile), result->run.speed[profile]);
    bench_gpus_print(&result->gpus);
}

int sdwm_bench(int argc, char **argv)
{
    bool json = false;
    int status = admin_parse_options(argc, argv, BENCH_HELP, &json, 0);
    if (status >= 0)
        return status;
    result_t result = {0};
    bool done = measure(&result);
    if (!done)
        fprintf(stderr, "sdwm: the benchmark failed: %s\n", strerror(errno));
    else
        (json ? print_json : print_text)(&result);
    if (done && result.beside.load > PROBE_QUIET_SHARE * result.layout.cpus)
        fprintf(stderr, "sdwm: %.1f CPUs of other work ran meanwhile, so the scores may be too low\n",
                result.beside.load);
    if (done && result.beside.has_job)
        fputs("sdwm: a Slurm job is on this node, so the scores may be too low\n", stderr);
    if (done && result.run.share < PROBE_STARVED_BELOW)
        fprintf(stderr,
                "sdwm: the benchmark got only %.0f%% of the CPU time; the scores are scaled up to make up "
                "for that\n",
                100 * result.run.share);
    probe_layout_free(&result.layout);
    return !done;
}
