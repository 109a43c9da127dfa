// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm may show a GPU to several tasks, and to several steps. A claim is an abstract socket named after the
// job, the node and the GPU, so it holds between them all and ends with its task.
#include "sdwm/run/worker/gpus.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "sdwm/client/common.h"

// A command that is itself a run shares out what its task has claimed, under other names.
#define SCOPE_ENV "DWM_GPU_SCOPE"

// For the task whose turn is next, and for those behind it.
static const double NEXT_RETRY_S = 0.005, LATER_RETRY_S = 0.05;

// The first has Slurm's own numbers; the others may count within the task's cgroup, or hold UUIDs.
static const char *const LISTS[] = {"SLURM_STEP_GPUS", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                    "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"};
enum {
    LIST_COUNT = sizeof LISTS / sizeof *LISTS,
    MAX_GPUS = 256,
};

typedef struct {
    char *items[MAX_GPUS];
    unsigned count;
    char *value; // in the environment; NULL if that is left alone
} list_t;

static struct {
    list_t lists[LIST_COUNT];
    const list_t *names; // what tells one GPU from another
    unsigned wanted, first;
    uint64_t scope, group;
    int turn, claims[MAX_GPUS];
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
    char *rest = text && *text ? sdwm_need(strdup(text)) : NULL;
    while (rest && list->count < MAX_GPUS)
        list->items[list->count++] = strsep(&rest, ",");
}

// putenv keeps the text itself, so that a claim need only write to it.
static void take_over(list_t *list, const char *name)
{
    char *entry;
    if (asprintf(&entry, "%s=%s", name, getenv(name)) < 0 || putenv(entry) != 0)
        sdwm_die("cannot set %s: %m", name);
    list->value = entry + strlen(name) + 1;
}

void gpus_prepare(uint32_t local_tasks)
{
    if (!getenv(LISTS[0]) || getenv("SLURM_SHARDS_ON_NODE") || getenv("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"))
        return;
    // A script around the task may have cut one list down, which is then all that the task has.
    gpus.names = gpus.lists;
    for (unsigned i = 0; i < LIST_COUNT; i++) {
        read_list(&gpus.lists[i], getenv(LISTS[i]));
        if (gpus.lists[i].count && gpus.lists[i].count < gpus.names->count)
            gpus.names = &gpus.lists[i];
    }
    unsigned count = gpus.names->count, total = number("SLURM_GPUS_ON_NODE"), per_task = 0;
    if (!count)
        return;
    // Such as 2, or a100:2.
    const char *asked = local_tasks ? NULL : getenv("SLURM_GPUS_PER_TASK");
    for (; asked; asked = strchr(asked, ',') ? strchr(asked, ',') + 1 : NULL) {
        const char *colon = memrchr(asked, ':', strcspn(asked, ","));
        per_task += strtoul(colon ? colon + 1 : asked, NULL, 10);
    }
    unsigned share = local_tasks ? count / local_tasks : (total > count ? total : count) / tasks_on_node();
    share = share > per_task ? share : per_task;
    gpus.wanted = share < 1 ? 1 : share > count ? count : share;
    gpus.first = number("SLURM_LOCALID") * gpus.wanted % count;
    gpus.scope = hash(hash(hash(getuid(), getenv("SLURM_JOB_ID")), getenv("SLURMD_NODENAME")),
                      local_tasks ? getenv(SCOPE_ENV) : NULL);
    gpus.group = hash(0, getenv(LISTS[gpus.names - gpus.lists]));
    for (unsigned i = 0; i < LIST_COUNT; i++)
        if (gpus.lists[i].count == count)
            take_over(&gpus.lists[i], LISTS[i]);
    char scope[64];
    snprintf(scope, sizeof scope, "%d", getpid());
    setenv(SCOPE_ENV, scope, 1);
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

static void name_in_environment(const bool chosen[MAX_GPUS])
{
    for (const list_t *list = gpus.lists; list < gpus.lists + LIST_COUNT; list++) {
        char *end = list->value;
        for (unsigned i = 0; end && i < list->count; i++)
            if (chosen[i])
                end += sprintf(end, "%s%s", end > list->value ? "," : "", list->items[i]);
    }
}

double gpus_claim(void)
{
    if (!gpus.wanted)
        return 0;
    // Without turns, a task would always take back the GPU that it has just let go.
    if (gpus.turn < 0 && (gpus.turn = take("turn", gpus.group)) < 0)
        return LATER_RETRY_S;
    bool chosen[MAX_GPUS] = {0};
    for (unsigned i = 0; i < gpus.names->count && gpus.held < gpus.wanted; i++) {
        unsigned at = (gpus.first + i) % gpus.names->count;
        gpus.claims[gpus.held] = take("gpu", hash(0, gpus.names->items[at]));
        gpus.held += chosen[at] = gpus.claims[gpus.held] >= 0;
    }
    if (gpus.held < gpus.wanted) {
        drop_claims();
        return NEXT_RETRY_S;
    }
    drop_turn();
    name_in_environment(chosen);
    return 0;
}

void gpus_release(void)
{
    drop_claims();
    drop_turn();
}
