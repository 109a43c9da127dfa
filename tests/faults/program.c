// SPDX-License-Identifier: GPL-2.0-or-later
#include "program.h"

#include <math.h>
#include <sys/param.h>

#include "dice.h"
#include "faults.h"
#include "rank.h"
#include "verdict.h"
#include "workload.h"

enum {
    MOST_WORKS = 3
};

typedef struct {
    work_plan_t plan;
    uint32_t runs[PROGRAM_MOST_ITEMS], results[PROGRAM_MOST_ITEMS];
    bool has_totals[CLUSTER_MOST_RANKS];
    uint32_t leader;
} ledger_t;

static struct {
    const cluster_plan_t *cluster;
    ledger_t works[MOST_WORKS];
    uint32_t work_count, calls;
    uint32_t successes, errors; // of ranks
} program;

const work_plan_t *program_plan(uint32_t work)
{
    return work < program.work_count ? &program.works[work].plan : NULL;
}

double program_item_bound(uint32_t item)
{
    return (item * 37 + 11) % PROGRAM_MOST_ITEMS;
}

double program_speed(uint32_t node)
{
    return program.cluster->each[node].speed;
}

void program_note_call(uint32_t number)
{
    if (number < program.calls)
        return;
    program.calls++;
    faults_note(MOMENT_PHASE);
}

void program_note_item(uint32_t work, uint32_t item)
{
    ledger_t *ledger = &program.works[work];
    if (ledger->runs[item]++ > 0 && !(ledger->plan.call.flags & WIRE_REPEATABLE))
        verdict_fail("item %u of work %u runs twice, but is not repeatable", item, work);
    faults_note(MOMENT_ITEM);
}

void program_note_result(uint32_t work, bytes_t result)
{
    wire_reader_t reader = bytes_reader(result);
    uint32_t its_work = wire_get_u8(&reader), item = wire_get_u8(&reader);
    if (its_work != work || item >= PROGRAM_MOST_ITEMS || result.size != program_plan(work)->result_bytes)
        verdict_fail("rank 0 gets a result in work %u that is not of that work", work);
    else if (program.works[work].results[item]++ > 0)
        verdict_fail("rank 0 gets the result of item %u of work %u twice", item, work);
}

void program_note_totals(uint32_t work, uint32_t rank, const program_release_t *release)
{
    ledger_t *ledger = &program.works[work];
    const work_plan_t *plan = &ledger->plan;
    if (release->answer.size != wire_reductions_bytes(&plan->call.reductions) ||
        release->marks & WIRE_CANCELS) {
        verdict_fail("work %u ends as another than it began", work);
        return;
    }
    double bound = INFINITY;
    for (uint32_t item = 0; item < plan->items; item++) {
        int32_t count;
        memcpy(&count, (const int32_t *)release->answer.data + item, sizeof count);
        if (count != 1)
            verdict_fail("work %u succeeds, but counts item %u %d times", work, item, count);
        if (rank == 0 && plan->result_bytes && ledger->results[item] == 0)
            verdict_fail("work %u succeeds without the result of item %u", work, item);
        bound = fmin(bound, program_item_bound(item));
    }
    if (plan->call.flags & WIRE_HAS_BOUND && release->bound != bound)
        verdict_fail("work %u succeeds with a bound of %g, not %g", work, release->bound, bound);
    ledger->has_totals[rank] = true;
    ledger->leader = release->leader;
}

void program_note_success(uint32_t rank)
{
    verdict_trace("rank %u succeeds", rank);
    program.successes++;
    const ledger_t *last = &program.works[program.work_count - 1];
    if (last->leader >= program.cluster->ranks || !last->has_totals[last->leader])
        verdict_fail("the program succeeds, but its leader, rank %u, never had the answer", last->leader);
    for (const ledger_t *ledger = program.works; ledger <= last; ledger++)
        if (ledger->plan.result_bytes && !ledger->has_totals[0])
            verdict_fail("the program succeeds, but rank 0 never had all the results");
}

void program_note_error(uint32_t rank, const char *reason)
{
    verdict_trace("rank %u fails: %s", rank, reason);
    program.errors++;
}

