// SPDX-License-Identifier: GPL-2.0-or-later
#include "meter/family.h"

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

void family_open(family_t *family, pid_t stepd)
{
    *family = (family_t){.stepd.pid = stepd, .orphans = orphans_open(stepd)};
}

static void forget(family_t *family, member_t *member)
{
    tdelete(member, &family->index, pids_compare);
    member_free(member);
}

void family_close(family_t *family)
{
    for (size_t i = 0; i < family->count; i++)
        forget(family, family->members[i]);
    free(family->members);
    orphans_close(&family->orphans);
}

member_t *family_find(const family_t *family, pid_t pid)
{
    member_t **found = tfind(&pid, &family->index, pids_compare);
    return found ? *found : NULL;
}

static bool is_known(const void *context, pid_t pid)
{
    const family_t *family = context;
    return pid == family->stepd.pid || family_find(family, pid);
}

static bool is_machinery(const member_t *member)
{
    const char *name = member->stat.name;
    return !strcmp(name, "dwm-broker") || !strcmp(name, PROFILER_NAME) || !strcmp(name, "srun");
}

static void place(family_t *family, member_t *member)
{
    pid_t parent = member->stat.parent;
    member->parent = parent == family->stepd.pid ? &family->stepd : family_find(family, parent);
    member->is_left_out |= is_machinery(member) || (member->parent && member->parent->is_left_out);
}

static bool make_room(family_t *family)
{
    if (family->count < family->room)
        return true;
    size_t room = 2 * family->room + 16;
    member_t **members = reallocarray(family->members, room, sizeof *members);
    if (members) {
        family->members = members;
        family->room = room;
    }
    return members;
}

