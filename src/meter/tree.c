// SPDX-License-Identifier: GPL-2.0-or-later
#include "meter/tree.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "probe/text.h"

enum {
    // A process that sleeps can be handed orphans, and a list of children can miss one that is being born.
    THOROUGH_EVERY = 16
};

// /proc gives the children's user and system time each in whole ticks.
static const double ROUNDING_S = 0.02;
// About what an srun uses between the end of its step and its own.
static const double CLIENTS_END_S = 0.01;
// How much of the threads' past waiting is remembered from one sample to the next.
static const double FADING = 0.8;

void tree_open(tree_t *tree, pid_t stepd)
{
    *tree = (tree_t){.stepd.pid = stepd, .orphans = orphans_open(stepd)};
}

static void forget(tree_t *tree, member_t *member)
{
    tdelete(member, &tree->index, pids_compare);
    member_free(member);
}

void tree_close(tree_t *tree)
{
    for (size_t i = 0; i < tree->count; i++)
        forget(tree, tree->members[i]);
    free(tree->members);
    orphans_close(&tree->orphans);
}

member_t *tree_find(const tree_t *tree, pid_t pid)
{
    member_t **found = tfind(&pid, &tree->index, pids_compare);
    return found ? *found : NULL;
}

static bool is_known(const void *context, pid_t pid)
{
    const tree_t *tree = context;
    return pid == tree->stepd.pid || tree_find(tree, pid);
}

static bool is_machinery(const member_t *member)
{
    const char *name = member->stat.name;
    return !strcmp(name, "dwm-broker") || !strcmp(name, TREE_SAMPLER) || !strcmp(name, "srun");
}

static void place(tree_t *tree, member_t *member)
{
    pid_t parent = member->stat.parent;
    member->parent = parent == tree->stepd.pid ? &tree->stepd : tree_find(tree, parent);
    member->is_left_out |= is_machinery(member) || (member->parent && member->parent->is_left_out);
}

static bool make_room(tree_t *tree)
{
    if (tree->count < tree->room)
        return true;
    size_t room = 2 * tree->room + 16;
    member_t **members = reallocarray(tree->members, room, sizeof *members);
    if (members) {
        tree->members = members;
        tree->room = room;
    }
    return members;
}

static void admit(tree_t *tree, pids_t *pids)
{
    for (size_t i = 0; i < pids->count && make_room(tree); i++) {
        member_t *member = is_known(tree, pids->each[i]) ? NULL : member_create(pids->each[i]);
        if (!member || !tsearch(member, &tree->index, pids_compare)) {
            member_free(member);
            continue;
        }
        tree->members[tree->count++] = member;
        place(tree, member);
        member->claim = member->heir = member->parent ? member->parent->claim : 0;
        if (member->parent == &tree->stepd)
            orphans_note_task(&tree->orphans, member->pid);
    }
    pids->count = 0;
}

// While this stays the same, no process has been born on the node.
static unsigned long last_pid(void)
{
    char text[96];
    probe_read(text, sizeof text, "/proc/loadavg");
    const char *last = strrchr(text, ' ');
    return last ? strtoul(last, NULL, 10) : 0;
}

static void refresh_stepd(tree_t *tree)
{
    member_t *stepd = &tree->stepd;
    memset(stepd->gained, 0, sizeof stepd->gained);
    if (probe_stat_read(stepd->pid, &stepd->stat))
        member_count(stepd, COUNTER_REAPED_CPU, member_ticks_s(stepd->stat.reaped_ticks));
    member_count(stepd, COUNTER_REAPED_CPU, (double)tree->reaped.cpu_us * 1e-6);
    member_count(stepd, COUNTER_READ, tree->reaped.read_bytes);
    member_count(stepd, COUNTER_WRITTEN, tree->reaped.written_bytes);
}

