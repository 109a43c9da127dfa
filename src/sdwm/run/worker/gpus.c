// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm may show a GPU to several steps. A claim is an abstract socket named after the
// job, the node and the GPU, so it holds between them all and ends with its task.
#include "sdwm/run/worker/gpus.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "sdwm/client/common.h"
#include "sdwm/run/start/variables.h"

// A command that is itself a run shares out what its task has claimed, under other names.
#define SCOPE_ENV "DWM_GPU_SCOPE"
#define FRACTION_ENV "DWM_GPU_FRACTION"

// For the task whose turn is next, and for those behind it.
static const double NEXT_RETRY_S = 0.005, LATER_RETRY_S = 0.05;

// The first has Slurm's own numbers; the others may count within the task's cgroup, or hold UUIDs.
static const char *const LISTS[] = {"SLURM_STEP_GPUS", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                    "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"};
enum {
    LIST_COUNT = sizeof LISTS / sizeof *LISTS,
    OF_CUDA = 1,
};

typedef struct {
    char *items[EXECUTOR_MOST_GPUS];
    unsigned count;
    const char *text;
    wire_writer_t entry; // the last command's
} list_t;

static struct {
    list_t lists[LIST_COUNT];
    const list_t *names; // what tells one GPU from another; NULL if none is DWM's to share out
    unsigned wanted;     // by a share; 0 unless they are a step's
    gpuset_t share;
    uint64_t scope;
    int turn, claims[EXECUTOR_MOST_GPUS];
    unsigned held;
} gpus = {.turn = -1};

static uint64_t hash(uint64_t sum, const char *text)
{
    for (; text && *text; text++)
        sum = (sum ^ (unsigned char)*text) * 0x100000001b3;
    return (sum ^ '/') * 0x100000001b3;
}

static unsigned number(const char *name)
{
    const char *text = getenv(name);
    return text ? strtoul(text, NULL, 10) : 0;
}

// The list is as in 2(x3),1.
static unsigned tasks_on_node(void)
{
    char *next = getenv("SLURM_STEP_TASKS_PER_NODE");
    for (unsigned node = number("SLURM_NODEID"); next && *next;) {
        unsigned tasks = strtoul(next, &next, 10), nodes = *next == '(' ? strtoul(next + 2, NULL, 10) : 1;
        if (node < nodes)
            return tasks ? tasks : 1;
        node -= nodes;
        next = strchr(next, ',') ? strchr(next, ',') + 1 : NULL;
    }
    return 1;
}

static void read_list(list_t *list, const char *text)
{
    list->text = sdwm_need(strdup(text ? text : ""));
    char *rest = *list->text ? sdwm_need(strdup(list->text)) : NULL;
    while (rest && list->count < EXECUTOR_MOST_GPUS)
        list->items[list->count++] = strsep(&rest, ",");
}

// Where Slurm names no GPUs, CUDA numbers those that it finds.
static void find_nvidias(list_t *list)
{
    char text[4 * EXECUTOR_MOST_GPUS] = "", *end = text;
    glob_t files = {0};
    glob("/dev/nvidia[0-9]*", GLOB_NOSORT, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc && i < EXECUTOR_MOST_GPUS; i++)
        end += sprintf(end, "%s%zu", i ? "," : "", i);
    globfree(&files);
    read_list(list, text);
}

// A script around the task may have cut one list down, which is then all that the task has.
static void read_lists(void)
{
    for (unsigned i = 0; i < LIST_COUNT; i++) {
        list_t *list = &gpus.lists[i];
        if (i == OF_CUDA && !getenv(LISTS[i]) && !getenv("SLURM_JOB_ID"))
            find_nvidias(list);
        else
            read_list(list, getenv(LISTS[i]));
        // These are how users hide all GPUs.
        if (!strcmp(list->text, "-1") || !strcmp(list->text, "NoDevFiles"))
            list->count = 0;
        if (list->count && (!gpus.names || list->count < gpus.names->count))
            gpus.names = list;
    }
}

static unsigned count_share(uint32_t local_tasks)
{
    unsigned count = gpus.names->count, total = number("SLURM_GPUS_ON_NODE"), per_task = 0;
    // Such as 2, or a100:2.
    const char *asked = local_tasks ? NULL : getenv("SLURM_GPUS_PER_TASK");
    for (; asked; asked = strchr(asked, ',') ? strchr(asked, ',') + 1 : NULL) {
        const char *colon = memrchr(asked, ':', strcspn(asked, ","));
        per_task += strtoul(colon ? colon + 1 : asked, NULL, 10);
    }
    unsigned share = local_tasks ? count / local_tasks : (total > count ? total : count) / tasks_on_node();
    share = share > per_task ? share : per_task;
    return share < 1 ? 1 : share > count ? count : share;
}

