// SPDX-License-Identifier: GPL-2.0-or-later
// replay POLICY... <LIST: asks slurmctld for each request of LIST under each policy, always from the same
// cluster state, and prints one JSON object for each. One salloc for each would take minutes.
//
// A request is a line of salloc's options. With --stay, what the last policy got stays until an empty line.
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "job.h"

// From 24.11 libslurm has no public way to read which CPUs a job got.
#include <src/common/job_resources.h>

// libslurm exports this, but not every version declares it.
int slurm_bit_test(bitstr_t *bits, bitoff_t bit);

enum {
    MAX_TEXT = 1024,
    MAX_STAYING = 64,
    MAX_POLICIES = 8,
    SOON_S = 600, // no job is that short, so a plan for sooner is one for now
};

typedef struct {
    job_desc_msg_t job;
    char words[MAX_TEXT], gpus[MAX_TEXT], *gpus_end, policy[64], *environment[1];
    bool stays;
} request_t;

typedef struct {
    char line[MAX_TEXT];
    uint32_t id;
} staying_t;

static staying_t staying[MAX_STAYING];
static size_t staying_count;

static _Noreturn void die(const char *action, const char *object)
{
    fprintf(stderr, "replay: cannot %s %s: %s\n", action, object, slurm_strerror(errno));
    exit(1);
}

static char *gpus(request_t *request, const char *count)
{
    char *text = request->gpus_end;
    snprintf(text, request->gpus + sizeof request->gpus - text, "%sgpu:%s",
             SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0) ? "gres/" : "gres:", count);
    request->gpus_end += strlen(text) + 1;
    return text;
}

static void set_option(request_t *request, const char *name, char *value)
{
    job_desc_msg_t *job = &request->job;
    char *rest;
    uint32_t number = strtoul(value, &rest, 10);
    // clang-format off
    if (!strcmp(name, "--nodes")) {
        job->min_nodes = number;
        job->max_nodes = *rest ? strtoul(rest + 1, NULL, 10) : number;
    }
    else if (!strcmp(name, "--ntasks")) job->num_tasks = number;
    else if (!strcmp(name, "--ntasks-per-node")) job->ntasks_per_node = number;
    else if (!strcmp(name, "--cpus-per-task")) job->cpus_per_task = number;
    else if (!strcmp(name, "--mem")) job->pn_min_memory = number;
    else if (!strcmp(name, "--mem-per-cpu")) job->pn_min_memory = number | MEM_PER_CPU;
    else if (!strcmp(name, "--gpus")) job->tres_per_job = gpus(request, value);
    else if (!strcmp(name, "--gpus-per-node")) job->tres_per_node = gpus(request, value);
    else if (!strcmp(name, "--gpus-per-socket")) job->tres_per_socket = gpus(request, value);
    else if (!strcmp(name, "--gpus-per-task")) job->tres_per_task = gpus(request, value);
    else if (!strcmp(name, "--cpus-per-gpu")) job->cpus_per_tres = gpus(request, value);
    else if (!strcmp(name, "--mem-per-gpu")) job->mem_per_tres = gpus(request, value);
    else if (!strcmp(name, "--sockets-per-node")) job->sockets_per_node = number;
    else if (!strcmp(name, "--mincpus")) job->pn_min_cpus = number;
    else if (!strcmp(name, "--exclusive")) job->shared = JOB_SHARED_NONE;
    else if (!strcmp(name, "--nodelist")) job->req_nodes = value;
    else if (!strcmp(name, "--exclude")) job->exc_nodes = value;
    else if (!strcmp(name, "--constraint")) job->features = value;
    else if (!strcmp(name, "--contiguous")) job->contiguous = 1;
    else if (!strcmp(name, "--spread-job")) job->bitflags |= SPREAD_JOB;
    else if (!strcmp(name, "--switches")) job->req_switch = number, job->wait4switch = 300;
    else if (!strcmp(name, "--reservation")) job->reservation = value;
    else if (!strcmp(name, "--partition")) job->partition = value;
    else if (!strcmp(name, "--time")) job->time_limit = number;
    else if (!strcmp(name, "--stay")) request->stays = true;
    else errno = EINVAL, die("read", name);
    // clang-format on
}

