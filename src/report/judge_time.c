// SPDX-License-Identifier: MIT
// The verdicts on time that a run lost.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/delays.h"
#include "report/judge.h"
#include "report/resources.h"

// The share of the run after its start-up that a cause must have cost. Any parallel program communicates, so
// the network needs more.
static const double LEAST_LOSS = 0.2, LEAST_NETWORK_LOSS = 0.35;
static const double LEAST_LOSS_S = 0.5;
// Ranks are starved if they get under this part of the CPU time that those of the best node get.
static const double STARVED = 0.4;
// A stated --dwm-comm is as good as one within so many points of it.
static const double COMM_MARGIN = 10;

static double percent_speed(const report_t *report, double speed)
{
    return 100 * speed / report_summary(report).reference;
}

static void say_time(judge_t *judge, const char *condition, double time_s)
{
    judge->verdict->predicted_s = time_s;
    judge_add(judge->verdict->remedy, "%s this would take about %s, not %s", condition,
              report_time(time_s).text, report_time(judge->report->elapsed_s).text);
}

static bool came_late(const report_pace_t *pace)
{
    return pace->load_share * pace->speed < REPORT_ALIKE * pace->node->usable &&
           pace->node->load < report_used(pace->node)->mean_load / 2;
}

// Returns false, and adds nothing, if the nodes picked are too many to name.
static bool flag_picked(judge_t *judge, const char *flag)
{
    report_row_t row;
    judge_take(judge, &row);
    bool fits = !strstr(row.total.name, "...");
    if (fits && row.count > 0)
        judge_flag(judge, "%s=%s", flag, row.total.name);
    return fits;
}

// Placement cannot know of a load that comes later, so those nodes must be named. Where DWM does not choose
// at all, the nodes that stay must be.
static bool flag_plan(judge_t *judge, const report_delays_t *delays, const report_plan_t *plan)
{
    const report_t *report = judge->report;
    bool is_partial = judge_is_partial(report);
    bool is_steered = is_partial || judge_is_steered(report);
    if (is_partial && report->launcher != REPORT_BY_SRUN)
        return false;
    judge->verdict->scope = is_partial ? REPORT_FOR_STEP : REPORT_FOR_JOB;
    if (is_steered && (!is_partial || judge_has_policy(report, "thrifty")))
        judge_flag(judge, "--dwm=even");
    if (plan->kept + plan->spares < report->node_count)
        judge_resize(judge, plan->kept + plan->spares, plan->share);
    for (size_t i = 0; i < delays->count; i++)
        if (is_steered ? i >= plan->kept && came_late(&delays->paces[i]) : i < plan->kept)
            judge_pick(judge, delays->paces[i].node);
    return flag_picked(judge, is_steered ? "--exclude" : "--nodelist");
}

static report_plan_t find_plan(const report_t *report, const report_delays_t *delays)
{
    return report_best_plan(report, delays, judge_is_steered(report) && !judge_is_partial(report));
}

// A command as it ran does not show whether the script has a number there, or a variable of Slurm's.
static bool states_its_ranks(const report_t *report)
{
    return report->launcher == REPORT_BY_MPIRUN && report->command &&
           (strstr(report->command, " -n ") || strstr(report->command, " -np ") ||
            strstr(report->command, " --np "));
}

static void offer_plan(judge_t *judge, const report_delays_t *delays, const report_plan_t *plan,
                       size_t blamed)
{
    if (!flag_plan(judge, delays, plan))
        *judge->verdict->flags = '\0';
    const char *without = blamed > 1 ? "without them" : "without it";
    say_time(judge,
             plan->spares                           ? "on faster nodes that were idle"
             : delays->count - plan->kept == blamed ? without
                                                    : "on the fastest nodes alone",
             plan->time_s);
    double ranks = round(plan->share * delays->ranks);
    if (states_its_ranks(judge->report) && ranks < delays->ranks)
        judge_add(judge->verdict->remedy, "; have mpirun start %.0f rank%s", ranks, ranks == 1 ? "" : "s");
}

