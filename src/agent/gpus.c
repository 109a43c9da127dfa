// SPDX-License-Identifier: GPL-2.0-or-later
// The file of results is a heading with its version and the scale; then a line for each GPU: what it is,
// Unix time, rates.
#include "agent/gpus.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>

#include "agent/inventory.h"
#include "conf/site.h"

#define TEXT(number) #number
#define HEADING(scale) "dwm-gpus 1 scale " TEXT(scale) "\n"

// How soon a benchmark gives way to a job.
static const double WATCH_S = 0.1;
// The waits double. A busy node costs a look at its processes, and perhaps a call to slurmctld.
static const double FIRST_WAIT_S = 1, MAX_WAIT_S = 60, FIRST_RETRY_S = 10, MAX_RETRY_S = 3600;
// Each look starts NVML afresh, since to hold it open would keep an admin from resetting a GPU.
static const double INTERVALS_PER_LOOK = 3;
// An idle desktop stays below this.
static const float NOISE_LOAD = 0.1F;

static void make_key(const probe_device_t *device, char key[64])
{
    snprintf(key, 64, "%s/%x:%x/%u ", device->address, device->vendor, device->model, device->cpu_device);
}

static void load_results(gpus_t *gpus)
{
    char line[512], key[64], *rest;
    FILE *file = fopen(gpus->path, "re");
    if (!file)
        return;
    bool ours = fgets(line, sizeof line, file) && !strcmp(line, HEADING(WIRE_GPU_SCALE_VERSION));
    while (ours && fgets(line, sizeof line, file) && strchr(line, '\n')) {
        for (unsigned i = 0; i < gpus->devices.count; i++) {
            make_key(&gpus->devices.each[i], key);
            if (strncmp(line, key, strlen(key)) != 0)
                continue;
            time_t at = strtoll(line + strlen(key), &rest, 10);
            gpus->records[i].at = probe_rates_parse(rest, &gpus->records[i].rates) ? at : 0;
        }
    }
    fclose(file);
}

static bool save_results(const gpus_t *gpus)
{
    char draft[PATH_MAX + 8], key[64];
    snprintf(draft, sizeof draft, "%s.new", gpus->path);
    FILE *file = fopen(draft, "we");
    if (!file)
        return false;
    fputs(HEADING(WIRE_GPU_SCALE_VERSION), file);
    for (unsigned i = 0; i < gpus->devices.count; i++) {
        if (!gpus->records[i].at)
            continue;
        make_key(&gpus->devices.each[i], key);
        fprintf(file, "%s%lld ", key, (long long)gpus->records[i].at);
        probe_rates_print(&gpus->records[i].rates, file);
        fputc('\n', file);
    }
    bool written = !ferror(file);
    return fclose(file) == 0 && written && rename(draft, gpus->path) == 0;
}

static void update_scores(gpus_t *gpus)
{
    gpus->figures.failed = false;
    for (unsigned i = 0; i < gpus->devices.count; i++) {
        const gpus_record_t *record = &gpus->records[i];
        gpus->figures.each[i].score = record->at ? probe_gpu_score(&record->rates) : NAN;
        gpus->figures.failed |= record->failed;
    }
    gpus->has_news = true;
}

void gpus_init(gpus_t *gpus, const conf_t *conf, const char *node, unsigned cpus)
{
    gpus->conf = conf;
    gpus->node = node;
    gpus->cpus = cpus;
    gpus->next_s = gpus->next_look_s = gpus->next_bench_s = INFINITY;
    gpus->figures.stated = fmax(conf_node_value(conf, node, CONF_GPU_SPEED), 0);
    inventory_list(node, &gpus->devices);
    if (!(gpus->figures.count = gpus->devices.count))
        return;
    char folder[PATH_MAX];
    site_spool_dir(node, folder);
    snprintf(gpus->path, sizeof gpus->path, "%s/dwm-gpus.%s", folder, node);
    load_results(gpus);
    update_scores(gpus);
    for (unsigned i = 0; i < gpus->devices.count; i++) {
        gpus->figures.each[i].load = NAN;
        if (probe_gpu_tells_load(&gpus->devices.each[i]))
            gpus->next_look_s = 0;
    }
    if (gpus->figures.stated == 0 && (gpus->watch = probe_load_create()))
        gpus->next_bench_s = 0;
    gpus->next_s = 0;
}

void gpus_stop(gpus_t *gpus)
{
    if (gpus->child.pid)
        probe_child_end(&gpus->child);
    probe_load_destroy(gpus->watch);
    gpus->watch = NULL;
}

// Load counts once two looks have seen it, so the end of a job's own use never does.
static void finish_look(gpus_t *gpus)
{
    float loads[WIRE_MAX_GPUS];
    probe_gpu_finish_look(&gpus->child, loads);
    for (unsigned i = 0; i < gpus->devices.count; i++) {
        float load = isnan(loads[i]) ? NAN : fminf(loads[i], gpus->records[i].last_load);
        load = load < NOISE_LOAD ? 0 : load;
        gpus->has_news |= fmaxf(load, -1) != fmaxf(gpus->figures.each[i].load, -1);
        gpus->figures.each[i].load = load;
        gpus->records[i].last_load = fmaxf(loads[i], 0);
    }
}

