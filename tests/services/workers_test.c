// SPDX-License-Identifier: GPL-2.0-or-later
// The test uses the workers as a service would, and listens to them as one.
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fake_workers.h"

static struct {
    bool is_waiting;
    unsigned readies, losses, silences;
    workers_loss_t loss;
    char text[WIRE_TEXT_BYTES], failure[WIRE_TEXT_BYTES];
} user;

static void on_ready(void *unused)
{
    user.readies++;
}

static void on_failure(void *unused, const char *reason)
{
    snprintf(user.failure, sizeof user.failure, "%s", reason);
}

static void on_loss(void *unused, const workers_loss_t *loss)
{
    user.losses++;
    user.loss = *loss;
    snprintf(user.text, sizeof user.text, "%s", loss->text);
}

static void on_silence(void *unused, uint32_t node, uint32_t task, const char *text)
{
    user.silences++;
    snprintf(user.text, sizeof user.text, "%s", text);
}

static bool is_waiting(const void *unused)
{
    return user.is_waiting;
}

static workers_t *workers(void)
{
    return fake_services()->workers;
}

static void open_step(launch_starter_t starter)
{
    static const workers_user_t functions = {on_ready, on_failure, on_loss, on_silence, is_waiting};
    OPEN(2, 2, .starter = starter);
    memset(&user, 0, sizeof user);
    workers_add_user(workers(), &functions, NULL);
}

static void open_in_use(workers_lifetime_t lifetime)
{
    open_step(LAUNCH_BY_PLUGIN);
    workers_come(lifetime);
    assert_true(workers_take(workers()));
}

static void release(bool has_failed)
{
    workers_release(workers(), has_failed);
    fake_settle();
}

static void none_is_enrolled_until_all_have_come(void **state)
{
    open_step(LAUNCH_BY_PLUGIN);
    for (uint32_t rank = 0; rank < 4; rank++) {
        assert_false(workers_take(workers()));
        worker_come(rank, WORKERS_FOR_JOB);
        assert_int_equal(HEAR(worker[rank], worker_welcome)->silence_ticks, FAKE_SILENCE_TICKS);
    }
    assert_int_equal(user.readies, 1);
    assert_int_equal(workers_count(workers()), 4);
    assert_true(workers_have(workers(), 1, 1));
    assert_false(workers_have(workers(), 1, 2));
}

static void the_root_listens_and_rings_at_the_first_worker(void **state)
{
    open_step(LAUNCH_BY_PLUGIN);
    worker_come(2, WORKERS_FOR_JOB);
    assert_string_equal(fake_outside.listened, "name");
    assert_string_equal(fake_outside.rung, "name" WORKERS_BELL_SUFFIX);
}

static void a_client_may_find_the_root_before_it_rings(void **state)
{
    open_step(LAUNCH_BY_PLUGIN);
    fake_outside.is_found_at_once = true;
    workers_come(WORKERS_FOR_JOB);
    assert_string_equal(user.failure, "");
    assert_int_equal(user.readies, 1);
}

static void a_second_set_for_one_job_is_sent_away(void **state)
{
    open_step(LAUNCH_BY_PLUGIN);
    fake_outside.listen_error = EADDRINUSE;
    workers_come(WORKERS_FOR_JOB);
    assert_contains(user.failure, "other brokers serve this job");
    for (uint32_t rank = 0; rank < 4; rank++)
        assert_true(HEAR(worker[rank], worker_dismiss)->has_failed);
}

static void a_root_on_another_host_than_sdwm_says_where_to_start_it(void **state)
{
    open_step(LAUNCH_BY_TASK);
    fake_outside.bell_error = ECONNREFUSED;
    worker_come(0, WORKERS_FOR_JOB);
    assert_contains(user.failure, "start it on the job's first node");
    assert_string_equal(fake_outside.listened, "");
}

static void tasks_that_have_exited_and_lost_nodes_are_not_awaited(void **state)
{
    open_step(LAUNCH_BY_PLUGIN);
    worker_come(0, WORKERS_FOR_STEP);
    worker_come(2, WORKERS_FOR_STEP);
    fake_exit(3);
    fake_lose(1, true);
    assert_int_equal(user.readies, 0);
    fake_exit(1);
    assert_int_equal(workers_count(workers()), 1);
    assert_int_equal(user.losses, 0);
}

