// SPDX-License-Identifier: GPL-2.0-or-later
// The nodes: what each offers, and their coming and going.
#include <math.h>
#include <sys/param.h>

#include "common/clock.h"
#include "overlay/need.h"
#include "services/executors/state.h"

uint32_t executors_count(const executors_t *executors)
{
    return executors->count;
}

uint32_t executors_open_count(const executors_t *executors)
{
    return executors->open_count;
}

const executor_t *executors_node(const executors_t *executors, uint32_t id)
{
    return &executors->nodes[id].shown;
}

static bool is_gone(const executor_t *node)
{
    return node->state == EXECUTOR_REMOVED || node->state == EXECUTOR_LOST;
}

bool executors_have_task(const executors_t *executors, uint32_t id, uint32_t task)
{
    const roster_node_t *node = &executors->nodes[id];
    if (node->shown.is_lent)
        return task < node->shown.has.tasks && node->has_task[task];
    return workers_have(executors->workers, id, task);
}

// Returns false, and changes nothing, if the offer is malformed.
static bool read_offer(capacity_node_t *has, const executor_offer_t *offer, uint32_t tasks)
{
    if (tasks == 0 || offer->task_cpus == 0 || offer->cpus > NEEDS_MOST_CPUS ||
        (uint64_t)tasks * offer->task_cpus > offer->cpus || offer->gpus > NEEDS_MOST_GPUS)
        return false;
    capacity_task_t *shares = offer->gpus ? need(calloc(tasks, sizeof *shares)) : NULL;
    wire_reader_t list = bytes_reader(offer->shares);
    gpuset_t all = gpuset_range(0, offer->gpus);
    executor_share_t share;
    for (uint32_t task = 0; shares && task < tasks && message_next(&list, &executor_share_type, &share);
         task++)
        shares[task] = (capacity_task_t){gpuset_and(share.gpus, all), gpuset_and(share.reach, all)};
    free((void *)has->shares);
    *has = (capacity_node_t){
        has->speed,  has->end_s, offer->cpus,      offer->threads, MIN(offer->memory_bytes >> 20, UINT32_MAX),
        offer->gpus, tasks,      offer->task_cpus, shares};
    return true;
}

bool roster_take_offer(void *owner, sender_t sender, const void *offer)
{
    executors_t *executors = owner;
    executors->is_outdated = true;
    return read_offer(&executors->nodes[sender.id].offered, offer,
                      root_member(executors->root, sender.id)->facts.tasks);
}

static void set_state(executors_t *executors, executor_t *node, executor_state_t state)
{
    executors->open_count += (state == EXECUTOR_OPEN) - (node->state == EXECUTOR_OPEN);
    node->state = state;
}

static bool is_speed(double speed)
{
    return isfinite(speed) && speed > 0;
}

static void enter_in_ledger(executors_t *executors, uint32_t id)
{
    roster_node_t *entry = &executors->nodes[id];
    executor_t *node = &entry->shown;
    entry->offered.speed = executors->usual_speed == 0 ? 1
                           : is_speed(entry->usable)   ? entry->usable
                                                       : executors->usual_speed;
    need_room(grants_add_node(executors->grants, &entry->offered));
    node->has = *capacity_node(executors->capacity, id);
    node->tasks_alive = 0;
    for (uint32_t task = 0; task < node->has.tasks; task++) {
        if (executors_have_task(executors, id, task))
            node->tasks_alive++;
        else
            grants_lose(executors->grants, id, task);
    }
    // The tasks of a step may have come back, to run sdwm again.
    if (!node->is_lent && node->state != EXECUTOR_REMOVED &&
        (node->tasks_alive == 0) != (node->state == EXECUTOR_LOST))
        set_state(executors, node, node->tasks_alive ? EXECUTOR_OPEN : EXECUTOR_LOST);
    if (node->state != EXECUTOR_OPEN)
        grants_set_open(executors->grants, id, false);
}