// The totals that salloc works out before it sends a request.
static void add_totals(job_desc_msg_t *job)
{
    bool has_cpus = job->cpus_per_task != NO_VAL16, has_nodes = job->min_nodes != NO_VAL;
    if (job->ntasks_per_node != NO_VAL16 && has_nodes)
        job->num_tasks = job->ntasks_per_node * job->min_nodes;
    uint32_t tasks = job->num_tasks != NO_VAL ? job->num_tasks : has_nodes ? job->min_nodes : 1;
    job->min_cpus = tasks * (has_cpus ? job->cpus_per_task : 1);
    job->bitflags |= (has_cpus ? JOB_CPUS_SET : 0) | (job->num_tasks != NO_VAL ? JOB_NTASKS_SET : 0);
}

static void read_request(request_t *request, const char *line, const char *policy)
{
    *request = (request_t){.gpus_end = request->gpus, .environment = {request->policy}};
    job_desc_msg_t *job = &request->job;
    job_init(job, "replay");
    snprintf(request->words, sizeof request->words, "%s", line);
    for (char *rest = request->words, *value; (value = strsep(&rest, " "));) {
        const char *name = strsep(&value, "=");
        set_option(request, name, value ? value : "");
    }
    add_totals(job);
    snprintf(request->policy, sizeof request->policy, "DWM_REQUEST=dwm=%s", policy);
    job->spank_job_env = request->environment;
    job->spank_job_env_size = 1;
}

// What --test-only says, as a JSON object that the caller frees.
static char *plan(const char *line, const char *policy)
{
    request_t request;
    will_run_response_msg_t *answer = NULL;
    char text[MAX_TEXT];
    read_request(&request, line, policy);
    if (slurm_job_will_run2(&request.job, &answer) != SLURM_SUCCESS || !answer)
        return strdup("{\"start\":\"never\"}");
    bool now = answer->start_time < time(NULL) + SOON_S;
    snprintf(text, sizeof text, "{\"start\":\"%s\",\"nodes\":\"%s\",\"preempts\":%s}", now ? "now" : "later",
             now ? answer->node_list : "",
             now && answer->preemptee_job_id && slurm_list_count(answer->preemptee_job_id) ? "true"
                                                                                           : "false");
    slurm_free_will_run_response_msg(answer);
    return strdup(text);
}

// Returns the job, or 0 with errno set if it does not start at once.
static uint32_t start(const char *line, const char *policy)
{
    request_t request;
    resource_allocation_response_msg_t *answer = NULL;
    read_request(&request, line, policy);
    request.job.immediate = 1;
    if (slurm_allocate_resources(&request.job, &answer) != SLURM_SUCCESS || !answer)
        return 0;
    uint32_t id = job_granted_id(answer);
    slurm_free_resource_allocation_response_msg(answer);
    return id;
}

static void end(uint32_t id)
{
    if (job_give_back(id) != SLURM_SUCCESS && errno != ESLURM_ALREADY_DONE)
        die("end", "a job");
}

static job_info_msg_t *load(uint32_t id)
{
    job_info_msg_t *jobs;
    if (job_load(&jobs, id) != SLURM_SUCCESS)
        die("look at", "a job");
    return jobs;
}

// The cores of all the job's nodes follow each other in one bitmap, and like nodes share an entry of sizes.
static uint32_t count_cores(const job_resources_t *resources, uint32_t node)
{
    size_t entry = 0;
    while (node >= resources->sock_core_rep_count[entry])
        node -= resources->sock_core_rep_count[entry++];
    return resources->sockets_per_node[entry] * resources->cores_per_socket[entry];
}