static void admit(family_t *family, pids_t *pids)
{
    for (size_t i = 0; i < pids->count && make_room(family); i++) {
        member_t *member = is_known(family, pids->each[i]) ? NULL : member_create(pids->each[i]);
        if (!member || !tsearch(member, &family->index, pids_compare)) {
            member_free(member);
            continue;
        }
        family->members[family->count++] = member;
        place(family, member);
        member->claim = member->heir = member->parent ? member->parent->claim : 0;
        if (member->parent == &family->stepd)
            orphans_note_task(&family->orphans, member->pid);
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

static void refresh_stepd(family_t *family)
{
    member_t *stepd = &family->stepd;
    memset(stepd->gained, 0, sizeof stepd->gained);
    if (probe_stat_read(stepd->pid, &stepd->stat))
        member_count(stepd, COUNTER_REAPED_CPU, member_ticks_s(stepd->stat.reaped_ticks));
    member_count(stepd, COUNTER_REAPED_CPU, (double)family->reaped.cpu_us * 1e-6);
    member_count(stepd, COUNTER_READ, family->reaped.read_bytes);
    member_count(stepd, COUNTER_WRITTEN, family->reaped.written_bytes);
}

// Parents are read first, so that no child is counted both alive and as reaped.
static void refresh_members(family_t *family, bool is_thorough, bool has_births)
{
    pids_t found = {0};
    if (has_births) {
        family->is_listed = pids_add_children(&found, family->stepd.pid);
        admit(family, &found);
        orphans_search(&family->orphans, !family->is_listed, is_known, family, &found);
        admit(family, &found);
    }
    for (size_t i = 0; i < family->count; i++) {
        member_t *member = family->members[i];
        bool was_read = member_refresh(member, is_thorough || member->is_new ||
                                                   (member->parent && member->parent->is_gone));
        if (!was_read)
            continue;
        place(family, member);
        if (has_births) {
            member_list_children(member, &found);
            admit(family, &found);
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

static void bury_the_gone(family_t *family)
{
    for (size_t i = family->count; i-- > 0;) {
        member_t *member = family->members[i];
        if (member->is_gone)
            bequeath(member);
        else if (member->parent && member->parent->is_gone)
            member->parent = NULL;
    }
    size_t kept = 0;
    for (size_t i = 0; i < family->count; i++) {
        if (family->members[i]->is_gone)
            forget(family, family->members[i]);
        else
            family->members[kept++] = family->members[i];
    }
    family->count = kept;
}

static double gained_cpu_s(const member_t *member)
{
    return member->gained[COUNTER_OWN_CPU] + member->gained[COUNTER_REAPED_CPU];
}

// Only a cgroup remembers an orphan that no sample has seen.
static void add_up(family_t *family, double cgroups_cpu_s, double length_s)
{
    census_t census = {0};
    double counted_s = gained_cpu_s(&family->stepd);
    for (size_t i = 0; i < family->count; i++) {
        const member_t *member = family->members[i];
        if (member->is_left_out) {
            family->left_out_cpu_s += gained_cpu_s(member);
            continue;
        }
        counted_s += gained_cpu_s(member);
        census_add(&census, &member->census);
    }
    waiting_learn(&family->waiting, &census, counted_s, length_s);
    family->counted_cpu_s += counted_s;
    // What the cgroup knew first may now have been counted, so the top-up can also shrink.
    double missing_s = cgroups_cpu_s - family->left_out_cpu_s - family->counted_cpu_s;
    double top_up_s = fmax(fmax(missing_s, 0), family->top_up_s - counted_s);
    family->new_top_up_s = top_up_s - family->top_up_s;
    family->top_up_s = top_up_s;
}

void family_sample(family_t *family, double length_s)
{
    for (size_t i = 0; i < family->count; i++) {
        member_t *member = family->members[i];
        member->is_new = false;
        if (member->owed[COUNTER_REAPED_CPU] <= ROUNDING_S)
            member->heir = member->claim;
    }
    double cgroups_cpu_s = cgroup_cpu_s(&family->orphans.cgroup);
    unsigned long pid = last_pid();
    bool is_thorough = family->samples++ % THOROUGH_EVERY == 0;
    refresh_stepd(family);
    refresh_members(family, is_thorough,
                    is_thorough || !family->is_listed || !pid || pid != family->last_pid);
    family->last_pid = pid;
    bury_the_gone(family);
    // slurmstepd waits for all its children, but may tell of it much later.
    settle(&family->stepd);
    for (size_t i = 0; i < family->count; i++) {
        settle(family->members[i]);
        write_off(family->members[i]);
    }
    add_up(family, cgroups_cpu_s, length_s);
}

void family_note_reaped(family_t *family, const meter_reaped_t *reaped)
{
    if (reaped->cpu_us >= family->reaped.cpu_us)
        family->reaped = *reaped;
}

static void add_gains(amounts_t *amounts, const member_t *member, unsigned claim)
{
    if (family_counts(member, claim)) {
        amounts->of[AMOUNT_CPU] += member->gained[COUNTER_OWN_CPU];
        amounts->of[AMOUNT_READ] += member->gained_uncounted.read;
        amounts->of[AMOUNT_WRITTEN] += member->gained_uncounted.written;
    }
    if (member->is_left_out || (claim != FAMILY_ALL && member->heir != claim))
        return;
    amounts->of[AMOUNT_CPU] += member->gained[COUNTER_REAPED_CPU];
    amounts->of[AMOUNT_READ] += member->gained[COUNTER_READ];
    amounts->of[AMOUNT_WRITTEN] += member->gained[COUNTER_WRITTEN];
}

amounts_t family_gains(const family_t *family, unsigned claim)
{
    amounts_t amounts = {0};
    census_t census = {0};
    add_gains(&amounts, &family->stepd, claim);
    for (size_t i = 0; i < family->count; i++) {
        const member_t *member = family->members[i];
        add_gains(&amounts, member, claim);
        if (family_counts(member, claim))
            census_add(&census, &member->census);
    }
    if (claim == FAMILY_ALL)
        amounts.of[AMOUNT_CPU] = fmax(0, amounts.of[AMOUNT_CPU] + family->new_top_up_s);
    amounts.of[AMOUNT_CPU_WAIT] = waiting_total_s(&family->waiting, &census, amounts.of[AMOUNT_CPU]);
    return amounts;
}

amounts_t family_claim(family_t *family, member_t *top, unsigned claim)
{
    amounts_t amounts = {0};
    census_t census = {0};
    unsigned former = top->claim;
    for (size_t i = 0; i < family->count; i++) {
        member_t *member = family->members[i];
        if (member != top && !(member->claim == former && member->parent && member->parent->claim == claim))
            continue;
        member->claim = member->heir = claim;
        if (member->is_left_out)
            continue;
        amounts.of[AMOUNT_CPU] += member->counters[COUNTER_OWN_CPU] + member->counters[COUNTER_REAPED_CPU];
        amounts.of[AMOUNT_READ] += member->counters[COUNTER_READ] + member->uncounted.read;
        amounts.of[AMOUNT_WRITTEN] += member->counters[COUNTER_WRITTEN] + member->uncounted.written;
        for (size_t j = 0; j < member->thread_count; j++) {
            census.ran_s += member->threads[j].ran_s;
            census.waited_s += member->threads[j].waited_s;
        }
    }
    amounts.of[AMOUNT_CPU_WAIT] = waiting_total_s(&family->waiting, &census, amounts.of[AMOUNT_CPU]);
    return amounts;
}