// A node that was lost before it made its offer still has its tasks, to be counted as lost.
static void read_member(executors_t *executors, uint32_t id)
{
    const member_t *member = root_member(executors->root, id);
    roster_node_t *node = &executors->nodes[id];
    executors->is_outdated |= node->usable != member->facts.usable && !isnan(member->facts.usable);
    node->usable = member->facts.usable;
    node->shown.name = member->facts.name ? member->facts.name : "";
    node->shown.quota_cpus = member->cpus;
    if (node->offered.tasks == 0)
        node->offered = (capacity_node_t){
            .end_s = INFINITY, .cpus = member->facts.tasks, .tasks = member->facts.tasks, .task_cpus = 1};
}

void roster_refresh(executors_t *executors)
{
    uint32_t own = root_step(executors->root)->nodes;
    double total = 0;
    for (uint32_t id = 0; id < own; id++) {
        read_member(executors, id);
        total += is_speed(executors->nodes[id].usable) ? executors->nodes[id].usable : NAN;
    }
    if (!executors->is_outdated)
        return;
    executors->is_outdated = false;
    executors->usual_speed = isnan(total) ? 0 : total / own;
    grants_destroy(executors->grants);
    capacity_destroy(executors->capacity);
    executors->capacity = need(capacity_create());
    executors->grants = need(grants_create(executors->capacity));
    executors->is_booker_waiting = false;
    for (uint32_t id = 0; id < executors->count; id++)
        enter_in_ledger(executors, id);
}

uint32_t executors_add_node(executors_t *executors, const executors_lent_t *lent)
{
    roster_node_t node = {{.is_lent = true,
                           .is_needed = lent->is_needed,
                           .measured_speed = is_speed(lent->speed) ? lent->speed : NAN,
                           .quota_cpus = lent->quota_cpus,
                           .tasks_alive = lent->tasks,
                           .idle_since_s = clock_now_s()},
                          {.end_s = lent->end_s},
                          lent->speed,
                          .send = lent->send,
                          .lender = lent->lender};
    if (!read_offer(&node.offered, &lent->offer, lent->tasks))
        return EXECUTORS_NO_NODE;
    node.shown.has = node.offered;
    node.shown.name = need(strdup(lent->name));
    node.has_task = memset(need(calloc(lent->tasks, sizeof(bool))), true, lent->tasks);
    uint32_t id = executors->count++;
    executors->nodes = need(reallocarray(executors->nodes, executors->count, sizeof node));
    executors->nodes[id] = node;
    executors->open_count++;
    executors->needed_count += lent->is_needed;
    if (executors->grants)
        enter_in_ledger(executors, id);
    TELL_LISTENERS(executors, on_node, id);
    executors_review_soon(executors);
    return id;
}

static void change_state(executors_t *executors, uint32_t id, executor_state_t state)
{
    set_state(executors, &executors->nodes[id].shown, state);
    if (executors->grants)
        grants_set_open(executors->grants, id, state == EXECUTOR_OPEN);
    executors_review_soon(executors);
}

void executors_set_draining(executors_t *executors, uint32_t id, bool is_draining)
{
    if (executors->nodes[id].shown.state != (is_draining ? EXECUTOR_OPEN : EXECUTOR_DRAINING))
        return;
    change_state(executors, id, is_draining ? EXECUTOR_DRAINING : EXECUTOR_OPEN);
    TELL_LISTENERS(executors, on_node, id);
}

void executors_remove_node(executors_t *executors, uint32_t id)
{
    roster_node_t *node = &executors->nodes[id];
    if (node->shown.commands > 0)
        executors_note_loss(executors,
                            &(executors_loss_t){id, .is_of_node = true,
                                                .text = "a node was given back while it ran commands"});
    node->send = NULL;
    if (is_gone(&node->shown))
        return;
    change_state(executors, id, EXECUTOR_REMOVED);
    TELL_LISTENERS(executors, on_node, id);
}

