// SPDX-License-Identifier: GPL-2.0-or-later
// The course of a run: its start, its event loop, and its end, whole or not.
#include "sdwm/run/dispatcher.h"

#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/command.h"
#include "conf/deadline.h"
#include "libdwm/launcher.h"
#include "sdwm/client/interrupts.h"
#include "sdwm/client/line.h"
#include "sdwm/elastic/shrink.h"
#include "sdwm/run/farm/farm.h"
#include "sdwm/run/farm/news.h"
#include "sdwm/run/input/list.h"
#include "sdwm/run/ledger/progress.h"
#include "sdwm/run/ledger/streams.h"
#include "sdwm/run/run.h"

// Before the time limit: when the last command starts, and when those that still run are stopped.
static const double LAST_START_S = DEADLINE_LAST_START_S, LAST_END_S = DEADLINE_LAST_END_S;
// After a stop: for the news of commands that had just ended, and for the others to save their state.
static const double STOP_NEWS_S = 0.3, STOP_GRACE_S = 4;
// In a run this long, the loss of a node would cost enough to be worth a word. Its pace is known after a
// while.
static const double LONG_S = 60, PACE_KNOWN_S = 2;

static struct {
    const options_t *options;
    dispatch_t where;
    ledger_t ledger;
    backlog_t backlog;
    history_t past; // for --longest-first
    farm_t *farm;   // NULL until the workers are there
    bool has_called, is_known_long, is_starving, lacks_report;
    int stopped_by;
    deadline_t deadline;
    double began_s;
} run;

// Returns whether the input is readable.
static bool await_news(double until_s, int input)
{
    bool is_readable = line_wait(until_s, input);
    for (parcel_t *parcel; (parcel = line_next()); parcel_drop(parcel)) {
        frame_t frame = parcel_frame(parcel);
        if (!session_take(parcel) && !farm_take(run.farm, &frame))
            sdwm_die("a broker sent an invalid message");
    }
    return is_readable;
}

static uint64_t count_not_done(void)
{
    return run.backlog.taken_in - run.ledger.counts.succeeded - run.ledger.counts.failed;
}

static bool is_all_settled(void)
{
    return count_not_done() == run.ledger.cut;
}

static farm_state_t state(void)
{
    return run.farm ? farm_state(run.farm) : (farm_state_t){0};
}

// The one that has kept the run from being whole, or 0.
static int stopping_signal(void)
{
    if (interrupts_take())
        return interrupts_take();
    return state().quit_signal && (state().usable_slots == 0 || !line_is_open()) ? state().quit_signal
                                                                                 : run.ledger.cut_by;
}

static void meet_workers(const backlog_t *backlog)
{
    run.has_called = true;
    parcel_t *parcel = session_open(run.options, run.where, backlog);
    frame_t frame = parcel ? parcel_frame(parcel) : (frame_t){0};
    run_roster_t roster;
    if (parcel && message_get(&frame, &run_roster_type, &roster)) {
        char title[WIRE_COMMAND_BYTES];
        wire_command_of(getpid(), title);
        streams_begin(roster.streams);
        run.farm = farm_create(&(farm_parts_t){run.options, &run.ledger, &run.backlog, &run.past, line_send,
                                               .is_local = run.where.kind == DISPATCH_HERE,
                                               .title = run.where.kind == DISPATCH_TO_JOB ? title : NULL},
                               &roster);
    }
    if (!run.farm)
        line_close();
    else if (run.options->shrink)
        shrink_start();
    parcel_drop(parcel);
    if (run.farm && backlog)
        farm_check_needs(run.farm);
}

static void send_news(work_state_t how)
{
    news_send((news_state_t){how, count_not_done(), farm_left_s(run.farm)});
}

// The other tasks of a step wait for a run, even if this one has found that there is nothing to do.
static void dismiss_workers(void)
{
    sdwm_on_death(NULL);
    if (!run.has_called && run.where.kind == DISPATCH_AS_TASK)
        meet_workers(NULL);
    if (!run.has_called)
        return;
    farm_state_t last = state();
    bool is_whole = run.options->dry_run || (run.backlog.status == ROWS_END && count_not_done() == 0);
    if (run.farm) {
        send_news(is_whole ? WORK_FINISHED : WORK_STOPPED);
        farm_close(run.farm, is_whole, run.stopped_by);
    }
    shrink_finish();
    run.lacks_report =
        !session_close(last.has_had_commands_cut_off || last.busy_slots > 0, last.has_lost_node);
}

static void tidy_after_error(void)
{
    sdwm_hide_bar();
    if (run.farm)
        joblog_say_how_to_resume(&run.ledger.log);
    dismiss_workers();
}

static const char *naming_signal(const char *start, int signal)
{
    static char text[64];
    snprintf(text, sizeof text, "%s %s", start, sdwm_signal_name(signal));
    return text;
}

