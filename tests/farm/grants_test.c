// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/grants.h"

#include <stdlib.h>
#include <sys/param.h>

#include "../unit/unit.h"
#include "sched/slots.h"

enum {
    MOST_SLOTS = 5000,
    MOST_RUNS = 6,
    NODES = 2,
};

typedef struct {
    claim_t *claim;
    uint32_t most, wanted, held, ended;
    bool is_closed, shuns[NODES];
} run_t;

// What the runs have been told, and what they have sent.
static struct {
    slots_t slots; // which this file numbers fastest first
    capacity_t *capacity;
    grants_t *grants;
    run_t runs[MOST_RUNS];
    run_t *holders[MOST_SLOTS], *users[MOST_SLOTS];
    uint32_t commands[MOST_SLOTS];
    bool is_lost[MOST_SLOTS];
    double now_s;
} job;

// So every test checks that no slot is granted twice, or while it has another run's commands.
static void tell(void *argument, const grant_t *grant)
{
    run_t *run = argument;
    uint32_t slot = job.slots.numbers[grant->number];
    bool is_granted = !grant->is_revoked;
    assert_false(run->is_closed || job.is_lost[slot]);
    assert_int_equal(slot, slots_number(&job.slots, grant->booking->node, grant->booking->worker));
    assert_ptr_equal(job.holders[slot], is_granted ? NULL : run);
    assert_false(is_granted && (job.commands[slot] > 0 || run->shuns[job.slots.places[slot].node]));
    job.holders[slot] = is_granted ? run : NULL;
    run->held += is_granted ? 1 : -1;
    assert_true(run->held <= run->most);
}

// Node 1 has the first half of the slots.
static void begin(uint32_t tasks_a_node)
{
    for (run_t *run = job.runs; run < job.runs + MOST_RUNS; run++)
        if (run->claim)
            grants_leave(run->claim);
    grants_destroy(job.grants);
    capacity_destroy(job.capacity);
    slots_free(&job.slots);
    memset(&job, 0, sizeof job);
    slots_node_t *nodes = calloc(NODES, sizeof *nodes);
    for (uint32_t id = 0; nodes && id < NODES; id++)
        nodes[id] = (slots_node_t){tasks_a_node, .speed = 1 + id};
    assert_true(slots_rank(&job.slots, nodes, NODES));
    assert_non_null(job.capacity = capacity_create());
    assert_non_null(job.grants = grants_create(job.capacity));
    for (uint32_t id = 0; id < NODES; id++)
        assert_true(grants_add_node(job.grants, &(capacity_node_t){1 + id, INFINITY, tasks_a_node,
                                                                   .tasks = tasks_a_node, .task_cpus = 1}));
}

static grant_t *grant_of(uint32_t slot)
{
    return grants_at(job.grants, job.slots.places[slot].node, job.slots.places[slot].task);
}

static run_t *user_of(uint32_t slot)
{
    return grant_of(slot) && grant_of(slot)->commands > 0 ? grant_of(slot)->channel : NULL;
}

static uint64_t commands_of(const run_t *run)
{
    uint64_t commands = 0;
    for (uint32_t number = 0; number < job.slots.count; number++)
        commands += grants_slot(run->claim, number) ? grants_slot(run->claim, number)->commands : 0;
    return commands;
}

static bool try_to_send(run_t *run, uint32_t slot, uint32_t commands)
{
    slot_place_t place = job.slots.places[slot];
    grant_t *grant = grants_slot(run->claim, job.slots.nodes[place.node].first + place.task);
    if (!grant || !grants_note_sent(job.grants, grant, commands, job.now_s))
        return false;
    grant->channel = run;
    return true;
}

static double review(void)
{
    double due_s = grants_review(job.grants, job.now_s, NULL);
    assert_true(due_s > job.now_s);
    return due_s;
}

static void want(run_t *run, uint32_t slots)
{
    grants_want(run->claim, run->wanted = slots);
    review();
}

static run_t *join(uint32_t most, uint32_t wanted)
{
    run_t *run = job.runs;
    while (run->claim)
        run++;
    *run =
        (run_t){grants_join(job.grants, &(claim_terms_t){.most_slots = most, .on_grant = tell, .run = run}),
                .most = most};
    want(run, wanted);
    return run;
}

static void send_to(run_t *run, uint32_t slot, uint32_t commands)
{
    assert_int_equal(try_to_send(run, slot, commands), job.holders[slot] == run);
    if (job.holders[slot] != run)
        return;
    job.users[slot] = run;
    job.commands[slot] += commands;
}

// Tops each of its slots up to so many commands.
static void fill(run_t *run, uint32_t commands)
{
    for (uint32_t slot = 0; slot < job.slots.count; slot++)
        if (job.holders[slot] == run && job.commands[slot] < commands)
            send_to(run, slot, commands - job.commands[slot]);
}

