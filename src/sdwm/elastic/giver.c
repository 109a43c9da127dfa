// SPDX-License-Identifier: GPL-2.0-or-later
// `sdwm give-back`, the process of shrink.h. It ends when its standard input does.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/hostlist.h"
#include "sdwm/client/common.h"
#include "sdwm/client/interrupts.h"
#include "sdwm/client/line.h"
#include "sdwm/client/reach.h"
#include "sdwm/elastic/slurm.h"
#include "sdwm/sdwm.h"
#include "services/shrink/messages.h"

#define FIRST_TO_RESIZE_AGAIN "24.11"

static const double ROOT_S = 30;

enum {
    MOST_TRIES = 5 // a second apart, while slurmdbd has yet to record the last resize
};

typedef struct {
    bool has_plugin;
    char *first_nodes, *nodes; // lists of the job's, before the first resize and after the last
} giver_t;

static bool give_up(const char *why)
{
    sdwm_say("the job keeps its remaining nodes despite --shrink: %s", why);
    return false;
}

// A refusal would come only after the workers have left, so this asks first. Older Slurm takes no update of a
// resized job until slurmdbd has recorded the resize, which without slurmdbd is never.
static bool site_allows(bool *is_once)
{
    char *settings = slurm_ask((const char *[]){"scontrol", "show", "config", NULL});
    const char *version = settings ? strstr(settings, "SLURM_VERSION") : NULL;
    if (version)
        version += strcspn(version, "0123456789");
    *is_once = version && strncmp(version, FIRST_TO_RESIZE_AGAIN, strlen(FIRST_TO_RESIZE_AGAIN)) < 0 &&
               !strstr(settings, "accounting_storage/slurmdbd");
    bool forbids = settings && strcasestr(settings, "disable_job_shrink");
    free(settings);
    return !forbids || give_up("this cluster has disable_job_shrink in its SchedulerParameters");
}

static void add_name(wire_writer_t *list, const char *name)
{
    wire_put_raw(list, ",", list->size == 0);
    wire_put_raw(list, name, strlen(name));
    wire_put_raw(list, ",", 1);
}

// The list of those of the names that are, or are not, in another list.
static char *select_names(const char *names, const char *list, bool are_in_it)
{
    wire_writer_t selected = {0};
    char *copy = sdwm_need(strdup(names)), *rest = copy;
    for (const char *name; (name = strsep(&rest, ","));)
        if (*name && slurm_list_has(list, name) == are_in_it)
            add_name(&selected, name);
    free(copy);
    wire_put_raw(&selected, ",", selected.size == 0);
    return sdwm_text(&selected);
}

// Returns the list of the names that may go, or NULL if Slurm cannot tell.
static char *find_free(const own_job_t *job, uint32_t own_step, const char *names)
{
    char *in_use = slurm_nodes_with_steps(job, own_step), *kept;
    const char *here = getenv("SLURMD_NODENAME");
    if (!in_use)
        return NULL;
    if (asprintf(&kept, "%s%s,%s,", in_use, job->batch_host, here ? here : "") < 0)
        sdwm_die("out of memory");
    char *free_nodes = select_names(names, kept, false);
    free(kept);
    free(in_use);
    return free_nodes;
}

static char *update(const char *id, const char *nodes)
{
    for (int tries = 1;; tries++) {
        char *answer = slurm_ask((const char *[]){"scontrol", "update", id, nodes, NULL});
        if (answer || tries == MOST_TRIES || !strstr(slurm_complaint(), "try again"))
            return answer;
        sleep(1);
    }
}

// Frees `kept`.
static bool resize(giver_t *giver, const own_job_t *job, char *kept)
{
    char id[64], *nodes, *answer = NULL;
    snprintf(id, sizeof id, "JobId=%s", job->name);
    if (asprintf(&nodes, "NodeList=%.*s", (int)strlen(kept) - 2, kept + 1) < 0)
        sdwm_die("out of memory");
    bool is_done = !strcmp(kept, job->nodes) || (answer = update(id, nodes));
    if (answer && !giver->first_nodes)
        giver->first_nodes = sdwm_need(strdup(job->nodes));
    free(answer ? giver->nodes : kept);
    if (answer)
        giver->nodes = kept;
    free(answer);
    free(nodes);
    return is_done;
}

