// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/worker.h"

#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "libdwm/dwm.h"
#include "libdwm/launcher.h"
#include "libdwm/session.h"
#include "sdwm/run/run.h"
#include "sdwm/run/worker/child.h"
#include "sdwm/run/worker/gpus.h"

// Between SIGTERM and SIGKILL: as in GNU parallel; and when the run is stopped, for a command to save its
// state.
static const double KILL_GRACE_S = 0.35, STOP_GRACE_S = 3;
// Slurm signals a step's processes one by one. A command that it ends has not failed, and must not be logged
// so.
static const double SIGNAL_SPREAD_S = 0.25;
// Before it ends a job, Slurm sends each process SIGCONT.
static const double WARNING_S = 2;
// For what commands have left running, such as the reader of a >(...).
static const double LEFTOVER_GRACE_S = 5;

enum {
    FLUSH_BYTES = 32 << 10
};

typedef struct order {
    STAILQ_ENTRY(order) queued;
    uint64_t number;
    uint32_t slot;
    double due_s; // when it goes back: unless it has started, or at once if it is 0
    char command[];
} order_t;

static struct {
    bool is_task; // Slurm started this very process, and not a script around it
    starter_t starter;
    double timeout_s, deadline_s, warned_until_s;
    int signals;
    STAILQ_HEAD(, order) orders;
    double orders_due_s;
    double claim_due_s; // while the first order waits for a GPU
    order_t *running;
    child_t child;
    wire_writer_t mail;
} worker = {.orders = STAILQ_HEAD_INITIALIZER(worker.orders), .orders_due_s = INFINITY};

static void take_order(wire_reader_t *mail)
{
    order_t head = {.number = wire_get_u64(mail)};
    head.slot = wire_get_u32(mail);
    head.due_s = run_now_s() + wire_get_double(mail);
    const char *command = wire_get_string(mail);
    order_t *order = run_need(malloc(sizeof *order + strlen(command) + 1));
    *order = head;
    memcpy(order->command, command, strlen(command) + 1);
    STAILQ_INSERT_TAIL(&worker.orders, order, queued);
    worker.orders_due_s = fmin(worker.orders_due_s, order->due_s);
}

static void take_kill(uint64_t number)
{
    order_t *order;
    STAILQ_FOREACH(order, &worker.orders, queued)
    if (order->number == number)
        worker.orders_due_s = order->due_s = 0;
    if (worker.running && worker.running->number == number)
        worker.running->due_s = 0;
}

// Mail also comes in while some is being sent, so this only takes note.
static bool take_mail(wire_reader_t *mail)
{
    while (mail->left > 0 && !mail->failed) {
        if (wire_get_u8(mail) == MAIL_RUN)
            take_order(mail);
        else
            take_kill(wire_get_u64(mail));
    }
    return !mail->failed;
}

// The time that a slow reader holds the command up does not count against it.
static void flush(void)
{
    if (worker.mail.size == 0)
        return;
    double began_s = run_now_s();
    mailbox_send(run_text(&worker.mail), worker.mail.size);
    worker.mail.size = 0;
    worker.deadline_s += run_now_s() - began_s;
}

static void hand_back(order_t *order)
{
    wire_put_u8(&worker.mail, MAIL_BACK);
    wire_put_u64(&worker.mail, order->number);
    free(order);
}

static order_t *pop_order(void)
{
    order_t *order = STAILQ_FIRST(&worker.orders);
    if (order)
        STAILQ_REMOVE_HEAD(&worker.orders, queued);
    if (STAILQ_EMPTY(&worker.orders))
        worker.orders_due_s = INFINITY;
    return order;
}

// One that is overdue takes all with it, which keeps them in order.
static void hand_back_if_due(void)
{
    if (run_now_s() < worker.orders_due_s)
        return;
    worker.orders_due_s = INFINITY;
    order_t *order;
    STAILQ_FOREACH(order, &worker.orders, queued)
    worker.orders_due_s = fmin(worker.orders_due_s, order->due_s);
    if (run_now_s() < worker.orders_due_s)
        return;
    while ((order = pop_order()))
        hand_back(order);
    flush();
}

// To the broker this is a lost task, whose commands go to others.
static void take_signals(void)
{
    struct signalfd_siginfo signals[4];
    ssize_t size = read(worker.signals, signals, sizeof signals);
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *signals; i++) {
        if (signals[i].ssi_signo == SIGCONT) {
            worker.warned_until_s = run_now_s() + WARNING_S;
        } else if (signals[i].ssi_signo != SIGCHLD) {
            child_kill(&worker.child, STOP_GRACE_S);
            guard_die_of(signals[i].ssi_signo);
        }
    }
    child_reap(&worker.child);
}

static void await_signals(double end_s)
{
    poll(&(struct pollfd){.fd = worker.signals, .events = POLLIN}, 1, run_wait_ms(end_s));
    take_signals();
}

