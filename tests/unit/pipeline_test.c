// SPDX-License-Identifier: GPL-2.0-or-later
// How near the queue's planner brings a simulated pipeline to its lower bound. With DWM_TEST_VERBOSE it
// prints the ratios.
#include "planner_rig.h"

enum {
    SAMPLES = 200,
    STAGES = 3,
    SEEDS = 5,
    SUBMITTED = 0, // in place of make's -j
    ALL_AT_ONCE = SAMPLES,
};

static const double TARGET = 1.15;
static const struct {
    const char *program;
    uint32_t cpus;
    double work_s;
} STAGE[STAGES] = {{"trim", 1, 0.03}, {"align", 2, 0.1}, {"count", 1, 0.04}};
static const double MERGE_S = 0.3;

static const planner_node_t THROTTLED[] = {{0.4, 2, .quota_cpus = 1},
                                           {0.2, 2, .quota_cpus = 1},
                                           {0.1, 2, .quota_cpus = 1},
                                           {0.1, 2, .quota_cpus = 1}};
static const planner_node_t SLOW_CORES[] = {
    {0.4, .cpus = 2}, {0.2, .cpus = 2}, {0.1, .cpus = 2}, {0.1, .cpus = 2}};

typedef struct {
    const planner_node_t *nodes;
    uint32_t jobs;  // of make
    double sigma;   // of the logarithm of the samples' sizes
    bool has_times; // each command has a -t in proportion to its size
} setting_t;

typedef struct {
    setting_t setting;
    double work_s[SAMPLES][STAGES];
    // As make has them.
    uint32_t next_stage[SAMPLES], last_id[SAMPLES];
    uint32_t cursor, out;
    bool has_merged;
} pipeline_t;

static double normal(unsigned short state[3])
{
    double radius = sqrt(-2 * log(1 - erand48(state)));
    return radius * cos(2 * M_PI * erand48(state));
}

// Returns the lower bound. The stages of a sample are of like size, but not the same.
static double draw(pipeline_t *pipeline, unsigned short seed)
{
    unsigned short state[3] = {seed, 7, seed};
    const planner_node_t *nodes = pipeline->setting.nodes;
    double all_s = MERGE_S, longest_s = 0, power = 0;
    for (int sample = 0; sample < SAMPLES; sample++) {
        double size = exp(pipeline->setting.sigma * normal(state)), chain_s = MERGE_S;
        for (int stage = 0; stage < STAGES; stage++) {
            double work_s = STAGE[stage].work_s * size * exp(0.2 * normal(state));
            all_s += pipeline->work_s[sample][stage] = work_s;
            chain_s += work_s / fmin(STAGE[stage].cpus, rig_paid_cpus(nodes));
        }
        longest_s = fmax(longest_s, chain_s);
    }
    for (int id = 0; id < 4; id++)
        power += nodes[id].speed * rig_paid_cpus(&nodes[id]);
    return fmax(all_s / power, longest_s / nodes->speed);
}

static void add_stage(rig_t *rig, int sample)
{
    pipeline_t *pipeline = rig->owner;
    uint32_t stage = pipeline->next_stage[sample]++;
    char text[64];
    snprintf(text, sizeof text, "./%s s%d.in >s%d.out", STAGE[stage].program, sample, sample);
    double work_s = pipeline->work_s[sample][stage];
    job_t job = {{STAGE[stage].cpus, .time_s = pipeline->setting.has_times ? 5 + 300 * work_s : 0},
                 .work_s = work_s};
    bool is_made = pipeline->setting.jobs != SUBMITTED;
    pipeline->last_id[sample] = rig_add(rig, job,
                                        (planner_command_t){.text = text,
                                                            .is_awaited = is_made,
                                                            .after = &pipeline->last_id[sample],
                                                            .after_count = !is_made && stage > 0});
}

static void submit(rig_t *rig)
{
    pipeline_t *pipeline = rig->owner;
    for (int sample = 0; sample < SAMPLES; sample++)
        for (int stage = 0; stage < STAGES; stage++)
            add_stage(rig, sample);
    rig_add(rig, (job_t){.work_s = MERGE_S},
            (planner_command_t){.text = "./merge", .after = pipeline->last_id, .after_count = SAMPLES});
}

// make walks its targets round and round, and starts those that are ready while it has jobs to spare.
static void make(rig_t *rig, uint32_t ended)
{
    pipeline_t *pipeline = rig->owner;
    for (int seen = 0; seen < SAMPLES && rig->count - rig->ended < pipeline->setting.jobs; seen++) {
        int sample = pipeline->cursor++ % SAMPLES;
        uint32_t last = pipeline->last_id[sample];
        if (pipeline->next_stage[sample] < STAGES && (!last || rig->jobs[last].has_ended))
            add_stage(rig, sample);
    }
    if (rig->ended == SAMPLES * STAGES && rig->count == rig->ended)
        rig_add(rig, (job_t){.work_s = MERGE_S}, (planner_command_t){.text = "./merge", .is_awaited = true});
}

static double ratio_of(setting_t setting, unsigned short seed)
{
    pipeline_t pipeline = {.setting = setting};
    double bound_s = draw(&pipeline, seed);
    rig_t rig;
    rig_open(&rig, setting.nodes, 4);
    rig.owner = &pipeline;
    if (setting.jobs == SUBMITTED) {
        submit(&rig);
    } else {
        rig.on_end = make;
        make(&rig, 0);
    }
    double ratio = rig_run(&rig) / bound_s;
    assert_int_equal(rig.count, SAMPLES * STAGES + 1);
    assert_true(ratio >= 1);
    rig_close(&rig);
    return ratio;
}

static void assert_meets_target(setting_t setting)
{
    double sum = 0, worst = 0;
    for (int seed = 1; seed <= SEEDS; seed++) {
        double ratio = ratio_of(setting, seed);
        sum += ratio;
        worst = fmax(worst, ratio);
    }
    if (getenv("DWM_TEST_VERBOSE"))
        printf("%-10s -j%-3u sigma %.1f %-5s mean %.3f worst %.3f\n",
               setting.nodes == THROTTLED ? "throttled" : "slow cores", setting.jobs, setting.sigma,
               setting.has_times ? "-t" : "", sum / SEEDS, worst);
    assert_true(sum / SEEDS <= TARGET);
}

static void assert_all_meet_target(uint32_t jobs)
{
    for (int variant = 0; variant < 8; variant++)
        assert_meets_target(
            (setting_t){variant & 4 ? SLOW_CORES : THROTTLED, jobs, variant & 2 ? 1 : 0.5, variant & 1});
}

static void a_submitted_pipeline_is_near_its_bound(void **state)
{
    assert_all_meet_target(SUBMITTED);
}

static void so_is_one_whose_ready_commands_all_come_from_make(void **state)
{
    assert_all_meet_target(ALL_AT_ONCE);
}

static void so_is_one_of_which_make_shows_only_a_few_commands(void **state)
{
    assert_all_meet_target(32);
    assert_all_meet_target(8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_submitted_pipeline_is_near_its_bound),
        cmocka_unit_test(so_is_one_whose_ready_commands_all_come_from_make),
        cmocka_unit_test(so_is_one_of_which_make_shows_only_a_few_commands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