// A broker looks for a node's owner only four times a second, so shared nodes get longer items.
static work_plan_t draw_work(bool is_pool, bool is_repeatable)
{
    work_plan_t plan = {.items = 1 + dice_below(PROGRAM_MOST_ITEMS)};
    plan.item_s = dice_scale(program.cluster->has_shared ? 0.05 : 1e-4, 0.3);
    plan.call = (wire_call_t){.kind = is_pool ? WIRE_CALL_POOL : WIRE_CALL_LOOP,
                              .second = is_pool ? 0 : plan.items,
                              .flags = is_repeatable ? WIRE_REPEATABLE : 0,
                              .reductions = {1, {{plan.items, WIRE_INT32, WIRE_SUM}}}};
    if (!is_pool && dice_one_in(4))
        plan.call.flags |= WIRE_SINGLE;
    if (dice_one_in(4))
        plan.call.flags |= WIRE_HAS_BOUND;
    if (dice_one_in(2)) {
        plan.result_bytes = dice_scale(2, dice_one_in(50) ? PROGRAM_MOST_RESULT_BYTES : 2000);
        plan.call.marks = WIRE_GATHERS;
    }
    plan.polls = dice_one_in(4);
    plan.seeds = 1 + dice_below(dice_one_in(2) ? plan.items : 1);
    plan.fan = 2 + dice_below(4);
    verdict_trace("a %s of %u items of %.3g s, with flags %#x and results of %zu bytes",
                  is_pool ? "pool" : "loop", plan.items, plan.item_s, plan.call.flags, plan.result_bytes);
    return plan;
}

static void start(void)
{
    memset(&program, 0, sizeof program);
    program.cluster = cluster_start(rank_start);
    program.work_count = dice_one_in(3) ? 1 + dice_below(MOST_WORKS) : 1;
    bool is_repeatable = !dice_one_in(4);
    uint32_t items = 0;
    for (ledger_t *ledger = program.works; ledger < program.works + program.work_count; ledger++) {
        ledger->plan = draw_work(dice_one_in(3), is_repeatable && !dice_one_in(10));
        items += ledger->plan.items;
    }
    faults_begin(program.cluster, items, 2 + 2 * program.work_count);
}

static bool should_survive(void)
{
    const faults_struck_t *struck = faults_struck();
    bool loses_only_tasks = struck->harmful == struck->of_kind[FAULT_KILL_TASK];
    for (const ledger_t *ledger = program.works; ledger < program.works + program.work_count; ledger++) {
        const wire_call_t *call = &ledger->plan.call;
        if (!(call->flags & WIRE_REPEATABLE) || call->marks & WIRE_GATHERS ||
            (call->kind == WIRE_CALL_POOL && !(loses_only_tasks && program.work_count == 1)))
            return false;
    }
    return !struck->fatal && struck->harmful < program.cluster->nodes;
}

// A byte is flipped only when the next is sent, which may be after the loop.
static bool has_one_loss_amid_a_loop(void)
{
    const faults_struck_t *struck = faults_struck();
    const work_plan_t *plan = program_plan(0);
    return program.work_count == 1 && plan->call.kind == WIRE_CALL_LOOP && struck->harmful == 1 &&
           !struck->of_kind[FAULT_FLIP_BYTE] && struck->items_before_harm > 0 &&
           struck->items_before_harm < plan->items;
}

// A lost relay loses only itself.
static void check_survivors(void)
{
    uint32_t most_lost = 1;
    for (uint32_t node = 0; !faults_struck()->of_kind[FAULT_KILL_TASK] && node < program.cluster->nodes;
         node++)
        most_lost = MAX(most_lost, program.cluster->each[node].tasks);
    if (!cluster_has_succeeded() || program.successes + most_lost < program.cluster->ranks)
        verdict_fail("only %u of %u ranks outlive one loss in a repeatable loop", program.successes,
                     program.cluster->ranks);
}

// With --no-kill, srun's status may come from the root alone.
static bool judge(void)
{
    if (cluster_has_succeeded() && !faults_struck()->harmful && program.successes < program.cluster->ranks)
        verdict_fail("only %u ranks succeed, though nothing was lost", program.successes);
    if (cluster_has_succeeded() && program.successes + program.errors == 0 &&
        !faults_struck()->of_kind[FAULT_KILL_TASK] && !faults_struck()->of_kind[FAULT_STOP_BROKER])
        verdict_fail("the step succeeds, but no rank has finished");
    if (should_survive() && has_one_loss_amid_a_loop())
        check_survivors();
    return cluster_has_succeeded() && program.successes > 0;
}

const workload_t PROGRAM_WORKLOAD = {.start = start, .judge = judge, .should_survive = should_survive};