// Parents are read first, so that no child is counted both alive and as reaped.
static void refresh_members(tree_t *tree, bool is_thorough, bool has_births)
{
    pids_t found = {0};
    if (has_births) {
        bool is_listed = pids_add_children(&found, tree->stepd.pid);
        admit(tree, &found);
        orphans_search(&tree->orphans, !is_listed, is_known, tree, &found);
        admit(tree, &found);
    }
    for (size_t i = 0; i < tree->count; i++) {
        member_t *member = tree->members[i];
        bool was_read = member_refresh(member, is_thorough || member->is_new ||
                                                   (member->parent && member->parent->is_gone));
        if (!was_read)
            continue;
        place(tree, member);
        if (has_births) {
            member_list_children(member, &found);
            admit(tree, &found);
        }
    }
    free(found.each);
}

// What has been counted for a process will appear once more, in the counters of its parent.
static void bequeath(const member_t *member)
{
    member_t *parent = member->parent;
    if (!parent)
        return;
    for (counter_t i = 0; i < COUNTER_COUNT; i++)
        parent->owed[i == COUNTER_OWN_CPU ? COUNTER_REAPED_CPU : i] += member->counters[i] + member->owed[i];
    if (member->is_left_out && !parent->is_left_out)
        parent->owed[COUNTER_REAPED_CPU] += CLIENTS_END_S;
    if (member->claim != parent->claim)
        parent->heir = member->claim;
    parent->has_old_debt = false;
}

static void settle(member_t *member)
{
    for (counter_t i = 0; i < COUNTER_COUNT; i++) {
        double paid = fmin(member->owed[i], member->gained[i]);
        member->owed[i] -= paid;
        member->gained[i] -= paid;
    }
}

// A child that was reaped just after its parent was read appears in the next sample. If it does not, the
// parent has not waited for it.
static void write_off(member_t *member)
{
    if (member->has_old_debt) {
        member->owed[COUNTER_REAPED_CPU] = fmin(member->owed[COUNTER_REAPED_CPU], ROUNDING_S);
        member->owed[COUNTER_READ] = member->owed[COUNTER_WRITTEN] = 0;
    }
    member->has_old_debt = true;
}

static void bury_the_gone(tree_t *tree)
{
    for (size_t i = tree->count; i-- > 0;) {
        member_t *member = tree->members[i];
        if (member->is_gone)
            bequeath(member);
        else if (member->parent && member->parent->is_gone)
            member->parent = NULL;
    }
    size_t kept = 0;
    for (size_t i = 0; i < tree->count; i++) {
        if (tree->members[i]->is_gone)
            forget(tree, tree->members[i]);
        else
            tree->members[kept++] = tree->members[i];
    }
    tree->count = kept;
}

static double gained_cpu_s(const member_t *member)
{
    return member->gained[COUNTER_OWN_CPU] + member->gained[COUNTER_REAPED_CPU];
}

// Only a cgroup remembers an orphan that no sample has seen.
static void add_up(tree_t *tree, double cgroups_cpu_s)
{
    tree->ran_s *= FADING;
    tree->waited_s *= FADING;
    double counted_s = gained_cpu_s(&tree->stepd);
    for (size_t i = 0; i < tree->count; i++) {
        const member_t *member = tree->members[i];
        if (member->is_left_out) {
            tree->left_out_cpu_s += gained_cpu_s(member);
            continue;
        }
        counted_s += gained_cpu_s(member);
        tree->ran_s += member->ran_s;
        tree->waited_s += member->waited_s;
    }
    tree->counted_cpu_s += counted_s;
    // What the cgroup knew first may now have been counted, so the top-up can also shrink.
    double missing_s = cgroups_cpu_s - tree->left_out_cpu_s - tree->counted_cpu_s;
    double top_up_s = fmax(fmax(missing_s, 0), tree->top_up_s - counted_s);
    tree->new_top_up_s = top_up_s - tree->top_up_s;
    tree->top_up_s = top_up_s;
}

