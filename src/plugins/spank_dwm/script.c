// SPDX-License-Identifier: GPL-2.0-or-later
#include "script.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/listen.h"
#include "conf/site.h"
#include "wire/job_nodes.h"

enum {
    LEAST_KILL_WAIT_S = 5 // slurmd waits so long, whatever KillWait says
};

_Static_assert(WIRE_BATCH_STEP == SLURM_BATCH_SCRIPT, "the broker knows a batch script by its step");

static struct {
    pid_t pid, broker;
    uint32_t outer_job; // in which salloc was called, or 0
    int listener, lifeline;
} salloc = {.listener = -1};

bool script_is_wanted(void)
{
    return settings_asks_for_brokers() && !settings_silence_report();
}

static const char *find(char *const *variables, const char *name)
{
    size_t length = strlen(name);
    for (; *variables; variables++)
        if (strncmp(*variables, name, length) == 0 && (*variables)[length] == '=')
            return *variables + length + 1;
    return NULL;
}

// Takes the next of counts such as "4(x2),8". Returns 0 after the last.
static uint32_t next_count(const char **text, uint32_t *taken)
{
    char *end;
    uint32_t count = strtoul(*text, &end, 10), times = strncmp(end, "(x", 2) ? 1 : strtoul(end + 2, NULL, 10);
    if (++*taken >= times) {
        *text = strchr(end, ',') ? strchr(end, ',') + 1 : "";
        *taken = 0;
    }
    return count;
}

// The variable that select/dwm would have set, from what any job is told. The caller frees it; NULL on
// failure.
static char *list_nodes(uint32_t job, char *const *variables)
{
    const char *names = find(variables, "SLURM_JOB_NODELIST"),
               *cpus = find(variables, "SLURM_JOB_CPUS_PER_NODE");
    __auto_type list = names ? slurm_hostlist_create(names) : NULL;
    if (!list)
        return NULL;
    wire_job_nodes_t nodes = {.job = job,
                              .nodes = calloc(slurm_hostlist_count(list) + 1, sizeof *nodes.nodes)};
    uint32_t taken = 0;
    for (char *name; nodes.nodes && (name = slurm_hostlist_shift(list)); free(name)) {
        wire_job_node_t *node = &nodes.nodes[nodes.count++];
        *node = (wire_job_node_t){.speed = NAN, .load = NAN, .cpus = cpus ? next_count(&cpus, &taken) : 0};
        snprintf(node->name, sizeof node->name, "%s", name);
    }
    slurm_hostlist_destroy(list);
    char *text = wire_job_nodes_encode(&nodes), *entry = NULL;
    if (text && asprintf(&entry, WIRE_JOB_NODES_ENV "=%s", text) < 0)
        entry = NULL;
    free(text);
    free(nodes.nodes);
    return entry;
}

static size_t count_of(char *const *variables)
{
    size_t count = 0;
    while (variables[count])
        count++;
    return count;
}

// The broker gets what Slurm says of the job, and none of the script's other variables, such as LD_PRELOAD.
pid_t script_launch(launch_t *launch, char *const *variables, int listener, int lifeline)
{
    launch->is_for_script = true;
    launch->step.nodes = launch->node.tasks = 1;
    launch->policy = settings_policy();
    launch->report = settings_report();
    launch->runtime_s = settings_runtime_s();
    launch->kill_wait_s = MAX(slurm_conf.kill_wait, LEAST_KILL_WAIT_S);

    char **environment = calloc(count_of(variables) + 2, sizeof(char *)), **next = environment,
         *own_list = NULL;
    if (!environment)
        return -1;
    wire_job_nodes_t nodes;
    if (!wire_job_nodes_decode(find(variables, WIRE_JOB_NODES_ENV), launch->step.job, &nodes) &&
        (own_list = list_nodes(launch->step.job, variables)))
        *next++ = own_list;
    wire_job_nodes_free(&nodes);
    for (; *variables; variables++)
        if (strncmp(*variables, "SLURM", strlen("SLURM")) == 0)
            *next++ = *variables;
    pid_t broker = launch_broker(BROKER_PROGRAM, launch, environment, listener, lifeline);
    int error = errno;
    free(own_list);
    free(environment);
    errno = error;
    return broker;
}

static uint32_t current_job(void)
{
    const char *id = getenv("SLURM_JOB_ID");
    return id ? strtoul(id, NULL, 10) : 0;
}

static void end_in_salloc(int status, void *unused)
{
    if (getpid() != salloc.pid || salloc.broker <= 0)
        return;
    send(salloc.lifeline, &(launch_exit_t){.status = status}, sizeof(launch_exit_t),
         MSG_DONTWAIT | MSG_NOSIGNAL);
    shutdown(salloc.lifeline, SHUT_WR);
    struct pollfd end = {.fd = salloc.lifeline, .events = POLLIN};
    if (TEMP_FAILURE_RETRY(poll(&end, 1, SCRIPT_FAREWELL_MS)) == 0)
        kill(salloc.broker, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(salloc.broker, NULL, 0));
}

// No hook runs between the allocation and the command. But salloc puts the job's variables in its own
// environment, and then forks.
static void start_before_command(void)
{
    if (getpid() != salloc.pid || salloc.listener < 0 || current_job() == salloc.outer_job)
        return;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    host[strcspn(host, ".")] = '\0';
    launch_t launch = {.starter = LAUNCH_BY_PLUGIN,
                       .step = {current_job(), WIRE_FIRST_SPECIAL_STEP},
                       .node = {host, .speed = NAN, .load = NAN, .usable = NAN},
                       .subject = {.parent = salloc.pid}};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0) {
        salloc.broker = script_launch(&launch, environ, salloc.listener, ends[1]);
        salloc.lifeline = ends[0];
        close(ends[1]);
    }
    if (salloc.broker <= 0)
        dprintf(STDERR_FILENO, "dwm: no report of mpirun: cannot start %s: %m\n", BROKER_PROGRAM);
    close(salloc.listener);
    salloc.listener = -1;
}

void script_init_post_opt(void)
{
    uint64_t unguessable;
    char name[WIRE_TEXT_BYTES];
    if (salloc.pid || strcmp(program_invocation_short_name, "salloc") != 0 || !script_is_wanted() ||
        getentropy(&unguessable, sizeof unguessable) != 0)
        return;
    snprintf(name, sizeof name, "dwm-script-%016" PRIx64, unguessable);
    salloc.pid = getpid();
    salloc.outer_job = current_job();
    salloc.listener = wire_listen_locally(name);
    if (salloc.listener >= 0 && on_exit(end_in_salloc, NULL) == 0 &&
        pthread_atfork(start_before_command, NULL, NULL) == 0)
        setenv(WIRE_SCRIPT_ENV, name, 1);
}

// The socket stays open, since the broker speaks first and would take a closed one for a failure.
void script_note_step(uint32_t job, uint32_t step)
{
    const char *name = getenv(WIRE_SCRIPT_ENV);
    struct sockaddr_un address;
    socklen_t size = name ? wire_local_address(name, &address) : 0;
    int broker = size ? socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0) : -1;
    if (broker < 0)
        return;
    wire_writer_t words = {0};
    message_put(&words, MSG(hello, .magic = WIRE_MAGIC, .version = WIRE_VERSION));
    message_put(&words, MSG(step_attach, .job = job, .step = step));
    if (words.failed || connect(broker, (struct sockaddr *)&address, size) != 0 ||
        send(broker, words.data, words.size, MSG_NOSIGNAL) < 0)
        close(broker);
    wire_writer_free(&words);
}
