// SPDX-License-Identifier: GPL-2.0-or-later
// The checks that talk to munged or sackd, and to the controller.
#include "sdwm/admin/doctor.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sdwm/admin/compat.h"
#include "wire/auth.h"

static bool check_munge(const char *socket)
{
    const char *error;
    uid_t signer;
    wire_writer_t body = {0};
    char *credential = wire_auth_sign(socket, "doctor", geteuid(), &body, &error);
    bool works = credential && wire_auth_verify(socket, "doctor", credential, &signer, &body, &error);
    free(credential);
    wire_writer_free(&body);
    if (works) {
        doctor_ok("munge works on this host");
        return true;
    }
    doctor_problem("munge fails on this host, at %s: %s", *socket ? socket : "its default socket", error);
    doctor_fix("start munged, on the socket that AuthInfo names");
    return false;
}

static bool check_tokens(const wire_auth_t *auth)
{
    const char *error;
    char *token = wire_auth_make(auth, "doctor", &(wire_writer_t){0}, &error);
    if (!token) {
        doctor_problem("auth/slurm fails on this host: %s", error);
        doctor_fix("start slurmd, or sackd on a host that is not a compute node");
        return false;
    }
    free(token);
    doctor_ok("auth/slurm works on this host");
    return true;
}

bool doctor_check_auth(void)
{
    wire_auth_t auth = site_auth();
    return auth.uses_tokens ? check_tokens(&auth) : check_munge(auth.munge_socket);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const node_view_t *)left)->name, ((const node_view_t *)right)->name);
}

const node_view_t *doctor_find_node(const doctor_t *doctor, const char *name)
{
    if (!doctor->has_view || !name)
        return NULL;
    return bsearch(&(node_view_t){.name = name}, doctor->view.nodes, doctor->view.count, sizeof(node_view_t),
                   by_name);
}

// Slurm's own port has answered, so the controller lacks the plugin or is behind a firewall.
static void explain_silence(const doctor_t *doctor, const slurm_conf_t *running)
{
    if (doctor_setup_of(running->select_type, running->plugindir) == DOCTOR_STOCK) {
        doctor_problem("slurmctld runs with %s and without DWM, unlike this host's slurm.conf",
                       running->select_type);
        doctor_fix("give the controller the same slurm.conf, and restart slurmctld");
        return;
    }
    doctor_problem("slurmctld %s answers, but DWM does not, on TCP port %u", running->version,
                   doctor->conf.port);
    doctor_fix("open that port to the controllers, and give every host the same Port=");
    doctor_fix("if the port is open, look for \"dwm\" in slurmctld's log, and restart slurmctld with a "
               "plugin built for %s",
               running->version);
}

// Up to 24.11, saved jobs name their select plugin, and slurmctld does not start without it.
static bool check_way_back(const slurm_conf_t *running)
{
    if (strcmp(running->select_type, "select/dwm") != 0 || doctor_has_plugin("select_dwm.so"))
        return true;
    doctor_problem("slurmctld runs with select/dwm, and may not read its saved jobs without select_dwm.so");
    doctor_fix("keep that plugin's folder in PluginDir until slurmctld has been restarted as cons_tres");
    return false;
}

static bool check_slurmctld(const doctor_t *doctor)
{
    slurm_conf_t *running;
    if (slurm_load_ctl_conf(0, &running) != SLURM_SUCCESS) {
        doctor_problem("slurmctld does not answer: %s", slurm_strerror(errno));
        doctor_fix("start slurmctld; if it stops again, its log says why");
        return false;
    }
    bool sound = check_way_back(running);
    if (doctor->setup != DOCTOR_STOCK && !doctor->view.answer.reached)
        explain_silence(doctor, running);
    admin_free_conf(running);
    return sound;
}

// The controller's refusals come only as text.
static bool explain_refusal(const char *error)
{
    if (strstr(error, "PrivateData")) {
        doctor_note("%s; run sdwm doctor as root to have them checked", error);
        return true;
    }
    doctor_problem("%s", error);
    if (strstr(error, "munge"))
        doctor_fix(
            "give this host and the controller the same munge key and the same time, with munged on both");
    else if (strstr(error, "auth/slurm"))
        doctor_fix("give this host and the controller the same slurm.key or slurm.jwks, and the same time");
    else
        doctor_fix("install one version of DWM on all hosts, restart slurmctld, and try again");
    return false;
}

bool doctor_check_controller(doctor_t *doctor)
{
    doctor->has_view = doctor->setup != DOCTOR_STOCK && ask_nodes(&doctor->view);
    if (doctor->has_view) {
        qsort(doctor->view.nodes, doctor->view.count, sizeof *doctor->view.nodes, by_name);
        doctor_ok("DWM answers in slurmctld, on TCP port %u", doctor->conf.port);
    } else if (doctor->view.answer.reached && !explain_refusal(doctor->view.answer.error)) {
        return false;
    }
    return check_slurmctld(doctor);
}
