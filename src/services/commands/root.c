// SPDX-License-Identifier: GPL-2.0-or-later
// The open runs.
#include <math.h>

#include "common/clock.h"
#include "overlay/need.h"
#include "services/commands/admission.h"
#include "services/commands/commands.h"
#include "services/commands/report.h"
#include "services/commands/step.h"

struct commands {
    root_t *root;
    workers_t *workers;
    executors_t *executors;
    usage_t *usage;
    step_runs_t *step;

    LIST_HEAD(, run) runs;
    uint32_t last_id, count;
    watch_t *review;
    run_listener_t listener;
    bool has_advised;
};

uint32_t commands_open_runs(const commands_t *commands)
{
    return commands->count;
}

static bool are_for_step(const commands_t *commands)
{
    return workers_are_for_step(commands->workers);
}

static void forget(commands_t *commands, run_t *run)
{
    LIST_REMOVE(run, entry);
    step_runs_forget(commands->step, run);
    commands->count--;
    run_destroy(run);
}

// Damaged workers stop listening before the client hears of its end, so its successor starts new ones.
static void finish(commands_t *commands, run_t *run)
{
    bool has_failed = outcome_is_failure(&run->outcome);
    if (are_for_step(commands)) {
        step_runs_note_outcome(commands->step, &run->outcome);
        run_end_in_step(run);
        forget(commands, run);
        executors_release(commands->executors, has_failed);
    } else {
        executors_release(commands->executors, false);
        run_report(run);
        usage_close(run->record);
        forget(commands, run);
    }
}

static void begin(commands_t *commands, run_t *run)
{
    run_open_t request = run_request(run);
    const char *streams[WIRE_STREAM_COUNT] = {0};
    if (request.is_task)
        step_runs_offer_streams(commands->step, streams);
    // The first run has waited for the brokers to start, unless the queue has started them.
    bool is_first = run->id == 1 && !usage_has_queue(commands->usage);
    record_t *record = usage_step(commands->usage);
    if (!are_for_step(commands))
        record = usage_open(commands->usage, is_first ? record_age_s(record) : clock_now_s() - run->opened_s);
    run_begin(run, record, streams);
    run_check_report(run, are_for_step(commands));
    executors_review(commands->executors);
}

// A new run may have the list of one that was killed, and must not start a command that is still running.
// Returns when to look again.
static double begin_waiting_runs(commands_t *commands)
{
    for (const run_t *run = LIST_FIRST(&commands->runs); run; run = LIST_NEXT(run, entry))
        if (run_orphans_s(run) > clock_now_s())
            return run_orphans_s(run);
    for (run_t *run = LIST_FIRST(&commands->runs); run; run = LIST_NEXT(run, entry))
        if (run->state == RUN_WAITING && executors_take(commands->executors))
            begin(commands, run);
    return INFINITY;
}

static void review_outputs(const commands_t *commands)
{
    uint32_t starving = 0;
    for (const run_t *run = LIST_FIRST(&commands->runs); run; run = LIST_NEXT(run, entry))
        starving += run->is_starving;
    for (run_t *run = LIST_FIRST(&commands->runs); run; run = LIST_NEXT(run, entry))
        run_review_output(run, starving > run->is_starving);
}

static void review(void *owner)
{
    commands_t *commands = owner;
    review_outputs(commands);
    for (run_t *run = LIST_FIRST(&commands->runs), *next; run; run = next) {
        next = LIST_NEXT(run, entry);
        if (run_end_s(run) <= clock_now_s()) {
            finish(commands, run);
            next = LIST_FIRST(&commands->runs);
        }
    }
    double due_s = begin_waiting_runs(commands);
    for (run_t *run = LIST_FIRST(&commands->runs); run; run = LIST_NEXT(run, entry)) {
        run_tell_grants(run);
        due_s = fmin(due_s, run_end_s(run));
    }
    if (isfinite(due_s))
        watch_after(commands->review, due_s - clock_now_s());
}

static void on_ready(void *owner)
{
    commands_t *commands = owner;
    begin_waiting_runs(commands);
    watch_after(commands->review, 0);
}

