// SPDX-License-Identifier: GPL-2.0-or-later
// In srun: starts the root broker, and waits for its report at the end. A step runs without it if need be.
#include "spank_dwm.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/listen.h"
#include "conf/conf.h"
#include "script.h"
#include "secret.h"
#include "wire/launch.h"

static int components;
static pid_t srun, root = -1;
static int lifeline = -1;

// These cannot work without brokers, so to run one is to ask for them.
static bool runs_sdwm(spank_t spank, const char *subcommand)
{
    int argc = 0;
    char **argv = NULL;
    if (spank_get_item(spank, S_JOB_ARGV, &argc, &argv) != ESPANK_SUCCESS || argc < 2)
        return false;
    const char *slash = strrchr(argv[0], '/');
    return strcmp(slash ? slash + 1 : argv[0], "sdwm") == 0 && strcmp(argv[1], subcommand) == 0;
}

static void export_number(const char *name, unsigned number)
{
    char text[16];
    snprintf(text, sizeof text, "%u", number);
    setenv(name, text, 1);
}

// A step's brokers must agree on the caps, so all take those of this host.
static void export_caps(step_t *step)
{
    conf_t conf;
    conf_load(&conf, NULL);
    export_number(BROKER_MEMORY_ENV, step->memory_mib = conf.broker_memory_mib);
    export_number(BROKER_CONNECTIONS_ENV, step->connections = conf.broker_connections);
    conf_free(&conf);
}

// SPANK does not tell srun's options, so this asks as a cli_filter plugin would. The names are looked up
// late, since only srun has them all. `value` is "" for an option that is not set.
static bool get_option(const char *name, char value[PATH_MAX])
{
    void *options = dlsym(RTLD_DEFAULT, "opt");
    char *(*get)(void *, const char *) = dlsym(RTLD_DEFAULT, "slurm_option_get");
    void (*release)(char **) = dlsym(RTLD_DEFAULT, "slurm_xfree");
    if (!options || !get || !release)
        return false;
    char *text = get(options, name);
    snprintf(value, PATH_MAX, "%s", text ? text : "");
    release(&text);
    return true;
}

uint32_t srun_named_job(void)
{
    char job[PATH_MAX];
    return get_option("jobid", job) ? strtoul(job, NULL, 10) : 0;
}

// srun hands such a step to the controller and exits, so there is nobody for a root broker to stay with.
static void check_async(void)
{
    char async[PATH_MAX];
    if (!get_option("async", async) || strcmp(async, "set") != 0)
        return;
    const char *job = getenv("SLURM_JOB_ID");
    script_note_step(job ? strtoul(job, NULL, 10) : 0, 0);
    if (!settings_asks_for_brokers())
        return;
    if (settings_has_own_flag())
        settings_refuse(
            "the --dwm flags need an srun that waits for its step; leave out --async, or the flags");
    slurm_spank_log("dwm: an --async step gets no brokers and no report");
}

void srun_init_post_opt(void)
{
    check_async();
    // This hook runs once for each component of a heterogeneous step.
    if (++components > 1)
        setenv(WIRE_HETEROGENEOUS_ENV, "1", 1);
    else
        unsetenv(WIRE_HETEROGENEOUS_ENV);
    // An outer step's root is not this step's.
    unsetenv(WIRE_ROOT_PORT_ENV);
    unsetenv(BROKER_SECRET_ENV);
}

static pid_t launch_root(spank_t spank, const secret_t *secret, int listener, int brokers_end)
{
    launch_t launch = {.is_root = true,
                       .starter = LAUNCH_BY_PLUGIN,
                       .step = {.munge_socket = settings_munge_socket(), .secret = secret_bytes(secret)},
                       .address = getenv("SLURM_TOPOLOGY_ADDR"),
                       .policy = settings_policy(),
                       .report = runs_sdwm(spank, "bcast") ? "none" : settings_report(),
                       .runtime_s = settings_runtime_s()};
    spank_get_item(spank, S_JOB_ID, &launch.step.job);
    spank_get_item(spank, S_JOB_STEPID, &launch.step.step);
    spank_get_item(spank, S_JOB_NNODES, &launch.step.nodes);
    spank_get_item(spank, S_JOB_TOTAL_TASK_COUNT, &launch.step.ranks);
    export_caps(&launch.step);
    // A root that is told nothing of these leaves all output to srun.
    char output[PATH_MAX], error[PATH_MAX], label[PATH_MAX];
    if (get_option("output", output) && get_option("error", error) && get_option("label", label)) {
        launch.destinations[0] = *output ? output : "all";
        launch.destinations[1] = *error ? error : launch.destinations[0];
        launch.has_labels = strcmp(label, "set") == 0;
    }
    return launch_broker(BROKER_PROGRAM, &launch, NULL, listener, brokers_end);
}

static bool start_root(spank_t spank, int listener)
{
    int ends[2];
    secret_t secret;
    if (!secret_draw(&secret) || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    root = launch_root(spank, &secret, listener, ends[1]);
    if (root > 0 && !secret_export(&secret))
        root = -1;
    int error = errno;
    close(ends[1]);
    lifeline = ends[0];
    errno = error;
    return root > 0;
}

// With --no-kill srun exits 0 whatever was lost, and it ignores what the exit hook returns. So this is an
// exit handler, which glibc lets change the status. The other handlers still run, srun's own among them: that
// comes later, calls every plugin's exit hook, and unloads this one.
static void end_root(int srun_status, void *unused)
{
    if (getpid() != srun)
        return;
    send(lifeline, &(launch_exit_t){.status = srun_status}, sizeof(launch_exit_t),
         MSG_DONTWAIT | MSG_NOSIGNAL);
    // srun's forked helpers may hold copies of the lifeline, so closing it would not do.
    shutdown(lifeline, SHUT_WR);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(root, &status, 0));
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    if (srun_status == 0 && (code == EXIT_FAILURE || code == LAUNCH_EXIT_LOST_REPORT))
        exit(code);
}

static void try_root(spank_t spank, uint32_t step)
{
    if (step >= WIRE_FIRST_SPECIAL_STEP ||
        !(settings_want_brokers() || runs_sdwm(spank, "run") || runs_sdwm(spank, "bcast")))
        return;
    if (components > 1) {
        slurm_spank_log("dwm: a heterogeneous step gets no brokers and no report");
        return;
    }
    unsigned first, last, port;
    settings_srun_ports(&first, &last);
    int listener = wire_listen(first, last, &port);
    if (listener < 0) {
        slurm_error("dwm: no brokers and no report: cannot listen on a port of SrunPortRange: %m");
        return;
    }
    if (start_root(spank, listener)) {
        export_number(WIRE_ROOT_PORT_ENV, port);
        setenv(BROKER_MUNGE_ENV, settings_munge_socket(), 1);
        srun = getpid();
        on_exit(end_root, NULL);
    } else {
        slurm_error("dwm: no brokers and no report: cannot start %s/dwm-broker: %m", DWM_LIBEXECDIR);
    }
    close(listener);
}

int srun_local_user_init(spank_t spank)
{
    uint32_t job = 0, step = 0;
    spank_get_item(spank, S_JOB_ID, &job);
    spank_get_item(spank, S_JOB_STEPID, &step);
    // A relay only carries messages to the job's brokers, and is none of the job's work.
    if (runs_sdwm(spank, "relay"))
        return 0;
    if (root <= 0)
        try_root(spank, step);
    if (root <= 0)
        script_note_step(job, step);
    return 0;
}