static void wait_for_quiet(gpus_t *gpus, double now_s)
{
    gpus->wait_s = fmin(fmax(2 * gpus->wait_s, FIRST_WAIT_S), MAX_WAIT_S);
    gpus->next_bench_s = now_s + gpus->wait_s;
}

static void fail(gpus_t *gpus, const char *cause, double now_s)
{
    gpus_record_t *record = &gpus->records[gpus->measured];
    if (!record->failed)
        syslog(LOG_ERR, "cannot benchmark the GPU %s: %s", gpus->devices.each[gpus->measured].file, cause);
    record->failed = true;
    record->retry_s = fmin(fmax(2 * record->retry_s, FIRST_RETRY_S), MAX_RETRY_S);
    record->due_s = now_s + record->retry_s;
    update_scores(gpus);
}

static void finish_bench(gpus_t *gpus, bool has_job, double now_s)
{
    probe_rates_t rates;
    probe_gpu_outcome_t outcome = probe_gpu_finish_bench(&gpus->child, &rates);
    if (has_job || outcome == PROBE_GPU_VETOED) {
        wait_for_quiet(gpus, now_s);
        return;
    }
    gpus->wait_s = 0;
    if (outcome == PROBE_GPU_FAILED) {
        fail(gpus, gpus->child.text, now_s);
        return;
    }
    gpus->records[gpus->measured] = (gpus_record_t){.at = time(NULL), .rates = rates};
    update_scores(gpus);
    syslog(LOG_INFO, "the GPU %s (%s, near CPUs %s) scores %.3g", gpus->devices.each[gpus->measured].file,
           rates.name, rates.cpus, probe_gpu_score(&rates));
    if (!save_results(gpus))
        syslog(LOG_WARNING, "cannot keep the benchmark in %s: %s", gpus->path, strerror(errno));
}

static double due_s(const gpus_t *gpus, const gpus_record_t *record, double now_s)
{
    double age_s = difftime(time(NULL), record->at);
    double left_s = record->at && age_s >= 0 ? gpus->conf->benchmark_interval_s - age_s : 0;
    // An owner's work would lower the score, and be slowed in turn.
    return fmax(record->due_s, now_s + fmax(left_s, record->last_load >= NOISE_LOAD ? MAX_WAIT_S : 0));
}

static void start_bench_if_due(gpus_t *gpus, double now_s)
{
    gpus->next_bench_s = INFINITY;
    for (unsigned i = 0; i < gpus->devices.count; i++) {
        double at_s = due_s(gpus, &gpus->records[i], now_s);
        gpus->measured = at_s < gpus->next_bench_s ? (int)i : gpus->measured;
        gpus->next_bench_s = fmin(gpus->next_bench_s, at_s);
    }
    if (gpus->next_bench_s > now_s)
        return;
    probe_look_t look = probe_load_look(gpus->watch, now_s);
    double load = probe_load_to_heed(&look, conf_node_is_shared(gpus->conf, gpus->node));
    if (look.has_job || !(load <= PROBE_QUIET_SHARE * gpus->cpus))
        wait_for_quiet(gpus, now_s);
    else if (!probe_gpu_start_bench(&gpus->child, &gpus->devices.each[gpus->measured], inventory_veto,
                                    gpus->node))
        fail(gpus, strerror(errno), now_s);
}

static void start_child(gpus_t *gpus, bool may_benchmark, double now_s)
{
    // A driver that holds one child for good would hold each that followed.
    if (probe_child_is_stuck(&gpus->child)) {
        gpus->next_look_s = fmax(gpus->next_look_s, now_s + FIRST_RETRY_S);
        gpus->next_bench_s = fmax(gpus->next_bench_s, now_s + FIRST_RETRY_S);
    } else if (now_s >= gpus->next_look_s) {
        gpus->measured = -1;
        gpus->next_look_s = now_s + INTERVALS_PER_LOOK * gpus->conf->report_interval_s;
        probe_gpu_start_look(&gpus->child, "", &gpus->devices);
    } else if (now_s >= gpus->next_bench_s && !may_benchmark) {
        gpus->next_bench_s = now_s + FIRST_WAIT_S;
    } else if (now_s >= gpus->next_bench_s) {
        start_bench_if_due(gpus, now_s);
    }
    gpus->started_s = now_s;
}

void gpus_advance(gpus_t *gpus, bool readable, bool may_benchmark, double now_s)
{
    if (gpus->child.pid) {
        bool ended = readable ? !probe_child_read(&gpus->child) : probe_child_is_done(&gpus->child);
        bool has_job = gpus->measured >= 0 && probe_load_look(gpus->watch, now_s).has_job;
        bool is_over = ended || has_job || now_s - gpus->started_s >= PROBE_GPU_LIMIT_S;
        if (is_over && gpus->measured >= 0) {
            finish_bench(gpus, has_job, now_s);
        } else if (is_over) {
            finish_look(gpus);
            gpus->next_look_s += now_s - gpus->started_s;
        }
    } else {
        start_child(gpus, may_benchmark, now_s);
    }
    gpus->next_s = gpus->child.pid ? now_s + WATCH_S : fmin(gpus->next_look_s, gpus->next_bench_s);
}
