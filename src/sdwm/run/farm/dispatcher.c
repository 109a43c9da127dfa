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

#include "conf/deadline.h"
#include "libdwm/launcher.h"
#include "sdwm/run/farm/farm.h"
#include "sdwm/run/farm/launch.h"
#include "sdwm/run/farm/line.h"
#include "sdwm/run/ledger/output.h"
#include "sdwm/run/ledger/progress.h"
#include "sdwm/run/run.h"
#include "wire/command.h"
#include "wire/placement.h"

// Before the time limit: when the last command starts, and when those that still run are stopped.
static const double LAST_START_S = 6, LAST_END_S = 3;
// For the workers to go: it covers a silent node. srun then needs only to save its report, but it would wait
// for a lost node until Slurm gives that up.
static const double FAREWELL_S = 20, SRUN_S = 30, SRUN_WITH_LOST_NODE_S = 1;

enum {
    MAX_LOCAL_TASKS = 1024,
    SPARE_FILES = 24,
};

static farm_t farm;
static struct {
    int bell, signal;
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

static bool is_all_settled(void)
{
    return farm.ledger.counts.succeeded + farm.ledger.counts.failed == farm.backlog.taken_in;
}

// What is still running now will never count.
static void count_unfinished(void)
{
    for (const slot_t *slot = farm.slots; slot < farm.slots + farm.slot_count; slot++)
        if (!STAILQ_EMPTY(&slot->runs))
            replies_count_waste(&farm, slot);
}

// The root's report has the workers' shares from this.
static void send_stop(void)
{
    wire_writer_t body = {0};
    wire_put_string(&body, farm.set_aside);
    wire_put_u8(&body, farm.options->dry_run || (farm.backlog.status == ROWS_END && is_all_settled()));
    char command[WIRE_COMMAND_BYTES];
    wire_command_of(getpid(), command);
    wire_put_string(&body, command);
    count_unfinished();
    for (uint32_t i = 0; i < farm.node_count; i++) {
        wire_put_u64(&body, farm.nodes[i].settled);
        wire_put_double(&body, farm.nodes[i].busy_s);
        wire_put_strip(&body, &farm.nodes[i].busy);
        wire_put_strip(&body, &farm.nodes[i].wasted);
    }
    line_send(WIRE_STOP, &body);
}

static void dismiss_workers(void)
{
    if (!run.is_launched)
        return;
    run.is_launched = false;
    double end_s = run_now_s() + FAREWELL_S;
    while (!run.has_roster && !workers_are_gone() && !run.signal && run_now_s() < end_s)
        await_news(end_s, -1, true);
    if (run.has_roster)
        send_stop();
    while (run.has_roster && !workers_are_gone() && run_now_s() < end_s)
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

// Returns why the run ends here, which is "" if it is whole or halted; or NULL to go on.
static const char *reason_to_end(void)
{
    bool is_quiet = farm.busy_slots == 0;
    double left_s = run.deadline.end_s - run_now_s();
    if (farm.backlog.status == ROWS_END && is_all_settled())
        return "";
    if (farm.ledger.halt_status >= 0 && (is_quiet || farm.options->halt.when == HALT_NOW))
        return "";
    if (farm.backlog.status == ROWS_ERROR && is_all_settled())
        return "the rest of the list cannot be read";
    if (run.signal)
        return run.signal == SIGINT    ? "it was interrupted"
               : run.signal == SIGTERM ? "it got SIGTERM"
                                       : "it got SIGHUP";
    if (left_s <= LAST_END_S || (left_s <= LAST_START_S && is_quiet))
        return "the job's time limit is near";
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
    double now_s = run_now_s();
    deadline_tend(&run.deadline, now_s);
    bool is_late = now_s >= run.deadline.end_s - LAST_START_S;
    double due_s = fmin(run.deadline.ask_s, run.deadline.end_s - (is_late ? LAST_END_S : LAST_START_S));
    farm.starts_no_more |= is_late;
    farm.ledger.counts.total = farm.backlog.status == ROWS_END ? farm.backlog.taken_in : 0;
    if (!farm.sched)
        return due_s;
    // A verdict needs to know who is still busy, and may itself give work.
    deal_all(&farm);
    due_s = fmin(due_s, replies_settle_killers(&farm));
    due_s = fmin(due_s, verdict_review(&farm));
    due_s = fmin(due_s, rest_tend(&farm));
    due_s = fmin(due_s, deal_all(&farm));
    warn_if_late(now_s);
    return fmin(due_s, progress_show(farm.ledger.counts, now_s));
}

static const char *serve(void)
{
    // A run that is over within a second never asks.
    run.began_s = run_now_s();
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

static int conclude(const char *reason)
{
    verdict_conclude(&farm);
    ledger_flush(&farm.ledger);
    uint64_t left = farm.backlog.taken_in - farm.ledger.counts.succeeded - farm.ledger.counts.failed;
    bool is_read = farm.backlog.status == ROWS_END;
    if (*reason || left > 0 || !is_read) {
        run_say("stopped, since %s; %" PRIu64 "%s of the commands are not done",
                *reason ? reason : "--halt's condition is met", left, is_read ? "" : " or more");
        if (*reason || farm.ledger.log.is_regular)
            joblog_say_how_to_resume(&farm.ledger.log);
    }
    if (is_read && farm.backlog.taken_in + farm.ledger.log.skipped == 0)
        run_say("the list is empty, so nothing ran");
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
        launch_workers(options, line_listen(), farm.is_local ? local_tasks(options) : 0);
        run.bell = launch_watch_signals();
        run.is_launched = true;
        run.is_hung_up = launch_has_ended();
    }
    return conclude(serve());
}
