// SPDX-License-Identifier: GPL-2.0-or-later
// The checks of sdwm doctor. Each prints what it finds; none changes anything or starts a job.
#ifndef DWM_SDWM_DOCTOR_H
#define DWM_SDWM_DOCTOR_H

#include "conf/conf.h"
#include "conf/site.h"
#include "sdwm/admin/ask.h"

typedef enum {
    DOCTOR_STOCK,
    DOCTOR_SELECT_DWM,
    DOCTOR_OVERLAY,
} doctor_setup_t;

typedef struct {
    conf_t conf;
    doctor_setup_t setup;
    bool has_spank_line;
    bool has_view; // select/dwm has answered; the view is then sorted by name
    cluster_view_t view;
    node_info_msg_t *nodes; // NULL if Slurm did not tell
} doctor_t;

// A note is worth knowing, and does not change the exit status. A problem is followed by its fix.
void doctor_ok(const char *format, ...) __attribute__((format(printf, 1, 2)));
void doctor_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
void doctor_problem(const char *format, ...) __attribute__((format(printf, 1, 2)));
void doctor_fix(const char *format, ...) __attribute__((format(printf, 1, 2)));

// In the order of their calls. After a false, libslurm would exit or only repeat the fault.
bool doctor_check_slurm_conf(void);
void doctor_check_settings(doctor_t *doctor);
bool doctor_check_select_plugin(doctor_t *doctor);
void doctor_check_spank_plugin(doctor_t *doctor);
void doctor_check_pmix(void);
bool doctor_check_auth(void);
bool doctor_check_controller(doctor_t *doctor);
void doctor_check_names(doctor_t *doctor);
void doctor_check_features(const doctor_t *doctor);
void doctor_check_nodes(const doctor_t *doctor);
void doctor_check_this_node(const doctor_t *doctor);

// The set-up that these values of SelectType and PluginDir ask for.
doctor_setup_t doctor_setup_of(const char *select_type, const char *plugin_dir);
bool doctor_has_plugin(const char *file_name);
// Returns NULL if select/dwm has not listed the node.
const node_view_t *doctor_find_node(const doctor_t *doctor, const char *name);

// Reads the start of a variable that a plugin exports, without loading the plugin: one that was built for
// another Slurm may not load at all.
bool doctor_read_symbol(const char *path, const char *name, void *value, size_t size);

#endif