static bool is_waiting(const void *owner)
{
    const commands_t *commands = owner;
    for (const run_t *run = LIST_FIRST(&commands->runs); run; run = LIST_NEXT(run, entry))
        if (run->state == RUN_WAITING)
            return true;
    return false;
}

static void on_failure(void *owner, const char *reason)
{
    commands_t *commands = owner;
    for (run_t *run = LIST_FIRST(&commands->runs), *next; run; run = next) {
        next = LIST_NEXT(run, entry);
        run_tell(run, MSG(refusal, .reason = reason));
        forget(commands, run);
    }
}

static void on_loss(void *owner, const executors_loss_t *loss)
{
    commands_t *commands = owner;
    for (run_t *run = LIST_FIRST(&commands->runs); run; run = LIST_NEXT(run, entry))
        if (run->state != RUN_WAITING)
            run_note_loss(run, loss);
    watch_after(commands->listener.news, 0);
}

static void on_node(void *owner, uint32_t id)
{
    commands_t *commands = owner;
    for (run_t *run = LIST_FIRST(&commands->runs); run; run = LIST_NEXT(run, entry))
        run_note_node(run, id);
}

// After a run has changed its claim.
static bool review_claims(commands_t *commands)
{
    executors_review(commands->executors);
    review(commands);
    return true;
}

static run_t *run_of(const commands_t *commands, uint32_t client)
{
    run_t *run = LIST_FIRST(&commands->runs);
    while (run && !(run->has_client && run->outbox.client == client))
        run = LIST_NEXT(run, entry);
    return run;
}

static run_t *open_run_of(const commands_t *commands, sender_t sender)
{
    run_t *run = run_of(commands, sender.id);
    return run && run->state == RUN_OPEN ? run : NULL;
}

// A client that is turned away starts brokers of its own.
static bool take_open(void *owner, sender_t sender, const void *request)
{
    commands_t *commands = owner;
    if (run_of(commands, sender.id) || !needs_are_valid(((const run_open_t *)request)->needs))
        return false;
    if (commands->last_id > 0 && root_launch(commands->root)->starter == LAUNCH_BY_PLUGIN &&
        admission_needs_new_root(request))
        workers_retire(commands->workers);
    if (workers_are_closed(commands->workers))
        return false;
    run_t *run = run_create(commands->root, commands->executors, &commands->listener, ++commands->last_id,
                            sender.id, request);
    commands->count++;
    LIST_INSERT_HEAD(&commands->runs, run, entry);
    review(commands);
    return true;
}

static bool take_want(void *commands, sender_t sender, const void *want)
{
    run_t *run = open_run_of(commands, sender);
    if (!run)
        return false;
    grants_want(run->claim, ((const run_want_t *)want)->slots);
    return review_claims(commands);
}

static bool take_ask(void *commands, sender_t sender, const void *fields)
{
    const run_ask_t *ask = fields;
    run_t *run = open_run_of(commands, sender);
    return run &&
           grants_ask(run->claim,
                      &(grants_ask_t){ask->ticket, ask->needs, ask->node, ask->is_pinned, ask->floor}) &&
           review_claims(commands);
}

static bool take_floor(void *commands, sender_t sender, const void *fields)
{
    const run_floor_t *change = fields;
    run_t *run = open_run_of(commands, sender);
    if (!run)
        return false;
    grants_set_floor(run->claim, change->ticket, change->floor);
    return review_claims(commands);
}

static bool take_withdraw(void *commands, sender_t sender, const void *withdraw)
{
    run_t *run = open_run_of(commands, sender);
    if (!run)
        return false;
    grants_withdraw(run->claim, ((const run_withdraw_t *)withdraw)->ticket);
    return review_claims(commands);
}

static bool take_shun(void *owner, sender_t sender, const void *fields)
{
    commands_t *commands = owner;
    const run_shun_t *shun = fields;
    run_t *run = open_run_of(commands, sender);
    if (!run || shun->node >= run->nodes)
        return false;
    grants_shun(run->claim, shun->node, shun->shuns);
    return review_claims(commands);
}

