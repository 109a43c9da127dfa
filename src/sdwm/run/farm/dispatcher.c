// SPDX-License-Identifier: GPL-2.0-or-later
// The course of a run: its start, its event loop, and its end, whole or not.
#include "sdwm/run/farm/dispatcher.h"

#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/clock.h"
#include "conf/deadline.h"
#include "libdwm/launcher.h"
#include "sdwm/run/farm/farm.h"
#include "sdwm/run/farm/launch.h"
#include "sdwm/run/farm/line.h"
#include "sdwm/run/farm/summary.h"
#include "sdwm/run/ledger/output.h"
#include "sdwm/run/ledger/progress.h"
#include "sdwm/run/run.h"
#include "sdwm/run/start/workers.h"
#include "wire/placement.h"

// Before the time limit: when the last command starts, and when those that still run are stopped.
static const double LAST_START_S = 6, LAST_END_S = 3;
// For the workers to go: it covers a silent node. srun then needs only to save its report, but it would wait
// for a lost node until Slurm gives that up.
static const double FAREWELL_S = 20, SRUN_S = 30, SRUN_WITH_LOST_NODE_S = 1;
// After a stop: for the news of commands that had just ended, and for the others to save their state.
static const double STOP_NEWS_S = 0.3, STOP_GRACE_S = 4;

enum {
    MAX_LOCAL_TASKS = 1024,
    SPARE_FILES = 24,
};

static farm_t farm;
static struct {
    int bell, signal, stopped_by;
    bool is_launched, has_roster, is_hung_up, has_lost_node;
    deadline_t deadline;
    double began_s;
} run;

static void take_loss(wire_reader_t *body)
{
    uint32_t node = wire_get_u32(body), task = wire_get_u32(body);
    run.has_lost_node |= task == UINT32_MAX;
    if (farm.sched)
        crew_lose(&farm, node, task);
}

static void take_mail(wire_reader_t *body)
{
    uint32_t node = wire_get_u32(body), task = wire_get_u32(body);
    replies_take(&farm, node, task, body);
}

static void take_rest(wire_reader_t *body)
{
    uint32_t node = wire_get_u32(body);
    rest_note(&farm, node, wire_get_u8(body));
}

static void take_frames(bool is_ending)
{
    wire_reader_t body;
    for (wire_type_t type; (type = line_next(&body));) {
        run.has_roster |= type == WIRE_ROSTER;
        run.is_hung_up |= type == WIRE_BYE || type == WIRE_FAIL;
        if (type == WIRE_LOST && is_ending)
            run.has_lost_node = true;
        else if (type == WIRE_LOST)
            take_loss(&body);
        else if (type == WIRE_ROSTER && !is_ending)
            crew_enrol(&farm, &body);
        else if (type == WIRE_REST && !is_ending)
            take_rest(&body);
        else if (type == WIRE_MAIL && !is_ending)
            take_mail(&body);
    }
}

static bool workers_are_gone(void)
{
    return run.is_hung_up || line_fd() < 0;
}

// Returns whether the input is readable.
static bool await_news(double until_s, int input, bool is_ending)
{
    struct pollfd watched[] = {{line_fd(), POLLIN, 0}, {run.bell, POLLIN, 0}, {input, POLLIN, 0}};
    poll(watched, sizeof watched / sizeof *watched, run_wait_ms(until_s));
    if (watched[0].revents)
        line_fill();
    take_frames(is_ending);
    if (watched[1].revents) {
        run.signal = launch_signal();
        run.is_hung_up |= launch_has_ended() && !watched[0].revents;
    }
    return watched[2].revents;
}

static uint64_t count_not_done(void)
{
    return farm.backlog.taken_in - farm.ledger.counts.succeeded - farm.ledger.counts.failed;
}

static bool is_all_settled(void)
{
    return count_not_done() == farm.ledger.cut;
}

// The one that has kept the run from being whole, or 0.
static int stopping_signal(void)
{
    if (run.signal)
        return run.signal;
    return farm.quit_signal && (farm.filled_slots == 0 || workers_are_gone()) ? farm.quit_signal
                                                                              : farm.ledger.cut_by;
}

// What is still running now will never count.
static void count_unfinished(void)
{
    for (const slot_t *slot = farm.slots; slot < farm.slots + farm.slot_count; slot++)
        if (!STAILQ_EMPTY(&slot->runs))
            replies_count_waste(&farm, slot);
}

static void dismiss_workers(void)
{
    if (!run.is_launched)
        return;
    run.is_launched = false;
    double end_s = clock_now_s() + FAREWELL_S;
    while (!run.has_roster && !workers_are_gone() && !run.signal && clock_now_s() < end_s)
        await_news(end_s, -1, true);
    if (run.has_roster) {
        count_unfinished();
        summary_send(&farm,
                     farm.options->dry_run || (farm.backlog.status == ROWS_END && count_not_done() == 0),
                     run.stopped_by);
    }
    while (run.has_roster && !workers_are_gone() && clock_now_s() < end_s)
        await_news(end_s, -1, true);
    launch_await(run.has_lost_node || !workers_are_gone() ? SRUN_WITH_LOST_NODE_S : SRUN_S);
}

