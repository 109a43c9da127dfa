// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/session.h"

#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/command.h"
#include "report/load.h"
#include "sdwm/client/common.h"
#include "sdwm/client/here.h"
#include "sdwm/client/interrupts.h"
#include "sdwm/client/line.h"
#include "sdwm/client/rendezvous.h"
#include "sdwm/client/subprocess.h"
#include "sdwm/run/ledger/streams.h"
#include "sdwm/run/start/orphans.h"
#include "sdwm/run/start/workers.h"

// For the last commands to end: it covers a silent node.
static const double FAREWELL_S = 20;
// For workers of the run's own to exit.
static const double WORKERS_S = 30, WORKERS_WITH_LOST_NODE_S = 1;
// Workers that have lost the root give their commands 3 s to save their state.
static const double ORPHANS_S = 3.5;

enum {
    MAX_LOCAL_TASKS = 1024,
    SPARE_FILES = 24,
};

static dispatch_t session;
static parcel_t *early_end;
static wire_writer_t report_json;

static uint32_t local_tasks(const options_t *options, const backlog_t *backlog)
{
    // Workers for commands with needs are forked as they are wanted.
    if (options->needs.cpus)
        return 1;
    // The broker has a socket open for each.
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    double most = fmin(MAX_LOCAL_TASKS, fmax(1, floor(files.rlim_max / 2.0) - SPARE_FILES));
    double tasks = options->slots ? options->slots : fmin(most, options->has_slots ? most : here_cpus());
    if (backlog && backlog->status == ROWS_END)
        tasks = fmin(tasks, backlog->taken_in);
    if (tasks > most)
        sdwm_die("without Slurm, -j can be at most %.0f%s", most,
                 most < MAX_LOCAL_TASKS ? ", because of the limit on open files (ulimit -Hn)" : "");
    return tasks;
}

static bool start_here(void *tasks, const char *name, start_try_t last)
{
    if (last == START_FIRST)
        workers_start_here(name, *(const uint32_t *)tasks);
    return last == START_FIRST;
}

static bool start_in_job(void *unused, const char *name, start_try_t last)
{
    return workers_start_in_job(name, last);
}

static void show_log(void *unused)
{
    workers_show_log();
}

static parcel_t *call_as_task(message_t request)
{
    uint32_t timeout_s = session.task->timeout_s;
    double until_s = timeout_s ? clock_now_s() + timeout_s : INFINITY;
    parcel_t *roster = rendezvous_call_node(session.task->broker, request, until_s);
    if (!roster && clock_now_s() >= until_s)
        sdwm_say("not all tasks of this step have called sdwm run within %u s; to wait longer, set "
                 "DWM_INIT_TIMEOUT to more seconds",
                 timeout_s);
    return roster;
}

static parcel_t *call(const options_t *options, const backlog_t *backlog, message_t request)
{
    if (session.kind == DISPATCH_AS_TASK)
        return call_as_task(request);
    if (session.kind == DISPATCH_TO_JOB)
        return rendezvous_call(
            &(rendezvous_t){rendezvous_name_of_job(), start_in_job, show_log, .request = request});
    uint32_t tasks = local_tasks(options, backlog);
    orphans_await();
    return rendezvous_call(&(rendezvous_t){.start = start_here, .owner = &tasks, .request = request});
}

parcel_t *session_open(const options_t *options, dispatch_t where, const backlog_t *backlog)
{
    session = where;
    char command[WIRE_COMMAND_BYTES], *folder = get_current_dir_name();
    if (!folder && where.kind == DISPATCH_TO_JOB)
        sdwm_die("cannot find the current folder; it may have been removed");
    wire_command_of(getpid(), command);
    run_open_t request = {options->slots,
                          backlog ? fmin(backlog_count(backlog), UINT32_MAX) : 0,
                          where.kind == DISPATCH_AS_TASK,
                          options->timeout_s,
                          command,
                          folder,
                          where.caller,
                          options_is_live(options),
                          options->needs,
                          options_vary_needs(options),
                          .may_split = where.kind != DISPATCH_HERE};
    parcel_t *answer = call(options, backlog, (message_t){&run_open_type, &request});
    free(folder);
    if (answer && where.kind == DISPATCH_TO_JOB)
        workers_follow_log(line_peer());
    workers_show_log();
    if (*line_refusal())
        sdwm_say("%s", line_refusal());
    return answer;
}

static bool take_report_part(const frame_t *frame)
{
    run_report_part_t part;
    if (!message_get(frame, &run_report_part_type, &part))
        return false;
    wire_put_raw(&report_json, part.json.data, part.json.size);
    return true;
}

// Returns false if a file that the user has asked for is missing.
static bool deliver_report(const parcel_t *parcel)
{
    run_closed_t closed = {0};
    report_loaded_t loaded;
    frame_t frame = parcel_frame(parcel);
    if (!message_get(&frame, &run_closed_type, &closed) || closed.report.size == 0)
        return !closed.loses_report;
    wire_put_raw(&report_json, closed.report.data, closed.report.size);
    const char *json = sdwm_text(&report_json);
    bool is_saved = !*closed.pattern;
    if (report_load(&loaded, json, report_json.size))
        is_saved = report_deliver(&loaded.report, closed.is_printed, closed.pattern, stderr);
    else
        sdwm_say("cannot read the report: %s", loaded.error);
    report_unload(&loaded);
    wire_writer_free(&report_json);
    return is_saved;
}

// A resume must not start a command that is still running.
static void await_orphans(void)
{
    int signal_before = interrupts_take();
    for (double end_s = clock_now_s() + ORPHANS_S;
         interrupts_take() == signal_before && clock_now_s() < end_s;)
        line_wait(end_s, -1);
}

bool session_take(parcel_t *parcel)
{
    frame_t frame = parcel_frame(parcel);
    run_veto_t veto;
    if (message_get(&frame, &run_veto_type, &veto))
        sdwm_die("%s", veto.reason);
    if (parcel->type != run_closed_type.code)
        return take_report_part(&frame);
    early_end = parcel_hold(parcel);
    line_close();
    return true;
}

// Of what else is still on its way, only the root's notes and the report matter now.
static void take_the_rest(void)
{
    for (parcel_t *parcel; (parcel = line_next()); parcel_drop(parcel)) {
        client_note_t note;
        frame_t frame = parcel_frame(parcel);
        if (message_get(&frame, &client_note_type, &note))
            sdwm_say("%s", note.text);
        else
            take_report_part(&frame);
    }
}

bool session_close(bool had_commands, bool has_lost_node)
{
    streams_end();
    parcel_t *closed = early_end ? early_end : line_await(&run_closed_type, clock_now_s() + FAREWELL_S);
    take_the_rest();
    line_close();
    workers_show_log();
    bool has_report = !closed || deliver_report(closed);
    if (session.kind != DISPATCH_TO_JOB)
        subprocess_await(closed && !has_lost_node ? WORKERS_S : WORKERS_WITH_LOST_NODE_S);
    else if (closed == early_end && had_commands && !interrupts_take())
        await_orphans();
    if (session.kind == DISPATCH_AS_TASK)
        start_stop_brokers();
    parcel_drop(closed);
    return has_report;
}
