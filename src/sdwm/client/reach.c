// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/client/reach.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/clock.h"
#include "libdwm/launcher.h"
#include "overlay/socket.h"
#include "sdwm/client/here.h"
#include "sdwm/client/interrupts.h"
#include "sdwm/client/line.h"
#include "sdwm/client/relay.h"
#include "wire/watchdog.h"

static const double LOOK_S = 0.25;
// A busy controller, or a slow prolog, can hold a step up for long.
static const double STEP_S = 120;
// Brokers that hang up are on their way out, and are gone after a few such pauses.
static const double PAUSE_S = 0.1;

enum {
    MOST_CALLS = 20 // that are hung up on
};

typedef struct {
    const reach_t *of;
    reached_t *result;
    const char *socket; // of a command's own broker, or NULL
    const char *name;   // of the job's brokers, if this host may have some; or NULL
    char job[64];
    bool is_on_first_node; // every node takes clients, so this one lacks brokers only if the job does
    int lock;              // the socket of a relay that keeps others from starting brokers, or -1
} route_plan_t;

#define GIVE_UP(result, how, ...)                                                                            \
    ((result)->verdict = (how), snprintf((result)->why, sizeof(result)->why, __VA_ARGS__), -1)

// Returns the socket's name, which may be ""; or NULL if this process is no command.
static const char *read_root(uint32_t *job)
{
    char *rest = getenv(REACH_ENV);
    if (!rest || strtoul(rest, &rest, 10) != launcher_number("SLURM_JOB_ID") || *rest != ':')
        return NULL;
    *job = strtoul(rest + 1, &rest, 10);
    return *rest == ':' ? rest + 1 : NULL;
}

bool reach_has_job(void)
{
    return read_root(&(uint32_t){0}) || (launcher_number("SLURM_JOB_ID") && !here_is_asked());
}

// A task of `srun --jobid` is not told all that is in the brokers' name, and takes its step's nodes for the
// job's.
static void find_own_place(route_plan_t *plan)
{
    job_facts_t job = {0};
    const char *node = getenv("SLURMD_NODENAME"), *nodes = getenv("SLURM_JOB_NODELIST");
    if (getenv("SLURM_CLUSTER_NAME")) {
        jobs_first_node(nodes ? nodes : "", job.first_node);
    } else if ((job = jobs_find(plan->job)).standing == JOB_RUNS) {
        char restarts[16];
        snprintf(restarts, sizeof restarts, "%u", job.restarts);
        setenv("SLURM_CLUSTER_NAME", job.cluster, 1);
        setenv("SLURM_RESTART_COUNT", restarts, 1);
    }
    plan->name = rendezvous_name_of_job();
    plan->is_on_first_node = node && !strcmp(node, job.first_node);
}

static route_plan_t make_plan(const reach_t *reach, reached_t *result)
{
    route_plan_t plan = {.of = reach, .result = result, .lock = -1};
    if (reach->session)
        return plan;
    uint32_t job = launcher_number("SLURM_JOB_ID");
    const char *socket = read_root(&job);
    snprintf(plan.job, sizeof plan.job, "%u", job);
    if (reach->job && (!job || strcmp(reach->job, plan.job) != 0)) {
        snprintf(plan.job, sizeof plan.job, "%s", reach->job);
        return plan;
    }
    result->job = job;
    if (socket && *socket)
        plan.socket = socket;
    else if (!socket && job)
        find_own_place(&plan);
    return plan;
}

static int explain(const route_plan_t *plan, const job_facts_t *job)
{
    return GIVE_UP(plan->result,
                   job->standing == JOB_WAITS       ? REACH_PENDING
                   : job->standing == JOB_HAS_ENDED ? REACH_ENDED
                                                    : REACH_FAILED,
                   "%s", job->why);
}

static int explain_absence(const route_plan_t *plan)
{
    if (plan->result->has_lost_queue)
        return GIVE_UP(plan->result, REACH_NO_BROKERS, WATCHDOG_LOSS);
    return GIVE_UP(plan->result, REACH_NO_BROKERS, "job %s has no brokers for its commands", plan->job);
}

static int explain_relay(const route_plan_t *plan, const relay_t *relay, relay_news_t news)
{
    if (interrupts_take())
        return GIVE_UP(plan->result, REACH_FAILED, "interrupted");
    job_facts_t job = jobs_find(plan->job);
    if (job.standing != JOB_RUNS)
        return explain(plan, &job);
    char complaint[WIRE_TEXT_BYTES];
    return GIVE_UP(plan->result, REACH_FAILED, "cannot start a step in job %s: %.400s", plan->job,
                   *jobs_complaint(relay->log, complaint) ? complaint
                   : news == RELAY_SILENT                 ? "Slurm does not answer"
                                                          : "srun has ended");
}

static bool waits_for_brokers(const route_plan_t *plan)
{
    return plan->of->on_absence && !interrupts_take() && plan->of->on_absence(plan->of->owner);
}