void gpus_prepare(uint32_t local_tasks)
{
    if (getenv("SLURM_SHARDS_ON_NODE") || getenv("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"))
        return;
    // A step that has no GPUs may still have inherited a list.
    if (local_tasks || getenv(LISTS[0]) || !getenv("SLURM_STEP_ID"))
        read_lists();
    if (!gpus.names || !getenv(LISTS[0]))
        return;
    gpus.wanted = count_share(local_tasks);
    gpus.scope = hash(hash(hash(getuid(), getenv("SLURM_JOB_ID")), getenv("SLURMD_NODENAME")),
                      local_tasks ? getenv(SCOPE_ENV) : NULL);
}

void gpus_take_place(uint32_t local_id)
{
    if (!gpus.wanted)
        return;
    // Shares are the same or have nothing in common, so that none keeps two others waiting.
    unsigned first = local_id % (gpus.names->count / gpus.wanted) * gpus.wanted;
    gpus.share = gpuset_range(first, gpus.wanted);
}

const char *gpus_names(void)
{
    return gpus.names ? gpus.names->text : "";
}

gpuset_t gpus_share(void)
{
    return gpus.share;
}

static gpuset_t set_of(const worker_binding_t *binding)
{
    return binding->cpus ? binding->gpus : gpus.share;
}

static bool is_fraction(const worker_binding_t *binding)
{
    return !gpuset_is_empty(binding->gpus) && binding->gpu_part < EXECUTOR_WHOLE_GPU;
}

// Returns -1 if another task has the name.
static int take(const char *kind, uint64_t which)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = sprintf(address.sun_path + 1, "dwm-%s-%llx-%llx", kind, (unsigned long long)gpus.scope,
                         (unsigned long long)which);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && bind(fd, &address, offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0)
        return fd;
    if (errno != EADDRINUSE)
        sdwm_die("cannot claim a GPU: %m");
    close(fd);
    return -1;
}

static void drop_claims(void)
{
    while (gpus.held)
        close(gpus.claims[--gpus.held]);
}

static void drop_turn(void)
{
    if (gpus.turn >= 0)
        close(gpus.turn);
    gpus.turn = -1;
}

double gpus_claim(const worker_binding_t *binding)
{
    gpuset_t set = set_of(binding);
    uint64_t group = 0;
    if (!gpus.wanted || gpuset_is_empty(set) || is_fraction(binding))
        return 0;
    for (unsigned i = 0; i < gpus.names->count; i++)
        if (gpuset_has(set, i))
            group = hash(group, gpus.names->items[i]);
    // Without turns, a task would always take back the GPU that it has just let go.
    if (gpus.turn < 0 && (gpus.turn = take("turn", group)) < 0)
        return LATER_RETRY_S;
    for (unsigned i = 0; i < gpus.names->count; i++) {
        if (!gpuset_has(set, i))
            continue;
        if ((gpus.claims[gpus.held] = take("gpu", hash(0, gpus.names->items[i]))) < 0) {
            drop_claims();
            return NEXT_RETRY_S;
        }
        gpus.held++;
    }
    drop_turn();
    return 0;
}

void gpus_release(void)
{
    drop_claims();
    drop_turn();
}

bool gpus_are_used_by(const worker_binding_t *binding)
{
    return gpus.names ? !gpuset_is_empty(set_of(binding)) : getenv(LISTS[0]) != NULL;
}

static char *entry_of(list_t *list, gpuset_t set)
{
    const char *name = LISTS[list - gpus.lists];
    list->entry.size = 0;
    wire_put_raw(&list->entry, name, strlen(name));
    wire_put_u8(&list->entry, '=');
    for (unsigned i = 0, named = 0; i < list->count; i++) {
        if (!gpuset_has(set, i))
            continue;
        if (named++)
            wire_put_u8(&list->entry, ',');
        wire_put_raw(&list->entry, list->items[i], strlen(list->items[i]));
    }
    return sdwm_text(&list->entry);
}

// GPUs that are not a step's stay in sight of a command that has asked for none, as they would without DWM.
void gpus_name(const worker_binding_t *binding, char ***variables)
{
    static char scope[48], fraction[48];
    if (!gpus.names || (!gpus.wanted && gpuset_is_empty(binding->gpus)))
        return;
    for (list_t *list = gpus.lists; list < gpus.lists + LIST_COUNT; list++)
        if (list->count == gpus.names->count)
            variables_put(variables, entry_of(list, set_of(binding)));
    snprintf(scope, sizeof scope, SCOPE_ENV "=%d", getpid());
    variables_put(variables, scope);
    snprintf(fraction, sizeof fraction, FRACTION_ENV "=%g", (double)binding->gpu_part / EXECUTOR_WHOLE_GPU);
    if (binding->cpus)
        variables_remove(*variables, FRACTION_ENV);
    if (is_fraction(binding))
        variables_add(variables, fraction);
}
