// SPDX-License-Identifier: GPL-2.0-or-later
// Who is in the program. It goes on after a loss only where its answer is sure to be whole.
#include "overlay/need.h"
#include "services/collective/root/state.h"

// Where rank 0 has started the root, all ranks have just met through PMIx. Nothing else would tell of one
// that dies before it attaches.
static const double ATTACH_S = 30;

static const char *name_of(const program_t *program, uint32_t id)
{
    return root_member(program->root, id)->facts.name;
}

// `in_pool` says why a pool cannot do without this one, or is NULL.
static void judge(program_t *program, const char *loss, const char *in_pool)
{
    const program_work_t *work = &program->work.shown;
    const char *verdict = work->is_open ? losses_judge_work(&program->losses, &work->call) : NULL;
    if (!verdict && work->is_open && work->call.kind == WIRE_CALL_POOL)
        verdict = in_pool;
    if (!program->is_started)
        program_trouble(program, "%s", loss);
    else if (verdict)
        program_trouble(program, "%s, and %s", loss, verdict);
    else
        calls_check_last(program);
}

static bool take_loss(void *owner, sender_t sender, const void *fields)
{
    program_t *program = owner;
    program_node_t *node = &program->nodes[sender.id].shown;
    const program_loss_t *loss = fields;
    if (!program_heeds(program, sender.id))
        return true;
    if (node->tasks == 0)
        return false;
    record_set_lost(program->record, sender.id,
                    root_member(program->root, sender.id)->facts.tasks - --node->tasks);
    char text[WIRE_TEXT_BYTES];
    snprintf(text, sizeof text, "rank %u on %s died", loss->rank, name_of(program, sender.id));
    losses_note_task(&program->losses, loss->rank, text);
    judge(program, text, loss->is_seeded ? NULL : "it may not have put all its seeds");
    if (loss->hi > loss->lo && losses_find_killer(&program->losses, (sched_range_t){loss->lo, loss->hi},
                                                  root_step(program->root)->ranks, text))
        program_trouble(program, "%s", text);
    // After its last task, the node still has an account to give.
    if (node->tasks > 0) {
        program_tell_change(program, sender.id);
        program_release_if_due(program);
    }
    return true;
}

static void mark_gone(program_t *program, uint32_t id)
{
    record_set_lost(program->record, id, root_member(program->root, id)->facts.tasks);
    program->nodes[id].shown.is_gone = true;
    program->gone++;
}

static void go_on_without(program_t *program, uint32_t id)
{
    if (program->gone == program->node_count)
        program_trouble(program, "%s, and no task is left", program->losses.first);
    program->calls.entered -= program->nodes[id].is_entered;
    program_settle_results(program, id, false);
    program_tell_change(program, id);
    if (program->rests.count)
        rests_review(program);
    program_release_if_due(program);
}

static bool take_retire(void *owner, sender_t sender, const void *retire)
{
    program_t *program = owner;
    if (!program_heeds(program, sender.id))
        return true;
    mark_gone(program, sender.id);
    judge(program, program->losses.first, NULL);
    go_on_without(program, sender.id);
    return true;
}

static void on_loss(void *owner, uint32_t id, const char *why, bool is_silent)
{
    program_t *program = owner;
    if (program->nodes[id].shown.is_gone)
        return;
    char loss[WIRE_TEXT_BYTES];
    snprintf(loss, sizeof loss, "lost the broker on %s (%s)", name_of(program, id), why);
    if (program->work.shown.is_open)
        record_lose_untold(program->record, id);
    mark_gone(program, id);
    if (!program->is_started) {
        program_trouble(program, "%s", loss);
        return;
    }
    losses_note_node(&program->losses, id == program->gatherer, loss);
    judge(program, loss, "a pool cannot do without a node's packets");
    go_on_without(program, id);
}

static void on_leave(void *owner, uint32_t id)
{
    program_t *program = owner;
    if (!program->nodes[id].shown.is_gone)
        program_trouble(program, "the tasks on %s have ended", name_of(program, id));
}

static void on_join(void *owner, uint32_t id)
{
    program_t *program = owner;
    const node_facts_t *facts = &root_member(program->root, id)->facts;
    program->nodes[id].shown.tasks = facts->tasks;
    if (facts->first_rank == 0)
        program->gatherer = id;
    if (program->has_failed)
        root_send(program->root, id, MSG(refusal, true, program->trouble));
}

static void on_owner(void *program, uint32_t id)
{
    rests_review(program);
}

static void on_attach_deadline(void *owner)
{
    program_t *program = owner;
    if (!program->is_started && program->calls.last.kind != WIRE_CALL_FINALIZE)
        program_trouble(program, "a rank has died or stopped inside dwm_init");
}

static bool take_open(void *owner, sender_t sender, const void *open)
{
    program_t *program = owner;
    program->is_open = true;
    program_fail_if_due(program);
    return true;
}

static void on_trouble(void *program, const char *reason)
{
    program_trouble(program, "%s", reason);
}

static bool take_trouble(void *program, sender_t sender, const void *trouble)
{
    if (program_heeds(program, sender.id))
        on_trouble(program, ((const program_trouble_t *)trouble)->reason);
    return true;
}

static bool wants_watch(const void *program)
{
    return ((const program_t *)program)->is_open;
}

static bool is_busy(const void *owner)
{
    const program_t *program = owner;
    return program->is_open && !program->has_failed;
}

static bool on_end(void *owner)
{
    program_t *program = owner;
    program_trouble(program, "the step ended before its program called dwm_finalize");
    char problem[2 * WIRE_TEXT_BYTES], recovered[2 * WIRE_TEXT_BYTES];
    snprintf(problem, sizeof problem, "the work is incomplete: %s", program->trouble);
    record_set_outcome(
        program->record,
        &(record_outcome_t){.problem = program->has_failed ? problem : NULL,
                            .recovered = losses_describe(&program->losses, recovered, sizeof recovered),
                            .wireup = program->calls.wireup});
    return program->has_failed;
}

void program_add_kind(program_t *program, wire_call_kind_t kind, const program_kind_t *functions, void *owner)
{
    program->kinds[kind].functions = functions;
    program->kinds[kind].owner = owner;
}

program_t *program_create(root_t *root, owners_t *owners, record_t *record)
{
    static const route_t routes[] = {
        {&program_open_type, take_open},     {&program_trouble_type, take_trouble},
        {&program_enter_type, calls_take},   {&program_loss_type, take_loss},
        {&program_retire_type, take_retire}, {0}};
    static const root_service_t service = {.from_nodes = routes,
                                           .on_join = on_join,
                                           .on_leave = on_leave,
                                           .on_loss = on_loss,
                                           .on_trouble = on_trouble,
                                           .wants_watch = wants_watch,
                                           .is_busy = is_busy,
                                           .on_end = on_end};
    static const root_service_t works = {.from_nodes = WORK_ROUTES}, results = {.from_nodes = RESULT_ROUTES};
    program_t *program = NEW(program_t, .root = root, .owners = owners, .record = record, .gatherer = NO_NODE,
                             .node_count = root_step(root)->nodes);
    program->nodes = need(calloc(program->node_count, sizeof *program->nodes));
    program_begin_results(program);
    program->attach_deadline = watch_timer(root_reactor(root), on_attach_deadline, program);
    if (root_launch(root)->starter == LAUNCH_BY_TASK)
        watch_after(program->attach_deadline, ATTACH_S);
    owners_listen(owners, on_owner, program);
    root_add_service(root, &service, program);
    root_add_service(root, &works, program);
    root_add_service(root, &results, program);
    return program;
}
