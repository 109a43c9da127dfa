// SPDX-License-Identifier: MIT
// The verdicts on where a run lost time.
#include "made_run.h"

static void a_healthy_run_gets_none(void **state)
{
    run_mpi(MADE(NODE(1, 20), NODE(0.9, 20), NODE(1, 21)), 1, 3);
    assert_string_equal(judged(), "healthy");
    assert_null(strstr(render(report_print), "next time"));
    assert_contains(render(report_print_json), "\"verdict\": null");
    // It gives slower nodes less work by itself.
    run_mpi(MADE(NODE(0.25, 5), NODE(1, 20)), 0, 1);
    assert_string_equal(judged(), "healthy");
    run_mpi(MADE(NODE(0.25, 5), NODE(0.25, 5)), 0, 1);
    assert_string_equal(judged(), "healthy");
    run_plain(MADE(NODE(0.25, 5)));
    assert_string_equal(judged(), "healthy");
    report = (report_t){.elapsed_s = 10};
    assert_string_equal(judged(), "healthy");
}

static void a_short_or_broken_run_gets_none(void **state)
{
    run_mpi(MADE(NODE(0.25, 0.4), NODE(1, 0.4)), 0, 0);
    assert_string_equal(judged(), "healthy");
    one_slow_node();
    report.problem = "it broke off";
    assert_string_equal(judged(), "healthy");
}

static void a_slow_node_ends_every_format_with_what_to_do(void **state)
{
    one_slow_node();
    const char *ending =
        "dwm: n1 (speed 25%) held the other nodes up: the other ranks waited 75% of the time\n"
        "dwm: without it this would take about 30.0 s, not 80.0 s; next time try: --dwm=even -N2\n";
    const char *text = render(report_print);
    assert_string_equal(text + strlen(text) - strlen(ending), ending);
    text = render(report_print_json);
    assert_contains(text,
                    "\"cause\": \"slow_node\",\n    \"nodes\": \"n1\",\n    \"flags\": \"--dwm=even -N2\",\n"
                    "    \"flags_for\": \"job\",\n    \"predicted_s\": 30,\n");
    assert_contains(text, "\"advice\": [\n    \"n1 (speed 25%) held");
    nodes[0].name = "<n1>";
    text = render(report_print_html);
    assert_contains(text, "<div class=verdict><p><b>&#60;n1");
    assert_true(strstr(text, "class=verdict") < strstr(text, "<dl>"));
}

static void the_flags_suit_how_the_job_was_submitted(void **state)
{
    one_slow_node();
    for (int i = 0; i < 3; i++)
        used[i].ranks = used[i].cpus = nodes[i].tasks = 4;
    asked.tasks_per_node = 4;
    assert_string_equal(judged(), "slow_node: --dwm=even -N2");
    asked = (wire_job_t){.nodes = 3, .tasks = 12};
    assert_string_equal(judged(), "slow_node: --dwm=even -N2 -n8");
    asked.gpu_options = 1U << WIRE_GPUS_PER_JOB;
    used[0].gpus = used[1].gpus = used[2].gpus = 2;
    assert_string_equal(judged(), "slow_node: --dwm=even -N2 -n8 --gpus=4");
    asked = (wire_job_t){.nodes = 5};
    assert_string_equal(judged(), "slow_node: -N2 -n8");
    assert_int_equal(verdict.scope, REPORT_FOR_STEP);
    asked.nodes = 3;
    pass_over(2, "ranked lower by Weight= or power state");
    assert_string_equal(judged(), "slow_node: -N2 --nodelist=n[2-3]");
    report.placement = NULL;
    report.asked = NULL;
    assert_string_equal(judged(), "slow_node: -N2 -n8 --nodelist=n[2-3]");
}

static void a_node_stays_if_the_others_would_be_no_faster_or_lack_memory(void **state)
{
    run_mpi(MADE(NODE(0.5, 20), NODE(1, 20)), 0, 0);
    assert_string_equal(judged(), "slow_node");
    assert_true(isnan(verdict.predicted_s));
    one_slow_node();
    used[1].max_rss_bytes = 800 * MIB;
    assert_string_equal(judged(), "slow_node");
}

