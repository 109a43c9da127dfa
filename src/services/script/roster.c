// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/script/roster.h"

#include <math.h>

#include "overlay/need.h"
#include "wire/job_nodes.h"
#include "wire/status.h"

static const uint32_t SEVERAL_USERS = UINT32_MAX;

struct roster {
    const launch_t *launch;
    wire_job_nodes_t list;
    uint32_t *users; // of each node; 0 for none
    bool has_own_node, has_unknown_use;
};

roster_t *roster_create(const launch_t *launch)
{
    roster_t *roster = NEW(roster_t, .launch = launch);
    wire_job_nodes_decode(getenv(WIRE_JOB_NODES_ENV), launch->step.job, &roster->list);
    roster->users = need(calloc(roster->list.count + 1, sizeof *roster->users));
    roster->has_own_node = launch->first_pid || wire_job_nodes_find(&roster->list, launch->node.name, 0);
    return roster;
}

bool roster_has_own_node(const roster_t *roster)
{
    return roster->has_own_node;
}

script_node_t roster_own_node(const roster_t *roster)
{
    const launch_t *launch = roster->launch;
    const node_facts_t *facts = &launch->node;
    const wire_job_node_t *listed = wire_job_nodes_find(&roster->list, facts->name, 0);
    script_node_t own = {
        .name = facts->name, .speed = facts->speed, .load = facts->load, .usable = facts->usable};
    wire_status_t status;
    if (launch->cpus && launch->profile < WIRE_PROFILE_COUNT && wire_status_read(facts->name, &status)) {
        own.speed = status.speed[launch->profile];
        own.load = status.load;
        own.usable = wire_status_usable(&status, launch->profile, launch->cpus);
    } else if (listed && isnan(own.speed)) {
        own.speed = listed->speed;
        own.load = listed->load;
        own.usable = wire_job_node_usable(listed, listed->cpus);
    }
    return own;
}

// A node that the list lacks is added.
static size_t place_of(roster_t *roster, const script_node_t *node)
{
    wire_job_nodes_t *list = &roster->list;
    wire_job_node_t added = {.speed = node->speed, .load = NAN};
    snprintf(added.name, sizeof added.name, "%s", node->name);
    const wire_job_node_t *found = wire_job_nodes_find(list, added.name, node->id);
    if (found)
        return found - list->nodes;
    list->nodes = need(reallocarray(list->nodes, list->count + 1, sizeof *list->nodes));
    roster->users = need(reallocarray(roster->users, list->count + 1, sizeof *roster->users));
    list->nodes[list->count] = added;
    roster->users[list->count] = 0;
    return list->count++;
}

void roster_note_use(roster_t *roster, const script_node_t *node, uint32_t user)
{
    size_t place = place_of(roster, node);
    roster->users[place] = roster->users[place] && roster->users[place] != user ? SEVERAL_USERS : user;
}

void roster_note_unknown_use(roster_t *roster)
{
    roster->has_unknown_use = true;
}

static report_node_t describe_idle(const wire_job_node_t *listed, wire_resources_t *used)
{
    *used = wire_resources_unknown();
    if (listed->cpus) {
        used->cpus = listed->cpus;
        used->gpus = listed->gpus;
    }
    return (report_node_t){.name = listed->name,
                           .speed = listed->speed,
                           .load = listed->load,
                           .usable = wire_job_node_usable(listed, listed->cpus),
                           .items = -1,
                           .idle = NAN,
                           .yielded_s = NAN,
                           .used = used};
}

// Of a node's shares, the one with the most ranks gives the figures, and of equals the last.
static void add_share(report_node_t *node, wire_resources_t *used, const script_node_t *with,
                      double started_s, double elapsed_s)
{
    if (with->share.ranks >= node->tasks) {
        double cpus = used->cpus, gpus = used->gpus;
        node->speed = with->speed;
        node->load = with->load;
        node->usable = with->usable;
        node->yielded_s = with->share.yielded_s;
        usage_align(&with->share, started_s, elapsed_s, used);
        // Under salloc, the meter cannot know these of its own host.
        if (!isnan(cpus)) {
            used->cpus = cpus;
            used->gpus = gpus;
        }
    }
    node->tasks += with->share.ranks;
}

// The script goes on meanwhile, so the report is written at once and not line by line.
static void deliver(void *owner, const report_t *report)
{
    usage_wishes_t wishes = usage_wishes(((const roster_t *)owner)->launch);
    report_deliver(report, wishes.is_printed, wishes.pattern, stderr);
    fflush(stderr);
}

void roster_report(roster_t *roster, report_t report, const roster_work_t *work)
{
    for (size_t i = 0; i < work->count; i++)
        place_of(roster, &work->nodes[i]);
    report.node_count = roster->list.count;
    report.elapsed_s = report_as_saved(work->ended_s - work->started_s);
    report.wireup = "none";
    report_node_t *nodes = need(calloc(report.node_count + 1, sizeof *nodes));
    wire_resources_t *used = need(calloc(report.node_count + 1, sizeof *used));
    for (size_t i = 0; i < report.node_count; i++) {
        nodes[i] = describe_idle(&roster->list.nodes[i], &used[i]);
        nodes[i].has_other_work =
            roster->has_unknown_use || (roster->users[i] && roster->users[i] != work->user);
    }
    for (const script_node_t *node = work->nodes; node < work->nodes + work->count; node++) {
        size_t place = place_of(roster, node);
        add_share(&nodes[place], &used[place], node, work->started_s, report.elapsed_s);
    }
    usage_complete(roster->launch, report, nodes, deliver, roster);
    free(used);
    free(nodes);
}