// Returns why the run ends here, which is "" if it is whole or halted; or NULL to go on.
static const char *reason_to_end(void)
{
    farm_state_t now = state();
    bool is_quiet = now.busy_slots == 0;
    double left_s = run.deadline.end_s - clock_now_s();
    int signal = interrupts_take();
    if (run.backlog.status == ROWS_END && is_all_settled())
        return run.ledger.cut ? naming_signal("the job got", run.ledger.cut_by) : "";
    if (run.ledger.halt_status >= 0 && (is_quiet || run.options->halt.when == HALT_NOW))
        return "";
    if (run.backlog.status == ROWS_ERROR && is_all_settled())
        return "the rest of the list cannot be read";
    if (signal)
        return signal == SIGINT ? "it was interrupted" : naming_signal("it got", signal);
    if (left_s <= LAST_END_S || (left_s <= LAST_START_S && is_quiet))
        return "the job's time limit is near";
    if (now.quit_signal && (now.usable_slots == 0 || !line_is_open()))
        return naming_signal("the job got", now.quit_signal);
    if (!line_is_open())
        return run.farm ? "it lost its workers" : "its workers could not start";
    if (now.obstacle && is_quiet && count_not_done() > run.ledger.cut)
        return now.obstacle;
    if (now.left_out > 0 && run.backlog.status != ROWS_MORE && run.backlog.status != ROWS_WAIT &&
        count_not_done() == run.ledger.cut + now.left_out)
        return "no other command can start";
    return now.usable_slots == 0 ? "no worker is left" : NULL;
}

// Returns when it is next due.
static double foresee(double now_s)
{
    deadline_pace_t pace = {.spent_s = now_s - run.began_s,
                            .done = run.ledger.counts.succeeded + run.ledger.counts.failed,
                            .waiting = state().waiting,
                            .left_s = farm_left_s(run.farm)};
    const char *warning = deadline_warning(&run.deadline, pace, now_s);
    if (warning)
        sdwm_say("%s", warning);
    if (!run.is_known_long &&
        pace.spent_s + (pace.done > 0 && pace.spent_s > PACE_KNOWN_S ? pace.left_s : 0) >= LONG_S) {
        run.is_known_long = true;
        line_send(MSG(run_is_long));
    }
    return run.is_known_long ? INFINITY : run.began_s + LONG_S;
}

// Commands with a time cannot start until the job's limit is known.
static bool have_time(void)
{
    return run.options->needs.time_s > 0 || run.options->need_templates[NEED_TIME];
}

// Returns when it is next due.
static double tend(void)
{
    double now_s = clock_now_s();
    // The time for which a job is suspended does not count against its limit.
    if (interrupts_was_continued())
        deadline_forget(&run.deadline, have_time() ? now_s : now_s + 1);
    deadline_tend(&run.deadline, now_s);
    bool is_late = now_s >= run.deadline.end_s - LAST_START_S;
    double due_s = fmin(run.deadline.ask_s, run.deadline.end_s - (is_late ? LAST_END_S : LAST_START_S));
    run.ledger.counts.total = run.backlog.status == ROWS_END ? run.backlog.taken_in : 0;
    if (!run.farm)
        return due_s;
    // As srun would. Other workers get the signal by themselves, if it is meant for the commands.
    for (int signal; (signal = interrupts_next_warning()) && run.where.kind == DISPATCH_TO_JOB;)
        farm_warn(run.farm, signal);
    bool awaits_limit = have_time() && run.deadline.squeue && isinf(run.deadline.end_s);
    farm_set_end(run.farm, run.deadline.end_s - LAST_END_S);
    due_s = fmin(due_s, farm_tend(run.farm, !is_late && !awaits_limit && !interrupts_take()));
    due_s = fmin(due_s, foresee(now_s));
    if (news_are_due(&due_s))
        send_news(run.backlog.status == ROWS_END ? WORK_OPEN : WORK_READING);
    return fmin(due_s, progress_show(run.ledger.counts, now_s));
}

static void tell_if_starving(void)
{
    bool is_starving = state().busy_slots == 0 && backlog_holds_up_writer(&run.backlog);
    if (is_starving != run.is_starving)
        line_send(MSG(run_starving, is_starving));
    run.is_starving = is_starving;
}

static const char *serve(void)
{
    // Even without select/dwm, a run that is over within a second never asks.
    run.began_s = clock_now_s();
    run.deadline = deadline_begin(launcher_number("SLURM_JOB_ID"), run.began_s + 1);
    if (have_time())
        deadline_forget(&run.deadline, run.began_s);
    progress_begin(run.options->progress, run.options->grouping != GROUP_NOTHING);
    for (;;) {
        double due_s = tend();
        const char *reason = reason_to_end();
        if (reason)
            return reason;
        tell_if_starving();
        bool reads = backlog_wants_more(&run.backlog), waits = run.backlog.status == ROWS_WAIT;
        if (await_news(reads && !waits ? 0 : due_s, reads && waits ? input_fd(run.backlog.input) : -1) ||
            (reads && !waits))
            backlog_read(&run.backlog);
    }
}