static void idle_faster_nodes_take_the_place_of_slow_ones(void **state)
{
    one_slow_node();
    pass_over(1, "speed 100%, about as fast as a chosen node");
    assert_string_equal(judged(), "slow_node: --dwm=even");
    one_slow_node();
    pass_over(4, "speed 100%, but the request does not fit");
    pass_over(4, "speed 10%");
    assert_string_equal(judged(), "slow_node: --dwm=even -N2");
    pass_over(1, "speed 80% to 90%, left for jobs that need it");
    assert_string_equal(judged(), "slow_node: --dwm=even");
    assert_near(verdict.predicted_s, 25, 0.1);
}

static void without_waits_it_reasons_from_speeds_and_says_so(void **state)
{
    one_slow_node();
    used[1].mpi_wait = NAN;
    assert_string_equal(judged(), "slow_node: --dwm=even -N2");
    assert_contains(verdict.finding,
                    "could not be measured, but by the nodes' speeds the other ranks waited about 75%");
    assert_true(verdict.is_from_speeds);
    assert_near(verdict.predicted_s, 30, 1);
    nodes[1].speed = nodes[1].usable = NAN;
    assert_string_equal(judged(), "healthy");
}

static void a_slow_node_with_too_few_samples_is_judged_by_the_others(void **state)
{
    one_slow_node();
    used[0].mpi_wait = used[0].least_mpi_wait = NAN;
    assert_string_equal(judged(), "slow_node: --dwm=even -N2");
    assert_false(verdict.is_from_speeds);
    run_mpi(MADE(NODE(0.25, 5), NODE(1, 20)), 0, 0);
    used[0].mpi_wait = NAN;
    assert_string_equal(judged(), "healthy");
}

static void ranks_that_wait_only_in_mpi_finalize_are_seen_to_wait(void **state)
{
    one_slow_node();
    for (int i = 0; i < 3; i++) {
        used[i].mpi_wait = used[i].least_mpi_wait = 0;
        keep_busy(i, 1, i ? 20 : 80);
        fill(used[i].series[WIRE_SERIES_MPI_WAIT], 0, INFINITY, 0);
        fill(used[i].series[WIRE_SERIES_CPU], 0, i ? 20 : 80, 1);
    }
    assert_string_equal(judged(), "slow_node: --dwm=even -N2");
    assert_near(verdict.predicted_s, 30, 1.5);
}

static void start_up_is_not_divided_among_the_ranks(void **state)
{
    run_mpi(MADE(NODE(0.25, 20), NODE(1, 20), NODE(1, 20)), 40, 0);
    used[0].mpi_s = 80;
    for (int i = 0; i < 3; i++)
        used[i].mpi_wait = used[i].least_mpi_wait = i ? 0.75 : 0;
    assert_string_equal(judged(), "slow_node: --dwm=even -N2");
    assert_near(verdict.predicted_s, 10 + 30, 0.5);
    keep_busy(0, 1, 80);
    judged();
    assert_near(verdict.predicted_s, 40 + 30, 0.5);
}

static void an_owner_is_told_from_a_slow_node(void **state)
{
    run_mpi(MADE(NODE(1, 20), {1, 20, 3}, NODE(1, 20)), 0, 0);
    assert_string_equal(judged(), "owner_load: --dwm=even -N2");
    assert_contains(verdict.finding, "local load left n2 25% of its speed, so it held the other nodes up");
    assert_near(verdict.predicted_s, 30, 0.1);
    nodes[1].load = 0;
    nodes[1].usable = 1;
    assert_string_equal(judged(), "owner_load: --dwm=even -N2 --exclude=n2");
    assert_contains(verdict.finding, "came during the run");
    pass_over(7, "speed 100%");
    assert_string_equal(judged(), "owner_load: --dwm=even --exclude=n2");
    assert_near(verdict.predicted_s, 20, 0.1);
}

static void load_on_all_nodes_calls_for_a_floor_that_they_can_meet(void **state)
{
    run_plain(MADE({0.5, 10, 1}));
    assert_string_equal(judged(), "owner_load: --dwm-min-speed=44");
    assert_near(verdict.predicted_s, 20, 0.1);
    // A floor holds only at the start.
    nodes[0].load = 0;
    nodes[0].usable = 0.5;
    assert_string_equal(judged(), "owner_load");
}