static void print_allocation(uint32_t id)
{
    job_info_msg_t *jobs = load(id);
    const slurm_job_info_t *job = jobs->job_array;
    const job_resources_t *resources = job->job_resrcs;
    void *hosts = slurm_hostlist_create(resources->nodes);
    printf("\"tres\":\"%s\",\"nodes\":[", job->tres_alloc_str);
    char *name;
    for (uint32_t i = 0, core = 0; (name = slurm_hostlist_shift(hosts)); i++) {
        printf("%s{\"name\":\"%s\",\"cpus\":%d,\"cores\":\"", i ? "," : "", name, resources->cpus[i]);
        for (uint32_t left = count_cores(resources, i); left; left--)
            putchar(slurm_bit_test(resources->core_bitmap, core++) ? '1' : '0');
        printf("\",\"gres\":\"%s\"}", i < job->gres_detail_cnt ? job->gres_detail_str[i] : "");
        free(name);
    }
    printf("]");
    slurm_hostlist_destroy(hosts);
    slurm_free_job_info_msg(jobs);
}

// One bit for each staying job that has been preempted.
static uint64_t find_victims(void)
{
    uint64_t victims = 0;
    for (size_t i = 0; i < staying_count; i++) {
        job_info_msg_t *jobs = load(staying[i].id);
        victims |= (uint64_t)((jobs->job_array->job_state & JOB_STATE_BASE) != JOB_RUNNING) << i;
        slurm_free_job_info_msg(jobs);
    }
    return victims;
}

static void end_staying(void)
{
    for (size_t i = 0; i < staying_count; i++)
        end(staying[i].id);
}

// The same requests, in the same order on an empty cluster, get the same cores again.
static void restore_staying(const char *policy)
{
    end_staying();
    for (size_t i = 0; i < staying_count; i++)
        if (!(staying[i].id = start(staying[i].line, policy)))
            die("start again", staying[i].line);
}

static bool may_stay(const char *line)
{
    request_t request;
    read_request(&request, line, "off");
    return request.stays && staying_count < MAX_STAYING;
}

// A job that preempts is refused at first, and starts once its victims are gone.
static void try_policy(const char *line, const char *policy, const char *last_policy)
{
    uint32_t id = start(line, policy);
    int refusal = errno;
    uint64_t victims = !id && strstr(line, "--partition=") ? find_victims() : 0;
    if (victims && !(id = start(line, policy)))
        refusal = errno;
    printf("\"victims\":%llu,", (unsigned long long)victims);
    if (id)
        print_allocation(id);
    else
        printf("\"refusal\":\"%s\"", slurm_strerror(refusal));

    if (id && !victims && policy == last_policy && may_stay(line)) {
        staying[staying_count].id = id;
        snprintf(staying[staying_count++].line, MAX_TEXT, "%s", line);
    } else if (id) {
        end(id);
    }
    if (victims)
        restore_staying(last_policy);
}

// Plans come first, because cons_tres plans with the weights that the last start left behind.
static void try_request(size_t number, size_t round, const char *line, char **policies, int count)
{
    char *plans[MAX_POLICIES];
    for (int i = 0; i < count; i++)
        plans[i] = plan(line, policies[i]);
    for (int i = 0; i < count; i++) {
        printf("{\"number\":%zu,\"round\":%zu,\"request\":\"%s\",\"policy\":\"%s\",\"plan\":%s,", number,
               round, line, policies[i], plans[i]);
        try_policy(line, policies[i], policies[count - 1]);
        printf("}\n");
        free(plans[i]);
    }
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > MAX_POLICIES + 1) {
        fprintf(stderr, "usage: replay POLICY... <LIST\n");
        return 2;
    }
    slurm_init(NULL);
    char line[MAX_TEXT];
    for (size_t number = 0, round = 0; fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = '\0';
        if (*line) {
            try_request(number++, round, line, argv + 1, argc - 1);
        } else {
            end_staying();
            staying_count = 0;
            round++;
        }
    }
    end_staying();
    return 0;
}