static bool take_orders(void *commands, sender_t sender, const void *orders)
{
    run_t *run = open_run_of(commands, sender);
    if (!run || ((const run_orders_t *)orders)->slot >= grants_numbers(run->claim))
        return false;
    run_send_orders(run, orders);
    return true;
}

static bool take_taken(void *commands, sender_t sender, const void *taken)
{
    run_t *run = open_run_of(commands, sender);
    if (run)
        run_confirm(run, ((const run_taken_t *)taken)->bytes);
    if (run && run->is_draining)
        review(commands);
    return true;
}

static bool take_starving(void *commands, sender_t sender, const void *starving)
{
    run_t *run = open_run_of(commands, sender);
    if (!run)
        return false;
    run->is_starving = ((const run_starving_t *)starving)->is_on;
    review(commands);
    return true;
}

static bool take_print(void *owner, sender_t sender, const void *print)
{
    commands_t *commands = owner;
    run_t *run = run_of(commands, sender.id);
    return run && step_runs_print(commands->step, run, print);
}

static bool take_is_long(void *owner, sender_t sender, const void *news)
{
    commands_t *commands = owner;
    wire_placement_t placement;
    if (!commands->has_advised && workers_are_for_job(commands->workers) &&
        wire_placement_decode(getenv(WIRE_PLACEMENT_ENV), &placement) && placement.is_fragile &&
        placement.chosen_count > 1 && placement.job == root_step(commands->root)->job)
        root_send_client(commands->root, sender.id,
                         MSG(client_note,
                             "Slurm will end this job if one of its nodes fails; with --no-kill on "
                             "sbatch or salloc, the others would finish the list"));
    commands->has_advised = true;
    return true;
}

static bool take_close(void *owner, sender_t sender, const void *summary)
{
    commands_t *commands = owner;
    run_t *run = open_run_of(commands, sender);
    if (!run || !run_take_summary(run, summary, workers_count(commands->workers) == 0))
        return false;
    run_close(run);
    review(commands);
    return true;
}

static void on_client_close(void *commands, uint32_t client)
{
    run_t *run = run_of(commands, client);
    if (run && run->state == RUN_WAITING) {
        forget(commands, run);
    } else if (run) {
        run->has_client = false;
        run_close(run);
        review(commands);
    }
}

static bool on_end(void *owner)
{
    commands_t *commands = owner;
    for (run_t *run; (run = LIST_FIRST(&commands->runs));) {
        run_close(run);
        (run->state == RUN_WAITING ? forget : finish)(commands, run);
    }
    return step_runs_end(commands->step);
}

static void on_settled(void *commands)
{
    watch_after(((commands_t *)commands)->review, 0);
}

commands_t *commands_serve_root(root_t *root, workers_t *workers, executors_t *executors, usage_t *usage)
{
    static const route_t from_clients[] = {{&run_orders_type, take_orders},
                                           {&run_taken_type, take_taken},
                                           {&run_want_type, take_want},
                                           {&run_shun_type, take_shun},
                                           {&run_print_type, take_print},
                                           {&run_is_long_type, take_is_long},
                                           {&run_open_type, take_open},
                                           {&run_close_type, take_close},
                                           {&run_starving_type, take_starving},
                                           {&run_ask_type, take_ask},
                                           {&run_withdraw_type, take_withdraw},
                                           {&run_floor_type, take_floor},
                                           {0}};
    static const root_service_t service = {
        .from_clients = from_clients, .on_client_close = on_client_close, .on_end = on_end};
    static const workers_user_t user = {on_ready, on_failure, .is_waiting = is_waiting};
    static const executors_listener_t of_nodes = {on_loss, .on_node = on_node};
    commands_t *commands =
        NEW(commands_t, .root = root, .workers = workers, .executors = executors, .usage = usage);
    commands->step = step_runs_create(root, usage);
    commands->review = watch_timer(root_reactor(root), review, commands);
    workers_add_user(workers, &user, commands);
    commands->listener =
        (run_listener_t){review, watch_timer(root_reactor(root), review, commands), commands};
    executors_listen(executors, &of_nodes, commands);
    static const usage_listener_t listener = {.on_settled = on_settled};
    usage_listen(usage, &listener, commands);
    root_add_service(root, &service, commands);
    return commands;
}
