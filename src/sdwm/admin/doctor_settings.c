// SPDX-License-Identifier: GPL-2.0-or-later
// The checks of dwm.conf, and of what slurm.conf asks that select/dwm cannot give.
#include "sdwm/admin/doctor.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "conf/lines.h"
#include "conf/topology.h"

#define USE_THE_OVERLAY                                                                                      \
    "use the overlay: SelectType=select/cons_tres, with " DWM_PLUGINDIR "/dwm-overlay first in PluginDir"

typedef struct {
    bool select_dwm;
    char max_node_count[PATH_MAX + 16]; // its file and line, or ""
} slurm_lines_t;

static void scan_line(void *context, char *line, const char *path, unsigned number)
{
    slurm_lines_t *found = context;
    if (!strncasecmp(line, "SelectType", strlen("SelectType")) && strstr(line, "select/dwm"))
        found->select_dwm = true;
    if (!strncasecmp(line, "MaxNodeCount", strlen("MaxNodeCount")))
        snprintf(found->max_node_count, sizeof found->max_node_count, "%s:%u", path, number);
}

// libslurm exits on this combination, so the file is read as text.
bool doctor_check_slurm_conf(void)
{
    char path[PATH_MAX];
    slurm_lines_t found = {0};
    site_slurm_conf_path(path);
    conf_each_line(path, NULL, scan_line, &found);
    if (!found.select_dwm || !*found.max_node_count)
        return true;
    doctor_problem("%s: Slurm refuses MaxNodeCount with SelectType=select/dwm", found.max_node_count);
    doctor_fix(USE_THE_OVERLAY);
    return false;
}

static void show_mistake(const char *message)
{
    doctor_problem("%s", message);
}

static void advise_on_mistakes(unsigned count)
{
    if (count)
        doctor_fix("correct %s, and run scontrol reconfigure", count == 1 ? "that line" : "those lines");
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

// Slurm ships plugstack.conf to the nodes of a configless cluster, but not dwm.conf.
static void check_configless(const conf_t *conf)
{
    if (!slurm_conf.slurmctld_params || !strcasestr(slurm_conf.slurmctld_params, "enable_configless"))
        return;
    conf_t shipped;
    conf_init(&shipped, NULL);
    conf_read_plugstack(&shipped);
    char keys[128];
    snprintf(keys, sizeof keys, "%s%s%s%s%s", shipped.port != conf->port ? " Port=" : "",
             shipped.inject_always != conf->inject_always ? " Inject=" : "",
             shipped.report_interval_s != conf->report_interval_s ? " ReportInterval=" : "",
             shipped.benchmark_interval_s != conf->benchmark_interval_s ? " BenchmarkInterval=" : "",
             same_text(shipped.benchmark_program, conf->benchmark_program) ? "" : " BenchmarkProgram=");
    conf_free(&shipped);
    if (!*keys)
        return;
    doctor_problem("configless nodes do not get dwm.conf, which sets%s", keys);
    doctor_fix(
        "move those settings to the end of spank_dwm's line in plugstack.conf, and run scontrol reconfigure");
}

void doctor_check_settings(doctor_t *doctor)
{
    conf_load(&doctor->conf, show_mistake);
    advise_on_mistakes(doctor->conf.mistakes);
    if (!doctor->conf.mistakes)
        doctor_ok("DWM's settings are well formed");
    check_configless(&doctor->conf);
}

// For the two functions below, which conf_check_names calls without a context.
static const doctor_t *patient;
static partition_info_msg_t *partitions;

// Unlike Slurm's own list, the view has the cloud nodes that are powered down.
static bool is_node(const char *name)
{
    return doctor_find_node(patient, name);
}

static bool is_partition(const char *name)
{
    for (uint32_t i = 0; i < partitions->record_count; i++)
        if (same_text(partitions->partition_array[i].name, name))
            return true;
    return false;
}

void doctor_check_names(doctor_t *doctor)
{
    bool nodes_come_later = slurm_conf.max_node_cnt && slurm_conf.max_node_cnt != NO_VAL;
    bool has_partitions = slurm_load_partitions(0, &partitions, SHOW_ALL) == SLURM_SUCCESS;
    patient = doctor;
    doctor->conf.mistakes = 0;
    conf_check_names(&doctor->conf, doctor->has_view && !nodes_come_later ? is_node : NULL,
                     has_partitions ? is_partition : NULL);
    char path[PATH_MAX];
    site_file_path("topology.conf", path);
    if (doctor->conf.switches.count > 0 && same_text(slurm_conf.topology_plugin, "topology/tree") &&
        access(path, R_OK) == 0)
        conf_read_topology(&doctor->conf, &(conf_topology_t){.path = path}, NULL);
    advise_on_mistakes(doctor->conf.mistakes);
    if (has_partitions)
        slurm_free_partition_info_msg(partitions);
    patient = NULL;
}

void doctor_check_features(const doctor_t *doctor)
{
    if (doctor->setup != DOCTOR_SELECT_DWM)
        return;
    for (uint32_t i = 0; doctor->nodes && i < doctor->nodes->record_count; i++) {
        const node_info_t *node = &doctor->nodes->node_array[i];
        if (node->name && node->node_state & NODE_STATE_DYNAMIC_NORM) {
            doctor_problem("%s is a dynamic node, and Slurm refuses those with SelectType=select/dwm",
                           node->name);
            doctor_fix(USE_THE_OVERLAY);
            return;
        }
    }
    doctor_note("with SelectType=select/dwm, Slurm refuses dynamic nodes%s; use the overlay if you need them",
                SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER) == 22 ? " and CoreCnt reservations" : "");
}
