// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/speed.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>

#include "conf/site.h"
#include "probe/quota.h"

// How soon a benchmark gives way to a job.
static const double WATCH_S = 0.1;
// How often a node that owes a full benchmark is checked for quiet: with no score, with that of short runs,
// and with a full one's.
static const double FIRST_WAIT_S = 1, SHORT_WAIT_S = 5, LATER_WAIT_S = 20;
// A crowded node is checked less often, since a look takes about 3 microseconds for each process.
static const double PROCESSES_PER_S = 100;
static const double MAX_RUN_S = 600, MAX_RETRY_S = 600;
// Short runs take at most this share of any minute from jobs, unless a single run costs more.
static const double JOBS_SHARE = 0.007, MINUTE_S = 60;
// Half the memory channels cost the mixed score only 16%. One kernel alone is noisier than the mix.
static const double SLOW_KERNEL_BELOW = 0.6;

// An edited program may have another scale, so its old scores no longer hold.
static void make_key(speed_t *speed)
{
    const char *program = speed->conf->benchmark_program, *hardware = speed->layout->fingerprint;
    struct stat file = {0};
    if (program && stat(program, &file) == 0)
        snprintf(speed->key, sizeof speed->key, "%s by %s, %lld bytes of %lld", hardware, program,
                 (long long)file.st_size, (long long)file.st_mtime);
    else
        snprintf(speed->key, sizeof speed->key, "%s by %s", hardware, program ? program : "dwm");
}

static void judge(speed_t *speed)
{
    speed->verdict = verdict_of(&speed->history, speed->conf->benchmark_interval_s);
    for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++)
        speed->usual[profile] = speed->verdict.is_short || !speed->verdict.is_confirmed
                                    ? NAN
                                    : verdict_usual_speed(&speed->history, profile);
}

void speed_init(speed_t *speed, const conf_t *conf, const probe_layout_t *layout, const char *node)
{
    *speed = (speed_t){
        .conf = conf, .layout = layout, .stated = conf_node_value(conf, node, CONF_SPEED), .retry_s = 1};
    speed->is_shared = conf_node_is_shared(conf, node);
    char folder[PATH_MAX];
    site_spool_dir(node, folder);
    snprintf(speed->path, sizeof speed->path, "%s/dwm-benchmarks.%s", folder, node);
    make_key(speed);
    history_load(&speed->history, speed->path, speed->key);
    speed->has_score = speed->history.count;
    if (speed->has_score)
        judge(speed);
    speed->watch = probe_load_create();
    speed->next_s = isnan(speed->stated) && speed->watch ? 0 : INFINITY;
}

void speed_stop(speed_t *speed)
{
    if (speed->child.pid)
        probe_child_end(&speed->child);
    probe_load_destroy(speed->watch);
    speed->watch = NULL;
}

void speed_describe(const speed_t *speed, wire_status_t *status)
{
    const verdict_t *verdict = &speed->verdict;
    if (!isnan(speed->stated)) {
        wire_status_state_speed(status, speed->stated);
        return;
    }
    if (!speed->has_score) {
        status->source = speed->failed ? WIRE_SOURCE_FAILED : WIRE_SOURCE_PENDING;
        return;
    }
    memcpy(status->speed, verdict->speed, sizeof status->speed);
    status->is_provisional = verdict->is_provisional;
    status->source = speed->conf->benchmark_program ? WIRE_SOURCE_PROGRAM
                     : verdict->is_short            ? WIRE_SOURCE_SHORT
                                                    : WIRE_SOURCE_BENCHMARK;
    status->past_speed = speed->usual[WIRE_PROFILE_MIXED];
    status->slow_kernels = 0;
    for (wire_profile_t kernel = WIRE_PROFILE_INT; kernel < WIRE_PROFILE_COUNT; kernel++)
        status->slow_kernels += status->speed[kernel] < SLOW_KERNEL_BELOW * speed->usual[kernel];
}

// Puts off the next run of the kind that has just come to nothing.
static void retry_later(speed_t *speed, double now_s)
{
    double *next_s = speed->is_short ? &speed->next_short_s : &speed->next_full_s;
    *next_s = fmax(*next_s, now_s + fmin(speed->retry_s, speed->conf->benchmark_interval_s));
    speed->retry_s = fmin(2 * speed->retry_s, speed->has_score || speed->failed ? MAX_RETRY_S : 30);
}

