// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/worker.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/clock.h"
#include "libdwm/dwm.h"
#include "libdwm/session.h"
#include "sdwm/run/run.h"
#include "sdwm/run/worker/child.h"
#include "sdwm/run/worker/fence.h"
#include "sdwm/run/worker/gpus.h"
#include "sdwm/run/worker/orders.h"
#include "sdwm/run/worker/process.h"
#include "sdwm/run/worker/signals.h"
#include "sdwm/run/worker/stepd.h"

// Between SIGTERM and SIGKILL: as in GNU parallel; and when the run is stopped, for a command to save its
// state.
static const double KILL_GRACE_S = 0.35, STOP_GRACE_S = 3;
// For the worker's own signal to follow its command's, where the sender cannot be watched.
static const double SIGNAL_SPREAD_S = 0.25;
// Before it ends a job, Slurm sends each process SIGCONT.
static const double NOTICE_S = 2;
// For what commands have left running, such as the reader of a >(...).
static const double LEFTOVER_GRACE_S = 5;
// How often it wakes while a command runs, which is how well it knows when it was suspended; and while it
// waits for processes that are not its children.
static const double WAKE_S = 0.25, WAKE_FOR_GROUP_S = 0.01;

enum {
    FLUSH_BYTES = 32 << 10,
    // A node that has begun to fail everything must not work through the commands that wait on it.
    FAILURES_BEFORE_HANDING_BACK = 2,
};

static struct {
    starter_t *starter;
    double timeout_s;
    wire_writer_t mail;
    double claim_due_s; // while the first order waits for a GPU
    unsigned failures;  // in a row
    bool is_asked;      // what its command is doing

    int signals, stop_signal, warning; // the last has yet to be passed to the command
    double awake_s, continued_s;
    bool is_stopping, has_quit;

    order_t *running;
    child_t child;
    double deadline_s;
    bool is_recalled, end_is_checked;
} worker = {.continued_s = -INFINITY};

// Slurm may kill the dispatcher and srun first, and that must not take the command's time to save its state.
static void begin_stopping(void)
{
    worker.is_stopping = true;
    dwm_return_errors(true);
}

static bool run_is_over(void)
{
    return *dwm_error() || mailbox_is_closing();
}

// Mail also comes in while some is being sent, so this only takes note.
static bool take_mail(wire_reader_t *mail)
{
    while (mail->left > 0 && !mail->failed) {
        mail_kind_t kind = wire_get_u8(mail);
        if (kind == MAIL_RUN) {
            orders_add(mail);
        } else if (kind == MAIL_KILL) {
            uint64_t number = wire_get_u64(mail);
            orders_recall(number);
            worker.is_recalled |= worker.running && worker.running->number == number;
        } else if (kind == MAIL_LOOK) {
            worker.is_asked = true;
        } else {
            begin_stopping();
        }
    }
    return !mail->failed;
}

// The time that a slow reader holds the command up does not count against it.
static void flush(void)
{
    if (worker.mail.size == 0)
        return;
    double began_s = clock_now_s();
    mailbox_send(run_text(&worker.mail), worker.mail.size);
    worker.mail.size = 0;
    worker.deadline_s += clock_now_s() - began_s;
}

// Neither does the time for which it was stopped.
static void note_continuation(void)
{
    double now_s = clock_now_s(), stopped_s = now_s - fmax(worker.awake_s, worker.child.began_s);
    worker.deadline_s += stopped_s;
    worker.child.began_s += stopped_s;
    worker.awake_s = worker.continued_s = now_s;
}

static void take_signals(void)
{
    signals_t signals = signals_take(worker.signals);
    if (signals.was_continued)
        note_continuation();
    if (!worker.stop_signal)
        worker.stop_signal = signals.stop;
    if (!worker.warning)
        worker.warning = signals.warning;
    if (signals.stop)
        begin_stopping();
    if (signals.child_has_news)
        child_reap(&worker.child);
}

static void await_signals(double end_s)
{
    poll(&(struct pollfd){.fd = worker.signals, .events = POLLIN}, 1, run_wait_ms(end_s));
    take_signals();
}