// A shell whose child gets the signal first goes on with its next line, and may well exit 0.
static void await_own_signal(const child_t *child)
{
    const ending_t *ending = &child->ending;
    int signal = ending->signal ? ending->signal : ending->exit_status - 128;
    bool is_suspect = signal == SIGTERM || signal == SIGKILL || signal == SIGINT || child->told_of_signal ||
                      run_now_s() < worker.warned_until_s;
    for (double end_s = run_now_s() + SIGNAL_SPREAD_S;
         is_suspect && ending->exit_status != MAIL_TIMED_OUT && run_now_s() < end_s;)
        await_signals(end_s);
}

static void await_leftovers(void)
{
    double end_s = run_now_s() + LEFTOVER_GRACE_S;
    for (child_reap(&worker.child); worker.child.has_strays && run_now_s() < end_s;)
        await_signals(end_s);
    if (worker.child.has_strays)
        run_say("killed what commands had left in the background, after %g s; end such a command with wait",
                LEFTOVER_GRACE_S);
}

static size_t forward(int stream)
{
    size_t size = child_read(&worker.child, stream, &worker.mail);
    if (worker.mail.size >= FLUSH_BYTES)
        flush();
    return size;
}

static void finish(void)
{
    child_t *child = &worker.child;
    if (worker.running->due_s == 0) {
        hand_back(worker.running);
    } else {
        // Only what is there by now: a process left in the background could write for ever.
        for (int stream = 0; stream < STREAMS; stream++)
            for (ssize_t left = child_unread_bytes(child, stream); left > 0;)
                left -= forward(stream);
        await_own_signal(child);
        wire_put_u8(&worker.mail, MAIL_ENDED);
        mail_put_ending(&worker.mail, &child->ending);
        free(worker.running);
    }
    worker.running = NULL;
    child_close(child);
    gpus_release();
    flush();
}

static void start_next(void)
{
    order_t *order = STAILQ_FIRST(&worker.orders);
    worker.claim_due_s = INFINITY;
    if (worker.running)
        return;
    if (!order || order->due_s == 0) {
        gpus_release();
        return;
    }
    double retry_s = gpus_claim();
    if (retry_s > 0) {
        worker.claim_due_s = run_now_s() + retry_s;
        return;
    }
    worker.running = pop_order();
    child_start(&worker.child, &worker.starter, order->command, order->number, order->slot);
    worker.deadline_s = worker.timeout_s ? run_now_s() + worker.timeout_s : INFINITY;
}

static void await_news(void)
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
    poll(watched, COUNT,
         run_wait_ms(fmin(worker.orders_due_s, worker.running ? worker.deadline_s : worker.claim_due_s)));
    for (int stream = 0; stream < STREAMS; stream++)
        if (watched[stream].revents)
            forward(stream);
    if (watched[SIGNALS].revents)
        take_signals();
    if (watched[BROKER].revents)
        dwm_progress();
}

static void serve(void)
{
    for (dwm_progress(); !mailbox_is_closing();) {
        start_next();
        if (worker.running && (worker.running->due_s == 0 || run_now_s() >= worker.deadline_s))
            child_kill(&worker.child, KILL_GRACE_S);
        if (worker.running && !worker.child.pid) {
            finish();
            continue;
        }
        if (run_now_s() >= worker.orders_due_s)
            hand_back_if_due();
        else
            await_news();
    }
    child_kill(&worker.child, STOP_GRACE_S);
}

// SIGUSR1 and SIGUSR2, as sbatch --signal sends, are for the commands, which get their own.
static void watch_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    for (const int *signal = (int[]){SIGCHLD, SIGCONT, SIGTERM, SIGINT, SIGHUP, 0}; *signal; signal++)
        sigaddset(&set, *signal);
    if ((worker.signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK)) < 0)
        run_die("cannot watch for commands that end: %m");
    sigaddset(&set, SIGUSR1);
    sigaddset(&set, SIGUSR2);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

start_t worker_find_place(uint32_t local_tasks)
{
    // A command that uses libdwm then runs alone. The user's settings for libdwm are the commands', too.
    launcher_claim();
    worker.is_task = launcher_number("SLURM_TASK_PID") == (uint32_t)getpid();
    gpus_prepare(local_tasks);
    command_prepare(&worker.starter);
    unsetenv("DWM_TASKS");
    unsetenv("DWM_REPORT");
    unsetenv("DWM_LAUNCHER");
    if (local_tasks) {
        char count[16];
        snprintf(count, sizeof count, "%u", local_tasks);
        setenv("DWM_TASKS", count, 1);
        setenv("DWM_LAUNCHER", "none", 1);
    }
    start_t place;
    start_find_broker(&place);
    return place;
}

// libdwm uses PMIx only in a program that is the whole task.
static void stand_in_for_task(bool is_task)
{
    char own[16];
    snprintf(own, sizeof own, "%d", getpid());
    if (is_task)
        setenv("SLURM_TASK_PID", own, 1);
}

void worker_serve(const start_t *place, mailbox_address_t dispatcher, double timeout_s)
{
    worker.timeout_s = timeout_s;
    // Input that a task never reads would hold up srun's for rank 0.
    dup2(worker.starter.null, STDIN_FILENO);
    guard_start();
    stand_in_for_task(worker.is_task);
    session_open(place);
    watch_signals();
    mailbox_open(dispatcher, take_mail);
    serve();
    mailbox_close();
    int status = dwm_finalize();
    await_leftovers();
    exit(status);
}