// Returns a socket to the brokers; or -1, with either the reason or the lock.
static int connect_through_step(route_plan_t *plan, bool would_start)
{
    job_facts_t job = jobs_find(plan->job);
    if (job.standing != JOB_RUNS)
        return explain(plan, &job);
    plan->result->job = job.id;
    relay_t relay = relay_start(&job, would_start);
    relay_news_t news = relay_await(&relay, clock_now_s() + STEP_S);
    if ((plan->result->has_lost_queue = news == RELAY_LOST))
        news = RELAY_ABSENT;
    while (news == RELAY_ABSENT && waits_for_brokers(plan))
        if (!(news = relay_await(&relay, clock_now_s() + LOOK_S)))
            news = RELAY_ABSENT;
    if (news == RELAY_OPEN)
        return relay_finish(&relay);
    if (news == RELAY_YOURS) {
        plan->lock = relay_finish(&relay);
        return -1;
    }
    int none = news == RELAY_ABSENT ? explain_absence(plan) : explain_relay(plan, &relay, news);
    close(relay_finish(&relay));
    return none;
}

static int connect_to_brokers(route_plan_t *plan)
{
    int fd;
    if (plan->of->session)
        return (fd = rendezvous_connect(plan->of->session)) >= 0
                   ? fd
                   : GIVE_UP(plan->result, REACH_ENDED, "this session's commands have ended");
    if (plan->socket)
        return (fd = socket_connect_locally(plan->socket)) >= 0
                   ? fd
                   : GIVE_UP(plan->result, REACH_FAILED, "the brokers that started this command have ended");
    if (!plan->of->job && !plan->result->job)
        return GIVE_UP(plan->result, REACH_FAILED, "this is not a Slurm job");
    while (plan->name) {
        if ((fd = rendezvous_connect(plan->name)) >= 0)
            return fd;
        if (!plan->is_on_first_node)
            break;
        if (!waits_for_brokers(plan))
            return explain_absence(plan);
        line_wait(clock_now_s() + LOOK_S, -1);
    }
    return connect_through_step(plan, false);
}

int reach_connect(const char *job, reached_t *reached)
{
    *reached = (reached_t){.verdict = REACH_ANSWERED};
    reach_t reach = {.job = job};
    route_plan_t plan = make_plan(&reach, reached);
    return connect_to_brokers(&plan);
}

static void call_present_brokers(route_plan_t *plan)
{
    for (unsigned calls = 0; calls < MOST_CALLS && !interrupts_take(); calls++) {
        int fd = connect_to_brokers(plan);
        if (fd < 0)
            return;
        line_adopt(fd);
        double until_s = plan->of->patience_s > 0 ? clock_now_s() + plan->of->patience_s : INFINITY;
        if ((plan->result->answer = rendezvous_ask(plan->of->request, until_s)) || *line_refusal())
            return;
        bool is_silent = line_is_open();
        line_close();
        if (is_silent && !interrupts_take()) {
            (void)GIVE_UP(plan->result, REACH_FAILED,
                          "the brokers of job %s have not answered within %g s; they may be stopped",
                          plan->job, plan->of->patience_s);
            return;
        }
        line_wait(clock_now_s() + PAUSE_S, -1);
    }
}

// Processes on several nodes may all find no brokers, and the first node's bell says which of them starts
// some. If that cannot be asked, as in a job on another cluster, srun itself is the judge.
static bool start(void *owner, const char *name, start_try_t last)
{
    route_plan_t *plan = owner;
    if (plan->lock < 0 && last == START_FIRST && !plan->is_on_first_node) {
        int fd = connect_through_step(plan, true);
        if (fd >= 0) {
            line_adopt(fd);
            return true;
        }
        if (plan->result->verdict != REACH_FAILED || interrupts_take())
            return false;
        *plan->result->why = '\0';
    }
    return plan->of->starter->start(NULL, name, last);
}

static void on_wait(void *owner)
{
    ((route_plan_t *)owner)->of->starter->on_wait(NULL);
}

// The relay ends by itself once its node has a broker, so after a start the lock stays open.
static void call_or_start_brokers(route_plan_t *plan)
{
    plan->result->answer =
        rendezvous_call(&(rendezvous_t){plan->name, start, on_wait, plan, plan->of->request});
    on_wait(plan);
    if (!plan->result->answer && plan->lock >= 0)
        close(plan->lock);
}

reached_t reach_call(const reach_t *reach)
{
    reached_t result = {.verdict = REACH_FAILED};
    line_close();
    line_forget_refusal();
    route_plan_t plan = make_plan(reach, &result);
    if (plan.name && reach->starter)
        call_or_start_brokers(&plan);
    else
        call_present_brokers(&plan);
    if (result.answer)
        result.verdict = REACH_ANSWERED;
    else if (*line_refusal() || interrupts_take())
        (void)GIVE_UP(&result, REACH_FAILED, "%s", *line_refusal() ? line_refusal() : "interrupted");
    else if (!*result.why)
        (void)GIVE_UP(&result, REACH_FAILED,
                      reach->starter ? "the workers of job %s could not start"
                                     : "the brokers of job %s closed the connection without an answer",
                      plan.job);
    return result;
}