static void load_that_spare_cpus_absorb_is_no_cause(void **state)
{
    run_plain(MADE(NODE(1, 20)));
    nodes[0].load = used[0].mean_load = 8;
    used[0].cpu_s = 20;
    used[0].cpu_wait_s = 0;
    assert_string_equal(judged(), "healthy");
}

static void uneven_work_is_not_blamed_on_a_node(void **state)
{
    run_mpi(MADE(NODE(0.9, 54), NODE(1, 15), NODE(1, 15)), 0, 0);
    assert_string_equal(judged(), "uneven_work");
    assert_near(verdict.predicted_s, 28 / 0.9, 3.5);
    // Nor where the slower node has the least of it.
    run_mpi(MADE(NODE(0.5, 5), NODE(1, 40)), 0, 0);
    assert_string_equal(judged(), "uneven_work");
    assert_string_equal(verdict.nodes, "n2");
    // Nor on the network, among the ranks of one node.
    run_mpi(MADE(NODE(1, 40), NODE(1, 40)), 0, 0);
    used[0].mpi_wait = used[1].mpi_wait = 0.6;
    used[0].ranks = used[1].ranks = 4;
    assert_string_equal(judged(), "uneven_work");
}

static void ranks_that_take_turns_are_not_in_the_network(void **state)
{
    run_mpi(MADE(NODE(1, 20), NODE(1, 20)), 0, 20);
    for (int i = 0; i < 2; i++) {
        fill(used[i].series[WIRE_SERIES_MPI_WAIT], 0, 20, i);
        fill(used[i].series[WIRE_SERIES_MPI_WAIT], 20, 40, 1 - i);
    }
    assert_string_equal(judged(), "uneven_work");
    assert_contains(verdict.finding, "take turns");
}

static void time_in_the_network_gives_the_value_of_dwm_comm(void **state)
{
    run_mpi(MADE(NODE(1, 20), NODE(1, 20)), 10, 30);
    assert_string_equal(judged(), "network: --dwm-comm=60");
    strcpy(placement.policy, "thrifty");
    assert_string_equal(judged(), "network: --dwm=even --dwm-comm=60");
    strcpy(placement.policy, "fast");
    // It had the flag, and links that are six times slower than the best.
    placement.comm_permille = 50;
    placement.message_bytes = 1024;
    placement.forecast = (wire_forecast_t){950, 300, 2, "n[1-2]"};
    assert_string_equal(judged(), "network: --dwm-comm=20,1024");
    placement.comm_permille = 200;
    placement.forecast = (wire_forecast_t){800, 1200, 2, "n[1-2]"};
    assert_string_equal(judged(), "network");
}

static void messages_that_wait_for_a_cpu_are_not_the_network(void **state)
{
    run_mpi(MADE(NODE(0.25, 0.05), NODE(0.6, 0.05), NODE(0.6, 0.05)), 0, 12);
    for (int i = 0; i < 3; i++) {
        used[i].cpu_wait_s = (i ? 0.61 : 0.91) * report.elapsed_s;
        used[i].cpu_s = report.elapsed_s - used[i].cpu_wait_s;
    }
    assert_string_equal(judged(), "slow_node");
    assert_contains(verdict.finding, "the ranks on n1 had no CPU for 91% of the time");
    used[0].mean_load = 3;
    assert_string_equal(judged(), "owner_load");
}

static void the_launch_does_not_lift_a_moments_cpu_use_over_all(void **state)
{
    run_plain(MADE(NODE(1, 0.002)));
    used[0].cpu_s = 0.01;
    assert_null(strstr(render(report_print), "500%"));
    // A longer run may really have used more CPUs than it was given.
    run_plain(MADE(NODE(1, 2)));
    used[0].cpu_s = 10;
    assert_contains(render(report_print), "500% of 1 CPU used");
}

static void a_long_mpi_init_is_not_the_network(void **state)
{
    run_mpi(MADE(NODE(1, 4), NODE(1, 4)), 3, 0.2);
    assert_string_equal(judged(), "healthy");
}