// A node without tasks can fork no workers, though those that it has may finish their commands.
void executors_note_loss(executors_t *executors, const executors_loss_t *loss)
{
    uint32_t id = loss->node;
    roster_node_t *node = &executors->nodes[id];
    bool is_of_task = !loss->is_of_node && loss->worker < node->shown.has.tasks;
    if (node->shown.state == EXECUTOR_REMOVED ||
        (is_of_task && node->has_task && !node->has_task[loss->worker]))
        return;
    if (is_of_task && node->has_task)
        node->has_task[loss->worker] = false;
    node->shown.tasks_alive -= is_of_task && node->shown.tasks_alive > 0;
    if (loss->is_of_node) {
        node->shown.tasks_alive = node->shown.leftovers = 0;
        node->send = NULL;
    }
    bool is_last = node->shown.tasks_alive == 0 && !is_gone(&node->shown);
    // Forked workers die with their task. If that has only quit, the node tells when they have.
    bool loses_all = loss->is_of_node || (is_last && !loss->signal);
    if (is_last)
        change_state(executors, id, EXECUTOR_LOST);
    executors_loss_t of_one = *loss;
    for (of_one.worker = 0; executors->grants && of_one.worker < capacity_workers(executors->capacity, id);
         of_one.worker++)
        if (loses_all || of_one.worker == loss->worker)
            channels_lose(executors, of_one.worker, &of_one);
    TELL_LISTENERS(executors, on_loss, loss);
    if (is_last)
        TELL_LISTENERS(executors, on_node, id);
    executors_review_soon(executors);
}

bool roster_take_loss(void *owner, sender_t sender, const void *fields)
{
    executors_t *executors = owner;
    const executor_loss_t *lost = fields;
    const executor_t *node = executors_node(executors, sender.id);
    if (!executors->grants || lost->worker < node->has.tasks)
        return false;
    parcel_t *answer = parcel_of_message((message_t){&executor_loss_type, lost});
    channels_send(executors, sender.id, answer);
    parcel_drop(answer);
    char text[WIRE_TEXT_BYTES];
    snprintf(text, sizeof text, "a worker on %s died", node->name);
    const grant_t *slot = grants_at(executors->grants, sender.id, lost->worker);
    if (slot && slot->commands > 0)
        executors_note_loss(executors,
                            &(executors_loss_t){sender.id, lost->worker, false, lost->signal, text});
    return true;
}

static void on_workers_ready(void *executors)
{
    ((executors_t *)executors)->is_outdated = true;
}

static void on_workers_loss(void *executors, const workers_loss_t *loss)
{
    executors_note_loss(
        executors, &(executors_loss_t){loss->node, loss->task, loss->is_of_node, loss->signal, loss->text});
}

void executors_note_owner(executors_t *executors, uint32_t id, bool is_needed)
{
    executor_t *node = &executors->nodes[id].shown;
    if (is_needed == node->is_needed)
        return;
    executors->needed_count += is_needed - node->is_needed;
    node->is_needed = is_needed;
    TELL_LISTENERS(executors, on_node, id);
}

static void on_owner(void *owner, uint32_t id)
{
    executors_t *executors = owner;
    executors_note_owner(executors, id, wire_owner_needs_node(owners_state(executors->owners, id)));
}

void roster_begin(executors_t *executors)
{
    static const workers_user_t user = {on_workers_ready, .on_loss = on_workers_loss,
                                        .on_silence = channels_note_silence};
    executors->count = executors->open_count = root_step(executors->root)->nodes;
    executors->nodes = need(calloc(executors->count, sizeof *executors->nodes));
    executors->is_outdated = true;
    for (uint32_t id = 0; id < executors->count; id++)
        executors->nodes[id] = (roster_node_t){{"", .has.end_s = INFINITY, .idle_since_s = clock_now_s()},
                                               .offered.end_s = INFINITY};
    workers_add_user(executors->workers, &user, executors);
    owners_listen(executors->owners, on_owner, executors);
}
