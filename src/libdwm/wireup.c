// SPDX-License-Identifier: MIT
#include "libdwm/wireup.h"

#include <dlfcn.h>
#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LIBRARY "libpmix.so.2"

enum {
    FENCE_TIMEOUT_S = 30
};

static const pmix_key_t ENDPOINT_KEY = "dwm.endpoint";

static struct {
    __typeof__(PMIx_Init) *init;
    __typeof__(PMIx_Put) *put;
    __typeof__(PMIx_Commit) *commit;
    __typeof__(PMIx_Fence) *fence;
    __typeof__(PMIx_Get) *get;
    __typeof__(PMIx_Finalize) *finalize;
} pmix;

static bool load(void)
{
    // By its bare name first, to share the copy that MPI has loaded. PMIx's own plugins need its symbols.
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_GLOBAL);
    if (!library)
        library = dlopen(DWM_PMIX_LIBDIR "/" LIBRARY, RTLD_LAZY | RTLD_GLOBAL);
    return library && (pmix.init = dlsym(library, "PMIx_Init")) && (pmix.put = dlsym(library, "PMIx_Put")) &&
           (pmix.commit = dlsym(library, "PMIx_Commit")) && (pmix.fence = dlsym(library, "PMIx_Fence")) &&
           (pmix.get = dlsym(library, "PMIx_Get")) && (pmix.finalize = dlsym(library, "PMIx_Finalize"));
}

static bool mpi_says(const char *question)
{
    int (*ask)(int *) = dlsym(RTLD_DEFAULT, question);
    int answer = 0;
    return ask && ask(&answer) == 0 && answer;
}

// Under Slurm, a rank's earlier PMIx client breaks Open MPI's start, even from an earlier process. So PMIx is
// safe once MPI is running, or in a program without MPI that is the whole task and not part of a script.
static bool spares_mpi(void)
{
    if (dlsym(RTLD_DEFAULT, "MPI_Initialized"))
        return mpi_says("MPI_Initialized") && !mpi_says("MPI_Finalized");
    const char *task = getenv("SLURM_TASK_PID");
    return task && strtol(task, NULL, 10) == getpid();
}

bool wireup_can_use_pmix(void)
{
    // Slurm's plugin sets the second; the first alone may be left over from an outer launcher.
    return getenv("PMIX_NAMESPACE") && getenv("SLURM_PMIX_MAPPING_SERV") && spares_mpi() && load();
}

static void fetch(pmix_proc_t owner, char endpoint[WIRE_TEXT_BYTES])
{
    // The fence has brought the data to the local server, but from PMIx 5 not to the client. A miss must not
    // wait on the owner's node.
    pmix_info_t local = {.key = PMIX_IMMEDIATE, .value = {.type = PMIX_BOOL, .data.flag = true}};
    pmix_value_t *value = NULL;
    if (pmix.get(&owner, ENDPOINT_KEY, &local, 1, &value) != PMIX_SUCCESS || !value)
        return;
    if (value->type == PMIX_STRING && value->data.string) {
        snprintf(endpoint, WIRE_TEXT_BYTES, "%s", value->data.string);
        free(value->data.string);
    }
    free(value);
}

void wireup_exchange(const char *own, wireup_peer_t *peers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *peers[i].endpoint = '\0';
    pmix_proc_t process;
    if (pmix.init(&process, NULL, 0) != PMIX_SUCCESS)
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
    for (size_t i = 0; fenced && i < count; i++) {
        process.rank = peers[i].rank;
        fetch(process, peers[i].endpoint);
    }
    // At once, because Slurm kills the whole step if a client exits while it is connected.
    pmix.finalize(NULL, 0);
}