static void tidy_after_error(void)
{
    progress_hide();
    if (farm.sched)
        joblog_say_how_to_resume(&farm.ledger.log);
    dismiss_workers();
}

static void read_input(void)
{
    uint64_t count = backlog_read(&farm.backlog);
    if (farm.sched)
        deal_add_tickets(&farm, count);
}

static const char *naming_signal(const char *start, int signal)
{
    static char text[64];
    snprintf(text, sizeof text, "%s %s", start, run_signal_name(signal));
    return text;
}

// Returns why the run ends here, which is "" if it is whole or halted; or NULL to go on.
static const char *reason_to_end(void)
{
    bool is_quiet = farm.busy_slots == 0;
    double left_s = run.deadline.end_s - clock_now_s();
    if (farm.backlog.status == ROWS_END && is_all_settled())
        return farm.ledger.cut ? naming_signal("the job got", farm.ledger.cut_by) : "";
    if (farm.ledger.halt_status >= 0 && (is_quiet || farm.options->halt.when == HALT_NOW))
        return "";
    if (farm.backlog.status == ROWS_ERROR && is_all_settled())
        return "the rest of the list cannot be read";
    if (run.signal)
        return run.signal == SIGINT ? "it was interrupted" : naming_signal("it got", run.signal);
    if (left_s <= LAST_END_S || (left_s <= LAST_START_S && is_quiet))
        return "the job's time limit is near";
    if (farm.quit_signal && (farm.filled_slots == 0 || workers_are_gone()))
        return naming_signal("the job got", farm.quit_signal);
    if (workers_are_gone())
        return farm.sched ? "it lost its workers" : "its workers could not start";
    return farm.sched && farm.filled_slots == 0 ? "no worker is left" : NULL;
}

static void warn_if_late(double now_s)
{
    deadline_pace_t pace = {.spent_s = now_s - run.began_s,
                            .done = farm.ledger.counts.succeeded + farm.ledger.counts.failed,
                            .waiting = sched_free(farm.sched),
                            .left_s = sched_left_s(farm.sched)};
    const char *warning = deadline_warning(&run.deadline, pace, now_s);
    if (warning) {
        progress_hide();
        run_say("%s", warning);
    }
}

// Returns when it is next due.
static double tend(void)
{
    double now_s = clock_now_s();
    // The time for which a job is suspended does not count against its limit.
    if (launch_was_continued())
        deadline_forget(&run.deadline, now_s + 1);
    deadline_tend(&run.deadline, now_s);
    bool is_late = now_s >= run.deadline.end_s - LAST_START_S;
    double due_s = fmin(run.deadline.ask_s, run.deadline.end_s - (is_late ? LAST_END_S : LAST_START_S));
    farm.starts_no_more = is_late || farm.ledger.halt_status >= 0;
    farm.ledger.counts.total = farm.backlog.status == ROWS_END ? farm.backlog.taken_in : 0;
    if (!farm.sched)
        return due_s;
    due_s = fmin(due_s, held_tend(&farm));
    due_s = fmin(due_s, suspects_review(&farm));
    activity_apply(&farm);
    // An eviction needs to know which slots are left idle, and may itself give work.
    deal_all(&farm);
    due_s = fmin(due_s, rest_tend(&farm));
    due_s = fmin(due_s, deal_all(&farm));
    due_s = fmin(due_s, activity_tend(&farm));
    warn_if_late(now_s);
    return fmin(due_s, progress_show(farm.ledger.counts, now_s));
}

static const char *serve(void)
{
    // Even without select/dwm, a run that is over within a second never asks.
    run.began_s = clock_now_s();
    run.deadline = deadline_begin(launcher_number("SLURM_JOB_ID"), run.began_s + 1);
    progress_begin(farm.options->progress);
    for (;;) {
        double due_s = tend();
        const char *reason = reason_to_end();
        if (reason)
            return reason;
        bool reads = backlog_wants_more(&farm.backlog), waits = farm.backlog.status == ROWS_WAIT;
        if (await_news(reads && !waits ? 0 : due_s, reads && waits ? input_fd(farm.backlog.input) : -1,
                       false) ||
            (reads && !waits))
            read_input();
    }
}

static void await_quiet(double patience_s)
{
    double end_s = clock_now_s() + patience_s;
    while (farm.busy_slots > 0 && !workers_are_gone() && clock_now_s() < end_s)
        await_news(end_s, -1, false);
}

static void say_why_stopped(const char *reason)
{
    uint64_t left = count_not_done();
    if (farm.backlog.status == ROWS_END)
        run_say("stopped, since %s; %" PRIu64 " of the commands are not done", reason, left);
    else if (left > 0)
        run_say("stopped, since %s; %" PRIu64
                " of the commands that it had read are not done, nor any that follow",
                reason, left);
    else
        run_say("stopped, since %s; it had not read the list to its end", reason);
}