static void fail(speed_t *speed, const char *cause, double now_s)
{
    const char *program = speed->conf->benchmark_program;
    syslog(LOG_ERR, "%s failed: %s", program ? program : "the benchmark", cause);
    speed->failed = true;
    retry_later(speed, now_s);
}

static void start(speed_t *speed, bool is_short, double now_s)
{
    const char *program = speed->conf->benchmark_program;
    speed->is_short = is_short;
    if (!(program ? probe_child_start_program(&speed->child, program)
                  : probe_child_start_bench(&speed->child, speed->layout, is_short))) {
        fail(speed, strerror(errno), now_s);
        return;
    }
    speed->started_s = speed->looked_s = now_s;
    speed->foreign_cpu_s = 0;
    speed->next_s = now_s + WATCH_S;
}

static probe_look_t look_around(speed_t *speed, double now_s)
{
    probe_look_t look = probe_load_look(speed->watch, now_s);
    look.load = probe_load_to_heed(&look, speed->is_shared);
    return look;
}

// How long until the score is to be checked again.
static double time_left_s(const speed_t *speed)
{
    if (!speed->has_score)
        return 0;
    double age_s = difftime(time(NULL), speed->history.runs[speed->history.count - 1].at);
    return age_s >= 0 ? fmax(speed->verdict.wait_s - age_s, 0) : 0;
}

static void start_if_due(speed_t *speed, double now_s)
{
    const history_t *history = &speed->history;
    const verdict_t *verdict = &speed->verdict;
    bool may_be_short = !speed->conf->benchmark_program && (!speed->has_score || verdict->is_provisional);
    bool lacks_full = speed->has_score && verdict->is_short && history->runs[history->count - 1].is_short;
    double due_s = now_s + time_left_s(speed);
    double full_s = fmax(lacks_full ? now_s : due_s, speed->next_full_s);
    double short_s = may_be_short ? fmax(due_s, speed->next_short_s) : INFINITY;
    speed->next_s = fmin(full_s, short_s);
    if (speed->next_s > now_s)
        return;

    probe_look_t look = look_around(speed, now_s);
    double wait_s = !speed->has_score ? FIRST_WAIT_S
                    : lacks_full      ? SHORT_WAIT_S
                                      : speed->conf->benchmark_interval_s;
    speed->next_s = now_s + fmin(fmax(wait_s, look.processes / PROCESSES_PER_S), LATER_WAIT_S);
    if (short_s > now_s)
        speed->next_s = fmin(speed->next_s, short_s);
    speed->is_beside_job = look.has_job;
    bool is_quiet = !look.has_job && look.load <= PROBE_QUIET_SHARE * speed->layout->cpus;
    // A first score needs two runs, so even an idle node begins with a short one.
    if (short_s <= now_s && (!is_quiet || full_s > now_s || !history->count))
        start(speed, true, now_s);
    else if (full_s <= now_s && is_quiet)
        start(speed, false, now_s);
}

static void log_score(const speed_t *speed)
{
    wire_status_t status = wire_status_unknown();
    speed_describe(speed, &status);
    bool is_degraded = wire_status_is_degraded(&status);
    syslog(is_degraded ? LOG_WARNING : LOG_INFO, "this node scores %.3g%s%s",
           status.speed[WIRE_PROFILE_MIXED], status.is_provisional ? " (provisional)" : "",
           is_degraded ? ", which is much less than it used to" : "");
}

static void record(speed_t *speed, const history_run_t *run, double now_s)
{
    history_add(&speed->history, run);
    judge(speed);
    speed->failed = false;
    if (!run->is_short)
        speed->retry_s = 1;
    // Where the third run would have to wait a minute, the lower of two serves meanwhile.
    speed->has_score |= speed->verdict.is_confirmed ||
                        (speed->history.count > 1 && speed->next_short_s > now_s + FIRST_WAIT_S);
    if (!speed->has_score)
        return;
    if (!history_save(&speed->history, speed->path, speed->key))
        syslog(LOG_WARNING, "cannot keep the benchmark in %s: %s", speed->path, strerror(errno));
    log_score(speed);
}