static size_t forward(int stream)
{
    size_t size = child_read(&worker.child, stream, &worker.mail);
    if (worker.mail.size >= FLUSH_BYTES)
        flush();
    return size;
}

// Only what is there by now: a process left in the background could write for ever.
static void forward_the_rest(void)
{
    for (int stream = 0; stream < STREAMS; stream++)
        for (ssize_t left = child_unread_bytes(&worker.child, stream); left > 0;)
            left -= forward(stream);
}

// A signal to the job may have ended the command, or a part of it, and not yet have reached the worker. Only
// slurmstepd can be watched; for other senders, such as pkill, a sign of a signal earns a short wait.
static void await_own_signal(void)
{
    const ending_t *ending = &worker.child.ending;
    int signal = ending->signal ? ending->signal : ending->exit_status - 128;
    bool has_sign = signal == SIGKILL || signals_is_stop(signal) || worker.child.told_of_signal ||
                    clock_now_s() < worker.continued_s + NOTICE_S;
    stepd_await_idle(fmin(SIGNAL_SPREAD_S, ending->run_s / 10));
    take_signals();
    for (double end_s = clock_now_s() + SIGNAL_SPREAD_S;
         has_sign && !worker.stop_signal && !worker.warning && clock_now_s() < end_s;)
        await_signals(end_s);
}

static void pass_on_warning(void)
{
    stepd_await_idle(SIGNAL_SPREAD_S);
    take_signals();
    if (worker.running)
        child_note_warning(&worker.child, worker.warning);
    worker.warning = 0;
}

// A command that the worker has ended gives no ending, unless it timed out.
static void finish(void)
{
    child_t *child = &worker.child;
    bool was_ended = child_is_being_ended(child);
    forward_the_rest();
    if (was_ended && worker.is_recalled) {
        wire_put_u8(&worker.mail, MAIL_BACK);
        wire_put_u64(&worker.mail, worker.running->number);
    } else if (!was_ended || !worker.is_stopping) {
        wire_put_u8(&worker.mail, MAIL_ENDED);
        mail_put_ending(&worker.mail, &child->ending);
        worker.failures = child->ending.exit_status || child->ending.signal ? worker.failures + 1 : 0;
    }
    if (worker.failures >= FAILURES_BEFORE_HANDING_BACK && !worker.is_stopping)
        orders_hand_back(&worker.mail);
    free(worker.running);
    worker.running = NULL;
    child_close(child);
    gpus_release();
    flush();
}

static void tend_command(void)
{
    child_t *child = &worker.child;
    if (!child->pid && !worker.end_is_checked && !child_is_being_ended(child)) {
        worker.end_is_checked = true;
        forward_the_rest();
        await_own_signal();
    }
    if (worker.warning)
        pass_on_warning();
    bool is_due = worker.is_stopping || worker.is_recalled || clock_now_s() >= worker.deadline_s;
    // It may just have ended by itself, or have been stopped for as long as it seems to have run.
    if (is_due)
        take_signals();
    if (worker.stop_signal || (worker.is_stopping && child_is_running(child)))
        child_end(child, STOP_GRACE_S);
    else if (is_due && child_is_running(child) && (worker.is_recalled || clock_now_s() >= worker.deadline_s))
        child_end(child, KILL_GRACE_S);
    if ((worker.end_is_checked || child_is_being_ended(child)) && child_is_over(child))
        finish();
}

static void start_next(void)
{
    worker.claim_due_s = INFINITY;
    if (!orders_are_waiting() || orders_due_s() == 0) {
        gpus_release();
        return;
    }
    double retry_s = gpus_claim();
    if (retry_s > 0) {
        worker.claim_due_s = clock_now_s() + retry_s;
        return;
    }
    order_t *order = worker.running = orders_pop();
    worker.warning = 0;
    worker.is_recalled = worker.end_is_checked = false;
    child_start(&worker.child, worker.starter, order->command, order->number, order->slot);
    worker.deadline_s = worker.timeout_s ? clock_now_s() + worker.timeout_s : INFINITY;
}

// It stays until the run ends, so that the brokers see no loss.
static void quit(void)
{
    for (order_t *order; (order = orders_pop());)
        free(order);
    if (worker.has_quit)
        return;
    worker.has_quit = true;
    worker.claim_due_s = INFINITY;
    gpus_release();
    wire_put_u8(&worker.mail, MAIL_QUIT);
    wire_put_u8(&worker.mail, worker.stop_signal);
    flush();
}