// The user hears of it before the commands have had all their time, since Slurm may not wait that long.
static void stop_early(const char *reason)
{
    run.stopped_by = stopping_signal();
    farm.starts_no_more = true;
    for (slot_t *slot = farm.slots; slot < farm.slots + farm.slot_count; slot++)
        if (!STAILQ_EMPTY(&slot->runs))
            deal_tell(&farm, slot, MAIL_STOP);
    await_quiet(STOP_NEWS_S);
    held_salvage(&farm);
    ledger_flush(&farm.ledger);
    say_why_stopped(reason);
    joblog_say_how_to_resume(&farm.ledger.log);
    await_quiet(STOP_GRACE_S);
    for (slot_t *slot = farm.slots; slot < farm.slots + farm.slot_count; slot++)
        replies_recall(&farm, slot, 0, false);
    held_salvage(&farm);
}

// As in GNU parallel, the commands that --halt kills print nothing.
static void end_in_order(void)
{
    ledger_flush(&farm.ledger);
    if (farm.quit_signal)
        run_say("some workers quit when they got %s; others took over", run_signal_name(farm.quit_signal));
    if (count_not_done() > 0 || farm.backlog.status != ROWS_END) {
        say_why_stopped("--halt's condition is met");
        if (farm.ledger.log.is_regular)
            joblog_say_how_to_resume(&farm.ledger.log);
    } else if (farm.backlog.taken_in + farm.ledger.log.skipped == 0) {
        run_say("the list is empty, so nothing ran");
    } else if (*farm.set_aside && farm.ledger.counts.failed > 0) {
        joblog_say_how_to_retry(&farm.ledger.log);
    }
}

static int conclude(const char *reason)
{
    if (*reason)
        stop_early(reason);
    else
        end_in_order();
    dismiss_workers();
    run_on_death(NULL);
    int status = ledger_close(&farm.ledger);
    return *reason ? RUN_EXIT_ERROR : status;
}

static int print_commands(const options_t *options)
{
    input_t *input = input_open(options);
    job_text_t job;
    rows_status_t status;
    while ((status = input_next(input, &job)) == ROWS_MORE || status == ROWS_WAIT) {
        if (status == ROWS_MORE && !joblog_skips(&farm.ledger.log, &job))
            printf("%s%s%s\n", job.tag, options->tagstring ? "\t" : "", job.command);
        if (ferror(stdout) || (status == ROWS_WAIT && fflush(stdout) != 0))
            break;
        if (status == ROWS_WAIT)
            poll(&(struct pollfd){.fd = input_fd(input), .events = POLLIN}, 1, -1);
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        run_die("cannot write standard output: %m");
    input_close(input);
    return status == ROWS_END ? EXIT_SUCCESS : RUN_EXIT_ERROR;
}

static uint32_t local_tasks(const options_t *options)
{
    // The broker has a socket and a slot open for each.
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    double most = fmin(MAX_LOCAL_TASKS, fmax(1, floor(files.rlim_max / 2.0) - SPARE_FILES));
    double tasks = options->slots ? options->slots : fmin(most, options->has_slots ? most : options_cpus());
    if (farm.backlog.status == ROWS_END)
        tasks = fmin(tasks, farm.backlog.taken_in);
    if (tasks > most)
        run_die("without Slurm, -j can be at most %.0f%s", most,
                most < MAX_LOCAL_TASKS ? ", given ulimit -Hn" : "");
    return tasks;
}

static void read_past(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        run_die("cannot read %s: %m", path);
    history_read(&farm.past, file, path);
    fclose(file);
}

static void advise_no_kill(void)
{
    wire_placement_t placement;
    if (wire_placement_decode(getenv(WIRE_PLACEMENT_ENV), &placement) && placement.is_fragile &&
        placement.chosen_count > 1 && placement.job == launcher_number("SLURM_JOB_ID"))
        run_say("Slurm will end this job if one of its nodes fails; with --no-kill on sbatch or salloc, the "
                "others "
                "would finish the list");
}

int dispatcher_run(options_t *options, dispatch_t where)
{
    farm = (farm_t){.options = options, .is_local = where == DISPATCH_HERE};
    STAILQ_INIT(&farm.returned);
    STAILQ_INIT(&farm.retries);
    STAILQ_INIT(&farm.held);
    STAILQ_INIT(&farm.killers);
    run.is_launched = where == DISPATCH_AS_TASK;
    run.bell = run.is_launched ? launch_watch_signals() : -1;
    run_on_death(tidy_after_error);
    options_settle_sources(options, where == DISPATCH_AS_TASK);
    ledger_open(&farm.ledger, options);
    if (options->dry_run) {
        int status = print_commands(options);
        dismiss_workers();
        return status;
    }
    if (options->longest_first)
        read_past(options->longest_first);
    backlog_open(&farm.backlog, options, &farm.ledger.log);
    farm.ledger.list_name = input_list_name(farm.backlog.input);
    ledger_begin(&farm.ledger);
    if (!run.is_launched && (farm.backlog.taken_in > 0 || farm.backlog.status != ROWS_END)) {
        if (where == DISPATCH_STEP)
            advise_no_kill();
        workers_start(options, line_listen(), farm.is_local ? local_tasks(options) : 0);
        run.bell = launch_watch_signals();
        run.is_launched = true;
        run.is_hung_up = launch_has_ended();
    }
    return conclude(serve());
}
