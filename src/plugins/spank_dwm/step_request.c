// SPDX-License-Identifier: GPL-2.0-or-later
// Neither SPANK nor, from 25.05, a select plugin has a say in a step's nodes. A cli_filter plugin could only
// narrow srun's options for good, so that a step might wait for those nodes while others are free. So this
// takes srun's call of slurm_job_step_create, and can ask more than once.
#include "step_request.h"

#include <dlfcn.h>
#include <errno.h>
#include <slurm/slurm.h>
#include <slurm/spank.h>
#include <src/common/slurm_protocol_defs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "redirect.h"

// Only srun is sure to have these.
#pragma weak slurm_hostlist_create
#pragma weak slurm_hostlist_destroy
#pragma weak slurm_hostlist_find
#pragma weak slurm_hostlist_count

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0)
typedef hostlist_t *hosts_t;
#define OTHER_KINDS_OF_STEP (SSF_INTERACTIVE | SSF_EXT_LAUNCHER)
#else
typedef hostlist_t hosts_t;
#define OTHER_KINDS_OF_STEP SSF_INTERACTIVE
#endif

// Slurm's errors about a request itself. After any other, the step may have been made.
enum {
    FIRST_REFUSAL = 2000,
    LAST_REFUSAL = 2999,
};

typedef job_step_create_request_msg_t message_t;

struct step_request {
    message_t *message;
    job_step_create_response_msg_t **response;
    int status, error;
};

static int (*create_step)(message_t *, job_step_create_response_msg_t **);
static size_t (*size_of)(void *);
static bool (*option_is_set)(void *, const char *);
static void *options;
static bool (*placer)(step_request_t *, uint32_t);

static bool user_gave(const char *option)
{
    return option_is_set(options, option);
}

// MPICH's and Intel's mpirun start their proxies without a list of nodes, and take them to be on the job's
// first ones. Open MPI's names its nodes.
static bool is_launchers_proxy(const char *command)
{
    return command && (strstr(command, "pmi_proxy") || strstr(command, "hydra_bstrap_proxy"));
}

static bool is_async(const message_t *message)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
    return message->flags & SSF_ASYNC;
#else
    return false;
#endif
}

// Steps that overlap or overcommit find room everywhere, and would all pile up on the best node.
static bool may_place(message_t *message)
{
    if (size_of(message) != sizeof *message || message->srun_pid != (uint32_t)getpid())
        return false;
    return !(message->flags & (SSF_OVERLAP_FORCE | SSF_OVERCOMMIT | OTHER_KINDS_OF_STEP)) &&
           !is_async(message) && message->step_id.step_id == NO_VAL &&
           message->step_id.step_het_comp == NO_VAL && !message->step_het_grps &&
           message->relative == NO_VAL16 &&
           (message->task_dist & SLURM_DIST_STATE_BASE) != SLURM_DIST_ARBITRARY && message->min_nodes > 0 &&
           message->min_nodes == message->max_nodes && !is_launchers_proxy(message->name);
}

static int place_and_create(message_t *message, job_step_create_response_msg_t **response)
{
    step_request_t request = {.message = message, .response = response};
    if (!may_place(message) || !placer(&request, message->step_id.job_id))
        return create_step(message, response);
    errno = request.error;
    return request.status;
}

bool step_request_intercept(bool (*place)(step_request_t *request, uint32_t job))
{
    placer = place;
    create_step = dlsym(RTLD_DEFAULT, "slurm_job_step_create");
    size_of = dlsym(RTLD_DEFAULT, "slurm_xsize");
    option_is_set = dlsym(RTLD_DEFAULT, "slurm_option_isset");
    options = dlsym(RTLD_DEFAULT, "opt");
    return create_step && size_of && option_is_set && options &&
           redirect_calls("slurm_job_step_create", place_and_create);
}

// Given only --exclude, srun itself requires the first of the other nodes.
static char *required_nodes(const message_t *message)
{
    return !message->exc_nodes || user_gave("nodelist") || user_gave("nodefile") ? message->node_list : NULL;
}