static void a_worker_that_dies_while_it_waits_counts_once(void **state)
{
    for (int exits_first = 0; exits_first < 2; exits_first++) {
        open_step(LAUNCH_BY_PLUGIN);
        for (uint32_t rank = 0; rank < 3; rank++)
            worker_come(rank, WORKERS_FOR_STEP);
        if (exits_first)
            fake_exit(1);
        fake_hang_up(worker[1]);
        if (!exits_first)
            fake_exit(1);
        assert_int_equal(user.readies, 0);
        worker_come(3, WORKERS_FOR_STEP);
        assert_int_equal(workers_count(workers()), 3);
    }
}

static void a_waiting_client_hears_that_all_workers_have_ended(void **state)
{
    open_step(LAUNCH_BY_PLUGIN);
    user.is_waiting = true;
    worker_come(0, WORKERS_FOR_CLIENT);
    fake_hang_up(worker[0]);
    for (uint32_t rank = 0; rank < 4; rank++)
        fake_exit(rank);
    assert_contains(user.failure, "all workers ended");
}

static void a_node_without_a_broker_fails_those_that_wait(void **state)
{
    open_step(LAUNCH_BY_PLUGIN);
    worker_come(0, WORKERS_FOR_JOB);
    fake_trouble("only 1 of 2 nodes have a broker");
    assert_contains(user.failure, "only 1 of 2");
    assert_true(HEAR(worker[0], worker_dismiss)->has_failed);
    bool has_failed;
    fake_end(&has_failed);
    assert_true(has_failed);
}

static void a_steps_workers_serve_one_client_and_can_then_come_again(void **state)
{
    open_in_use(WORKERS_FOR_STEP);
    assert_false(workers_take(workers()));
    release(true);
    assert_true(HEAR(worker[3], worker_dismiss)->has_failed);
    assert_true(fake_is_cut(worker[3]));
    assert_false(fake_node_is_busy(1));
    workers_come(WORKERS_FOR_STEP);
    assert_true(workers_take(workers()));
    release(false);
    assert_false(HEAR(worker[3], worker_dismiss)->has_failed);
}

static void a_steps_workers_do_not_wait_for_a_rank_0_that_has_exited(void **state)
{
    open_step(LAUNCH_BY_PLUGIN);
    worker_come(3, WORKERS_FOR_STEP);
    fake_exit(0);
    worker_come(2, WORKERS_FOR_STEP);
    assert_true(HEAR(worker[3], worker_dismiss)->has_failed);
    assert_true(HEAR(worker[2], worker_dismiss)->has_failed);
}

static void a_clients_workers_end_with_it(void **state)
{
    open_in_use(WORKERS_FOR_CLIENT);
    release(false);
    assert_false(HEAR(worker[0], worker_dismiss)->has_failed);
    assert_true(workers_are_closed(workers()));
    assert_string_equal(fake_outside.listened, "");
}

static void a_jobs_workers_stay_and_cost_nothing_while_idle(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_JOB, 2, 2, .is_shared = true);
    assert_true(workers_take(workers()) && workers_take(workers()));
    fake_pass(30);
    assert_true(fake_outside.refreshes > 0);
    release(true);
    release(false);
    fake_pass(1);
    assert_int_equal(fake_timers(), 0);
    assert_int_equal(workers_count(workers()), 4);
    assert_null(TAKE(worker[0], worker_dismiss));
}

static void after_a_death_a_jobs_workers_end_once_nobody_uses_them(void **state)
{
    open_in_use(WORKERS_FOR_JOB);
    fake_hang_up(worker[3]);
    assert_string_equal(user.text, "rank 3 on n1 died");
    assert_true(user.loss.node == 1 && user.loss.task == 1 && !user.loss.is_of_node);
    assert_null(TAKE(worker[0], worker_dismiss));
    release(false);
    assert_false(HEAR(worker[0], worker_dismiss)->has_failed);
    assert_string_equal(fake_outside.listened, "");
}