static void tasks_without_mpi_are_never_made_fewer(void **state)
{
    run_plain(MADE(NODE(0.25, 20), NODE(1, 20), NODE(1, 20)));
    assert_string_equal(judged(), "slow_node");
    assert_contains(verdict.remedy, "sdwm run");
    pass_over(1, "speed 100%, left for jobs that need it");
    assert_string_equal(judged(), "slow_node: --dwm=even");
    assert_near(verdict.predicted_s, 20, 1);
    run_plain(MADE(NODE(1, 60), NODE(1, 15), NODE(1, 15)));
    assert_string_equal(judged(), "uneven_work");
    assert_contains(verdict.finding, "n[2-3] ended early, which left 50%");
    // Tasks that sleep owe nothing to speed.
    run_plain(MADE(NODE(0.25, 20), NODE(1, 20)));
    keep_busy(0, 1, 0.01);
    keep_busy(1, 1, 0.01);
    assert_string_equal(judged(), "uneven_work");
}

static void run_script(double speed, double other_speed)
{
    run_plain(MADE(NODE(speed, 10), NODE(other_speed, 0)));
    report.launcher = REPORT_BY_SCRIPT;
    nodes[0].timeline = nodes[1].timeline = NULL;
    nodes[1].tasks = 0;
    used[1] = wire_resources_unknown();
    used[1].cpus = 1;
}

static void a_script_on_a_slower_node_is_told_what_that_cost(void **state)
{
    run_script(0.25, 1);
    assert_string_equal(judged(), "slow_script_node: srun -N1 -n1");
    assert_contains(verdict.finding,
                    "worked on n1 (speed 25%), though the job has n2 (100%); that cost about 30.0 s");
    assert_near(verdict.predicted_s, 10, 0.1);
    // A starved meter learns of a long wait all at once.
    used[0].series[WIRE_SERIES_CPU_WAIT][REPORT_MAX_INTERVALS - 1] = REPORT_MAX_INTERVALS;
    assert_string_equal(judged(), "slow_script_node: srun -N1 -n1");
    used[0].series[WIRE_SERIES_CPU_WAIT][REPORT_MAX_INTERVALS - 1] = 0;
    used[0].cpus = used[1].cpus = 4;
    keep_busy(0, 4, 40);
    assert_string_equal(judged(), "slow_script_node: srun -N1 -n1 -c4");
    report.has_queue = true;
    assert_null(strstr(judged(), "srun"));
    report.has_queue = false;
    keep_busy(0, 1, 1);
    assert_string_equal(judged(), "healthy");
    run_script(1, 0.25);
    assert_string_equal(judged(), "unused_nodes: -N1");
    nodes[1].has_other_work = true;
    assert_string_equal(judged(), "healthy");
}

static void counts_of_bytes_keep_all_their_digits(void **state)
{
    run_plain(MADE(NODE(1, 20)));
    used[0].memory_bytes = 300 * MIB;
    report_round(&report, nodes, &placement);
    assert_contains(render(report_print_json), "\"memory_bytes\": 314572800,");
}

static void mpirun_is_told_how_many_ranks_will_fit(void **state)
{
    one_slow_node();
    report.launcher = REPORT_BY_MPIRUN;
    report.command = "mpirun ./program";
    judged();
    assert_null(strstr(verdict.remedy, "mpirun"));
    report.command = "mpirun -np 3 ./program";
    assert_string_equal(judged(), "slow_node: --dwm=even -N2");
    assert_contains(verdict.remedy, "; have mpirun start 2 ranks; next time try");
}