// The script may have started a step while the workers were leaving, so this looks once more.
static bool give(giver_t *giver, uint32_t own_step, const char *accepted)
{
    own_job_t job;
    char *going = slurm_find_own_job(&job) ? find_free(&job, own_step, accepted) : NULL;
    bool is_done = going && resize(giver, &job, select_names(job.nodes, going, false));
    line_send(MSG(shrink_done, is_done && !strcmp(going, accepted)));
    free(going);
    slurm_free_job(&job);
    return is_done || give_up(slurm_complaint());
}

// Returns whether to go on. A controller that does not answer now may do so at the next offer.
static bool take_offer(giver_t *giver, const shrink_offer_t *offer)
{
    own_job_t job;
    giver->has_plugin = offer->has_plugin;
    bool is_known = slurm_find_own_job(&job);
    char *accepted = is_known ? find_free(&job, offer->step, offer->names) : NULL;
    slurm_free_job(&job);
    bool goes_on = !is_known || !strchr(job.name, '+') || give_up("Slurm cannot resize a heterogeneous job");
    if (goes_on)
        line_send(MSG(shrink_accept, accepted ? accepted + 1 : ""));
    if (goes_on && accepted && accepted[1]) {
        parcel_t *go = line_await(&shrink_go_type, INFINITY);
        goes_on = go && give(giver, offer->step, accepted);
        parcel_drop(go);
    }
    free(accepted);
    return goes_on;
}

static void serve(giver_t *giver)
{
    for (bool goes_on = true; goes_on && line_is_open() && !interrupts_take();) {
        if (line_wait(INFINITY, STDIN_FILENO))
            return;
        parcel_t *parcel = line_next();
        shrink_offer_t offer;
        frame_t frame = parcel ? parcel_frame(parcel) : (frame_t){0};
        if (message_get(&frame, &shrink_offer_type, &offer))
            goes_on = take_offer(giver, &offer);
        parcel_drop(parcel);
    }
}

// It cuts the list up.
static const char *describe(char *list, wire_hostlist_t *hostlist)
{
    for (const char *name; (name = strsep(&list, ","));)
        if (*name)
            wire_hostlist_add(hostlist, name);
    return wire_hostlist_finish(hostlist);
}

static void tell(giver_t *giver)
{
    char *given = select_names(giver->first_nodes, giver->nodes, false);
    sdwm_say("gave %s back to Slurm, and kept %s; before %s, run: eval \"$(sdwm env)\"",
             describe(given, &(wire_hostlist_t){0}), describe(giver->nodes, &(wire_hostlist_t){0}),
             giver->has_plugin ? "an mpirun" : "an srun or mpirun");
    free(given);
}

int sdwm_give_back(int argc, char **argv)
{
    giver_t giver = {0};
    shrink_attach_t attach;
    if (!site_allows(&attach.is_once))
        return 0;
    reached_t reached =
        reach_call(&(reach_t){.request = {&shrink_attach_type, &attach}, .patience_s = ROOT_S});
    if (reached.verdict == REACH_FAILED && !interrupts_take())
        give_up(reached.why);
    frame_t frame = reached.answer ? parcel_frame(reached.answer) : (frame_t){0};
    if (message_get(&frame, &shrink_attach_type, &attach) && attach.is_once)
        give_up("without slurmdbd, this version of Slurm resizes a job only once");
    else if (reached.answer)
        serve(&giver);
    if (giver.nodes)
        tell(&giver);
    parcel_drop(reached.answer);
    free(giver.first_nodes);
    free(giver.nodes);
    return 0;
}
