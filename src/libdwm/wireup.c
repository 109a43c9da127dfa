// SPDX-License-Identifier: MIT
#include "libdwm/wireup.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "libdwm/error.h"
#include "libdwm/launcher.h"
#include "libdwm/libpmix.h"
#include "libdwm/lookup.h"

enum {
    FENCE_TIMEOUT_S = 30,
    ROLL_CALL_WIDTH = 32, // how many others one rank waits for
};

static const pmix_key_t ENDPOINT_KEY = "dwm.endpoint";

static struct {
    bool open, has_lookup, by_lookup, calls_roll;
    uint32_t ranks, timeout_s, waited_s;
    pmix_proc_t self;
    unsigned meetings;
    pmix_key_t key;
    char mark[PATH_MAX];
    sem_t answered;
    pmix_status_t outcome;
} client;

// With PMIx 5, threads outlive PMIx_Finalize. They inherit this mask, and so take no signal of the program.
static pmix_status_t init_client(pmix_proc_t *self)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pmix_status_t status = pmix.init(self, NULL, 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

static bool mpi_says(const char *question)
{
    int (*ask)(int *) = dlsym(RTLD_DEFAULT, question);
    int answer = 0;
    return ask && ask(&answer) == 0 && answer;
}

wireup_mpi_t wireup_mpi_state(void)
{
    if (!dlsym(RTLD_DEFAULT, "MPI_Initialized"))
        return WIREUP_MPI_ABSENT;
    if (!mpi_says("MPI_Initialized"))
        return WIREUP_MPI_UNSTARTED;
    return mpi_says("MPI_Finalized") ? WIREUP_MPI_FINISHED : WIREUP_MPI_RUNNING;
}

// Under Slurm, a rank's earlier PMIx client breaks Open MPI's start, even from an earlier process. So PMIx is
// safe once MPI is running, or in a program without MPI that is the whole task and not part of a script.
static bool spares_mpi(void)
{
    if (wireup_mpi_state() != WIREUP_MPI_ABSENT)
        return wireup_mpi_state() == WIREUP_MPI_RUNNING;
    const char *task = getenv("SLURM_TASK_PID");
    return task && strtol(task, NULL, 10) == getpid();
}

bool wireup_can_use_pmix(void)
{
    // Slurm's plugin sets the second; the first alone may be left over from an outer launcher.
    return getenv("PMIX_NAMESPACE") && getenv("SLURM_PMIX_MAPPING_SERV") && spares_mpi() && libpmix_load();
}

// Returns a value of this type, to free with what it points to; or NULL.
static pmix_value_t *get(pmix_proc_t owner, pmix_rank_t rank, const char *name, pmix_data_type_t type)
{
    // The fence has brought the data to the local server, but from PMIx 5 not to the client. A miss must not
    // wait on the owner's node.
    pmix_info_t local = {.key = PMIX_IMMEDIATE, .value = {.type = PMIX_BOOL, .data.flag = true}};
    pmix_info_t patient = {.key = PMIX_TIMEOUT, .value = {.type = PMIX_INT, .data.integer = FENCE_TIMEOUT_S}};
    pmix_value_t *value = NULL;
    pmix_key_t key;
    snprintf(key, sizeof key, "%s", name);
    owner.rank = rank;
    pmix_status_t status = pmix.get(&owner, key, &local, 1, &value);
    // Open MPI 5's server finds other nodes' data only if it may wait.
    if (status != PMIX_SUCCESS && type == PMIX_BYTE_OBJECT && !getenv("SLURM_PMIX_MAPPING_SERV"))
        status = pmix.get(&owner, key, &patient, 1, &value);
    if (status == PMIX_SUCCESS && value && value->type == type)
        return value;
    free(value);
    return NULL;
}

static void fetch_endpoint(pmix_proc_t process, wireup_peer_t *peer)
{
    pmix_value_t *value = get(process, peer->rank, ENDPOINT_KEY, PMIX_STRING);
    if (value && value->data.string) {
        snprintf(peer->endpoint, WIRE_TEXT_BYTES, "%s", value->data.string);
        free(value->data.string);
    }
    free(value);
}

void wireup_exchange(const char *own, wireup_peer_t *peers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *peers[i].endpoint = '\0';
    pmix_proc_t process;
    if (init_client(&process) != PMIX_SUCCESS)
        return;
    pmix_value_t value = {.type = PMIX_STRING, .data.string = (char *)own};
    if (own && pmix.put(PMIX_GLOBAL, ENDPOINT_KEY, &value) == PMIX_SUCCESS)
        pmix.commit();

    pmix_info_t options[] = {
        {.key = PMIX_COLLECT_DATA, .value = {.type = PMIX_BOOL, .data.flag = true}},
        {.key = PMIX_TIMEOUT, .value = {.type = PMIX_INT, .data.integer = FENCE_TIMEOUT_S}},
    };
    process.rank = PMIX_RANK_WILDCARD;
    bool fenced = pmix.fence(&process, 1, options, 2) == PMIX_SUCCESS;
    for (size_t i = 0; fenced && i < count; i++)
        fetch_endpoint(process, &peers[i]);
    // At once, because Slurm kills the whole step if a client exits while it is connected.
    pmix.finalize(NULL, 0);
}

void wireup_close(void)
{
    if (client.open) {
        lookup_close();
        pmix.finalize(NULL, 0);
    }
    client.open = false;
}

static bool is_under_slurms_pmix(void)
{
    static const char SLURMS[] = "slurm.pmix.";
    return strncmp(client.self.nspace, SLURMS, strlen(SLURMS)) == 0;
}

// Fences can be trusted under Slurm, while MPI holds the client open, and until a rank has left PMIx.
static void choose_way(uint32_t ranks)
{
    bool may_fence = ranks <= 1 || is_under_slurms_pmix() || wireup_mpi_state() == WIREUP_MPI_RUNNING;
    lookup_state_t lookup = may_fence ? LOOKUP_ABSENT : lookup_open(&client.self, ranks);
    client.has_lookup = lookup != LOOKUP_ABSENT;
    client.by_lookup =
        lookup == LOOKUP_USED || (client.has_lookup && wireup_mpi_state() == WIREUP_MPI_FINISHED);
}

// A rank that leaves a meeting unfinished would take its next program into the one that others still wait in.
// So it is marked meanwhile, in the folder that the launcher keeps for this launch. PMIx's own store does not
// always reach a task's next process.
static bool set_mark(void)
{
    const char *folder = getenv("PMIX_SERVER_TMPDIR");
    if (!folder)
        return true;
    snprintf(client.mark, sizeof client.mark, "%s/dwm-meeting.%s.%u", folder, client.self.nspace,
             client.self.rank);
    return mknod(client.mark, S_IFREG | S_IRUSR, 0) == 0 || errno != EEXIST ||
           error_raise("an earlier dwm_init failed, so the ranks may be in different programs; start them "
                       "anew with srun or mpirun");
}

// Under Slurm 22.05 a fence hangs if it passes through a node that is still starting its tasks, which takes
// three nodes; docs/design/brokers.md has the cause. So a roll call comes first. The ranks form a tree, each
// publishes only after its children, and all wait for rank 0. Slurm 23.02 has the cure, and is the first to
// set the variable.
static bool needs_roll_call(void)
{
    const char *folder = getenv("PMIX_SERVER_TMPDIR");
    if (!folder || !is_under_slurms_pmix() || getenv("SLURM_JOB_START_TIME") ||
        launcher_number("SLURM_STEP_NUM_NODES") < 3 || wireup_mpi_state() != WIREUP_MPI_ABSENT)
        return false;
    // Only for a task's first program. A later one would be sent the addresses of the earlier, and keep them.
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/dwm-roll-call.%s.%u", folder, client.self.nspace, client.self.rank);
    return mknod(path, S_IFREG | S_IRUSR, 0) == 0;
}

bool wireup_open(uint32_t timeout_s, uint32_t *rank, uint32_t *size)
{
    if (!libpmix_load())
        return error_raise("cannot load %s, which the tasks need to find each other: %s", LIBPMIX, dlerror());
    client.open = libpmix_succeeded(init_client(&client.self), "reach the launcher");
    if (!client.open)
        return false;
    // A client that MPI holds open remembers the values of this process's earlier programs.
    snprintf(client.key, sizeof client.key, "dwm.contact.%u", client.meetings++);
    pmix_value_t *count = get(client.self, PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32);
    *rank = client.self.rank;
    *size = count ? count->data.uint32 : 0;
    free(count);
    if (*rank >= *size)
        return error_raise("PMIx does not say how many ranks there are");
    client.ranks = *size;
    client.timeout_s = timeout_s;
    client.waited_s = 0;
    client.calls_roll = needs_roll_call();
    sem_init(&client.answered, 0, 0);
    choose_way(*size);
    return *size == 1 || set_mark();
}

bool wireup_ask_place(uint32_t *local_id, uint32_t *local_tasks)
{
    pmix_value_t *id = get(client.self, client.self.rank, PMIX_LOCAL_RANK, PMIX_UINT16);
    pmix_value_t *count = get(client.self, PMIX_RANK_WILDCARD, PMIX_LOCAL_SIZE, PMIX_UINT32);
    *local_id = id ? id->data.uint16 : 0;
    *local_tasks = id && count ? count->data.uint32 : 0;
    free(id);
    free(count);
    return *local_id < *local_tasks || error_raise("PMIx does not say which ranks are on this node; this "
                                                   "launcher may allow only one program in a task");
}

// Not every launcher honours PMIX_TIMEOUT, so waits are timed here: in single seconds, so that a suspended
// job or a change of the clock uses up only one.
static bool await_answer(void)
{
    for (; client.waited_s < client.timeout_s; client.waited_s++) {
        struct timespec due;
        clock_gettime(CLOCK_REALTIME, &due);
        due.tv_sec++;
        if (TEMP_FAILURE_RETRY(sem_timedwait(&client.answered, &due)) == 0)
            return true;
    }
    return wireup_give_up(client.timeout_s);
}

static void on_got(pmix_status_t status, pmix_value_t *value, void *unused)
{
    sem_post(&client.answered);
}

// Waits until these ranks have published. Any answer will do, since it shows that the rank's node has
// started.
static bool await_ranks(uint64_t first, uint32_t count)
{
    static pmix_info_t patient = {.key = PMIX_TIMEOUT, .value.type = PMIX_INT};
    static pmix_proc_t ranks[ROLL_CALL_WIDTH];
    patient.value.data.integer = client.timeout_s + 1;
    uint32_t asked = 0;
    for (uint32_t i = 0; i < count && first + i < client.ranks; i++) {
        ranks[i] = client.self;
        ranks[i].rank = first + i;
        asked += pmix.start_get(&ranks[i], client.key, &patient, 1, on_got, NULL) == PMIX_SUCCESS;
    }
    while (asked > 0 && await_answer())
        asked--;
    return asked == 0;
}

bool wireup_publish(const void *data, size_t size)
{
    if (client.by_lookup)
        return lookup_post(data, size);
    if (client.calls_roll && !await_ranks((uint64_t)client.self.rank * ROLL_CALL_WIDTH + 1, ROLL_CALL_WIDTH))
        return false;
    pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {.bytes = (char *)data, .size = size}};
    return libpmix_succeeded(pmix.put(PMIX_GLOBAL, client.key, &value), "publish an address") &&
           libpmix_succeeded(pmix.commit(), "publish an address");
}

