// SPDX-License-Identifier: GPL-2.0-or-later
// Seeded work on seeded nodes, from runs of all kinds and from the booker. After every step the bookings are
// counted anew, without the ledger's own sums.
#include <stdlib.h>
#include <sys/param.h>

#include "../unit/unit.h"
#include "sched/grants.h"

static const double STEP_S = 0.05, LONGEST_S = 2;

enum {
    MOST_NODES = 5,
    MOST_CPUS = 8,
    MOST_GPUS = 3,
    MOST_WORKERS = 512,
    MOST_WAITING = 512,
    MEM_MIB = 1200,
    GPU = NEEDS_WHOLE_GPU,
    ENDLESS = 1 << 30,
};

typedef enum {
    ALIKE, // a run whose commands have the same needs
    ASKER,
    BOOKER,
    SOURCES
} source_t;

typedef struct running running_t;

typedef struct {
    needs_t needs;
    uint32_t ticket;
    running_t *parent;
    bool is_watched;
} command_t;

typedef struct {
    source_t source;
    claim_t *claim;
    needs_t (*next_needs)(void);
    needs_t needs;
    uint32_t unread, tickets, sent;
    bool is_watched, is_stopped;
    command_t waiting[MOST_WAITING];
    uint32_t waiting_count;
} user_t;

struct running {
    user_t *user;
    double left_s;
    running_t *parent;
    grant_t *slot;
    bool may_nest;
};

static struct {
    unsigned short seed[3];
    capacity_t *capacity;
    grants_t *grants;
    user_t users[5], *booker;
    uint32_t user_count, nodes, pauses;
    running_t running[MOST_NODES][MOST_WORKERS];
    bool nests;
    double now_s, watched_start_s;
} job;

static uint32_t pick(uint32_t count)
{
    return nrand48(job.seed) % count;
}

// The first has the most of everything.
static void add_node(void)
{
    bool is_first = job.nodes++ == 0;
    uint32_t cpus = is_first ? MOST_CPUS : 2 + pick(MOST_CPUS - 1), tasks = 1 + pick(cpus);
    uint32_t gpus = is_first ? MOST_GPUS : pick(MOST_GPUS + 1);
    capacity_task_t shares[MOST_CPUS];
    for (uint32_t task = 0; gpus && task < tasks; task++)
        shares[task] = (capacity_task_t){gpuset_range(task % gpus, 1), gpuset_range(0, gpus)};
    assert_true(
        grants_add_node(job.grants, &(capacity_node_t){1 + pick(3), INFINITY, cpus, 1 + pick(2), MEM_MIB,
                                                       gpus, tasks, cpus / tasks, gpus ? shares : NULL}));
}

static void begin(unsigned short seed)
{
    memset(&job, 0, sizeof job);
    job.seed[1] = seed;
    job.watched_start_s = INFINITY;
    assert_non_null(job.capacity = capacity_create());
    assert_non_null(job.grants = grants_create(job.capacity));
    for (uint32_t count = 1 + pick(MOST_NODES - 1); count > 0; count--)
        add_node();
}

static void end(void)
{
    for (uint32_t i = 0; i < job.user_count; i++)
        if (job.users[i].claim)
            grants_leave(job.users[i].claim);
    grants_destroy(job.grants);
    capacity_destroy(job.capacity);
}

static needs_t any_needs(void)
{
    static const uint32_t GPU_PARTS[] = {0, 0, 0, GPU / 4, GPU / 3, GPU / 2, GPU, 2 * GPU};
    return (needs_t){1 + pick(1 + pick(MOST_CPUS)), pick(2) * pick(MEM_MIB), .gpu_parts = GPU_PARTS[pick(8)]};
}

static needs_t small_needs(void)
{
    return (needs_t){1, pick(2) * 100, .gpu_parts = pick(2) * GPU / 4};
}

static needs_t large_needs(void)
{
    return (needs_t){MOST_CPUS, pick(2) * MEM_MIB, .gpu_parts = pick(MOST_GPUS + 1) * GPU};
}

static needs_t task_needs(void)
{
    return (needs_t){0};
}

