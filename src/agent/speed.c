// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/speed.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>

#include "conf/site.h"

// How soon a benchmark gives way to a job.
static const double WATCH_S = 0.1;
// How often a node that owes a benchmark is checked for quiet; slower once it has a speed at all.
static const double FIRST_WAIT_S = 1, LATER_WAIT_S = 20;
// A crowded node is checked less often, since a look takes about 3 microseconds for each process.
static const double PROCESSES_PER_S = 100;
static const double MAX_RUN_S = 600, MAX_RETRY_S = 600;
// A decline is measured again this soon, so that one unlucky run does not mark a node for a day.
static const double CONFIRM_S = 60;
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

void speed_init(speed_t *speed, const conf_t *conf, const probe_layout_t *layout, const char *node)
{
    *speed = (speed_t){
        .conf = conf, .layout = layout, .stated = conf_node_value(conf, node, CONF_SPEED), .retry_s = 1};
    char folder[PATH_MAX];
    site_spool_dir(node, folder);
    snprintf(speed->path, sizeof speed->path, "%s/dwm-benchmarks.%s", folder, node);
    make_key(speed);
    history_load(&speed->history, speed->path, speed->key);
    speed->watch = probe_load_create();
    speed->next_s = isnan(speed->stated) && speed->watch ? 0 : INFINITY;
}

void speed_stop(speed_t *speed)
{
    double ignored[WIRE_PROFILE_COUNT];
    if (speed->child.pid)
        probe_child_finish(&speed->child, ignored);
    probe_load_destroy(speed->watch);
    speed->watch = NULL;
}

void speed_describe(const speed_t *speed, wire_status_t *status)
{
    const history_t *history = &speed->history;
    if (!isnan(speed->stated)) {
        wire_status_state_speed(status, speed->stated);
    } else if (history->count) {
        memcpy(status->speed, history->runs[history->count - 1].speed, sizeof status->speed);
        status->past_speed = history_usual_speed(history, WIRE_PROFILE_MIXED);
        status->slow_kernels = 0;
        for (wire_profile_t kernel = WIRE_PROFILE_INT; kernel < WIRE_PROFILE_COUNT; kernel++)
            status->slow_kernels +=
                status->speed[kernel] < SLOW_KERNEL_BELOW * history_usual_speed(history, kernel);
        status->source = speed->conf->benchmark_program ? WIRE_SOURCE_PROGRAM : WIRE_SOURCE_BENCHMARK;
    } else {
        status->source = speed->failed ? WIRE_SOURCE_FAILED : WIRE_SOURCE_PENDING;
    }
}

static void retry_later(speed_t *speed, double now_s)
{
    speed->next_s = now_s + speed->retry_s;
    speed->retry_s = fmin(2 * speed->retry_s, speed->history.count || speed->failed ? MAX_RETRY_S : 30);
}

static void fail(speed_t *speed, const char *cause, double now_s)
{
    const char *program = speed->conf->benchmark_program;
    syslog(LOG_ERR, "%s failed: %s", program ? program : "the benchmark", cause);
    speed->failed = true;
    retry_later(speed, now_s);
}

static void start_if_due_and_quiet(speed_t *speed, double now_s)
{
    const history_t *history = &speed->history;
    double age_s = history->count ? difftime(time(NULL), history->runs[history->count - 1].at) : INFINITY;
    double interval_s = fmin(speed->conf->benchmark_interval_s, speed->in_doubt ? CONFIRM_S : INFINITY);
    if (age_s >= 0 && age_s < interval_s) {
        speed->next_s = now_s + interval_s - age_s;
        return;
    }
    probe_look_t look = probe_load_look(speed->watch, now_s);
    double wait_s = history->count ? interval_s : FIRST_WAIT_S;
    speed->next_s = now_s + fmin(fmax(wait_s, look.processes / PROCESSES_PER_S), LATER_WAIT_S);
    if (look.has_job || !(look.load <= PROBE_QUIET_SHARE * speed->layout->cpus))
        return;
    if (!probe_child_start(&speed->child, speed->layout, speed->conf->benchmark_program)) {
        fail(speed, strerror(errno), now_s);
        return;
    }
    speed->started_s = speed->looked_s = now_s;
    speed->foreign_cpu_s = 0;
    speed->next_s = now_s + WATCH_S;
}

static bool is_degraded(const speed_t *speed)
{
    wire_status_t status = wire_status_unknown();
    speed_describe(speed, &status);
    return wire_status_is_degraded(&status);
}

static void record(speed_t *speed, const history_run_t *run, double now_s)
{
    bool was_degraded = is_degraded(speed);
    history_add(&speed->history, run);
    if (!history_save(&speed->history, speed->path, speed->key))
        syslog(LOG_WARNING, "cannot keep the benchmark in %s: %s", speed->path, strerror(errno));
    speed->failed = false;
    speed->retry_s = 1;
    speed->next_s = now_s;
    bool degraded = is_degraded(speed);
    speed->in_doubt = degraded && !was_degraded;
    syslog(degraded ? LOG_WARNING : LOG_INFO, "this node scores %.3g%s", run->speed[WIRE_PROFILE_MIXED],
           degraded ? ", well below its past" : "");
}

void speed_advance(speed_t *speed, bool readable, double now_s)
{
    if (!speed->child.pid) {
        start_if_due_and_quiet(speed, now_s);
        return;
    }
    bool ended = readable ? !probe_child_read(&speed->child) : probe_child_is_done(&speed->child);
    probe_look_t look = probe_load_look(speed->watch, now_s);
    speed->foreign_cpu_s += look.load * (now_s - speed->looked_s);
    speed->looked_s = now_s;
    speed->next_s = now_s + WATCH_S;

    // Until the end, allow for the quiet seconds that may yet come.
    double run_s = now_s - speed->started_s;
    bool disturbed =
        !(speed->foreign_cpu_s <= PROBE_QUIET_SHARE * speed->layout->cpus * fmax(run_s, ended ? 1 : 5));
    if (!ended && !disturbed && !look.has_job && run_s < MAX_RUN_S)
        return;
    history_run_t run = {.at = time(NULL)};
    bool scored = probe_child_finish(&speed->child, run.speed);
    if (look.has_job)
        speed->next_s = now_s + FIRST_WAIT_S;
    else if (disturbed)
        retry_later(speed, now_s);
    else if (scored)
        record(speed, &run, now_s);
    else
        fail(speed, ended ? "it must print only scores and exit with 0" : "it ran for over 600 s", now_s);
}
