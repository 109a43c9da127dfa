// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/worker.h"

#include <math.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/process.h"
#include "sdwm/run/worker/fence.h"
#include "sdwm/run/worker/gpus.h"
#include "sdwm/run/worker/leftovers.h"
#include "sdwm/run/worker/notice.h"
#include "sdwm/run/worker/orders.h"
#include "sdwm/run/worker/resources.h"
#include "sdwm/run/worker/setup.h"
#include "sdwm/run/worker/signals.h"

// Between SIGTERM and SIGKILL: as in GNU parallel; and when the run is stopped, for a command to save its
// state.
static const double KILL_GRACE_S = 0.35, STOP_GRACE_S = 3;
// How often it wakes while a command runs, which is how well it knows when it was suspended; and while it
// waits for processes that are not its children.
static const double WAKE_S = 0.25, WAKE_FOR_GROUP_S = 0.01;

enum {
    FLUSH_BYTES = 32 << 10,
    // A node that has begun to fail everything must not work through the commands that wait on it.
    FAILURES_BEFORE_HANDING_BACK = 2,
};

static struct {
    reactor_t *reactor;
    watch_t *timer, *signal_watch, *outputs[STREAMS];
    enrolment_t enrolment;
    workers_lifetime_t lifetime;
    const char *broker;
    bytes_t own_caller;

    setup_t setup;
    bool is_stopping; // the run is, or is over
    uint32_t slot;    // of the orders that are being taken
    replies_t replies;
    double claim_due_s; // while the first order waits for a GPU
    unsigned failures;  // in a row
    bool is_asked;      // what its command is doing
    double held_s;      // since when the broker has not taken its replies, or 0

    notice_t notice;

    order_t *running;
    child_t child;
    double grace_s;
    bool is_recalled, end_is_checked;
} worker = {.claim_due_s = INFINITY};

// Slurm may kill the dispatcher and srun first, and that must not take the command's time to save its state.
static bool is_quitting(void)
{
    return worker.notice.stop_signal || !worker.enrolment.link;
}

static void flush(void)
{
    replies_flush(&worker.replies, worker.enrolment.link, worker.setup.run);
}

static bool is_running(uint64_t number)
{
    return worker.running && worker.running->told.number == number;
}

static bool take_run(void *unused, sender_t sender, const void *order)
{
    return orders_add(order, worker.slot);
}

static bool take_kill(void *unused, sender_t sender, const void *fields)
{
    const order_kill_t *order = fields;
    orders_recall(order->number);
    if (is_running(order->number)) {
        worker.is_recalled = true;
        worker.grace_s = order->grace_s > 0 ? order->grace_s : KILL_GRACE_S;
    }
    return true;
}

static bool take_signal(void *unused, sender_t sender, const void *fields)
{
    const order_signal_t *order = fields;
    order_t *waiting = orders_find(order->number);
    if (is_running(order->number))
        child_signal(&worker.child, order->signal);
    else if (waiting)
        waiting->signal = order->signal;
    return true;
}

static bool take_input(void *unused, sender_t sender, const void *fields)
{
    const order_input_t *input = fields;
    const order_t *order = is_running(input->number) ? worker.running : orders_find(input->number);
    return !order || !order->feed || feed_add(order->feed, input->data);
}

static bool take_stop(void *unused, sender_t sender, const void *order)
{
    return worker.is_stopping = true;
}

// A command gets it as from Slurm, and is judged in the same way.
static bool take_warn(void *unused, sender_t sender, const void *order)
{
    int signal = ((const order_warn_t *)order)->signal;
    if (!signals_is_warning(signal))
        return false;
    if (worker.running)
        child_warn(&worker.child, signal);
    return true;
}

static bool take_look(void *unused, sender_t sender, const void *order)
{
    return worker.is_asked = true;
}

static bool take_orders(void *unused, sender_t sender, const void *fields)
{
    static const route_t routes[] = {{&order_run_type, take_run},       {&order_kill_type, take_kill},
                                     {&order_stop_type, take_stop},     {&order_warn_type, take_warn},
                                     {&order_look_type, take_look},     {&order_input_type, take_input},
                                     {&order_signal_type, take_signal}, {0}};
    worker.slot = ((const run_orders_t *)fields)->slot;
    wire_reader_t list = bytes_reader(((const run_orders_t *)fields)->orders);
    for (frame_t frame; message_next_frame(&list, &frame);)
        if (!worker.setup.parcel || !route_deliver(route_find(routes, &frame), NULL, sender, &frame))
            return false;
    return !list.failed;
}

// The root gives a slot to another run only when the last one's commands have left it.
static bool take_setup(void *unused, sender_t sender, const void *setup)
{
    if (worker.running || orders_are_waiting())
        return false;
    setup_take(&worker.setup, setup, worker.own_caller,
               worker.lifetime == WORKERS_FOR_JOB ? worker.broker : NULL);
    worker.is_stopping = false;
    worker.failures = 0;
    return true;
}