static void take_waiting(user_t *user, uint32_t at)
{
    memmove(user->waiting + at, user->waiting + at + 1, (--user->waiting_count - at) * sizeof(command_t));
}

// A command whose slot is revoked before it starts is asked for again.
static void on_grant(void *owner, const grant_t *slot)
{
    user_t *user = owner;
    for (uint32_t at = 0;
         user->source == ASKER && slot->is_revoked && slot->commands == 0 && at < user->waiting_count; at++) {
        if (user->waiting[at].ticket == slot->ticket)
            user->waiting[at].ticket = 0;
    }
}

static user_t *join(source_t source, needs_t (*next_needs)(void), uint32_t commands)
{
    user_t *user = source == BOOKER && job.booker ? job.booker : &job.users[job.user_count++];
    *user = (user_t){source, NULL, next_needs, next_needs(), .unread = commands};
    claim_terms_t terms = {source == ALIKE ? user->needs : (needs_t){.cpus = 1}, source == ASKER,
                           .on_grant = on_grant, .run = user};
    if (source == BOOKER)
        job.booker = user;
    else
        assert_non_null(user->claim = grants_join(job.grants, &terms));
    return user;
}

static running_t *running_in(const grant_t *slot)
{
    assert_true(slot->booking->worker < MOST_WORKERS);
    return &job.running[slot->booking->node][slot->booking->worker];
}

static void start(user_t *user, grant_t *slot, command_t command)
{
    if (slot->commands == 0)
        *running_in(slot) =
            (running_t){user, LONGEST_S * erand48(job.seed), command.parent, slot, job.nests && pick(4) == 0};
    assert_true(grants_note_sent(job.grants, slot, 1, job.now_s));
    user->sent++;
    if (command.is_watched)
        job.watched_start_s = fmin(job.watched_start_s, job.now_s);
}

static void add_waiting(user_t *user, command_t command)
{
    assert_true(user->waiting_count < MOST_WAITING);
    user->waiting[user->waiting_count++] = command;
}

static void read_ahead(user_t *user)
{
    for (; user->unread > 0 && user->waiting_count < GRANTS_MOST_ASKS - 1; user->unread--)
        add_waiting(user, (command_t){.needs = user->next_needs()});
}

static void each_slot(void (*visit)(grant_t *slot))
{
    for (uint32_t node = 0; node < job.nodes; node++)
        for (uint32_t worker = 0; worker < capacity_workers(job.capacity, node); worker++)
            if (grants_at(job.grants, node, worker))
                visit(grants_at(job.grants, node, worker));
}

// Short commands wait behind each other, so that a slot is never idle.
static void use_slot(user_t *user, grant_t *slot)
{
    for (; user->source == ALIKE && user->unread > 0 && slot->commands < (job.nests ? 1 : 2); user->unread--)
        start(user, slot, (command_t){.is_watched = user->is_watched});
    for (uint32_t at = 0; user->source == ASKER && slot->commands == 0 && at < user->waiting_count; at++) {
        if (user->waiting[at].ticket == slot->ticket) {
            assert_true(needs_are_equal(user->waiting[at].needs, slot->booking->needs));
            start(user, slot, user->waiting[at]);
            take_waiting(user, at);
        }
    }
}

static void tend_run(user_t *user)
{
    for (uint32_t number = 0; number < MOST_NODES * MOST_CPUS; number++) {
        grant_t *slot = grants_slot(user->claim, number);
        if (slot && !slot->is_revoked)
            use_slot(user, slot);
    }
    if (user->source == ALIKE) {
        grants_want(user->claim, user->unread + user->sent);
        return;
    }
    read_ahead(user);
    for (command_t *command = user->waiting; command < user->waiting + user->waiting_count; command++)
        if (!command->ticket)
            assert_true(grants_ask(user->claim, &(grants_ask_t){command->ticket = ++user->tickets,
                                                                command->needs, .node = CAPACITY_NO_NODE}));
}

