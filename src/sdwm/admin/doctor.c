// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm doctor: the order of the checks, and how findings are printed.
#include "sdwm/admin/doctor.h"

#include <stdarg.h>

#include "report/report.h"
#include "sdwm/admin/admin.h"

// Every supported libslurm exports this half of slurm_init, which loads no plugin and so survives a bad one.
extern int slurm_conf_init(const char *path);

static unsigned problems;

__attribute__((format(printf, 2, 0))) static void say(const char *label, const char *format,
                                                      va_list arguments)
{
    char text[2048];
    vsnprintf(text, sizeof text, format, arguments);
    report_print_line(label, text, stdout);
    // libslurm's own messages, on standard error, then appear where they belong.
    fflush(stdout);
}

#define SAY(label)                                                                                           \
    va_list arguments;                                                                                       \
    va_start(arguments, format);                                                                             \
    say(label, format, arguments);                                                                           \
    va_end(arguments)

void doctor_ok(const char *format, ...)
{
    SAY("ok       ");
}

void doctor_note(const char *format, ...)
{
    SAY("note     ");
}

void doctor_problem(const char *format, ...)
{
    problems++;
    SAY("PROBLEM  ");
}

void doctor_fix(const char *format, ...)
{
    SAY("    fix: ");
}

// Returns false if some checks could not be made.
static bool examine(doctor_t *doctor)
{
    if (!doctor_check_slurm_conf())
        return false;
    slurm_conf_init(NULL);
    doctor_check_settings(doctor);
    bool slurm_loads = doctor_check_select_plugin(doctor);
    doctor_check_spank_plugin(doctor);
    doctor_check_pmix();
    if (!doctor_check_auth() || !slurm_loads)
        return false;
    slurm_init(NULL);
    if (!doctor_check_controller(doctor))
        return false;
    if (slurm_load_node(0, &doctor->nodes, SHOW_ALL) != SLURM_SUCCESS && doctor->has_view)
        doctor_note("Slurm does not show you its nodes; run sdwm doctor as root to have them checked");
    doctor_check_names(doctor);
    doctor_check_features(doctor);
    doctor_check_nodes(doctor);
    doctor_check_this_node(doctor);
    return true;
}

int sdwm_doctor(int argc, char **argv)
{
    int status = admin_parse_options(argc, argv, DOCTOR_HELP, NULL, 0);
    if (status >= 0)
        return status;
    doctor_t doctor = {0};
    bool complete = examine(&doctor);
    if (problems)
        printf("%u problem%s%s\n", problems, problems == 1 ? "" : "s",
               complete ? ""
                        : "; the remaining checks cannot run yet, so run sdwm doctor again after the fix");
    else
        puts("no problems");
    slurm_free_node_info_msg(doctor.nodes);
    cluster_view_free(&doctor.view);
    conf_free(&doctor.conf);
    return problems > 0;
}
