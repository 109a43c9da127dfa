// SPDX-License-Identifier: GPL-2.0-or-later
// What DWM needs of Slurm's own configuration, read without a call to slurmctld.
#ifndef DWM_CONF_SITE_H
#define DWM_CONF_SITE_H

#include <limits.h>
#include <slurm/slurm.h>
#include <stdbool.h>

#include "wire/auth.h"

// libslurm exports this, with its type in slurm.h. Slurm's programs fill it; ours call slurm_init().
extern slurm_conf_t slurm_conf;

// The path of a file beside slurm.conf.
void site_file_path(const char *name, char path[PATH_MAX]);
void site_slurm_conf_path(char path[PATH_MAX]);
void site_plugstack_path(char path[PATH_MAX]);

// Whether Slurm authenticates with munge, so that a munged runs on every host.
bool conf_site_uses_munge(void);
// The socket of the munged that Slurm uses, or "" for munge's default.
void site_munge_socket(char path[PATH_MAX]);
// The way to sign for the controller. Only slurmctld can add `read_token`.
wire_auth_t site_auth(void);

// The NodeName that slurm.conf has for this host, sought as slurmd does. If there is none, gives the short
// host name and returns false.
bool site_node_name(char name[HOST_NAME_MAX + 1]);
void site_spool_dir(const char *node, char path[PATH_MAX]);

// If `line` of plugstack.conf loads spank_dwm, cuts it up, gives the plugin's path, and returns its
// arguments.
char *site_plugstack_arguments(char *line, const char **plugin);

#endif