// It fills all room that it finds, with any of its commands.
static void tend_booker(user_t *user)
{
    for (uint32_t at = 0; at < user->waiting_count; at++) {
        needs_t needs = user->waiting[at].needs;
        uint32_t node = grants_find(job.grants, needs, NULL, NULL, job.now_s);
        if (node == CAPACITY_NO_NODE)
            continue;
        start(user, grants_book(job.grants, needs, node, job.now_s), user->waiting[at]);
        take_waiting(user, at--);
    }
    read_ahead(user);
    grants_wait(job.grants, user->waiting_count ? &user->waiting->needs : NULL);
}

static void finish(running_t *running)
{
    running_t ended = *running;
    ended.user->sent--;
    running->left_s = LONGEST_S * erand48(job.seed);
    grants_note_finished(job.grants, ended.slot, 1, job.now_s);
    if (ended.user->source == BOOKER)
        grants_unbook(job.grants, ended.slot);
    if (ended.parent)
        grants_resume(job.grants, ended.parent->slot);
}

static void run_command(grant_t *slot)
{
    running_t *running = running_in(slot);
    if (slot->commands == 0 || slot->booking->state != BOOKING_ACTIVE)
        return;
    if (running->may_nest) {
        running->may_nest = false;
        job.pauses++;
        grants_pause(job.grants, slot);
        add_waiting(job.booker, (command_t){{.cpus = 1 + pick(MOST_CPUS)}, .parent = running});
    } else if ((running->left_s -= STEP_S) <= 0) {
        finish(running);
    }
}

static void check_node(uint32_t node)
{
    const capacity_node_t *has = capacity_node(job.capacity, node);
    uint32_t cpus = 0, mem_mib = 0, parts[MOST_GPUS] = {0}, of_tasks = 0;
    for (uint32_t worker = 0; worker < capacity_workers(job.capacity, node); worker++) {
        const booking_t *booking = capacity_booking(job.capacity, node, worker);
        if (!booking)
            continue;
        needs_t needs = booking->needs;
        assert_int_equal(booking->cpu_count, needs.cpus ? needs.cpus : has->task_cpus);
        for (uint32_t i = 0; booking->state == BOOKING_ACTIVE && i < booking->cpu_count; i++) {
            assert_true(booking->cpus[i] < has->cpus && !(cpus >> booking->cpus[i] & 1));
            cpus |= 1 << booking->cpus[i];
        }
        mem_mib += needs.cpus ? needs.mem_mib : booking->mem_mib;
        if (needs.cpus == 0) {
            of_tasks |= booking->state == BOOKING_ACTIVE ? booking->gpus.words[0] : 0;
            continue;
        }
        assert_int_equal(gpuset_next(booking->gpus, has->gpus), GPUSET_MOST);
        assert_int_equal(gpuset_count(booking->gpus), (needs.gpu_parts + GPU - 1) / GPU);
        for (uint32_t gpu = 0; gpu < has->gpus; gpu++)
            parts[gpu] += gpuset_has(booking->gpus, gpu) * MIN(needs.gpu_parts, GPU);
    }
    assert_true(mem_mib <= has->mem_mib);
    for (uint32_t gpu = 0; gpu < has->gpus; gpu++)
        assert_true(parts[gpu] <= (of_tasks >> gpu & 1 ? 0 : GPU));
}

static void step(void)
{
    bool is_bookers_turn;
    job.now_s += STEP_S;
    each_slot(run_command);
    grants_review(job.grants, job.now_s, &is_bookers_turn);
    if (job.booker)
        tend_booker(job.booker);
    assert_true(grants_review(job.grants, job.now_s, NULL) > job.now_s);
    for (user_t *user = job.users; user < job.users + job.user_count; user++)
        if (user->claim && !user->is_stopped)
            tend_run(user);
    for (uint32_t node = 0; node < job.nodes; node++)
        check_node(node);
    assert_false(grants_have_failed(job.grants));
}

static bool is_all_done(void)
{
    for (const user_t *user = job.users; user < job.users + job.user_count; user++)
        if (!user->is_stopped && user->unread + user->waiting_count + user->sent > 0)
            return false;
    return true;
}