static void after_a_silent_nodes_loss_a_jobs_workers_stay(void **state)
{
    open_in_use(WORKERS_FOR_JOB);
    fake_lose(1, true);
    assert_true(user.losses == 1 && user.loss.is_of_node);
    release(false);
    assert_false(workers_are_closed(workers()));
    assert_int_equal(workers_count(workers()), 2);
}

static void a_worker_that_quits_is_lost_once_with_its_signal(void **state)
{
    open_in_use(WORKERS_FOR_STEP);
    SAY(worker[1], worker_gone, .task = 99, .signal = SIGTERM);
    fake_hang_up(worker[1]);
    assert_int_equal(user.losses, 1);
    assert_true(user.loss.task == 1 && user.loss.signal == SIGTERM);
}

static void a_worker_that_attaches_twice_is_lost(void **state)
{
    open_in_use(WORKERS_FOR_JOB);
    SAY(worker[1], worker_attach, .lifetime = WORKERS_FOR_JOB);
    assert_true(fake_is_cut(worker[1]));
    assert_int_equal(workers_count(workers()), 3);
}

static void a_stuck_worker_is_named_once_and_awaited(void **state)
{
    open_in_use(WORKERS_FOR_JOB);
    fake_pass(4 * FAKE_SILENCE_TICKS);
    assert_int_equal(user.silences, 0);
    link_pause(worker[2], true);
    fake_pass(4 * FAKE_SILENCE_TICKS);
    assert_int_equal(user.silences, 1);
    assert_contains(user.text, "rank 2 on n1 has not answered for 5 s");
    assert_int_equal(workers_count(workers()), 4);
}

static void a_stopped_worker_is_killed(void **state)
{
    open_in_use(WORKERS_FOR_JOB);
    int status;
    pid_t child = fake_outside.task_pid = fork();
    if (child == 0)
        _exit(raise(SIGSTOP));
    assert_true(child > 0 && waitpid(child, &status, WUNTRACED) == child);
    link_pause(worker[2], true);
    fake_pass(FAKE_SILENCE_TICKS + 2);
    kill(child, SIGCONT);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    assert_contains(user.text, "so it is killed");
}

static void the_roots_loss_ends_the_workers_and_refuses_later_ones(void **state)
{
    OPEN(1, 2, .halves = FAKE_NODES_ALONE);
    worker_come(0, WORKERS_FOR_JOB);
    fake_lose_root(0, "the root has gone");
    worker_come(1, WORKERS_FOR_JOB);
    for (uint32_t rank = 0; rank < 2; rank++) {
        assert_string_equal(HEAR(worker[rank], refusal)->reason, "the root has gone");
        assert_true(fake_is_cut(worker[rank]));
    }
    assert_false(fake_node_is_busy(0));
}

static void the_root_refuses_news_of_a_task_that_does_not_exist(void **state)
{
    const message_t messages[] = {MSG(worker_attach, .task = 2), MSG(worker_gone, .task = 2),
                                  MSG(worker_silence, .task = 2)};
    for (size_t i = 0; i < sizeof messages / sizeof *messages; i++) {
        OPEN(1, 2, .halves = FAKE_ROOT_ALONE);
        fake_say(fake_nodes_end(0), messages[i]);
        assert_true(fake_is_cut(fake_nodes_end(0)));
    }
}

static void an_unknown_lifetime_costs_the_task_and_not_its_node(void **state)
{
    open_step(LAUNCH_BY_PLUGIN);
    worker_come(0, WORKERS_FOR_JOB + 1);
    assert_true(fake_is_cut(worker[0]));
    assert_int_equal(root_member(fake_root(), 0)->state, MEMBER_PRESENT);
}

static void a_worker_that_dies_while_it_waits_is_not_awaited_though_no_exit_is_told(void **state)
{
    open_step(LAUNCH_BY_TASK);
    for (uint32_t rank = 0; rank < 3; rank++)
        worker_come(rank, WORKERS_FOR_JOB);
    fake_hang_up(worker[1]);
    worker_come(3, WORKERS_FOR_JOB);
    assert_int_equal(user.readies, 1);
    assert_int_equal(workers_count(workers()), 3);
}