static void await_quiet(double patience_s)
{
    for (double end_s = clock_now_s() + patience_s;
         state().busy_slots > 0 && line_is_open() && clock_now_s() < end_s;)
        await_news(end_s, -1);
}

static void say_why_stopped(const char *reason)
{
    uint64_t left = count_not_done();
    if (run.backlog.status == ROWS_END)
        sdwm_say("stopped, since %s; that leaves %" PRIu64 " of the commands undone", reason, left);
    else if (left > 0)
        sdwm_say("stopped, since %s; that leaves %" PRIu64
                 " of the commands read so far undone, and the rest of the list too",
                 reason, left);
    else
        sdwm_say("stopped, since %s; it had not read the list to its end", reason);
}

// The user hears of it before the commands have had all their time, since Slurm may not wait that long.
static void stop_early(const char *reason)
{
    run.stopped_by = stopping_signal();
    if (run.farm) {
        farm_stop(run.farm);
        await_quiet(STOP_NEWS_S);
        farm_salvage(run.farm);
    }
    ledger_flush(&run.ledger);
    say_why_stopped(reason);
    joblog_say_how_to_resume(&run.ledger.log);
    if (run.farm) {
        await_quiet(STOP_GRACE_S);
        farm_give_up(run.farm);
    }
}

// As in GNU parallel, the commands that --halt kills print nothing.
static void end_in_order(void)
{
    ledger_flush(&run.ledger);
    if (state().quit_signal)
        sdwm_say("some workers quit when they got %s; others took over",
                 sdwm_signal_name(state().quit_signal));
    if (count_not_done() > 0 || run.backlog.status != ROWS_END) {
        say_why_stopped("the condition of --halt is met");
        if (run.ledger.log.is_regular)
            joblog_say_how_to_resume(&run.ledger.log);
    } else if (run.backlog.taken_in + run.ledger.log.skipped == 0) {
        sdwm_say("%s, so nothing ran",
                 run.options->retry_failed ? "the joblog has no failed command" : "the list is empty");
    } else if (state().has_set_aside && run.ledger.counts.failed > 0) {
        joblog_say_how_to_retry(&run.ledger.log);
    }
}

static int conclude(const char *reason)
{
    if (*reason)
        stop_early(reason);
    else
        end_in_order();
    sdwm_hide_bar();
    dismiss_workers();
    int status = ledger_close(&run.ledger);
    return *reason || (status == 0 && run.lacks_report) ? RUN_EXIT_ERROR : status;
}

static int print_commands(const options_t *options)
{
    input_t *input = input_open(options);
    job_text_t job;
    rows_status_t status;
    while ((status = input_next(input, &job)) == ROWS_MORE || status == ROWS_WAIT) {
        if (status == ROWS_MORE && !joblog_skips(&run.ledger.log, &job))
            printf("%s%s%s\n", job.tag, options->tagstring ? "\t" : "", job.command);
        if (ferror(stdout) || (status == ROWS_WAIT && fflush(stdout) != 0))
            break;
        if (status == ROWS_WAIT)
            poll(&(struct pollfd){.fd = input_fd(input), .events = POLLIN}, 1, -1);
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        sdwm_die("cannot write standard output: %m");
    input_close(input);
    return status == ROWS_END ? EXIT_SUCCESS : RUN_EXIT_ERROR;
}

static void read_past(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        sdwm_die("cannot read %s: %m", path);
    history_read(&run.past, file, path);
    fclose(file);
}

static void settle_output(options_t *options)
{
    if (options->grouping != GROUP_NOTHING || !(options->keep_order || options->tagstring))
        return;
    sdwm_say("-u prints without order or tags, as in GNU parallel; --line-buffer keeps both");
    options->keep_order = false;
    options->tagstring = NULL;
}

int dispatcher_run(options_t *options, dispatch_t where)
{
    run.options = options;
    run.where = where;
    bool is_task = where.kind == DISPATCH_AS_TASK;
    if (is_task)
        interrupts_watch();
    sdwm_on_death(tidy_after_error);
    list_settle(options, is_task);
    settle_output(options);
    ledger_open(&run.ledger, options);
    if (options->dry_run) {
        int status = print_commands(options);
        dismiss_workers();
        return status;
    }
    if (options->longest_first)
        read_past(options->longest_first);
    backlog_open(&run.backlog, options, &run.ledger.log);
    run.ledger.list_name = input_list_name(run.backlog.input);
    ledger_begin(&run.ledger, input_results_folder(run.backlog.input));
    if (is_task || run.backlog.taken_in > 0 || run.backlog.status != ROWS_END)
        meet_workers(&run.backlog);
    return conclude(serve());
}
