// SPDX-License-Identifier: GPL-2.0-or-later
// The course of a loop or pool, and its totals.
#include <math.h>
#include <stdlib.h>

#include "broker/root/root.h"
#include "common/clock.h"

void root_work_begin(root_t *root)
{
    root_work_t *work = &root->work;
    *work = (root_work_t){.open = true, .call = root->call, .bound = INFINITY, .started_s = clock_now_s()};
    work->values = broker_need(calloc(1, wire_reductions_bytes(&work->call.reductions) + 1));
    wire_reductions_reset(&work->call.reductions, work->values);
    root->works++;
    root->losses.fatal_count = 0;
    root->unrecalled = root->resting;
    for (uint32_t i = 0; root->resting && i < root_nodes(root); i++)
        root->members[i].is_recalled = false;
    if (work->call.kind == WIRE_CALL_LOOP)
        root_forecast_loop(root);
    if (work->call.kind != WIRE_CALL_DISPATCH)
        (work->call.kind == WIRE_CALL_LOOP ? root_loop_begin : root_pool_begin)(root);
}

void root_work_stop(root_t *root)
{
    if (!root->work.open || root->work.over)
        return;
    root->work.over = true;
    root->work.stopped_s = clock_now_s();
    root->works_s += root->work.stopped_s - root->work.started_s;
    root_flood(root, WIRE_STOP, &(wire_writer_t){0});
}

void root_work_close(root_t *root, wire_writer_t *release)
{
    root_work_t *work = &root->work;
    wire_put_double(release, work->bound);
    wire_put_raw(release, work->values, wire_reductions_bytes(&work->call.reductions));
    free(work->values);
    root_timeline_close_work(root);
    work->open = false;
}

bool root_work_add_values(root_t *root, wire_reader_t *body)
{
    const wire_reductions_t *reductions = &root->work.call.reductions;
    if (body->failed || body->left != wire_reductions_bytes(reductions))
        return false;
    wire_reductions_add(reductions, root->work.values, body->data);
    return true;
}

static void lower_bound(root_t *root, double bound)
{
    if (!(bound < root->work.bound))
        return;
    root->work.bound = bound;
    wire_writer_t body = {0};
    wire_put_double(&body, bound);
    root_flood(root, WIRE_BOUND, &body);
}

bool root_work_message(member_t *member, wire_type_t type, wire_reader_t *body)
{
    root_t *root = member->root;
    if (type == WIRE_RESULT || type == WIRE_STAGED || type == WIRE_MAIL || type == WIRE_TAKEN)
        return root_results_message(member, type, body);
    if (type == WIRE_PARTING) {
        member->parting = true;
        member_send_raw(member, WIRE_PARTED, NULL, 0);
        root_review_rests(root);
        return true;
    }
    // The last task of a node may die after the node has accounted for all, and as the work ends.
    if (!root->work.open)
        return true;
    switch (type) {
    case WIRE_CANCEL:
        root->work.is_cancelled = true;
        root_work_stop(root);
        return true;
    case WIRE_BOUND:
        lower_bound(root, wire_get_double(body));
        return true;
    case WIRE_TALLY:
        member->items += wire_get_u64(body);
        member->busy_s += wire_get_double(body);
        root_timeline_busy(member, wire_get_u8(body));
        return root_work_add_values(root, body);
    case WIRE_BUSY:
        root_timeline_busy(member, wire_get_u8(body));
        return true;
    case WIRE_WASTE:
        root_timeline_waste(member, wire_get_double(body), 1);
        return true;
    case WIRE_PROGRESS: {
        bool valid = root_loop_progress(member, body);
        root_timeline_busy(member, member->progress.busy_share);
        root_timeline_waste(member, member->progress.refused_s, member->progress.refused_tasks);
        if (valid && sched_free(root->sched) == 0)
            root_recall(root);
        return valid;
    }
    default:
        return root_pool_message(member, type, body);
    }
}