static bool take_end(void *unused, sender_t sender, const void *end)
{
    if (!worker.running)
        setup_forget(&worker.setup, worker.lifetime == WORKERS_FOR_JOB);
    return worker.is_stopping = true;
}

static bool take_binding(void *unused, sender_t sender, const void *binding)
{
    orders_bind(binding);
    return true;
}

static bool take_fork(void *unused, sender_t sender, const void *order)
{
    guard_ask_for_worker(((const worker_fork_t *)order)->serial);
    return true;
}

static size_t forward(int stream)
{
    size_t size = child_read(&worker.child, stream, &worker.replies);
    if (worker.replies.frames.size >= FLUSH_BYTES)
        flush();
    return size;
}

static void on_output(void *watch)
{
    forward((watch_t **)watch - worker.outputs);
    if (worker.setup.is_live)
        flush();
}

// Only what is there by now: a process left in the background could write for ever.
static void forward_the_rest(void)
{
    for (int stream = 0; stream < STREAMS; stream++)
        for (ssize_t left = child_unread_bytes(&worker.child, stream); left > 0;)
            left -= forward(stream);
}

// A slow reader holds the command up, and that time does not count against it either.
static void regulate(void)
{
    bool is_held = link_backlog_bytes(worker.enrolment.link) > 0;
    if (worker.held_s)
        worker.child.deadline_s += clock_now_s() - worker.held_s;
    worker.held_s = is_held ? clock_now_s() : 0;
    for (int stream = 0; worker.running && stream < STREAMS; stream++)
        (is_held ? watch_stop : watch_start)(worker.outputs[stream]);
}

// A command that the worker has ended gives no ending, unless it timed out. One that a worker which quits has
// ended is not handed back either, or it would start on a worker that is about to get the same signal.
static void finish(void)
{
    child_t *child = &worker.child;
    bool was_ended = child_is_being_ended(child);
    forward_the_rest();
    if (worker.running->feed)
        feed_tell(worker.running->feed, &worker.replies, true);
    // A step's workers wait for them at its end.
    if (child->has_strays && worker.lifetime != WORKERS_FOR_STEP)
        leftovers_note(worker.enrolment.link, worker.setup.run, child->group);
    if (!was_ended || !(worker.is_recalled || worker.is_stopping || is_quitting())) {
        replies_add(&worker.replies, (message_t){&ending_type, &child->ending});
        worker.failures = child->ending.exit_status || child->ending.signal ? worker.failures + 1 : 0;
    } else if (!is_quitting()) {
        replies_add(&worker.replies, MSG(reply_back, worker.running->told.number));
    }
    if (worker.failures >= FAILURES_BEFORE_HANDING_BACK && !is_quitting())
        orders_hand_back(&worker.replies);
    order_free(worker.running);
    worker.running = NULL;
    for (int stream = 0; stream < STREAMS; stream++)
        watch_free(worker.outputs[stream]);
    child_close(child, worker.reactor);
    gpus_release();
    flush();
}

// Output that waits for more goes with these, which is rare enough.
static void tell_progress(void)
{
    size_t before = worker.replies.frames.size;
    bool is_due = clock_now_s() >= worker.child.peak.due_s;
    if (is_due)
        child_check_memory(&worker.child, &worker.replies);
    if (worker.running->feed)
        feed_tell(worker.running->feed, &worker.replies, is_due);
    if (worker.replies.frames.size > before)
        flush();
}

static void tend_command(void)
{
    child_t *child = &worker.child;
    if (!child->pid && !worker.end_is_checked && !child_is_being_ended(child)) {
        worker.end_is_checked = true;
        forward_the_rest();
        notice_await_own(&worker.notice);
    }
    if (worker.notice.warning)
        notice_pass_on_warning(&worker.notice);
    if (child_is_running(child))
        tell_progress();
    bool is_stopping = worker.is_stopping || is_quitting();
    bool is_due = is_stopping || worker.is_recalled || clock_now_s() >= worker.child.deadline_s;
    // It may just have ended by itself, or have been stopped for as long as it seems to have run.
    if (is_due)
        notice_take(&worker.notice);
    if (worker.notice.stop_signal || (is_stopping && child_is_running(child)))
        child_end(child, STOP_GRACE_S);
    else if (is_due && child_is_running(child) &&
             (worker.is_recalled || clock_now_s() >= worker.child.deadline_s))
        child_end(child, worker.grace_s);
    if ((worker.end_is_checked || child_is_being_ended(child)) && child_is_over(child))
        finish();
}