// The true time is that of the same model on the nodes that the flags keep.
static void following_a_plan_is_faster_and_as_predicted(void **state)
{
    srand48(1);
    int plans = 0;
    for (int round = 0; round < 500; round++) {
        made_t made[8];
        size_t count = 2 + lrand48() % 7;
        for (size_t i = 0; i < count; i++)
            made[i] = (made_t){0.1 + 0.9 * drand48(), 100.0 / count, lrand48() % 5 ? 0 : 1 + lrand48() % 3};
        double network_s = 10 * drand48(), busy[8];
        run_mpi(made, count, 0, network_s);
        const char *flag = strstr(judged(), "-N");
        if (!flag)
            continue;
        size_t kept = strtol(flag + 2, NULL, 10), faster;
        double true_s = INFINITY;
        for (size_t i = 0; i < count; i++)
            busy[i] = busy_s(&made[i]) * count / kept;
        for (size_t i = 0; i < count; i++) {
            for (size_t other = faster = 0; other < count; other++)
                faster += busy[other] <= busy[i];
            true_s = faster >= kept ? fmin(true_s, busy[i] + network_s) : true_s;
        }
        assert_true(true_s < report.elapsed_s);
        // Time in the network is taken for a wait for the CPU, where a node lacked that.
        assert_true(verdict.predicted_s < 1.01 * true_s && verdict.predicted_s > 0.99 * true_s - network_s);
        plans++;
    }
    assert_in_range(plans, 200, 500);
}

static void ten_thousand_nodes_and_a_verdict_fit_a_screen(void **state)
{
    static made_t made[MOST_NODES];
    for (int i = 0; i < MOST_NODES; i++)
        made[i] = (made_t){i % 10 ? 1 + i * 0.01 : 0.1, 20, 0};
    run_mpi(made, MOST_NODES, 1, 1);
    pass_over(1, "busy");
    placement.forecast = placement.runner_up = (wire_forecast_t){900, 100, 2, "n[1-2]"};
    strcpy(placement.note, "Slurm's own choice stands");
    report.name = "a name";
    report.runtime_s = 60;
    int lines = 0;
    const char *text = render(report_print);
    for (const char *next = text; *next; next++)
        lines += *next == '\n';
    assert_in_range(lines, 15, 24);
    assert_contains(text, "held the other nodes up");
    // A list that was cut short is no flag.
    assert_string_equal(judged(), "slow_node");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_healthy_run_gets_none),
        cmocka_unit_test(a_short_or_broken_run_gets_none),
        cmocka_unit_test(a_slow_node_ends_every_format_with_what_to_do),
        cmocka_unit_test(the_flags_suit_how_the_job_was_submitted),
        cmocka_unit_test(a_node_stays_if_the_others_would_be_no_faster_or_lack_memory),
        cmocka_unit_test(idle_faster_nodes_take_the_place_of_slow_ones),
        cmocka_unit_test(without_waits_it_reasons_from_speeds_and_says_so),
        cmocka_unit_test(a_slow_node_with_too_few_samples_is_judged_by_the_others),
        cmocka_unit_test(ranks_that_wait_only_in_mpi_finalize_are_seen_to_wait),
        cmocka_unit_test(start_up_is_not_divided_among_the_ranks),
        cmocka_unit_test(an_owner_is_told_from_a_slow_node),
        cmocka_unit_test(load_on_all_nodes_calls_for_a_floor_that_they_can_meet),
        cmocka_unit_test(load_that_spare_cpus_absorb_is_no_cause),
        cmocka_unit_test(uneven_work_is_not_blamed_on_a_node),
        cmocka_unit_test(ranks_that_take_turns_are_not_in_the_network),
        cmocka_unit_test(time_in_the_network_gives_the_value_of_dwm_comm),
        cmocka_unit_test(messages_that_wait_for_a_cpu_are_not_the_network),
        cmocka_unit_test(the_launch_does_not_lift_a_moments_cpu_use_over_all),
        cmocka_unit_test(a_long_mpi_init_is_not_the_network),
        cmocka_unit_test(tasks_without_mpi_are_never_made_fewer),
        cmocka_unit_test(a_script_on_a_slower_node_is_told_what_that_cost),
        cmocka_unit_test(counts_of_bytes_keep_all_their_digits),
        cmocka_unit_test(mpirun_is_told_how_many_ranks_will_fit),
        cmocka_unit_test(following_a_plan_is_faster_and_as_predicted),
        cmocka_unit_test(ten_thousand_nodes_and_a_verdict_fit_a_screen),
    };
    int failures = cmocka_run_group_tests_name("slow hardware", tests, NULL, NULL);
    return failures + cmocka_run_group_tests_name("CPU quotas", tests, use_quotas, NULL);
}