void tree_sample(tree_t *tree)
{
    for (size_t i = 0; i < tree->count; i++) {
        member_t *member = tree->members[i];
        member->is_new = false;
        if (member->owed[COUNTER_REAPED_CPU] <= ROUNDING_S)
            member->heir = member->claim;
    }
    double cgroups_cpu_s = cgroup_cpu_s(&tree->orphans.cgroup);
    unsigned long pid = last_pid();
    bool is_thorough = tree->samples++ % THOROUGH_EVERY == 0;
    refresh_stepd(tree);
    refresh_members(tree, is_thorough, is_thorough || !pid || pid != tree->last_pid);
    tree->last_pid = pid;
    bury_the_gone(tree);
    // slurmstepd waits for all its children, but may tell of it much later.
    settle(&tree->stepd);
    for (size_t i = 0; i < tree->count; i++) {
        settle(tree->members[i]);
        write_off(tree->members[i]);
    }
    add_up(tree, cgroups_cpu_s);
}

void tree_note_reaped(tree_t *tree, const meter_reaped_t *reaped)
{
    if (reaped->cpu_us >= tree->reaped.cpu_us)
        tree->reaped = *reaped;
}

static void add_gains(amounts_t *amounts, const member_t *member, unsigned claim)
{
    if (tree_counts(member, claim))
        amounts->of[AMOUNT_CPU] += member->gained[COUNTER_OWN_CPU];
    if (member->is_left_out || (claim != TREE_ALL && member->heir != claim))
        return;
    amounts->of[AMOUNT_CPU] += member->gained[COUNTER_REAPED_CPU];
    amounts->of[AMOUNT_READ] += member->gained[COUNTER_READ];
    amounts->of[AMOUNT_WRITTEN] += member->gained[COUNTER_WRITTEN];
}

// A thread's waiting is forgotten when it ends. What was not seen is taken to be like what was.
static void add_waiting(const tree_t *tree, amounts_t *amounts, double ran_s, double waited_s)
{
    double unseen_s = fmax(0, amounts->of[AMOUNT_CPU] - ran_s);
    amounts->of[AMOUNT_CPU_WAIT] = waited_s + (tree->ran_s > 0 ? unseen_s * tree->waited_s / tree->ran_s : 0);
}

amounts_t tree_gains(const tree_t *tree, unsigned claim)
{
    amounts_t amounts = {0};
    double ran_s = 0, waited_s = 0;
    add_gains(&amounts, &tree->stepd, claim);
    for (size_t i = 0; i < tree->count; i++) {
        const member_t *member = tree->members[i];
        add_gains(&amounts, member, claim);
        if (tree_counts(member, claim)) {
            ran_s += member->ran_s;
            waited_s += member->waited_s;
        }
    }
    if (claim == TREE_ALL)
        amounts.of[AMOUNT_CPU] = fmax(0, amounts.of[AMOUNT_CPU] + tree->new_top_up_s);
    add_waiting(tree, &amounts, ran_s, waited_s);
    return amounts;
}

amounts_t tree_claim(tree_t *tree, member_t *top, unsigned claim)
{
    amounts_t amounts = {0};
    double ran_s = 0, waited_s = 0;
    unsigned former = top->claim;
    for (size_t i = 0; i < tree->count; i++) {
        member_t *member = tree->members[i];
        if (member != top && !(member->claim == former && member->parent && member->parent->claim == claim))
            continue;
        member->claim = member->heir = claim;
        if (member->is_left_out)
            continue;
        amounts.of[AMOUNT_CPU] += member->counters[COUNTER_OWN_CPU] + member->counters[COUNTER_REAPED_CPU];
        amounts.of[AMOUNT_READ] += member->counters[COUNTER_READ];
        amounts.of[AMOUNT_WRITTEN] += member->counters[COUNTER_WRITTEN];
        for (size_t j = 0; j < member->thread_count; j++) {
            ran_s += member->threads[j].ran_s;
            waited_s += member->threads[j].waited_s;
        }
    }
    add_waiting(tree, &amounts, ran_s, waited_s);
    return amounts;
}