static void say_what_command_does(void)
{
    worker.is_asked = false;
    if (!worker.running || !worker.child.pid)
        return;
    // A program that waits for its GPU usually spins, and so only seems to compute.
    bool computes = !getenv("SLURM_STEP_GPUS") && process_tree_computes(worker.child.pid);
    wire_put_u8(&worker.mail, MAIL_SEEN);
    wire_put_u8(&worker.mail, computes ? ACTIVITY_COMPUTES : ACTIVITY_WAITS);
    flush();
}

static double next_due_s(double now_s)
{
    const child_t *child = &worker.child;
    if (!worker.running)
        return fmin(orders_due_s(), worker.claim_due_s);
    if (child_is_being_ended(child))
        return now_s + WAKE_FOR_GROUP_S;
    if (!child->pid && !worker.end_is_checked)
        return now_s;
    return fmin(fmin(orders_due_s(), worker.deadline_s), now_s + WAKE_S);
}

static void await_news(double until_s, double now_s)
{
    enum {
        SIGNALS = STREAMS,
        BROKER,
        COUNT
    };
    struct pollfd watched[COUNT] = {
        [SIGNALS] = {worker.signals, POLLIN, 0}, [BROKER] = {dwm_fd(), POLLIN, 0}};
    for (int stream = 0; stream < STREAMS; stream++)
        watched[stream] = (struct pollfd){worker.running ? worker.child.pipes[stream][0] : -1, POLLIN, 0};
    poll(watched, COUNT, run_wait_ms(until_s));
    if (watched[SIGNALS].revents)
        take_signals();
    worker.awake_s = fmax(worker.awake_s, now_s);
    for (int stream = 0; stream < STREAMS; stream++)
        if (watched[stream].revents)
            forward(stream);
    if (watched[BROKER].revents)
        dwm_progress();
}

// Sending takes in mail, which poll would not tell of.
static bool has_news_from_mail(void)
{
    if (worker.running)
        return !child_is_being_ended(&worker.child) && (worker.is_stopping || worker.is_recalled);
    return worker.is_stopping ? !worker.has_quit : orders_are_waiting() && isinf(worker.claim_due_s);
}

static void serve(void)
{
    for (dwm_progress(); worker.running || !run_is_over();) {
        if (run_is_over())
            begin_stopping();
        if (worker.running)
            tend_command();
        if (!worker.running && worker.is_stopping)
            quit();
        else if (!worker.running && !run_is_over())
            start_next();
        if (worker.is_asked)
            say_what_command_does();
        double now_s = clock_now_s();
        if (now_s >= orders_due_s()) {
            orders_hand_back_if_due(&worker.mail);
            flush();
        }
        if (!has_news_from_mail() && (worker.running || !run_is_over()))
            await_news(next_due_s(now_s), now_s);
    }
}

static void await_leftovers(void)
{
    double end_s = clock_now_s() + LEFTOVER_GRACE_S;
    for (child_reap(&worker.child); worker.child.has_strays && !worker.stop_signal && clock_now_s() < end_s;)
        await_signals(end_s);
    if (worker.child.has_strays && !worker.stop_signal)
        run_say("killed what commands had left in the background, after %g s; end such a command with wait",
                LEFTOVER_GRACE_S);
}

void worker_serve(task_t *task, mailbox_address_t dispatcher, double timeout_s)
{
    worker.starter = &task->starter;
    worker.timeout_s = timeout_s;
    // Input that a task never reads would hold up srun's for rank 0.
    dup2(worker.starter->null, STDIN_FILENO);
    stepd_find();
    guard_start();
    task_stand_in(task);
    session_open(&task->place);
    worker.signals = signals_watch();
    mailbox_open(dispatcher, take_mail);
    fence_watch_broker();
    serve();
    fence_leave_broker();
    mailbox_close();
    bool has_failed = dwm_finalize() != 0;
    if (has_failed && worker.stop_signal)
        guard_die_of(worker.stop_signal);
    await_leftovers();
    exit(has_failed);
}