// Waits a minute unless jobs can afford one more run of that cost.
static void charge_jobs(speed_t *speed, double cpu_s, double now_s)
{
    if (now_s - speed->spent_s >= MINUTE_S)
        speed->spent_cpu_s = 0;
    speed->spent_cpu_s += cpu_s;
    speed->spent_s = now_s;
    double cores = fmin(speed->layout->core_count, probe_cpu_quota(""));
    if (speed->spent_cpu_s + cpu_s > JOBS_SHARE * MINUTE_S * cores)
        speed->next_short_s = now_s + MINUTE_S;
}

static void finish_short(speed_t *speed, double now_s)
{
    probe_result_t result;
    int error = probe_child_finish_bench(&speed->child, &result);
    if (error) {
        fail(speed, strerror(error), now_s);
        return;
    }
    history_run_t run = {.at = time(NULL), .share = 1, .is_short = true};
    memcpy(run.speed, result.speed, sizeof run.speed);
    // A mix of the other kernels alone would flatter a node whose memory is slow.
    if (result.lacks_memory && speed->has_score) {
        run.speed[WIRE_PROFILE_MEMORY] = speed->verdict.speed[WIRE_PROFILE_MEMORY];
        probe_mix(run.speed);
    }
    speed->next_short_s = now_s + FIRST_WAIT_S;
    if (speed->is_beside_job)
        charge_jobs(speed, result.cpu_s, now_s);
    // Other work takes caches, memory bandwidth and hardware threads, so this is no sign of a slower node.
    if (speed->has_score && !speed->verdict.is_short && verdict_is_below_last_full(&speed->history, &run))
        speed->next_short_s = now_s + MAX_RETRY_S;
    else
        record(speed, &run, now_s);
}

static void finish_full(speed_t *speed, double now_s)
{
    probe_result_t result = {.share = 1};
    const char *cause = NULL;
    if (!speed->conf->benchmark_program) {
        int error = probe_child_finish_bench(&speed->child, &result);
        cause = error ? strerror(error) : NULL;
    } else if (!probe_child_finish_program(&speed->child, result.speed)) {
        cause = "BenchmarkProgram must print only scores, and exit with 0";
    }
    history_run_t run = {.at = time(NULL), .share = result.share};
    memcpy(run.speed, result.speed, sizeof run.speed);
    if (cause)
        fail(speed, cause, now_s);
    else
        record(speed, &run, now_s);
}

// Returns false, having put off the next try, if a full run must give way to a job or to load.
static bool is_left_alone(speed_t *speed, bool ended, double now_s)
{
    probe_look_t look = look_around(speed, now_s);
    speed->foreign_cpu_s += look.load * (now_s - speed->looked_s);
    speed->looked_s = now_s;
    // Until the end, allow for the quiet seconds that may yet come.
    double run_s = fmax(now_s - speed->started_s, ended ? 1 : 5);
    if (!look.has_job && speed->foreign_cpu_s <= PROBE_QUIET_SHARE * speed->layout->cpus * run_s)
        return true;
    if (look.has_job && speed->conf->benchmark_program) {
        speed->next_full_s = now_s + FIRST_WAIT_S;
        return false;
    }
    // A run in each gap between short jobs would take the first moments of them all.
    if (look.has_job)
        speed->retry_s = fmax(speed->retry_s, MINUTE_S);
    retry_later(speed, now_s);
    return false;
}

void speed_advance(speed_t *speed, bool readable, double now_s)
{
    // A killed child can take seconds to give its buffers back, and must still be reaped.
    if (probe_child_is_stuck(&speed->child)) {
        speed->next_s = now_s + FIRST_WAIT_S;
        return;
    }
    if (!speed->child.pid) {
        start_if_due(speed, now_s);
        return;
    }
    bool ended = readable ? !probe_child_read(&speed->child) : probe_child_is_done(&speed->child);
    if (!speed->is_short && !is_left_alone(speed, ended, now_s)) {
        probe_child_end(&speed->child);
    } else if (ended) {
        (speed->is_short ? finish_short : finish_full)(speed, now_s);
    } else if (now_s - speed->started_s >= MAX_RUN_S) {
        probe_child_end(&speed->child);
        fail(speed, "it ran for over 600 s", now_s);
    }
    speed->next_s = speed->child.pid ? now_s + WATCH_S : now_s;
}
