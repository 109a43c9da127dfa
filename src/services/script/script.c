// SPDX-License-Identifier: GPL-2.0-or-later
// The script's broker: finds the mpiruns, hears the steps, and decides what is reported when.
#include "services/script/script.h"

#include <math.h>
#include <sys/queue.h>
#include <time.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/command.h"
#include "overlay/local.h"
#include "overlay/need.h"
#include "overlay/socket.h"
#include "services/script/part.h"
#include "services/usage/launchers.h"
#include "wire/status.h"

enum {
    SCRIPT_USER = 1,
    MOST_NODES = 1 << 20,
};

// Open MPI's mpirun lives longer than this, even with nothing to do.
static const double LOOK_S = 0.2;
// Looking through many processes takes at most this share of one CPU.
static const double LOOK_SHARE = 0.002;
// For which the script's end waits for its steps' reports, and by which a report comes before SIGKILL.
static const double FAREWELL_S = 2;
// Beside other reports, the script gets one if its own work took longer than both of these. The CPU time that
// it takes to launch each of the others is not work.
static const double LEAST_WORK_S = 1, LEAST_WORK_SHARE = 0.01, LAUNCH_S = 0.1;

// A process whose work is not the script's: an mpirun, or an sdwm, which reports by itself.
typedef struct launcher {
    script_t *script;
    pid_t pid;
    int pid_fd;
    watch_t *exit;
    part_t *part;
    bool is_mpirun;
    uint32_t step, callers; // the first that it has started, and the roots that are attached
    char command[WIRE_COMMAND_BYTES];
    LIST_ENTRY(launcher) entry;
} launcher_t;

// A step's root.
typedef struct caller {
    script_t *script;
    link_t *link;
    uint32_t user, nodes;
    bool has_same_file;
    launcher_t *mpirun; // that has started it, or NULL
    size_t first;       // of its nodes in that one's part
    LIST_ENTRY(caller) entry;
} caller_t;

struct script {
    reactor_t *reactor;
    const launch_t *launch;
    const char *command;
    metering_t *metering;
    roster_t *roster;
    part_t *own;
    LIST_HEAD(, launcher) launchers;
    LIST_HEAD(, caller) callers;
    uint32_t users, reports;
    bool is_hushed;          // a step was told to make no report
    bool has_file;           // some report has gone to the job's --dwm-report
    double looked_s, cost_s; // of the last look
    double due_s;            // of the reports, ahead of Slurm's SIGKILL; else INFINITY
    watch_t *look, *deadline;
    bool is_released, is_late, has_queue;
    bool has_failed; // or Slurm has ended it
};

static meter_t *meter_of(const script_t *script)
{
    return metering_meter(script->metering);
}

static void on_launchers_exit(void *owner)
{
    launcher_t *launcher = owner;
    if (launcher->exit)
        watch_stop(launcher->exit);
    part_end(launcher->part);
    // Its parent may reap it in the middle of a sample, and only the next then has its last CPU time.
    meter_sample(meter_of(launcher->script));
    meter_sample(meter_of(launcher->script));
}

static launcher_t *follow(script_t *script, pid_t pid, bool is_mpirun)
{
    launcher_t *launcher = LIST_FIRST(&script->launchers);
    while (launcher && (launcher->pid != pid || part_has_ended(launcher->part)))
        launcher = LIST_NEXT(launcher, entry);
    if (launcher)
        return launcher;
    launcher = NEW(launcher_t, .script = script, .pid = pid, .pid_fd = process_open(pid),
                   .is_mpirun = is_mpirun, .step = WIRE_FIRST_SPECIAL_STEP);
    wire_command_of(pid, launcher->command);
    launcher->part = part_create(script->roster, ++script->users, meter_begin_below(meter_of(script), pid));
    if (launcher->pid_fd >= 0) {
        launcher->exit = watch_input(script->reactor, launcher->pid_fd, on_launchers_exit, launcher);
        watch_start(launcher->exit);
    }
    LIST_INSERT_HEAD(&script->launchers, launcher, entry);
    return launcher;
}

static void forget(launcher_t *launcher)
{
    LIST_REMOVE(launcher, entry);
    watch_free(launcher->exit);
    if (launcher->pid_fd >= 0)
        close(launcher->pid_fd);
    part_destroy(launcher->part);
    free(launcher);
}

static void search(void *script, pid_t pid)
{
    process_t process;
    if (!process_read(pid, &process) || process.state == 'Z')
        return;
    launchers_role_t role = launchers_role(&process);
    if (role == ROLE_MPIRUN || role == ROLE_SDWM)
        follow(script, pid, role == ROLE_MPIRUN);
    else if (role == ROLE_OTHER)
        process_visit_children(pid, search, script);
}

