// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/admin/bench_gpus.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "agent/inventory.h"
#include "common/clock.h"
#include "conf/site.h"
#include "sdwm/admin/this_node.h"

enum {
    WATCH_MS = 100
};

// Returns NULL, or why there are no rates.
static const char *measure(probe_child_t *child, const probe_device_t *device, const char *node,
                           probe_load_t *watch, probe_rates_t *rates)
{
    static const char BUSY[] = "a job is allocated on this node";
    bool has_job = probe_load_look(watch, clock_now_s()).has_job, ended = false;
    if (has_job)
        return BUSY;
    if (!probe_gpu_start_bench(child, device, node ? inventory_veto : NULL, node))
        return strerror(errno);
    for (double end_s = clock_now_s() + PROBE_GPU_LIMIT_S; !ended && !has_job && clock_now_s() < end_s;) {
        bool readable = poll(&(struct pollfd){.fd = child->output, .events = POLLIN}, 1, WATCH_MS) > 0;
        ended = readable ? !probe_child_read(child) : probe_child_is_done(child);
        has_job = probe_load_look(watch, clock_now_s()).has_job;
    }
    bool measured = probe_gpu_finish_bench(child, rates) == PROBE_GPU_MEASURED;
    return has_job ? BUSY : measured ? NULL : child->text;
}

void bench_gpus_measure(bench_gpus_t *gpus, probe_load_t *watch)
{
    char path[PATH_MAX], node[HOST_NAME_MAX + 1];
    // Without a configuration, slurm_init would end the program.
    site_slurm_conf_path(path);
    if (access(path, R_OK) == 0 || access("/run/slurm/conf/slurm.conf", R_OK) == 0) {
        slurm_init(NULL);
        if (this_node_name(node))
            inventory_list(node, &gpus->devices);
    }
    if (!(gpus->are_slurms = gpus->devices.count))
        probe_devices_on_bus("", 0, &gpus->devices);
    fflush(stdout);
    for (unsigned i = 0; i < gpus->devices.count; i++) {
        probe_child_t child;
        const char *problem = measure(&child, &gpus->devices.each[i], gpus->are_slurms ? node : NULL, watch,
                                      &gpus->results[i].rates);
        snprintf(gpus->results[i].problem, sizeof gpus->results[i].problem, "%s", problem ? problem : "");
    }
}

void bench_gpus_print(const bench_gpus_t *gpus)
{
    if (gpus->devices.count)
        printf("Score of each GPU%s (scale version %d):\n",
               gpus->are_slurms ? "" : ", none of which Slurm knows", WIRE_GPU_SCALE_VERSION);
    for (unsigned i = 0; i < gpus->devices.count; i++) {
        const probe_device_t *device = &gpus->devices.each[i];
        const probe_rates_t *rates = &gpus->results[i].rates;
        printf("  %-2u %s%s%s: ", i, device->file, *device->address ? " at " : "", device->address);
        if (*gpus->results[i].problem)
            printf("not measured: %s\n", gpus->results[i].problem);
        else
            printf("%.3f\n     %s, near CPUs %s\n     %.1f GFLOP/s; memory %.1f GB/s; copies %.1f GB/s to "
                   "the GPU, %.1f GB/s from it\n",
                   probe_gpu_score(rates), rates->name, rates->cpus, rates->flops / 1e9,
                   rates->memory_bytes_per_s / 1e9, rates->to_bytes_per_s / 1e9,
                   rates->from_bytes_per_s / 1e9);
    }
}

void bench_gpus_add_json(const bench_gpus_t *gpus, json_object *document)
{
    static const probe_rates_t UNKNOWN = {NAN, NAN, NAN, NAN, "", ""};
    report_json_count(document, "gpu_scale_version", WIRE_GPU_SCALE_VERSION);
    json_object *array = report_json_array(document, "gpus");
    for (unsigned i = 0; i < gpus->devices.count; i++) {
        const probe_rates_t *rates = *gpus->results[i].problem ? &UNKNOWN : &gpus->results[i].rates;
        json_object *element = report_json_element(array);
        report_json_count(element, "index", gpus->are_slurms ? (int64_t)i : -1);
        report_json_text(element, "file", gpus->devices.each[i].file);
        report_json_text(element, "pci", gpus->devices.each[i].address);
        report_json_text(element, "name", rates->name);
        report_json_text(element, "cpus", rates->cpus);
        report_json_figure(element, "speed", probe_gpu_score(rates));
        report_json_figure(element, "flops", rates->flops);
        report_json_figure(element, "memory_bytes_per_s", rates->memory_bytes_per_s);
        report_json_figure(element, "to_bytes_per_s", rates->to_bytes_per_s);
        report_json_figure(element, "from_bytes_per_s", rates->from_bytes_per_s);
        report_json_text(element, "problem", gpus->results[i].problem);
    }
}