// Ends a finding with what the nodes from `first_late` on did to those before them.
static void say_wait(judge_t *judge, const report_delays_t *delays, size_t first_late)
{
    double ranks = 0, wait = 0;
    double run_s = delays->is_mpi ? judge->report->elapsed_s - delays->startup_s : delays->last->busiest_s;
    for (const report_pace_t *pace = delays->paces; pace < delays->paces + first_late; pace++) {
        const wire_resources_t *used = report_used(pace->node);
        bool is_measured = delays->is_mpi && !isnan(used->mpi_wait);
        ranks += pace->ranks;
        wait += pace->ranks * (is_measured && pace->early_s == 0 ? used->mpi_wait : 1 - pace->busy_s / run_s);
        judge->verdict->is_from_speeds |= delays->is_mpi && !is_measured;
    }
    if (judge->verdict->is_from_speeds)
        judge_add(judge->verdict->finding,
                  " probably held the other nodes up: time in MPI could not be measured, but by the nodes' "
                  "speeds the other ranks waited about %.0f%% of the time",
                  100 * wait / ranks);
    else
        judge_add(
            judge->verdict->finding,
            delays->is_mpi
                ? " held the other nodes up: the other ranks waited %.0f%% of the time"
                : " finished last: the other nodes' tasks ended early, and were idle for %.0f%% of the time",
            100 * wait / ranks);
}

static report_cause_t blame_slow_nodes(judge_t *judge, const report_delays_t *delays)
{
    report_plan_t plan = find_plan(judge->report, delays);
    const report_pace_t *paces = delays->paces;
    size_t first = plan.kept;
    if (first == 0 || first == delays->count)
        for (first = 1; first + 1 < delays->count &&
                        REPORT_ALIKE * paces[first].speed * paces[first].load_share > delays->last->speed;)
            first++;
    for (size_t i = first; i < delays->count; i++)
        judge_pick(judge, paces[i].node);
    report_row_t slow;
    judge_blame(judge, &slow);
    judge_add(judge->verdict->finding, "%s (speed %.0f%%)", slow.total.name,
              percent_speed(judge->report, slow.total.speed));
    say_wait(judge, delays, first);
    if (!isnan(plan.time_s))
        offer_plan(judge, delays, &plan, slow.count);
    else if (delays->is_mpi)
        judge_add(judge->verdict->remedy, "leaving out the slow nodes would gain little, or leave too little "
                                          "memory; give slower nodes less of the work, if the program can");
    else
        judge_add(judge->verdict->remedy, "sdwm run or libdwm would give slower nodes less of the work");
    return REPORT_SLOW_NODE;
}

// The floor is one that all the job's nodes meet when they are free, so Slurm cannot refuse it.
static void offer_floor(judge_t *judge, const report_delays_t *delays)
{
    const report_t *report = judge->report;
    double least = INFINITY;
    for (size_t i = 0; i < delays->count; i++)
        least = fmin(least, delays->paces[i].speed);
    double floor_percent = floor(percent_speed(report, REPORT_ALIKE * least));
    if (!report->placement || judge_is_partial(report) || !delays->knows_speeds ||
        !(floor_percent > fmax(1, percent_speed(report, delays->last->node->usable))))
        return;
    judge_add(judge->verdict->remedy, ", but the job must wait for such nodes");
    judge_flag(judge, "--dwm-min-speed=%.0f", floor_percent);
}

static report_cause_t blame_owners(judge_t *judge, const report_delays_t *delays)
{
    const report_t *report = judge->report;
    double unloaded_s = delays->last->busiest_s - delays->load_s, share = 0;
    size_t first = delays->count;
    for (size_t i = delays->count; i-- > 0;) {
        if (delays->paces[i].busiest_s <= unloaded_s)
            continue;
        judge_pick(judge, delays->paces[i].node);
        share += delays->paces[i].load_share;
        first = i;
    }
    report_row_t loaded;
    judge_blame(judge, &loaded);
    judge_add(judge->verdict->finding, "local load%s left %s %.0f%% of %s speed",
              came_late(delays->last) ? " that came during the run" : "", loaded.total.name,
              100 * share / loaded.count, loaded.count > 1 ? "their" : "its");
    if (first > 0) {
        judge_add(judge->verdict->finding, ", so %s", loaded.count > 1 ? "they" : "it");
        say_wait(judge, delays, first);
    }
    report_plan_t plan = find_plan(report, delays);
    if (!isnan(plan.time_s)) {
        offer_plan(judge, delays, &plan, loaded.count);
    } else {
        say_time(judge, "on nodes without load", report->elapsed_s - delays->load_s);
        offer_floor(judge, delays);
    }
    return REPORT_OWNER_LOAD;
}