static double cpu_time_s(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static void note_owner(script_t *script)
{
    wire_status_t status;
    wire_status_read(script->launch->node.name, &status);
    double yielded_s = wire_owner_needs_node(status.owner) ? clock_now_s() - script->looked_s : 0;
    part_note_yield(script->own, yielded_s);
    for (launcher_t *launcher = LIST_FIRST(&script->launchers); launcher;
         launcher = LIST_NEXT(launcher, entry))
        part_note_yield(launcher->part, yielded_s);
}

static void look(void *owner)
{
    script_t *script = owner;
    double before_s = cpu_time_s();
    uint32_t users = script->users;
    process_visit_children(script->launch->subject.parent, search, script);
    for (launcher_t *launcher = LIST_FIRST(&script->launchers); launcher;
         launcher = LIST_NEXT(launcher, entry)) {
        process_t process;
        if (part_has_ended(launcher->part))
            continue;
        if (!launcher->exit && (!process_read(launcher->pid, &process) || process.state == 'Z'))
            on_launchers_exit(launcher);
        else
            part_note_ranks(launcher->part, launchers_count_ranks(launcher->pid));
    }
    if (script->launch->is_shared)
        note_owner(script);
    script->looked_s = clock_now_s();
    // One costly look, as when it opens a span, says nothing of the next. A new mpirun is about to start its
    // ranks.
    double cost_s = cpu_time_s() - before_s;
    watch_after(script->look, fmax(users != script->users ? LOOK_S / 2 : LOOK_S,
                                   fmin(cost_s, script->cost_s) / LOOK_SHARE));
    script->cost_s = cost_s;
}

static bool has_own_work(const script_t *script)
{
    wire_measured_t own = meter_read(meter_rest(meter_of(script)));
    double cpu_s = own.resources.cpu_s - LAUNCH_S * (script->users - SCRIPT_USER + script->reports);
    if (!roster_has_own_node(script->roster) || !(cpu_s > 0))
        return false;
    // Under local load or a quota, little CPU time takes long.
    double wait_s = fmax(0, own.resources.cpu_wait_s) * cpu_s / own.resources.cpu_s;
    return cpu_s + wait_s > fmax(LEAST_WORK_S, LEAST_WORK_SHARE * own.length_s);
}

static void report_mpirun(script_t *script, const launcher_t *launcher)
{
    if (!launcher->is_mpirun || !part_has_begun(launcher->part))
        return;
    if (has_own_work(script))
        part_note_ranks(script->own, 1);
    report_t report = usage_heading(script->launch);
    report.launcher = REPORT_BY_MPIRUN;
    report.command = launcher->command;
    report.step = launcher->step;
    report.has_failed = script->has_failed;
    script->reports++;
    if (report.step >= WIRE_FIRST_SPECIAL_STEP)
        report.run = script->reports;
    script->has_file = true;
    part_report(launcher->part, report);
}

// salloc's command is seldom more than a shell, whose user needs no word that it did nothing.
static void report_all(script_t *script)
{
    for (launcher_t *launcher = LIST_FIRST(&script->launchers); launcher;
         launcher = LIST_NEXT(launcher, entry))
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that LIST_REMOVE changes the list's head
        report_mpirun(script, launcher);
    bool is_untold = script->launch->step.step == WIRE_BATCH_STEP && !script->reports && !script->is_hushed;
    if (!is_untold && (!*script->launch->report || script->has_file) && !has_own_work(script))
        return;
    report_t report = usage_heading(script->launch);
    report.launcher = REPORT_BY_SCRIPT;
    report.command = script->command;
    report.has_queue = script->has_queue;
    report.has_failed = script->has_failed;
    part_report(script->own, report);
}

static bool take_node(void *owner, sender_t sender, const void *fields)
{
    caller_t *caller = owner;
    const script_node_t *node = fields;
    if (node->id >= caller->nodes)
        return false;
    if (caller->mpirun)
        part_take_node(caller->mpirun->part, caller->first, node);
    else
        roster_note_use(caller->script->roster, node, caller->user);
    return true;
}

static bool take_reported(void *owner, sender_t sender, const void *reported)
{
    caller_t *caller = owner;
    caller->script->reports++;
    caller->script->has_queue |= ((const script_reported_t *)reported)->has_queue;
    caller->script->has_file |= caller->has_same_file;
    return true;
}

static void on_callers_close(void *owner, link_t *link, const char *why)
{
    caller_t *caller = owner;
    if (caller->mpirun)
        caller->mpirun->callers--;
    LIST_REMOVE(caller, entry);
    free(caller);
}

// The outermost mpirun above a root, with nothing but srun and its like between. 0 if there is none.
static pid_t find_mpirun(link_t *link)
{
    pid_t pid = 0, mpirun = 0;
    socket_is_own(link_fd(link), &pid);
    for (process_t process; pid > 1 && process_read(pid, &process); pid = process.parent) {
        if (launchers_role(&process) == ROLE_OTHER || launchers_role(&process) == ROLE_SDWM)
            break;
        if (launchers_role(&process) == ROLE_MPIRUN)
            mpirun = pid;
    }
    return mpirun;
}

// An interactive step has a script's broker of its own, which stands in for salloc's.
static void note_step_without_root(script_t *script, const step_attach_t *attach)
{
    script->is_hushed = true;
    script->has_file |= attach->step >= WIRE_FIRST_SPECIAL_STEP;
    roster_note_unknown_use(script->roster);
}

static bool take_attach(void *owner, sender_t sender, const void *fields)
{
    static const route_t routes[] = {
        {&script_node_type, take_node}, {&script_reported_type, take_reported}, {0}};
    static const link_handler_t handler = {WIRE_DATA_BYTES, routes, .on_close = on_callers_close};
    script_t *script = owner;
    const step_attach_t *attach = fields;
    bool is_of_job = attach->job == script->launch->step.job && attach->nodes <= MOST_NODES;
    if (is_of_job && attach->nodes == 0)
        note_step_without_root(script, attach);
    if (!is_of_job || attach->nodes == 0) {
        link_send(sender.link, MSG(script_welcome, false));
        return false;
    }
    caller_t *caller =
        NEW(caller_t, .script = script, .link = sender.link, .user = ++script->users, .nodes = attach->nodes,
            .has_same_file = strcmp(attach->report, script->launch->report) == 0);
    script->is_hushed |= strcmp(attach->report, "none") == 0;
    pid_t mpirun = find_mpirun(sender.link);
    if (mpirun) {
        caller->mpirun = follow(script, mpirun, true);
        caller->mpirun->callers++;
        caller->first = part_add_step(caller->mpirun->part, attach->nodes);
        if (caller->first == 0)
            caller->mpirun->step = attach->step;
    }
    LIST_INSERT_HEAD(&script->callers, caller, entry);
    link_hand_over(sender.link, &handler, caller);
    link_send(sender.link, MSG(script_welcome, mpirun != 0));
    if (script->is_released)
        link_send(sender.link, MSG(script_end));
    return true;
}

static void on_deadline(void *owner)
{
    script_t *script = owner;
    script->is_late = script->is_released;
    script->due_s = INFINITY;
    if (!script->is_released)
        report_all(script);
}

script_t *script_open(reactor_t *reactor, const launch_t *launch, int listener, const char *command)
{
    static const route_t routes[] = {{&step_attach_type, take_attach}, {0}};
    static const local_handler_t handler = {.routes = routes};
    script_t *script =
        NEW(script_t, .reactor = reactor, .launch = launch, .command = command, .users = SCRIPT_USER,
            .roster = roster_create(launch), .looked_s = clock_now_s(), .due_s = INFINITY);
    script->metering = metering_open(reactor, launch, NULL, NULL);
    script->own = part_create(script->roster, SCRIPT_USER, meter_rest(meter_of(script)));
    script->look = watch_timer(reactor, look, script);
    script->deadline = watch_timer(reactor, on_deadline, script);
    watch_after(script->look, LOOK_S / 2);
    local_listen(reactor, listener, &handler, script);
    return script;
}

metering_t *script_metering(const script_t *script)
{
    return script->metering;
}

void script_note_termination(script_t *script)
{
    script->has_failed = true;
    if (watch_is_active(script->deadline))
        return;
    script->due_s = clock_now_s() + script->launch->kill_wait_s - FAREWELL_S;
    watch_after(script->deadline, script->due_s - clock_now_s());
}

void script_release(script_t *script, bool has_failed)
{
    script->has_failed |= has_failed;
    script->is_released = true;
    part_end(script->own);
    watch_after(script->deadline, fmin(FAREWELL_S, script->due_s - clock_now_s()));
    for (caller_t *caller = LIST_FIRST(&script->callers); caller; caller = LIST_NEXT(caller, entry))
        link_send(caller->link, MSG(script_end));
}

bool script_tend(script_t *script)
{
    for (launcher_t *launcher = LIST_FIRST(&script->launchers), *next; launcher; launcher = next) {
        next = LIST_NEXT(launcher, entry);
        if (part_has_ended(launcher->part) && launcher->callers == 0) {
            report_mpirun(script, launcher);
            forget(launcher);
        }
    }
    if (!script->is_released || (!script->is_late && !LIST_EMPTY(&script->callers)))
        return true;
    report_all(script);
    return false;
}
