// SPDX-License-Identifier: GPL-2.0-or-later
// Tasks and clients that say anything at any time. They may fail their own work, but no broker may crash, or
// pass on what makes another broker give it up; the stand-in fails the test at that.
#include <stdlib.h>

#include "fake_ranks.h"
#include "fake_workers.h"
#include "services/bcast/messages.h"
#include "services/copy/messages.h"
#include "services/pool/messages.h"

enum {
    SEEDS = 100,
    STEPS = 150,
    NODES = 3,
    TASKS = 2,
    RANKS = NODES * TASKS,
    CLIENTS = 3,
};

static link_t *tasks[RANKS], *clients[CLIENTS];
static unsigned short seed[3];

static uint32_t below(uint32_t limit)
{
    return nrand48(seed) % limit;
}

static void send_one_of(link_t *link, const message_t *messages, size_t count)
{
    link_send(link, messages[below(count)]);
}

static bytes_t some_bytes(void)
{
    static const char ZEROS[CAST_PACKET_BYTES];
    static const size_t SIZES[] = {0, 1, 8, sizeof ZEROS};
    return (bytes_t){ZEROS, SIZES[below(4)]};
}

static void speak_as_task(link_t *link)
{
    wire_call_t call = {below(WIRE_CALL_COUNT), .second = below(3), .flags = below(4), .marks = below(32)};
    const message_t messages[] = {
        MSG(program_open),
        {&program_enter_type, &call},
        MSG(work_ring),
        MSG(work_wait, below(6)),
        MSG(work_result, below(9), below(2), some_bytes()),
        MSG(work_bound, below(9)),
        MSG(mesh_endpoint, below(3), ""),
        MSG(cast_data, below(2) * CAST_PACKET_BYTES, some_bytes()),
        MSG(worker_attach, .lifetime = below(4)),
        MSG(worker_gone, below(9), below(2)),
        MSG(run_replies, below(4), below(9), below(9), below(3), some_bytes()),
        MSG(copy_verdict, below(9), below(9), ""),
    };
    send_one_of(link, messages, sizeof messages / sizeof *messages);
}

static void speak_as_client(link_t *link)
{
    const message_t messages[] = {
        MSG(run_open, .most_slots = below(3), .wanted_slots = below(9), .is_task = below(2)),
        MSG(run_open, .wanted_slots = below(9)),
        MSG(run_want, below(9)),
        MSG(run_shun, below(NODES + 1), below(2)),
        MSG(run_orders, .slot = below(RANKS + 1), .commands = below(3)),
        MSG(run_orders, .slot = below(RANKS), .commands = 1),
        MSG(run_taken, below(1 << 20)),
        MSG(run_close, .is_whole = below(2), .signal = below(2), .longest.node = below(NODES + 1)),
        MSG(copy_offer, .size = 1),
        MSG(copy_sum),
        MSG(cast_begin, .size = 1ULL << below(24)),
        MSG(cast_data, below(2) * CAST_PACKET_BYTES, some_bytes()),
    };
    send_one_of(link, messages, sizeof messages / sizeof *messages);
}

// Returns whether it is open.
static bool tend(link_t **link)
{
    if (*link && (fake_is_cut(*link) || below(30) == 0)) {
        fake_hang_up(*link);
        *link = NULL;
    }
    return *link;
}

static void act(void)
{
    uint32_t rank = below(RANKS), id = rank / TASKS, client = below(CLIENTS), what = below(100);
    bool is_present = root_member(fake_root(), id)->state == MEMBER_PRESENT;
    if (what < 40) {
        if (!tend(&clients[client]))
            clients[client] = fake_client();
        speak_as_client(clients[client]);
    } else if (what < 50) {
        fake_pass(below(100) / 100.0);
    } else if (what < 55 && is_present) {
        link_pause(below(2) ? fake_nodes_end(id) : fake_roots_end(id), below(2));
    } else if (what < 60) {
        fake_outside.owners[id] = below(WIRE_OWNER_COUNT);
    } else if (what == 60 && is_present) {
        fake_lose(id, below(2));
    } else if (is_present) {
        if (!tend(&tasks[rank]) && !node_task_link(fake_node(id), rank % TASKS))
            tasks[rank] = fake_task(id, rank % TASKS);
        speak_as_task(tasks[rank]);
    }
    fake_settle();
}

static void open_step(unsigned number)
{
    memcpy(seed, (unsigned short[]){1, 2, number}, sizeof seed);
    memset(clients, 0, sizeof clients);
    memset(tasks, 0, sizeof tasks);
    OPEN(NODES, TASKS, .is_shared = number % 2, .memory_mib = 1, .connections = number % 3 ? 0 : 5);
}

static void act_to_the_end(void)
{
    bool has_failed;
    for (int step = 0; step < STEPS; step++)
        act();
    for (uint32_t rank = 0; rank < RANKS; rank++)
        fake_hang_up(tasks[rank]);
    fake_end(&has_failed);
}

static void brokers_with_workers_outlast_any_order_of_messages(void **state)
{
    for (unsigned number = 0; number < SEEDS; number++) {
        open_step(number);
        workers_come(below(WORKERS_FOR_JOB + 1));
        memcpy(tasks, worker, sizeof tasks);
        act_to_the_end();
    }
}

static void brokers_in_a_program_outlast_any_order_of_messages(void **state)
{
    for (unsigned number = 0; number < SEEDS; number++) {
        open_step(number);
        ranks_open();
        uint32_t flags = below(4) ? WIRE_REPEATABLE : 0;
        bool is_pool = below(2);
        ranks_call(is_pool ? POOL(.flags = flags) : LOOP(1000, .flags = flags));
        if (is_pool)
            rank_seed(below(RANKS), 6);
        ranks_work(below(8));
        for (uint32_t rank = 0; rank < RANKS; rank++)
            tasks[rank] = ranks[rank].link;
        act_to_the_end();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(brokers_with_workers_outlast_any_order_of_messages),
        cmocka_unit_test(brokers_in_a_program_outlast_any_order_of_messages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
