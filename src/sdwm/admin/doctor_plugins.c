// SPDX-License-Identifier: GPL-2.0-or-later
// The checks of the plugins and programs that are installed on this host.
#include "sdwm/admin/doctor.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "conf/lines.h"

#define OVERLAY_FOLDER "dwm-overlay"
#define CONS_TRES "select_cons_tres.so"

// Takes the next folder off `*rest`, which starts as PluginDir.
static bool next_folder(const char **rest, char folder[PATH_MAX])
{
    if (!*rest || !*(*rest += strspn(*rest, ":")))
        return false;
    int length = strcspn(*rest, ":");
    snprintf(folder, PATH_MAX, "%.*s", length, *rest);
    *rest += length;
    return true;
}

// Finds the next file of this name in the folders of `*rest`.
static bool next_plugin(const char **rest, const char *name, char path[PATH_MAX])
{
    for (char folder[PATH_MAX]; next_folder(rest, folder);) {
        snprintf(path, PATH_MAX, "%s/%s", folder, name);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

static bool find_plugin(const char *name, char path[PATH_MAX])
{
    const char *rest = slurm_conf.plugindir;
    return next_plugin(&rest, name, path);
}

bool doctor_has_plugin(const char *file_name)
{
    char path[PATH_MAX];
    return find_plugin(file_name, path);
}

static bool is_ours(const char *path)
{
    char start[3];
    return doctor_read_symbol(path, "plugin_name", start, sizeof start) &&
           !memcmp(start, "DWM", sizeof start);
}

static bool find_cons_tres(const char *plugin_dir, bool ours, char path[PATH_MAX])
{
    while (next_plugin(&plugin_dir, CONS_TRES, path))
        if (is_ours(path) == ours)
            return true;
    return false;
}

doctor_setup_t doctor_setup_of(const char *select_type, const char *plugin_dir)
{
    char path[PATH_MAX];
    if (strcmp(select_type, "select/dwm") == 0)
        return DOCTOR_SELECT_DWM;
    bool has_overlay = strstr(plugin_dir, OVERLAY_FOLDER) || find_cons_tres(plugin_dir, true, path);
    return has_overlay && strcmp(select_type, "select/cons_tres") == 0 ? DOCTOR_OVERLAY : DOCTOR_STOCK;
}

// That of the Slurm on this host, which libslurm does not tell to the last number; 0 if unknown.
static uint32_t installed_version(void)
{
    char path[PATH_MAX];
    uint32_t version = 0;
    if (find_cons_tres(slurm_conf.plugindir, false, path) || find_plugin("hash_k12.so", path))
        doctor_read_symbol(path, "plugin_version", &version, sizeof version);
    return version;
}

// `mask` has the bits of the version that Slurm compares.
static bool check_version(const char *path, uint32_t mask, const char *consequence)
{
    uint32_t built, installed = installed_version();
    if (!doctor_read_symbol(path, "plugin_version", &built, sizeof built)) {
        doctor_problem("%s cannot be read as a plugin, so %s", path, consequence);
        doctor_fix("install DWM again on this host, readable by all");
        return false;
    }
    if (installed && (built ^ installed) & mask) {
        doctor_problem("%s was built for Slurm %u.%02u.%u, but this host has %u.%02u.%u, so %s", path,
                       SLURM_VERSION_MAJOR(built), SLURM_VERSION_MINOR(built), SLURM_VERSION_MICRO(built),
                       SLURM_VERSION_MAJOR(installed), SLURM_VERSION_MINOR(installed),
                       SLURM_VERSION_MICRO(installed), consequence);
        doctor_fix("rebuild DWM against this Slurm, install it, and restart Slurm's daemons");
        return false;
    }
    doctor_ok("%s matches this host's Slurm", path);
    return true;
}

static bool check_folders(void)
{
    bool all_exist = true;
    const char *rest = slurm_conf.plugindir;
    for (char folder[PATH_MAX]; next_folder(&rest, folder);) {
        if (access(folder, R_OK | X_OK) == 0)
            continue;
        doctor_problem("PluginDir lists %s: %s", folder, strerror(errno));
        doctor_fix("install DWM on this host, or make the folder, readable by all");
        all_exist = false;
    }
    return all_exist;
}

static void check_overlay(void)
{
    char path[PATH_MAX], first[PATH_MAX];
    if (!find_cons_tres(slurm_conf.plugindir, true, path)) {
        doctor_note("this host has no overlay in its " OVERLAY_FOLDER " folder; only controllers need one");
    } else if (find_plugin(CONS_TRES, first) && !is_ours(first)) {
        doctor_problem("Slurm's own %s hides the overlay", first);
        doctor_fix("put the folder of %s first in PluginDir, and restart slurmctld", path);
    } else {
        check_version(path, ~0U, "Slurm uses stock cons_tres");
    }
}

bool doctor_check_select_plugin(doctor_t *doctor)
{
    char path[PATH_MAX];
    doctor->setup = doctor_setup_of(slurm_conf.select_type, slurm_conf.plugindir);
    if (!check_folders())
        return false;
    if (doctor->setup == DOCTOR_STOCK) {
        doctor_note("DWM places no jobs: SelectType is %s, without the overlay", slurm_conf.select_type);
        return true;
    }
    if (!find_cons_tres(slurm_conf.plugindir, false, path)) {
        doctor_problem("no folder of PluginDir has Slurm's own " CONS_TRES);
        doctor_fix("add Slurm's plugin folder to the end of PluginDir");
        return false;
    }
    if (doctor->setup == DOCTOR_OVERLAY) {
        check_overlay();
        return true;
    }
    if (find_plugin("select_dwm.so", path))
        return check_version(path, ~0U, "Slurm cannot load its SelectType");
    doctor_problem("SelectType is select/dwm, but no folder of PluginDir has select_dwm.so on this host");
    doctor_fix("install DWM here, built with --with-slurm-source, and list " DWM_PLUGINDIR " in PluginDir");
    return false;
}

static void check_program(const char *path)
{
    if (access(path, X_OK) == 0)
        return;
    doctor_problem("cannot run %s: %s", path, strerror(errno));
    doctor_fix("install DWM again on this host");
}

static void check_spank_line(void *context, char *line, const char *path, unsigned number)
{
    doctor_t *doctor = context;
    const char *plugin;
    if (!site_plugstack_arguments(line, &plugin))
        return;
    doctor->has_spank_line = true;
    if (strcmp(line, "optional") != 0)
        doctor_note("%s:%u: mark spank_dwm as optional; otherwise no job can start after a Slurm upgrade, "
                    "until DWM is rebuilt",
                    path, number);
    char found[PATH_MAX];
    if (*plugin != '/' && find_plugin(plugin, found))
        plugin = found;
    if (access(plugin, F_OK) != 0) {
        doctor_problem("%s:%u: %s is missing on this host", path, number, plugin);
        doctor_fix("install DWM here under the same prefix as elsewhere; on a node, then restart slurmd");
    } else if (check_version(plugin, ~0xffU, "this host has no agent and no --dwm flags")) {
        check_program(DWM_LIBEXECDIR "/dwm-agent");
        check_program(DWM_LIBEXECDIR "/dwm-broker");
    }
}

void doctor_check_spank_plugin(doctor_t *doctor)
{
    char path[PATH_MAX];
    site_plugstack_path(path);
    conf_each_line(path, NULL, check_spank_line, doctor);
    if (doctor->has_spank_line)
        return;
    if (doctor->setup != DOCTOR_STOCK && doctor->conf.nodes.count) {
        doctor_note("%s does not load spank_dwm.so, so jobs have no --dwm flags, load is not measured, and "
                    "only the speeds in dwm.conf count",
                    path);
        return;
    }
    doctor_problem("%s does not load spank_dwm.so, so there are no agents and no --dwm flags", path);
    doctor_fix("add the line \"optional " DWM_PLUGINDIR "/spank_dwm.so\", and restart every slurmd");
}

void doctor_check_pmix(void)
{
    void *library = dlopen("libpmix.so.2", RTLD_LAZY);
    if (!library)
        library = dlopen(DWM_PMIX_LIBDIR "/libpmix.so.2", RTLD_LAZY);
    if (!library) {
        doctor_problem(
            "no PMIx: libpmix.so.2 does not load, so brokers find each other only through srun's host");
        doctor_fix("install PMIx's library on this host (libpmix-dev on Debian), and restart slurmd");
    } else if (!doctor_has_plugin("mpi_pmix.so")) {
        doctor_problem(
            "no PMIx: PluginDir has no mpi_pmix.so, so brokers find each other only through srun's host");
        doctor_fix("install Slurm's PMIx plugin, or build Slurm --with-pmix");
    } else if (access(DWM_PMIX_LIBDIR "/libpmix.so", F_OK) != 0) {
        // Some builds of Slurm ask for libpmix.so.2 instead.
        doctor_note("there is no " DWM_PMIX_LIBDIR
                    "/libpmix.so, the name under which Slurm opens PMIx; if srun --mpi=pmix fails, install "
                    "it (libpmix-dev on Debian), and restart slurmd");
    } else {
        doctor_ok("PMIx and Slurm's plugin for it are installed");
    }
}