static void a_jobs_root_whose_workers_have_all_ended_takes_no_client(void **state)
{
    open_step(LAUNCH_BY_PLUGIN);
    worker_come(0, WORKERS_FOR_JOB);
    fake_hang_up(worker[0]);
    for (uint32_t rank = 0; rank < 4; rank++)
        fake_exit(rank);
    assert_true(fake_is_cut(client_open((run_open_t){0}).link));
    assert_string_equal(fake_outside.listened, "");
}

static void a_late_dismissal_spares_the_tasks_next_worker(void **state)
{
    open_in_use(WORKERS_FOR_STEP);
    link_pause(fake_nodes_end(1), true);
    release(false);
    SAY(worker[3], worker_gone, .signal = SIGINT);
    worker_come(3, WORKERS_FOR_STEP);
    link_pause(fake_nodes_end(1), false);
    fake_settle();
    assert_null(TAKE(worker[3], worker_dismiss));
    for (uint32_t rank = 0; rank < 3; rank++)
        worker_come(rank, WORKERS_FOR_STEP);
    assert_int_equal(workers_count(workers()), 4);
}

static void one_that_never_attaches_is_given_up_after_a_while(void **state)
{
    open_step(LAUNCH_BY_TASK);
    for (uint32_t rank = 0; rank < 3; rank++)
        worker_come(rank, WORKERS_FOR_JOB);
    fake_pass(2 * FAKE_SILENCE_TICKS);
    assert_int_equal(user.readies, 0);
    fake_pass(3 * FAKE_SILENCE_TICKS);
    assert_int_equal(user.readies, 1);
    assert_int_equal(workers_count(workers()), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(none_is_enrolled_until_all_have_come),
        cmocka_unit_test(the_root_listens_and_rings_at_the_first_worker),
        cmocka_unit_test(a_client_may_find_the_root_before_it_rings),
        cmocka_unit_test(a_second_set_for_one_job_is_sent_away),
        cmocka_unit_test(a_root_on_another_host_than_sdwm_says_where_to_start_it),
        cmocka_unit_test(tasks_that_have_exited_and_lost_nodes_are_not_awaited),
        cmocka_unit_test(a_worker_that_dies_while_it_waits_counts_once),
        cmocka_unit_test(a_waiting_client_hears_that_all_workers_have_ended),
        cmocka_unit_test(a_node_without_a_broker_fails_those_that_wait),
        cmocka_unit_test(a_steps_workers_serve_one_client_and_can_then_come_again),
        cmocka_unit_test(a_steps_workers_do_not_wait_for_a_rank_0_that_has_exited),
        cmocka_unit_test(a_clients_workers_end_with_it),
        cmocka_unit_test(a_jobs_workers_stay_and_cost_nothing_while_idle),
        cmocka_unit_test(after_a_death_a_jobs_workers_end_once_nobody_uses_them),
        cmocka_unit_test(after_a_silent_nodes_loss_a_jobs_workers_stay),
        cmocka_unit_test(a_worker_that_quits_is_lost_once_with_its_signal),
        cmocka_unit_test(a_worker_that_attaches_twice_is_lost),
        cmocka_unit_test(a_stuck_worker_is_named_once_and_awaited),
        cmocka_unit_test(a_stopped_worker_is_killed),
        cmocka_unit_test(the_roots_loss_ends_the_workers_and_refuses_later_ones),
        cmocka_unit_test(the_root_refuses_news_of_a_task_that_does_not_exist),
        cmocka_unit_test(an_unknown_lifetime_costs_the_task_and_not_its_node),
        cmocka_unit_test(a_worker_that_dies_while_it_waits_is_not_awaited_though_no_exit_is_told),
        cmocka_unit_test(one_that_never_attaches_is_given_up_after_a_while),
        cmocka_unit_test(a_jobs_root_whose_workers_have_all_ended_takes_no_client),
        cmocka_unit_test(a_late_dismissal_spares_the_tasks_next_worker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