static void end_one(uint32_t slot)
{
    if (job.commands[slot] == 0)
        return;
    job.users[slot]->ended++;
    if (--job.commands[slot] == 0)
        job.users[slot] = NULL;
    grants_note_finished(job.grants, grant_of(slot), 1, job.now_s);
    review();
}

// One command ends in each slot, and all runs keep their slots full.
static void play(int rounds, uint32_t commands)
{
    for (uint32_t i = 0; i < rounds * job.slots.count; i++) {
        for (run_t *run = job.runs; run < job.runs + MOST_RUNS; run++)
            fill(run, commands);
        job.now_s += 0.01;
        end_one(i % job.slots.count);
    }
}

static void take_silently(uint32_t slot)
{
    if (job.holders[slot])
        job.holders[slot]->held--;
    job.holders[slot] = NULL;
}

static void close_run(run_t *run)
{
    for (uint32_t slot = 0; slot < job.slots.count; slot++)
        if (job.holders[slot] == run)
            take_silently(slot);
    run->is_closed = true;
    grants_close(run->claim);
    review();
}

static void lose(uint32_t slot)
{
    take_silently(slot);
    job.is_lost[slot] = true;
    job.users[slot] = NULL;
    job.commands[slot] = 0;
    grants_lose(job.grants, job.slots.places[slot].node, job.slots.places[slot].task);
    review();
}

static void shun(run_t *run, uint32_t node, bool shuns)
{
    grants_shun(run->claim, node, run->shuns[node] = shuns);
    review();
}

static void a_lone_run_holds_all_slots_however_few_it_wants(void **state)
{
    begin(70);
    assert_int_equal(join(140, 1)->held, 140);
    assert_true(isinf(review()));
}

static void the_one_idle_slot_among_thousands_is_found(void **state)
{
    begin(2500);
    fill(join(5000, 5000), 1);
    run_t *second = join(5000, 5000);
    end_one(4999);
    assert_ptr_equal(job.holders[4999], second);
}

static void a_lone_small_run_gets_the_fastest_slots(void **state)
{
    begin(4);
    run_t *run = join(3, 3);
    for (uint32_t task = 0; task < 4; task++)
        assert_ptr_equal(job.holders[slots_number(&job.slots, 1, task)], task < 3 ? run : NULL);
}

static void a_newcomer_gets_at_once_the_fastest_that_another_does_not_want(void **state)
{
    begin(4);
    run_t *first = join(8, 1);
    send_to(first, 0, 1);
    run_t *second = join(8, 2);
    assert_int_equal(second->held, 2);
    assert_ptr_equal(job.holders[1], second);
    assert_ptr_equal(job.holders[2], second);
}

static void a_busy_slot_passes_on_only_when_its_commands_have_left(void **state)
{
    begin(1);
    run_t *first = join(2, 2);
    fill(first, 2);
    run_t *second = join(2, 2);
    end_one(0);
    assert_int_equal(second->held, 0);
    assert_ptr_equal(user_of(0), first);
    assert_false(try_to_send(first, 0, 1));
    end_one(0);
    assert_ptr_equal(job.holders[0], second);
    assert_int_equal(commands_of(first), 2);
}

static void runs_that_compete_get_equal_shares_as_far_as_they_want_them(void **state)
{
    for (uint32_t queued = 1; queued <= 3; queued++) {
        begin(7);
        run_t *first = join(14, 14);
        fill(first, queued);
        run_t *second = join(14, 14), *small = join(14, 2);
        play(10, queued);
        assert_int_equal(first->held, 6);
        assert_int_equal(second->held, 6);
        assert_int_equal(small->held, 2);
    }
}

static void more_runs_than_slots_take_turns(void **state)
{
    for (uint32_t queued = 1; queued <= 2; queued++) {
        begin(1);
        for (int i = 0; i < 5; i++)
            join(2, 2);
        play(500, queued);
        for (int i = 0; i < 5; i++)
            assert_near(job.runs[i].ended, 200, 5);
    }
}

static void a_slot_that_is_left_idle_passes_on_at_the_time_that_a_review_names(void **state)
{
    begin(2);
    join(4, 4);
    run_t *busy = join(4, 4);
    fill(busy, 1);
    assert_int_equal(busy->held, 2);
    job.now_s = review();
    assert_true(job.now_s < 1);
    review();
    assert_int_equal(busy->held, 4);
}

