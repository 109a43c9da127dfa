// SPDX-License-Identifier: GPL-2.0-or-later
// In srun: finds the step's policy and the figures of its job's nodes, and lets src/place make its offers.
#include "steps.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/clock.h"
#include "conf/conf.h"
#include "conf/site.h"
#include "spank_dwm.h"
#include "step_request.h"
#include "wire/job.h"
#include "wire/placement.h"
#include "wire/query.h"

// A firewall must not hold a step up. An answer takes long only if slurmctld would keep the step waiting too.
static const double CONNECT_TIMEOUT_S = 0.1, ANSWER_TIMEOUT_S = 1;
// Slurm mostly frees a step within a few milliseconds. A slow epilog is not waited for.
static const double RELEASE_TIMEOUT_S = 0.4;
enum {
    FIRST_PAUSE_US = 2500
};

static place_request_t flags;
static bool has_flags, is_inside_job, is_unanswered;
static struct {
    pid_t srun;
    uint32_t job;
} placed;

typedef struct {
    step_request_t *request;
    uint32_t job;
    wire_job_nodes_t nodes;
    place_step_t step;
} placing_t;

static const char *profile_of_flags(void)
{
    if (flags.measure == PLACE_BY_REQUEST)
        return "";
    return flags.measure == PLACE_BY_GPU ? PLACE_GPU_PROFILE : wire_profile_name(flags.profile);
}

// Free the answer's bytes in any case.
static bool ask(wire_query_t kind, uint32_t job, double timeout_s, wire_answer_t *answer)
{
    conf_t conf;
    conf_load(&conf, NULL);
    const char *error = "there is no controller";
    int fd = -1;
    for (uint32_t i = 0; fd < 0 && i < slurm_conf.control_cnt; i++)
        fd = wire_query_connect(slurm_conf.control_addr[i], conf.port, CONNECT_TIMEOUT_S, timeout_s, &error);
    conf_free(&conf);
    wire_auth_t auth = site_auth();
    *answer = (wire_answer_t){0};
    if (fd >= 0 &&
        wire_query_ask(fd, &auth, &(wire_question_t){kind, job, profile_of_flags(), getpid()}, answer))
        return true;
    slurm_verbose("dwm: no answer from select/dwm: %s", fd < 0 ? error : answer->error);
    is_unanswered = true;
    return false;
}

// The nodes' present load, and the CPUs that other steps hold.
static bool ask_for_nodes(uint32_t job, wire_job_nodes_t *nodes)
{
    wire_answer_t answer;
    bool answered = ask(WIRE_QUERY_JOB_NODES, job, ANSWER_TIMEOUT_S, &answer) &&
                    wire_job_nodes_decode(wire_get_string(&answer.fields), job, nodes);
    wire_writer_free(&answer.bytes);
    return answered;
}

// srun can exit a moment before Slurm has freed its step's CPUs. A script's next step would then find the
// best node full, and spend its whole run on a slower one.
static void await_release(void)
{
    double end_s = clock_now_s() + RELEASE_TIMEOUT_S;
    bool is_held = getpid() == placed.srun && !is_unanswered;
    for (useconds_t pause_us = FIRST_PAUSE_US; is_held && clock_now_s() + pause_us / 1e6 < end_s;
         pause_us *= 2) {
        usleep(pause_us);
        wire_answer_t answer;
        is_held = ask(WIRE_QUERY_STEP_RUNS, placed.job, RELEASE_TIMEOUT_S / 2, &answer) &&
                  wire_get_u8(&answer.fields);
        wire_writer_free(&answer.bytes);
    }
}

// A step that holds only its tasks' CPUs would, by filling a fast node, keep later steps off it. So it must
// be the job's main one.
static bool leaves_room_as_slurm_would(const placing_t *placing)
{
    wire_job_t job;
    return placing->step.takes_whole_nodes ||
           (wire_job_find(placing->job, &job) && job.tasks && placing->step.tasks >= job.tasks);
}

// Takes over `nodes`. Returns whether there is anything to choose.
static bool describe(placing_t *placing, wire_job_nodes_t nodes)
{
    place_step_t *step = &placing->step;
    wire_job_nodes_free(&placing->nodes);
    free(step->nodes);
    placing->nodes = nodes;
    step->nodes = calloc(nodes.count, sizeof *step->nodes);
    if (!step->nodes || !step_request_describe(placing->request, step))
        return false;
    // An OpenMP program uses these CPUs whether or not it asks for them.
    const char *threads = getenv("OMP_NUM_THREADS");
    bool has_more_threads = threads && strtoul(threads, NULL, 10) > step->cpus_per_task;
    step->may_shift_tasks &= has_flags && !has_more_threads && leaves_room_as_slurm_would(placing);
    return place_step_has_choice(step);
}

// Without the controller's answer, the figures of the job's start will do, but only at the first attempt: a
// step that has had to wait would try full nodes again each time that it is woken.
static bool find_figures(placing_t *placing)
{
    static bool has_waited;
    bool is_first = !has_waited;
    has_waited = true;
    wire_job_nodes_t nodes;
    bool is_known = wire_job_nodes_decode(getenv(WIRE_JOB_NODES_ENV), placing->job, &nodes);
    if (is_unanswered) {
        wire_job_nodes_free(&nodes);
        return false;
    }
    if (is_known && !describe(placing, nodes))
        return false;
    return ask_for_nodes(placing->job, &nodes) ? describe(placing, nodes) : is_known && is_first;
}

static bool try_offer(void *context)
{
    placing_t *placing = context;
    return step_request_try(placing->request, &placing->step);
}

static bool place(step_request_t *request, uint32_t job)
{
    wire_placement_t placement;
    bool was_placed = wire_placement_decode(getenv(WIRE_PLACEMENT_ENV), &placement) && placement.job == job;
    if (!was_placed && !settings_has_own_flag())
        return false;
    placing_t placing = {.request = request, .job = job};
    placing.step =
        (place_step_t){.policy = has_flags ? flags.policy : place_policy_named(placement.policy),
                       .least_speed = was_placed ? flags.min_speed_permille / 1e3 * placement.reference : 0,
                       .job = &placing.nodes,
                       .try = try_offer,
                       .context = &placing};
    bool is_answered = find_figures(&placing) && place_step(&placing.step);
    if (is_inside_job && !placed.srun && place_step_nodes_differ(&placing.nodes) &&
        atexit(await_release) == 0) {
        placed.srun = getpid();
        placed.job = job;
    }
    wire_job_nodes_free(&placing.nodes);
    free(placing.step.nodes);
    return is_answered;
}

void steps_init_post_opt(spank_t spank)
{
    char text[PLACE_REQUEST_MAX_TEXT];
    has_flags = spank_job_control_getenv(spank, PLACE_REQUEST_ENV, text, sizeof text) == ESPANK_SUCCESS &&
                place_request_decode(text, &flags);
    is_inside_job = getenv("SLURM_JOB_ID");
    bool is_wanted = has_flags ? flags.policy != PLACE_OFF : getenv(WIRE_JOB_NODES_ENV) != NULL;
    if (is_wanted && !step_request_intercept(place))
        slurm_verbose(
            "dwm: Slurm places this step, since this srun does not call libslurm as a shared library");
}
