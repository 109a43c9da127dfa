// SPDX-License-Identifier: GPL-2.0-or-later
// A floor without the select plugin, which alone can apply it. A new job is refused if this host's files show
// that the plugin is not in use. A job that was accepted runs and says so, since to fail it would empty the
// queue whenever a site goes back to stock Slurm.
#include "spank_dwm.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "conf/site.h"
#include "wire/placement.h"

enum {
    MAX_CAUSE = 128
};

// In srun: --jobid names a job other than the one that srun was called in, so no placement can be seen.
static bool lacks_jobs_environment;

// The version of Slurm that the overlay in this folder was built for, or 0 if there is none.
static uint32_t overlay_version(const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/select_cons_tres.so", folder);
    void *plugin = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!plugin)
        return 0;
    const char *name = dlsym(plugin, "plugin_name");
    const uint32_t *version = dlsym(plugin, "plugin_version");
    uint32_t found = name && version && strncmp(name, "DWM", 3) == 0 ? *version : 0;
    dlclose(plugin);
    return found;
}

static unsigned version_part(spank_t spank, spank_item_t part)
{
    const char *text = "0";
    spank_get_item(spank, part, &text);
    return strtoul(text, NULL, 10);
}

static bool is_stale(spank_t spank, uint32_t built, char cause[MAX_CAUSE])
{
    snprintf(cause, MAX_CAUSE, "it was built for Slurm %u.%02u.%u", SLURM_VERSION_MAJOR(built),
             SLURM_VERSION_MINOR(built), SLURM_VERSION_MICRO(built));
    return built != SLURM_VERSION_NUM(version_part(spank, S_SLURM_VERSION_MAJOR),
                                      version_part(spank, S_SLURM_VERSION_MINOR),
                                      version_part(spank, S_SLURM_VERSION_MICRO));
}

// Only slurmctld knows for sure, but to ask it could hold up every submission.
static bool lacks_select_plugin(spank_t spank, char cause[MAX_CAUSE])
{
    const char *type = slurm_conf.select_type;
    if (!type || !slurm_conf.plugindir || strcmp(type, "select/dwm") == 0)
        return false;
    snprintf(cause, MAX_CAUSE, "slurm.conf does not load it");
    if (strcmp(type, "select/cons_tres") != 0)
        return true;
    char folders[PATH_MAX], *rest = folders;
    snprintf(folders, sizeof folders, "%s", slurm_conf.plugindir);
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        uint32_t built = overlay_version(folder);
        if (built)
            return is_stale(spank, built, cause);
    }
    // Only controllers need a file in the overlay's folder.
    return !strstr(slurm_conf.plugindir, "dwm-overlay");
}

void floor_check_submission(spank_t spank)
{
    char cause[MAX_CAUSE];
    const char *own_job = getenv("SLURM_JOB_ID");
    bool is_srun = spank_context() == S_CTX_LOCAL;
    uint32_t named_job = is_srun ? srun_named_job() : 0;
    lacks_jobs_environment = named_job && (!own_job || named_job != strtoul(own_job, NULL, 10));
    bool is_step = is_srun && (own_job || named_job);
    if (!settings_floor_flag() || is_step || !lacks_select_plugin(spank, cause))
        return;
    settings_refuse(
        "%s needs DWM's select plugin, but %s; leave the flag out to run on nodes of any speed, or "
        "ask the admin to run sdwm doctor",
        settings_floor_flag(), cause);
}

static bool was_placed(spank_t spank, const char *record, bool is_heterogeneous)
{
    wire_placement_t placement;
    uint32_t job = 0;
    spank_get_item(spank, S_JOB_ID, &job);
    // All components of a heterogeneous job see the record of one.
    return wire_placement_decode(record, &placement) && (placement.job == job || is_heterogeneous);
}

static void warn(void)
{
    slurm_spank_log("dwm: warning: the floor of %s was not applied, since DWM's select plugin did not place "
                    "this job; its nodes may be slower",
                    settings_floor_flag());
}

void floor_warn_in_srun(spank_t spank)
{
    if (settings_floor_flag() && !lacks_jobs_environment &&
        !was_placed(spank, getenv(WIRE_PLACEMENT_ENV), getenv("SLURM_HET_SIZE")))
        warn();
}

void floor_warn_in_task(spank_t spank)
{
    uint32_t step = 0;
    spank_get_item(spank, S_JOB_STEPID, &step);
    if (step != SLURM_BATCH_SCRIPT || !settings_floor_flag())
        return;
    char record[WIRE_PLACEMENT_MAX_TEXT] = "";
    spank_getenv(spank, WIRE_PLACEMENT_ENV, record, sizeof record);
    if (!was_placed(spank, record, false))
        warn();
}