// One command at a time would take at most this long, with a wait for each.
static void finish_all(unsigned short seed, uint32_t commands)
{
    for (int steps = 0; !is_all_done(); steps++) {
        if (job.now_s > (commands + job.pauses) * (LONGEST_S + 2))
            fail_msg("seed %u is stuck", seed);
        if (steps == 100)
            add_node();
        if (steps % 40 == 0 && job.nodes > 1)
            grants_set_open(job.grants, 1 + pick(job.nodes - 1), pick(2));
        step();
    }
}

static void no_mix_of_work_overbooks_a_node_or_deadlocks(void **state)
{
    uint32_t pauses = 0;
    for (unsigned short seed = 0; seed < 150; seed++) {
        begin(seed);
        job.nests = seed % 2;
        join(BOOKER, any_needs, 20);
        join(ASKER, any_needs, 20);
        join(ALIKE, task_needs, 20);
        join(ALIKE, any_needs, 20);
        user_t *stopped = join(seed % 4 < 2 ? ALIKE : ASKER, any_needs, seed % 3 ? 0 : 20);
        tend_run(stopped);
        stopped->is_stopped = true;
        finish_all(seed, 80);
        pauses += job.pauses;
        end();
    }
    assert_true(pauses > 1000);
}

// It waits its turn among those that were read before it, a second more, and then for two commands in a slot.
static void check_wait(unsigned short seed, source_t of_small, source_t of_large, bool is_own)
{
    begin(seed);
    user_t *small = join(of_small, of_small == ALIKE && seed % 2 ? task_needs : small_needs, ENDLESS);
    while (job.now_s < 5)
        step();
    user_t *large = is_own ? small : join(of_large, large_needs, of_large == ALIKE);
    large->is_watched = of_large == ALIKE;
    if (of_large != ALIKE)
        add_waiting(large, (command_t){large_needs(), .is_watched = true});
    double patience_s = 2 + 2 * LONGEST_S + (is_own ? GRANTS_MOST_ASKS * LONGEST_S / 2 : 0);
    while (job.now_s < 5 + patience_s && isinf(job.watched_start_s))
        step();
    if (isinf(job.watched_start_s))
        fail_msg("with seed %u, small commands of source %d starve one of source %d", seed, of_small,
                 of_large);
    end();
}

static void small_commands_of_others_never_starve_a_large_one(void **state)
{
    for (unsigned short seed = 0; seed < 30; seed++)
        for (source_t small = 0; small < SOURCES; small++)
            for (source_t large = 0; large < SOURCES; large++)
                if (small != BOOKER || large != BOOKER)
                    check_wait(seed, small, large, false);
}

static void nor_do_those_of_its_own_run_or_queue(void **state)
{
    for (unsigned short seed = 0; seed < 50; seed++) {
        check_wait(seed, ASKER, ASKER, true);
        check_wait(seed, BOOKER, BOOKER, true);
    }
}

static void the_booker_gets_a_runs_spare_slots_at_once(void **state)
{
    begin(1);
    join(ALIKE, task_needs, 0);
    step();
    assert_true(capacity_active(job.capacity) > 0);
    assert_non_null(grants_book(job.grants, (needs_t){MOST_CPUS, .mem_mib = MEM_MIB}, 0, job.now_s));
    end();
}

static void a_run_and_the_booker_come_to_equal_shares(void **state)
{
    for (unsigned short seed = 0; seed < 20; seed++) {
        begin(seed);
        user_t *first = join(seed % 2 ? BOOKER : ALIKE, task_needs, ENDLESS);
        while (job.now_s < 5)
            step();
        user_t *second = join(seed % 2 ? ALIKE : BOOKER, task_needs, ENDLESS);
        uint32_t before = first->unread;
        while (job.now_s < 200)
            step();
        double share = (double)(ENDLESS - second->unread) / (before - first->unread);
        if (share < 0.4 || share > 2.5)
            fail_msg("with seed %u, the newcomer has run %.2f times as many", seed, share);
        end();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_mix_of_work_overbooks_a_node_or_deadlocks),
        cmocka_unit_test(small_commands_of_others_never_starve_a_large_one),
        cmocka_unit_test(nor_do_those_of_its_own_run_or_queue),
        cmocka_unit_test(the_booker_gets_a_runs_spare_slots_at_once),
        cmocka_unit_test(a_run_and_the_booker_come_to_equal_shares),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