static void on_fenced(pmix_status_t status, void *unused)
{
    client.outcome = status;
    sem_post(&client.answered);
}

static bool fence(void)
{
    static pmix_info_t collect = {.key = PMIX_COLLECT_DATA, .value = {.type = PMIX_BOOL, .data.flag = true}};
    static pmix_proc_t all;
    all = client.self;
    all.rank = PMIX_RANK_WILDCARD;
    if (client.calls_roll && client.self.rank > 0 && !await_ranks(0, 1))
        return false;
    return libpmix_succeeded(pmix.start_fence(&all, 1, &collect, 1, on_fenced, NULL), "gather the ranks") &&
           await_answer() &&
           libpmix_succeeded(client.outcome, "gather the ranks, each of which must call dwm_init");
}

bool wireup_gather(void)
{
    bool met =
        client.by_lookup ? lookup_gather(client.timeout_s) || wireup_give_up(client.timeout_s) : fence();
    if (!met)
        return false;
    if (client.has_lookup && !client.by_lookup)
        lookup_note_fence();
    unlink(client.mark);
    return true;
}

void *wireup_fetch(uint32_t rank, size_t *size)
{
    if (client.by_lookup)
        return lookup_fetch(rank, size);
    pmix_value_t *value = get(client.self, rank, client.key, PMIX_BYTE_OBJECT);
    void *data = value ? value->data.bo.bytes : NULL;
    *size = value ? value->data.bo.size : 0;
    free(value);
    return data;
}

bool wireup_give_up(uint32_t timeout_s)
{
    return error_raise("not every rank has called dwm_init after %u s; if one is only late, set "
                       "DWM_INIT_TIMEOUT to more seconds",
                       timeout_s);
}