static report_cause_t blame_early_ends(judge_t *judge, const report_delays_t *delays)
{
    const report_t *report = judge->report;
    for (size_t i = 0; i < delays->count; i++)
        if (delays->paces[i].busy_s <= (1 - LEAST_LOSS) * delays->last->busiest_s)
            judge_pick(judge, delays->paces[i].node);
    if (judge->picked_count == 0)
        return REPORT_HEALTHY;
    report_row_t early;
    judge_blame(judge, &early);
    judge_add(judge->verdict->finding,
              "the tasks on %s ended early, which left %.0f%% of the step's task time idle", early.total.name,
              100 * report_spent(report, report->nodes, report->node_count).share[REPORT_IDLE]);
    judge_add(judge->verdict->remedy,
              "unless those tasks failed, sdwm run or libdwm could divide the work evenly");
    return REPORT_UNEVEN_WORK;
}

static report_cause_t blame_program(judge_t *judge, const report_delays_t *delays)
{
    const report_t *report = judge->report;
    report_verdict_t *verdict = judge->verdict;
    double busy_s = 0;
    for (size_t i = 0; i < delays->count; i++)
        busy_s += delays->paces[i].busy_s * delays->paces[i].ranks / delays->ranks;
    judge_add(verdict->finding, "the program splits its work unevenly%s: ",
              delays->knows_speeds || delays->count == 1 ? "" : ", or the nodes' unknown speeds differ");
    if (2 * delays->turns_s > delays->unevenness_s) {
        judge_add(verdict->finding, "its ranks take turns, and each works for only %.0f%% of the time",
                  100 * busy_s / report->elapsed_s);
    } else {
        judge_add(verdict->nodes, "%s", delays->last->node->name);
        judge_add(verdict->finding,
                  "a rank on %s worked for %.0f%% of the time, and the average rank for %.0f%%",
                  verdict->nodes, 100 * delays->last->busiest_s / report->elapsed_s,
                  100 * busy_s / report->elapsed_s);
        say_time(judge, "split evenly,", report->elapsed_s - delays->unevenness_s + delays->turns_s);
        judge_add(verdict->remedy, "; ");
    }
    judge_add(verdict->remedy, "no flag fixes that, so see whether the program can balance its work");
    return REPORT_UNEVEN_WORK;
}

// --dwm-comm wants the share on reference nodes with the best links. Only a forecast tells how far from
// those the job's own were.
static double comm_percent(const wire_placement_t *placement, double share)
{
    if (placement && placement->forecast.communicate && placement->forecast.compute) {
        double communicate = share * placement->comm_permille / placement->forecast.communicate;
        double compute = (1 - share) * (1000.0 - placement->comm_permille) / placement->forecast.compute;
        share = communicate / (communicate + compute);
    }
    return fmin(95, fmax(5, 5 * round(20 * share)));
}

static report_cause_t blame_network(judge_t *judge, const report_delays_t *delays)
{
    const report_t *report = judge->report;
    const wire_placement_t *placement = report->placement;
    report_verdict_t *verdict = judge->verdict;
    double share = delays->network_s / (report->elapsed_s - delays->startup_s);
    double percent = comm_percent(placement, share);
    judge_add(verdict->finding,
              "the network held the program up: even its busiest ranks were in MPI for %.0f%% of the time",
              100 * share);
    if (!placement || judge_is_partial(report) ||
        (placement->comm_permille && fabs(percent - placement->comm_permille / 10.0) <= COMM_MARGIN)) {
        judge_add(verdict->remedy, "it needs faster links, or fewer nodes with more ranks on each");
        return REPORT_NETWORK;
    }
    judge_add(verdict->remedy, "DWM can look for nodes that are nearer to each other");
    if (judge_has_policy(report, "thrifty"))
        judge_flag(judge, "--dwm=even");
    judge_flag(judge, "--dwm-comm=%.0f", percent);
    if (placement->comm_permille && placement->message_bytes)
        judge_add(verdict->flags, ",%u", placement->message_bytes);
    return REPORT_NETWORK;
}