static void start(order_t *order)
{
    worker.running = order;
    worker.notice.warning = 0;
    worker.is_recalled = worker.end_is_checked = false;
    worker.grace_s = KILL_GRACE_S;
    resources_bind(order->binding.mask);
    child_start(&worker.child, &worker.setup.starter,
                &(assignment_t){&order->told, &order->binding, worker.setup.run, order->slot},
                order->feed ? feed_open(order->feed, worker.reactor) : STDIN_FILENO);
    if (order->signal)
        child_signal(&worker.child, order->signal);
    for (int stream = 0; stream < STREAMS; stream++)
        worker.outputs[stream] =
            watch_input(worker.reactor, worker.child.pipes[stream][0], on_output, &worker.outputs[stream]);
    double timeout_s = order->told.timeout_s > 0 ? order->told.timeout_s : worker.setup.timeout_s;
    worker.child.deadline_s = timeout_s ? clock_now_s() + timeout_s : INFINITY;
}

static void start_next(void)
{
    worker.claim_due_s = INFINITY;
    if (orders_are_waiting() && *worker.setup.error && !worker.is_stopping) {
        replies_add(&worker.replies, MSG(reply_unable, worker.setup.error));
        orders_hand_back(&worker.replies);
        flush();
    }
    if (!orders_are_waiting() || orders_due_s() == 0 || worker.is_stopping || worker.held_s) {
        gpus_release();
        return;
    }
    double retry_s = gpus_claim(&orders_first()->binding);
    if (retry_s > 0)
        worker.claim_due_s = clock_now_s() + retry_s;
    else
        start(orders_pop());
}

static void say_what_command_does(void)
{
    worker.is_asked = false;
    if (!worker.running || !worker.child.pid)
        return;
    // A program that waits for its GPU usually spins, and so only seems to compute.
    replies_add(&worker.replies, MSG(reply_seen, !gpus_are_used_by(&worker.running->binding) &&
                                                     process_tree_computes(worker.child.pid)));
    flush();
}

static double next_due_s(double now_s)
{
    const child_t *child = &worker.child;
    double orders_s = is_quitting() ? INFINITY : orders_due_s();
    if (!worker.running)
        return fmin(orders_s, worker.claim_due_s);
    if (child_is_being_ended(child))
        return now_s + WAKE_FOR_GROUP_S;
    if (!child->pid && !worker.end_is_checked)
        return now_s;
    double due_s = fmin(orders_s, worker.held_s ? INFINITY : worker.child.deadline_s);
    return fmin(fmin(due_s, child->peak.due_s), now_s + WAKE_S);
}

static void on_time(void *unused)
{
}

void worker_await_news(double until_s)
{
    double now_s = clock_now_s();
    if (isfinite(until_s))
        watch_after(worker.timer, until_s - now_s);
    else
        watch_stop(worker.timer);
    reactor_step(worker.reactor);
    worker.notice.awake_s = fmax(worker.notice.awake_s, now_s);
}

void worker_serve(void)
{
    while (worker.running || !is_quitting()) {
        regulate();
        if (worker.running)
            tend_command();
        if (!worker.running && is_quitting())
            break;
        if (!worker.running)
            start_next();
        if (worker.is_asked)
            say_what_command_does();
        if (!is_quitting() && orders_are_waiting() &&
            (worker.is_stopping || clock_now_s() >= orders_due_s())) {
            (worker.is_stopping ? orders_hand_back : orders_hand_back_if_due)(&worker.replies);
            flush();
        }
        regulate();
        fence_watch_broker(worker.reactor, &worker.enrolment, worker.running);
        worker_await_news(next_due_s(clock_now_s()));
    }
    gpus_release();
    fence_watch_broker(worker.reactor, &worker.enrolment, false);
}

enrolment_t *worker_open(reactor_t *reactor, const start_t *place, workers_lifetime_t lifetime,
                         bytes_t own_caller)
{
    static const route_t routes[] = {{&run_orders_type, take_orders}, {&run_setup_type, take_setup},
                                     {&run_end_type, take_end},       {&worker_binding_type, take_binding},
                                     {&worker_fork_type, take_fork},  {0}};
    worker.reactor = reactor;
    worker.lifetime = lifetime;
    worker.broker = place->broker;
    worker.own_caller = own_caller;
    worker.notice = notice_begin(&worker.child, &worker.enrolment);
    worker.timer = watch_timer(reactor, on_time, NULL);
    worker.signal_watch = watch_input(reactor, worker.notice.signals, notice_take, &worker.notice);
    watch_start(worker.signal_watch);
    enrolment_dial(&worker.enrolment, reactor, place, routes);
    return &worker.enrolment;
}

int worker_stop_signal(void)
{
    return worker.notice.stop_signal;
}

bool worker_has_leftovers(void)
{
    child_reap(&worker.child);
    return worker.child.has_strays;
}

void worker_stop_watching(void)
{
    watch_stop(worker.timer);
    watch_stop(worker.signal_watch);
}
