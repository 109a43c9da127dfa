// SPDX-License-Identifier: GPL-2.0-or-later
// A step's root, as a caller of the script's broker.
#include <unistd.h>

#include "overlay/local.h"
#include "overlay/need.h"
#include "services/script/messages.h"
#include "services/script/script.h"

// After the script's end, a step that Slurm is cancelling gets this long to end by itself.
static const double GRACE_S = 1;
// mpirun may kill srun while the nodes' last figures are on their way.
static const double LINGER_S = 1.5;

struct script_call {
    root_t *root;
    usage_t *usage;
    workers_t *workers;
    link_t *link; // NULL once it has closed
    watch_t *timer;
    bool is_welcome, has_handed_over, is_late;
};

static void tell_of_node(void *owner, uint32_t id)
{
    const script_call_t *call = owner;
    const node_facts_t *facts = &root_member(call->root, id)->facts;
    link_send(call->link, MSG(script_node, id, facts->name, facts->speed, facts->load, facts->usable,
                              record_share(usage_step(call->usage), id)));
}

static void on_figures(void *call, uint32_t id)
{
    if (script_call_has_handed_over(call))
        tell_of_node(call, id);
}

static void on_report(void *owner)
{
    const script_call_t *call = owner;
    link_send(call->link, MSG(script_reported, usage_has_queue(call->usage)));
}

static bool take_welcome(void *owner, sender_t sender, const void *welcome)
{
    script_call_t *call = owner;
    call->is_welcome = true;
    call->has_handed_over = ((const script_welcome_t *)welcome)->takes_over;
    if (!call->has_handed_over)
        return true;
    // mpirun kills srun's whole process group.
    setpgid(0, 0);
    for (uint32_t id = 0; id < root_step(call->root)->nodes; id++)
        if (root_member(call->root, id)->state != MEMBER_AWAITED)
            tell_of_node(call, id);
    return true;
}

static void hang_up(script_call_t *call)
{
    link_close(call->link);
    call->link = NULL;
}

// A run prints its own report, for which it has had the time by now.
static void on_time(void *owner)
{
    script_call_t *call = owner;
    call->is_late = true;
    if (workers_are_for_step(call->workers))
        root_release(call->root);
    else
        hang_up(call);
}

static bool take_end(void *owner, sender_t sender, const void *end)
{
    script_call_t *call = owner;
    if (call->has_handed_over)
        record_stop_measuring(usage_step(call->usage));
    if (!workers_are_for_step(call->workers) && !usage_has_runs(call->usage))
        hang_up(call);
    else
        watch_keep_ticking(call->timer, GRACE_S, true);
    return true;
}

static void on_close(void *call, link_t *link, const char *why)
{
    ((script_call_t *)call)->link = NULL;
}

script_call_t *script_call(root_t *root, usage_t *usage, workers_t *workers)
{
    static const route_t routes[] = {
        {&hello_type, route_ignore}, {&script_welcome_type, take_welcome}, {&script_end_type, take_end}, {0}};
    static const link_handler_t handler = {WIRE_TEXT_BYTES, routes, .on_close = on_close};
    static const root_service_t service = {.on_join = tell_of_node};
    static const usage_listener_t listener = {.on_figures = on_figures, .on_report = on_report};
    const launch_t *launch = root_launch(root);
    const char *name = getenv(WIRE_SCRIPT_ENV);
    if (!name || launch->starter != LAUNCH_BY_PLUGIN)
        return NULL;
    script_call_t *call = NEW(script_call_t, .root = root, .usage = usage, .workers = workers);
    call->link = local_dial(root_reactor(root), name, &handler, call);
    if (!call->link) {
        free(call);
        return NULL;
    }
    call->timer = watch_timer(root_reactor(root), on_time, call);
    link_send(call->link,
              MSG(step_attach, launch->step.job, launch->step.step, launch->step.nodes, launch->report));
    root_add_service(root, &service, call);
    usage_listen(usage, &listener, call);
    return call;
}

static bool has_present_nodes(const root_t *root)
{
    for (uint32_t id = 0; id < root_step(root)->nodes; id++)
        if (root_member(root, id)->state == MEMBER_PRESENT)
            return true;
    return false;
}

bool script_call_lingers(script_call_t *call)
{
    if (!call || !call->link || call->is_late)
        return false;
    watch_keep_ticking(call->timer, LINGER_S, true);
    return !call->is_welcome || link_backlog_bytes(call->link) > 0 ||
           (call->has_handed_over && has_present_nodes(call->root));
}

bool script_call_has_handed_over(const script_call_t *call)
{
    return call && call->link && call->has_handed_over;
}