static bool may_shift_tasks(const message_t *message, const wire_job_nodes_t *job)
{
    static const char *const LAYOUT_OPTIONS[] = {"distribution", "ntasks-per-node", "ntasks-per-socket"};
    for (size_t i = 0; i < sizeof LAYOUT_OPTIONS / sizeof *LAYOUT_OPTIONS; i++)
        if (user_gave(LAYOUT_OPTIONS[i]))
            return false;
    // Slurm sorts a list of tasks' nodes by name, but goes through their CPUs in its own order.
    for (uint32_t i = 0; i < job->count; i++)
        if (job->nodes[i].gpus || (i > 0 && strverscmp(job->nodes[i - 1].name, job->nodes[i].name) > 0))
            return false;
    // An inherited --mem is the job's, and has been judged with it.
    bool has_own_memory = message->pn_min_memory && !(message->pn_min_memory & MEM_PER_CPU) &&
                          message->pn_min_memory != strtoull(getenv("SLURM_MEM_PER_NODE") ?: "", NULL, 10);
    return !job->has_fixed_layout && !has_own_memory && message->num_tasks != NO_VAL;
}

bool step_request_describe(const step_request_t *request, place_step_t *step)
{
    const message_t *message = request->message;
    step->node_count = message->min_nodes;
    step->tasks = message->num_tasks && message->num_tasks != NO_VAL ? message->num_tasks : step->node_count;
    step->cpus_per_task = message->cpu_count != NO_VAL ? MAX(message->cpu_count / step->tasks, 1) : 1;
    step->takes_whole_nodes = message->flags & SSF_WHOLE;
    step->may_shift_tasks = may_shift_tasks(message, step->job);
    hosts_t required = slurm_hostlist_create(required_nodes(message));
    hosts_t excluded = slurm_hostlist_create(message->exc_nodes);
    bool is_valid = required && excluded;
    int found = 0;
    for (uint32_t i = 0; is_valid && i < step->job->count; i++) {
        const char *name = step->job->nodes[i].name;
        step->nodes[i] = (place_step_node_t){.required = slurm_hostlist_find(required, name) >= 0,
                                             .excluded = slurm_hostlist_find(excluded, name) >= 0};
        found += step->nodes[i].required;
    }
    is_valid = is_valid && found == slurm_hostlist_count(required);
    slurm_hostlist_destroy(required);
    slurm_hostlist_destroy(excluded);
    return is_valid;
}

// Names each node once for each of its tasks, or else those that are not offered. Returns NULL on failure.
static char *list_nodes(const place_step_t *step, bool by_tasks, const char *first)
{
    char *text = NULL;
    size_t size;
    FILE *list = open_memstream(&text, &size);
    if (!list)
        return NULL;
    fputs(first ? first : "", list);
    for (uint32_t i = 0; i < step->job->count; i++)
        for (uint32_t left = by_tasks ? step->nodes[i].tasks : !step->nodes[i].offered; left > 0; left--)
            fprintf(list, "%s%s", ftell(list) > 0 ? "," : "", step->job->nodes[i].name);
    if (fclose(list) == 0)
        return text;
    free(text);
    return NULL;
}

// Slurm notes a step that found no room as waiting, and wakes only a few such whenever a step ends. A note
// that nobody waits behind would take a real one's turn. A request with a step id of its own drops its
// sender's note, and one without tasks then goes no further.
static void withdraw(const message_t *message)
{
    message_t void_request = *message;
    void_request.step_id.step_id = SLURM_MAX_NORMAL_STEP_ID - 1;
    void_request.num_tasks = 0;
    create_step(&void_request, &(job_step_create_response_msg_t *){NULL});
}

bool step_request_try(step_request_t *request, const place_step_t *step)
{
    bool by_tasks = false;
    for (uint32_t i = 0; i < step->job->count; i++)
        by_tasks |= step->nodes[i].tasks > 0;
    message_t trial = *request->message;
    char *list = list_nodes(step, by_tasks, by_tasks ? NULL : trial.exc_nodes);
    if (!list)
        return false;
    slurm_verbose("dwm: asking for the step %s %s", by_tasks ? "with its tasks on" : "without", list);
    if (by_tasks) {
        trial.node_list = list;
        trial.task_dist = SLURM_DIST_ARBITRARY;
    } else {
        trial.node_list = required_nodes(&trial);
        trial.exc_nodes = list;
    }
    request->status = create_step(&trial, request->response);
    request->error = errno;
    free(list);
    if (request->status >= 0) {
        // The tasks are numbered in blocks, as srun asked. PMI reads this.
        if (by_tasks && *request->response && (*request->response)->step_layout)
            (*request->response)->step_layout->task_dist = SLURM_DIST_BLOCK;
        return true;
    }
    if (request->error < FIRST_REFUSAL || request->error > LAST_REFUSAL)
        return true;
    withdraw(request->message);
    return false;
}
