// SPDX-License-Identifier: GPL-2.0-or-later
#include "meter/orphans.h"

#include <stdlib.h>
#include <string.h>

#include "probe/text.h"

enum {
    MOST_TASKS = 4096
};

orphans_t orphans_open(pid_t stepd)
{
    char cgroups[4096];
    probe_read(cgroups, sizeof cgroups, "/proc/self/cgroup");
    orphans_t orphans = {.stepd = stepd, .cgroup = cgroup_of_step(cgroups)};
    // An salloc may itself run inside another job's step, and shares its session with the user's other work.
    if (probe_stat_read(stepd, &orphans.stat) && strcmp(orphans.stat.name, "slurmstepd") != 0) {
        orphans.cgroup = (cgroup_t){0};
        orphans.stat.session = 0;
    }
    return orphans;
}

void orphans_close(orphans_t *orphans)
{
    free(orphans->tasks.each);
    free(orphans->strangers.each);
}

void orphans_note_task(orphans_t *orphans, pid_t task)
{
    if (orphans->tasks.count < MOST_TASKS)
        pids_add(&orphans->tasks, task);
    else
        orphans->tasks.each[task % MOST_TASKS] = task;
}

static bool names_a_task(const orphans_t *orphans, pid_t pid)
{
    char value[16];
    if (!probe_process_variable(pid, "SLURM_TASK_PID", value, sizeof value))
        return false;
    pid_t task = strtol(value, NULL, 10);
    for (size_t i = 0; i < orphans->tasks.count; i++)
        if (orphans->tasks.each[i] == task)
            return true;
    return false;
}

static bool is_of_step(const orphans_t *orphans, pid_t pid, const probe_stat_t *stat)
{
    if (*orphans->cgroup.mark)
        return cgroup_has(&orphans->cgroup, pid);
    // The other steps' slurmstepd have sessions of their own.
    return (stat->session && stat->session == orphans->stat.session) || names_a_task(orphans, pid);
}

// A process in the middle of exec has no environment yet, so nothing can be said of it.
static bool is_starting(pid_t pid, const probe_stat_t *stat)
{
    char first[2];
    return (stat->state == 'R' || stat->state == 'D') &&
           !probe_read(first, sizeof first, "/proc/%d/environ", pid);
}

// One that is hidden now, as a task is until it runs its program, is judged later.
static void judge(const orphans_t *orphans, pid_t pid, orphans_known_f *is_known, const void *context,
                  pids_t *found, pids_t *strangers)
{
    probe_stat_t stat;
    if (!probe_stat_read(pid, &stat))
        return;
    bool is_older = stat.start_ticks < orphans->stat.start_ticks;
    if (!is_older && (is_known(context, stat.parent) || is_of_step(orphans, pid, &stat)))
        pids_add(found, pid);
    else if (is_older || !is_starting(pid, &stat))
        pids_add(strangers, pid);
}

// slurmstepd is an orphan too, so the step's orphans go to the same parent.
void orphans_search(orphans_t *orphans, bool everywhere, orphans_known_f *is_known, const void *context,
                    pids_t *found)
{
    pids_t candidates = {0}, strangers = {0};
    if (everywhere)
        pids_add_all_processes(&candidates);
    else
        pids_add_children(&candidates, orphans->stat.parent);
    for (size_t i = 0; i < candidates.count; i++) {
        pid_t pid = candidates.each[i];
        if (is_known(context, pid))
            continue;
        if (pids_sorted_have(&orphans->strangers, pid))
            pids_add(&strangers, pid);
        else
            judge(orphans, pid, is_known, context, found, &strangers);
    }
    free(candidates.each);
    free(orphans->strangers.each);
    pids_sort(&strangers);
    orphans->strangers = strangers;
}