// A message cannot arrive until its rank gets a CPU, and all ranks wait in MPI meanwhile.
static report_cause_t blame_starved_nodes(judge_t *judge, const report_delays_t *delays)
{
    const report_pace_t *end = delays->paces + delays->count;
    double most = 0, load_share = 1;
    for (const report_pace_t *pace = delays->paces; pace < end; pace++)
        most = fmax(most, 1 - report_cpu_wait_share(report_used(pace->node)));
    for (const report_pace_t *pace = delays->paces; pace < end; pace++)
        if (1 - report_cpu_wait_share(report_used(pace->node)) < STARVED * most) {
            judge_pick(judge, pace->node);
            load_share = fmin(load_share, pace->load_share);
        }
    if (judge->picked_count == 0)
        return REPORT_HEALTHY;
    report_row_t row;
    judge_blame(judge, &row);
    judge_add(
        judge->verdict->finding,
        "the ranks on %s had no CPU for %.0f%% of the time, so all ranks probably waited for their messages",
        row.total.name, 100 * report_cpu_wait_share(&row.used));
    judge_add(judge->verdict->remedy, "check that no two ranks are bound to one CPU, or try it without %s",
              row.total.name);
    return load_share < STARVED ? REPORT_OWNER_LOAD : REPORT_SLOW_NODE;
}

static report_cause_t blame_greatest(judge_t *judge, const report_delays_t *delays)
{
    double run_s = judge->report->elapsed_s - delays->startup_s;
    double network_s = delays->network_s >= LEAST_NETWORK_LOSS * run_s ? delays->network_s : 0;
    double most_s = fmax(fmax(delays->load_s, delays->slowness_s), fmax(delays->unevenness_s, network_s));
    if (!(most_s >= fmax(LEAST_LOSS_S, LEAST_LOSS * run_s)))
        return REPORT_HEALTHY;
    if (most_s == delays->load_s)
        return blame_owners(judge, delays);
    if (most_s == delays->slowness_s)
        return blame_slow_nodes(judge, delays);
    if (most_s == network_s) {
        report_cause_t cause = blame_starved_nodes(judge, delays);
        return cause ? cause : blame_network(judge, delays);
    }
    if (delays->lacks_waits)
        return REPORT_HEALTHY;
    return delays->is_mpi ? blame_program(judge, delays) : blame_early_ends(judge, delays);
}

report_cause_t judge_delays(judge_t *judge)
{
    report_delays_t delays;
    judge->lacks_memory = !report_find_delays(judge->report, &delays);
    report_cause_t cause = judge->lacks_memory ? REPORT_HEALTHY : blame_greatest(judge, &delays);
    free(delays.paces);
    return cause;
}

report_cause_t judge_script_node(judge_t *judge)
{
    const report_t *report = judge->report;
    const report_node_t *own = NULL, *best = NULL;
    size_t others = 0;
    EACH_NODE (node, report) {
        others += node->has_other_work;
        if (node->tasks > 0)
            own = node;
        else if (node->usable > (best ? best->usable : 0))
            best = node;
    }
    // A script that feeds the queue works while the commands do, which have the faster node.
    if (report->launcher != REPORT_BY_SCRIPT || report->has_queue || !own || !best ||
        report_used(own)->ranks > 1)
        return REPORT_HEALTHY;
    report_pace_t pace = report_pace_of(report, own);
    double speed = pace.speed * pace.load_share;
    double loss_s = report_computing_s(report, report_used(own)) * (1 - speed / best->usable);
    // The step that takes the command there needs about LEAST_LOSS_S to start.
    if (!(loss_s >= fmax(2 * LEAST_LOSS_S, LEAST_LOSS * report->elapsed_s)))
        return REPORT_HEALTHY;
    report_verdict_t *verdict = judge->verdict;
    judge_add(verdict->nodes, "%s", own->name);
    judge_add(verdict->finding,
              "the batch script worked on %s (%s %.0f%%), though the job has %s (%.0f%%); that cost about %s",
              verdict->nodes, pace.load_share < REPORT_ALIKE ? "with its local load, speed" : "speed",
              percent_speed(report, speed), best->name, percent_speed(report, best->usable),
              report_time(loss_s).text);
    say_time(judge, best->has_other_work ? "on the faster node, if no other step needs it," : "there",
             report->elapsed_s - loss_s);
    if (others == 0)
        judge_add(verdict->remedy, "; no other node worked, so the job may need only -N1");
    verdict->scope = REPORT_FOR_COMMAND;
    judge_flag(judge, "srun%s -N1 -n1", judge_has_policy(report, "thrifty") ? " --dwm=fast" : "");
    double cpus = round(fmin(report_used(own)->threads, report_used(best)->cpus));
    if (cpus > 1 && report_used(own)->threads > 1)
        judge_flag(judge, "-c%.0f", cpus);
    return REPORT_SLOW_SCRIPT_NODE;
}
