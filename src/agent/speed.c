// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/speed.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <syslog.h>

#include "conf/site.h"

// How soon a benchmark gives way to a job.
static const double WATCH_S = 0.1;
// How often a node that owes a benchmark is checked for quiet; slower once it has a speed at all.
static const double FIRST_WAIT_S = 1, LATER_WAIT_S = 10;
static const double MAX_RUN_S = 600, MAX_RETRY_S = 600;

void speed_init(speed_t *speed, const conf_t *conf, const probe_layout_t *layout, const char *node)
{
    *speed = (speed_t){.conf = conf, .layout = layout, .stated = conf_node_speed(conf, node), .retry_s = 1};
    char folder[PATH_MAX];
    site_spool_dir(node, folder);
    snprintf(speed->path, sizeof speed->path, "%s/dwm-benchmarks.%s", folder, node);
    snprintf(speed->key, sizeof speed->key, "%s by %s", layout->fingerprint,
             conf->benchmark_program ? conf->benchmark_program : "dwm");
    history_load(&speed->history, speed->path, speed->key);
    speed->watch = probe_load_create();
    speed->next_s = isnan(speed->stated) && speed->watch ? 0 : INFINITY;
}

void speed_stop(speed_t *speed)
{
    double ignored[WIRE_PROFILE_COUNT];
    if (speed->child.pid)
        probe_child_finish(&speed->child, ignored);
}

void speed_describe(const speed_t *speed, wire_status_t *status)
{
    const history_t *history = &speed->history;
    if (!isnan(speed->stated)) {
        wire_status_state_speed(status, speed->stated);
    } else if (history->count) {
        memcpy(status->speed, history->runs[history->count - 1].speed, sizeof status->speed);
        status->past_speed = history_usual_speed(history);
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
    if (age_s >= 0 && age_s < speed->conf->benchmark_interval_s) {
        speed->next_s = now_s + speed->conf->benchmark_interval_s - age_s;
        return;
    }
    probe_look_t look = probe_load_look(speed->watch, now_s);
    speed->next_s =
        now_s + (history->count ? fmin(LATER_WAIT_S, speed->conf->benchmark_interval_s) : FIRST_WAIT_S);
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

static void record(speed_t *speed, const history_run_t *run, double now_s)
{
    history_add(&speed->history, run);
    if (!history_save(&speed->history, speed->path, speed->key))
        syslog(LOG_WARNING, "cannot keep the benchmark in %s: %s", speed->path, strerror(errno));
    speed->failed = false;
    speed->retry_s = 1;
    speed->next_s = now_s;
    wire_status_t status = wire_status_unknown();
    speed_describe(speed, &status);
    bool degraded = wire_status_is_degraded(&status);
    syslog(degraded ? LOG_WARNING : LOG_INFO, "this node scores %.3g%s", run->speed[WIRE_PROFILE_MIXED],
           degraded ? ", well below its past" : "");
}

void speed_advance(speed_t *speed, bool readable, double now_s)
{
    if (!speed->child.pid) {
        start_if_due_and_quiet(speed, now_s);
        return;
    }
    bool ended = readable && !probe_child_read(&speed->child);
    probe_look_t look = probe_load_look(speed->watch, now_s);
    speed->foreign_cpu_s += look.load * (now_s - speed->looked_s);
    speed->looked_s = now_s;
    speed->next_s = now_s + WATCH_S;

    // Until the end, allow for the quiet seconds that may yet come.
    double run_s = now_s - speed->started_s;
    bool disturbed =
        speed->foreign_cpu_s > PROBE_QUIET_SHARE * speed->layout->cpus * fmax(run_s, ended ? 1 : 5);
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
        fail(speed, "it must print a score and exit with 0 within 600 s", now_s);
}
