// SPDX-License-Identifier: GPL-2.0-or-later
// The --dwm flags, and the site's settings as a step needs them.
#include "spank_dwm.h"

#include <dlfcn.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "conf/conf.h"
#include "conf/site.h"
#include "wire/placement.h"
#include "wire/status.h"

enum {
    NO_VALUE_NEEDED = 2,
    VARIABLE_BYTES = 96,
};

static bool requested, has_own_flag;
static place_request_t request;
static char report[PLACE_REPORT_MAX_NAME];

static int take_flag(int index, const char *value, int remote);

static struct spank_option flags[] = {
    {"dwm", "POLICY",
     "Choose the job's nodes by their speed and load, and print a report after each step. POLICY is fast "
     "(the fastest nodes), balanced (fast nodes, except those that larger jobs need), even (nodes of similar "
     "speed, for most MPI programs), thrifty (the slowest nodes that will do) or off. See man spank_dwm.",
     NO_VALUE_NEEDED, 0, take_flag},
    {"dwm-profile", "PROFILE",
     "Compare nodes by their speed at this kind of work: mixed, int, float, memory or gpu. The default is "
     "gpu for a job that asks for GPUs, and otherwise mixed.",
     1, 0, take_flag},
    {"dwm-min-speed", "PCT",
     "Wait for nodes that can give the job at least PCT percent of the reference speed, which is normally "
     "that of the partition's fastest node.",
     1, 0, take_flag},
    {"dwm-runtime", "TIME",
     "Say how long the job takes at the reference speed. DWM then avoids nodes that are too slow to finish "
     "within --time or by --deadline.",
     1, 0, take_flag},
    {"dwm-comm", "PCT[,BYTES]",
     "Say that the job spends PCT percent of its time communicating, in messages of BYTES. DWM then weighs "
     "the nodes' speeds against the network between them.",
     1, 0, take_flag},
    {"dwm-report", "FILE|none",
     "Also save the report in FILE: as JSON or HTML if FILE ends in .json or .html, and otherwise as text. "
     "FILE may contain %j, %s, %A, %a and %x, as for --output. With none, print no report.",
     1, 0, take_flag},
};

static const char *set_report(const char *value)
{
    const char *valid = place_check_report(value);
    if (valid)
        return valid;
    snprintf(report, sizeof report, "%s", strcasecmp(value, "none") ? value : "none");
    return NULL;
}

// Slurm passes a job's flags on to its steps in variables of this form.
static const char *variable_of(const char *flag, char name[VARIABLE_BYTES])
{
    snprintf(name, VARIABLE_BYTES, "SLURM_SPANK__SLURM_SPANK_OPTION_dwm_%s", flag);
    for (char *dash; (dash = strchr(name, '-'));)
        *dash = '_';
    return name;
}

static bool is_inherited(const char *flag)
{
    char name[VARIABLE_BYTES];
    return getenv(variable_of(flag, name));
}

// scrontab parses plugins' flags, but lacks the function through which a plugin adds anything to the job.
static bool flags_reach_job(void)
{
    return dlsym(RTLD_DEFAULT, "spank_set_job_env");
}

static int take_flag(int index, const char *value, int remote)
{
    const char *name = flags[index].name;
    if (!remote && !flags_reach_job()) {
        slurm_error("%s cannot pass --%s on to a job; let the crontab entry run sbatch with that flag",
                    program_invocation_short_name, name);
        return -1;
    }
    has_own_flag |= !is_inherited(name);
    const char *valid =
        strcmp(name, "dwm-report") ? place_request_set(&request, name, value) : set_report(value);
    requested |= !valid;
    // Submission has checked the flags; a failure in slurmstepd could only hurt the node.
    if (!valid || remote)
        return 0;
    slurm_error("--%s needs %s", name, valid);
    return -1;
}

int settings_register_flags(spank_t spank)
{
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        flags[i].val = i;
        if (spank_option_register(spank, &flags[i]) != ESPANK_SUCCESS)
            return -1;
    }
    return 0;
}

// Slurm gives a batch script's flags to slurmstepd in variables that --export=NONE, or a list, drops. Those
// for the job's steps start with SLURM_, and so stay.
void settings_recover_flags(spank_t spank)
{
    uint32_t step = 0;
    spank_get_item(spank, S_JOB_STEPID, &step);
    if (requested || step != SLURM_BATCH_SCRIPT)
        return;
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        char name[VARIABLE_BYTES], value[PLACE_REPORT_MAX_NAME];
        if (spank_getenv(spank, variable_of(flags[i].name, name), value, sizeof value) == ESPANK_SUCCESS)
            take_flag(i, value, true);
    }
}

