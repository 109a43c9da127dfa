// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm replay: where the replay may differ from what would really have happened.
#include <math.h>
#include <string.h>

#include "sdwm/admin/compat.h"
#include "sdwm/admin/replay.h"

typedef struct {
    replay_sentence_f *take;
    void *context;
    size_t jobs;
} listener_t;

static void say(const listener_t *listener, const char *sentence)
{
    listener->take(sentence, listener->context);
}

static void say_of_jobs(const listener_t *listener, size_t count, const char *rest)
{
    char sentence[256];
    if (count == listener->jobs)
        snprintf(sentence, sizeof sentence, "Every job %s", rest);
    else if (count == 1)
        snprintf(sentence, sizeof sentence, "One job %s", rest);
    else
        snprintf(sentence, sizeof sentence, "Each of %zu jobs %s", count, rest);
    if (count)
        say(listener, sentence);
}

static bool is_plugin(const char *type, const char *name)
{
    return type && strstr(type, name);
}

static bool has_lln(const replay_site_t *site)
{
    bool found = admin_takes_least_loaded(site->conf);
    for (uint32_t i = 0; i < site->partitions->record_count; i++)
        found |= (site->partitions->partition_array[i].flags & PART_FLAG_LLN) != 0;
    return found;
}

static void list_for_site(const replay_site_t *site, const listener_t *listener)
{
    say(listener, "Jobs queue in order of submission, with backfill. Priorities, limits, reservations, "
                  "preemption, constraints and switches do not count.");
    if (!is_plugin(site->conf->schedtype, "backfill"))
        say(listener, "The replay has backfill, though this cluster does not.");
    if (has_lln(site))
        say(listener, "The replay ignores LLN. On this cluster LLN counts before speed, so DWM would gain "
                      "less than shown.");
    say(listener, "All nodes are up all the time, and have no load from outside Slurm.");
    if (site->unmeasured) {
        char sentence[128];
        snprintf(sentence, sizeof sentence,
                 "The median speed is used for the %zu of %zu nodes whose speed is unknown.",
                 site->unmeasured, site->cluster.node_count);
        say(listener, sentence);
    }
}

static void list_for_jobs(const replay_workload_t *workload, const listener_t *listener)
{
    say_of_jobs(
        listener, workload->without_speed,
        "has no NodeList of today's nodes, and is assumed to have run at its partition's mean speed.");
    say_of_jobs(listener, workload->without_partition, "names no partition, and may run on any node.");
    say_of_jobs(listener, workload->without_nodes, "has no count of nodes, and takes as few as can hold it.");
    say_of_jobs(listener, workload->without_limit,
                "has no time limit in the file, and gets its partition's, if any.");
    say_of_jobs(listener, workload->without_memory, "has no memory in the file, and takes none.");
    say_of_jobs(listener, workload->timed_out,
                "was ended by its time limit, but in the replay it ends sooner on a faster node.");
    say_of_jobs(listener, workload->with_gpus,
                "has GPUs, but in the replay it runs at the speed of its CPUs.");
}

void replay_list_assumptions(const replay_comparison_t *comparison, replay_sentence_f *take, void *context)
{
    listener_t listener = {take, context, comparison->workload->count};
    say(&listener, "A job's run time follows the speed of its slowest node. Jobs that wait for files or the "
                   "network would gain less.");
    say(&listener, "A job takes as many nodes as it had, and spreads evenly over them where it can.");
    list_for_site(comparison->site, &listener);
    say(&listener,
        comparison->history->has_eligible
            ? "Each job arrives when it became eligible in the past, even if it waited for another job."
            : "Each job may start once it is submitted, since the file has no column Eligible.");
    if (!comparison->history->has_ids)
        say(&listener, "Each line is a job and not a step, since the file has no column JobID.");
    list_for_jobs(comparison->workload, &listener);
    size_t short_passes = comparison->stock.short_passes + comparison->dwm.short_passes;
    if (short_passes) {
        char sentence[160];
        snprintf(
            sentence, sizeof sentence,
            "The queue grew long, so the replay skipped or shortened %.0f%% of backfill's passes to save "
            "time.",
            ceil(100.0 * (double)short_passes / (double)(comparison->stock.passes + comparison->dwm.passes)));
        say(&listener, sentence);
    }
    if (comparison->stock.overruns || comparison->dwm.overruns) {
        char sentence[160];
        snprintf(
            sentence, sizeof sentence,
            "A job that outlasts its time limit runs to its end: %zu under stock Slurm, and %zu under DWM.",
            comparison->stock.overruns, comparison->dwm.overruns);
        say(&listener, sentence);
    }
}