static void a_run_that_has_left_slots_idle_gets_its_share_once_it_uses_one(void **state)
{
    begin(4);
    run_t *idle = join(8, 8), *busy = join(8, 8);
    for (int i = 0; i < 3; i++) {
        fill(busy, 1);
        job.now_s += 0.3;
        review();
    }
    assert_int_equal(idle->held, 0);
    play(30, 1);
    assert_int_equal(idle->held, 4);
}

static void a_shunned_node_goes_to_others_and_is_made_up_for(void **state)
{
    begin(2);
    run_t *run = join(2, 2);
    shun(run, 1, true);
    assert_ptr_equal(job.holders[slots_number(&job.slots, 0, 1)], run);
    assert_int_equal(run->held, 2);
    assert_int_equal(join(4, 2)->held, 2);
}

static void a_run_that_shuns_all_keeps_no_other_waiting(void **state)
{
    begin(2);
    run_t *run = join(4, 4);
    shun(run, 0, true);
    shun(run, 1, true);
    assert_int_equal(join(4, 4)->held, 4);
}

static void a_lost_slot_drops_its_commands_and_is_replaced(void **state)
{
    begin(2);
    run_t *run = join(2, 2);
    fill(run, 3);
    lose(0);
    lose(0);
    assert_int_equal(commands_of(run), 3);
    assert_null(user_of(0));
    assert_int_equal(run->held, 2);
    close_run(run);
    assert_int_equal(join(4, 4)->held, 2);
}

static void take_random_step(unsigned short seed[3])
{
    run_t *run = &job.runs[nrand48(seed) % MOST_RUNS];
    uint32_t slot = nrand48(seed) % job.slots.count, kind = nrand48(seed) % 100;
    if (kind < 40) {
        end_one(slot);
    } else if (kind < 45) {
        job.now_s += erand48(seed) / 2;
        review();
    } else if (!run->claim) {
        join(1 + slot, nrand48(seed) % job.slots.count);
    } else if (run->is_closed && commands_of(run) == 0) {
        grants_leave(run->claim);
        *run = (run_t){0};
    } else if (kind < 80) {
        send_to(run, slot, 1 + nrand48(seed) % 2);
    } else if (kind < 82) {
        close_run(run);
    } else if (kind < 83 && nrand48(seed) % 4 == 0) {
        lose(slot);
    } else if (!run->is_closed && kind < 88) {
        shun(run, nrand48(seed) % NODES, nrand48(seed) % 2);
    } else if (!run->is_closed) {
        want(run, slot);
    }
}

static void check_run(const run_t *run)
{
    uint64_t commands = 0;
    bool is_short = !run->is_closed && run->held < MIN(run->wanted, run->most);
    for (uint32_t slot = 0; slot < job.slots.count; slot++) {
        commands += job.users[slot] == run ? job.commands[slot] : 0;
        bool is_free = !job.holders[slot] && !job.users[slot] && !job.is_lost[slot];
        assert_false(is_short && is_free && !run->shuns[job.slots.places[slot].node]);
    }
    assert_int_equal(commands_of(run), commands);
}

static void random_calls_keep_the_counts_right_and_no_wanted_slot_free(void **state)
{
    for (unsigned short first = 0; first < 100; first++) {
        unsigned short seed[3] = {0x330e, first};
        begin(first % 10 ? 1 + first % 5 : 70);
        for (int step = 0; step < 1000; step++) {
            take_random_step(seed);
            for (const run_t *run = job.runs; run < job.runs + MOST_RUNS; run++)
                if (run->claim)
                    check_run(run);
            for (uint32_t slot = 0; slot < job.slots.count; slot++)
                assert_ptr_equal(user_of(slot), job.users[slot]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lone_run_holds_all_slots_however_few_it_wants),
        cmocka_unit_test(the_one_idle_slot_among_thousands_is_found),
        cmocka_unit_test(a_lone_small_run_gets_the_fastest_slots),
        cmocka_unit_test(a_newcomer_gets_at_once_the_fastest_that_another_does_not_want),
        cmocka_unit_test(a_busy_slot_passes_on_only_when_its_commands_have_left),
        cmocka_unit_test(runs_that_compete_get_equal_shares_as_far_as_they_want_them),
        cmocka_unit_test(more_runs_than_slots_take_turns),
        cmocka_unit_test(a_slot_that_is_left_idle_passes_on_at_the_time_that_a_review_names),
        cmocka_unit_test(a_run_that_has_left_slots_idle_gets_its_share_once_it_uses_one),
        cmocka_unit_test(a_shunned_node_goes_to_others_and_is_made_up_for),
        cmocka_unit_test(a_run_that_shuns_all_keeps_no_other_waiting),
        cmocka_unit_test(a_lost_slot_drops_its_commands_and_is_replaced),
        cmocka_unit_test(random_calls_keep_the_counts_right_and_no_wanted_slot_free),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