// Slurm has no way for a select plugin to word its refusal.
static void explain_refusal(int status, void *unused)
{
    if (status != 0 && errno == ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE)
        slurm_error("dwm: perhaps too few nodes are fast enough for %s; sdwm nodes shows their speeds",
                    request.min_speed_permille ? "--dwm-min-speed" : "--dwm-runtime within the time allowed");
}

void settings_refuse(const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    slurm_error("%s", message);
    exit(EXIT_FAILURE);
}

void settings_submit(spank_t spank)
{
    if (!requested)
        return;
    static bool hooked;
    if (settings_floor_flag() && !hooked)
        hooked = on_exit(explain_refusal, NULL) == 0;
    char text[PLACE_REQUEST_MAX_TEXT];
    place_request_encode(&request, text);
    spank_err_t status = spank_job_control_setenv(spank, PLACE_REQUEST_ENV, text, 1);
    if (status != ESPANK_SUCCESS)
        settings_refuse("dwm: cannot attach the --dwm flags to the job: %s", spank_strerror(status));
}

bool settings_has_own_flag(void)
{
    return has_own_flag;
}

bool settings_asks_for_brokers(void)
{
    return requested && request.policy != PLACE_OFF;
}

bool settings_want_brokers(void)
{
    if (requested)
        return settings_asks_for_brokers();
    conf_t conf;
    conf_load(&conf, NULL);
    bool always = conf.inject_always;
    conf_free(&conf);
    return always;
}

const char *settings_report(void)
{
    return request.policy == PLACE_OFF ? "none" : *report ? report : NULL;
}

bool settings_silence_report(void)
{
    return settings_report() && strcmp(settings_report(), "none") == 0;
}

const char *settings_policy(void)
{
    return place_policy_name(request.policy);
}

const char *settings_floor_flag(void)
{
    if (request.policy == PLACE_OFF)
        return NULL;
    return request.min_speed_permille ? "--dwm-min-speed" : request.runtime_s ? "--dwm-runtime" : NULL;
}

unsigned settings_runtime_s(void)
{
    return request.runtime_s;
}

const char *settings_munge_socket(void)
{
    static char path[PATH_MAX];
    site_munge_socket(path);
    return path;
}

void settings_srun_ports(unsigned *first, unsigned *last)
{
    const uint16_t *range = slurm_conf.srun_port_range;
    *first = range ? range[0] : 0;
    *last = range ? range[1] : 0;
}

// The report's percentages are of the placement's reference, so its scale decides.
static bool gpus_count(spank_t spank, bool has_gpu_score)
{
    char text[WIRE_PLACEMENT_MAX_TEXT];
    wire_placement_t placement;
    uint32_t job = 0;
    spank_get_item(spank, S_JOB_ID, &job);
    if (spank_getenv(spank, WIRE_PLACEMENT_ENV, text, sizeof text) == ESPANK_SUCCESS &&
        wire_placement_decode(text, &placement) && placement.job == job)
        return !strcmp(placement.profile, PLACE_GPU_PROFILE);
    return has_gpu_score && request.measure != PLACE_BY_CPU;
}

const char *settings_gpus_variable(spank_t spank)
{
    uint32_t step = 0;
    spank_get_item(spank, S_JOB_STEPID, &step);
    return step == SLURM_BATCH_SCRIPT || step == SLURM_INTERACTIVE_STEP ? "SLURM_JOB_GPUS"
                                                                        : "SLURM_STEP_GPUS";
}

// Those of the slowest GPU that the task has.
static node_figures_t gpu_figures(spank_t spank, const wire_gpus_t *gpus)
{
    char list[256] = "";
    spank_getenv(spank, settings_gpus_variable(spank), list, sizeof list);
    node_figures_t slowest = {.speed = NAN, .load = NAN, .usable = NAN};
    for (uint64_t set = wire_gpu_set(list); set; set &= set - 1) {
        wire_gpu_t gpu = wire_gpu_at(gpus, __builtin_ctzll(set));
        if (!(wire_gpu_usable(gpu) >= slowest.usable))
            slowest = (node_figures_t){.speed = gpu.score, .load = gpu.load, .usable = wire_gpu_usable(gpu)};
        if (isnan(gpu.score))
            break;
    }
    return slowest;
}

node_figures_t settings_node_figures(spank_t spank)
{
    char node[HOST_NAME_MAX + 1] = "";
    uint16_t cpus = 1;
    spank_getenv(spank, "SLURMD_NODENAME", node, sizeof node);
    spank_get_item(spank, S_JOB_NCPUS, &cpus);
    wire_status_t status;
    wire_gpus_t gpus;
    wire_status_read_with_gpus(node, &status, &gpus);
    node_figures_t of_gpus = gpu_figures(spank, &gpus);
    if (gpus_count(spank, !isnan(of_gpus.speed)))
        return of_gpus;
    return (node_figures_t){status.speed[request.profile], status.load,
                            wire_status_usable(&status, request.profile, cpus), request.profile, cpus};
}
