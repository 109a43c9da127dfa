// SPDX-License-Identifier: GPL-2.0-or-later
// A node's half: measures, and keeps the root up to date, since the node may be killed without warning.
#include <math.h>
#include <sys/queue.h>

#include "common/clock.h"
#include "overlay/need.h"
#include "services/usage/launchers.h"
#include "services/usage/messages.h"
#include "services/usage/usage.h"

// The gap between two messages is this share of the time so far, so their number grows with its logarithm.
static const double GAP_SHARE = 1.0 / 32;
static const double LEAST_GAP_S = 0.5;
static const double MOST_MESSAGES_A_SECOND = 1000; // from all nodes together

typedef struct account {
    uint32_t run;
    meter_span_t *span;
    double due_s;
    bool is_resting;
    LIST_ENTRY(account) entry;
} account_t;

typedef struct {
    node_t *node;
    metering_t *metering;
    uint32_t ranks;
    LIST_HEAD(, account) accounts;
} usage_node_t;

static void tell(usage_node_t *usage, account_t *account, bool is_last)
{
    wire_measured_t measured = meter_read(account->span);
    wire_writer_t bytes = {0};
    wire_put_measured(&bytes, &measured);
    need_room(!bytes.failed);
    node_send(usage->node, MSG(usage_figures, account->run, is_last, usage->ranks, bytes_of(&bytes)));
    wire_writer_free(&bytes);
    double least_s = fmax(LEAST_GAP_S, node_step(usage->node)->nodes / MOST_MESSAGES_A_SECOND);
    account->due_s = clock_now_s() + fmax(least_s, GAP_SHARE * measured.length_s);
}

static void on_sample(void *owner)
{
    usage_node_t *usage = owner;
    uint32_t ranks = launchers_count_ranks(node_launch(usage->node)->first_pid);
    bool has_more_ranks = ranks > usage->ranks;
    if (has_more_ranks)
        usage->ranks = ranks;
    for (account_t *account = LIST_FIRST(&usage->accounts); account; account = LIST_NEXT(account, entry))
        if (has_more_ranks || account->due_s <= clock_now_s())
            tell(usage, account, false);
}

static void review_metering(const usage_node_t *usage)
{
    const account_t *account = LIST_FIRST(&usage->accounts);
    while (account && account->is_resting)
        account = LIST_NEXT(account, entry);
    metering_run(usage->metering, account);
}

static account_t *find_account(const usage_node_t *usage, uint32_t run)
{
    account_t *account = LIST_FIRST(&usage->accounts);
    while (account && account->run != run)
        account = LIST_NEXT(account, entry);
    return account;
}

static account_t *open_account(usage_node_t *usage, uint32_t run, meter_span_t *span)
{
    account_t *account = NEW(account_t, .run = run, .span = span, .due_s = clock_now_s() + LEAST_GAP_S);
    LIST_INSERT_HEAD(&usage->accounts, account, entry);
    metering_run(usage->metering, true);
    return account;
}

static void close_account(usage_node_t *usage, account_t *account)
{
    tell(usage, account, true);
    if (account->run)
        meter_end(account->span);
    LIST_REMOVE(account, entry);
    free(account);
}

static bool take_begin(void *owner, sender_t sender, const void *begin)
{
    usage_node_t *usage = owner;
    if (usage->metering)
        open_account(usage, ((const usage_begin_t *)begin)->run,
                     meter_begin(metering_meter(usage->metering)));
    return true;
}

static bool take_end(void *owner, sender_t sender, const void *end)
{
    usage_node_t *usage = owner;
    account_t *account = find_account(usage, ((const usage_end_t *)end)->run);
    if (!account)
        return true;
    account->is_resting = true;
    review_metering(usage);
    close_account(usage, account);
    return true;
}

static bool take_rest(void *usage, sender_t sender, const void *fields)
{
    const usage_rest_t *rest = fields;
    account_t *account = find_account(usage, rest->run);
    if (!account)
        return true;
    if ((account->is_resting = rest->is_resting))
        tell(usage, account, false);
    review_metering(usage);
    return true;
}

static void close_all(void *owner)
{
    usage_node_t *usage = owner;
    if (usage->metering)
        metering_run(usage->metering, false);
    for (account_t *account = LIST_FIRST(&usage->accounts), *next; account; account = next) {
        next = LIST_NEXT(account, entry);
        close_account(usage, account);
    }
}

static void on_root_loss(void *usage, const char *reason)
{
    close_all(usage);
}

metering_t *usage_serve_node(node_t *node)
{
    static const route_t from_root[] = {
        {&usage_begin_type, take_begin}, {&usage_end_type, take_end}, {&usage_rest_type, take_rest}, {0}};
    static const node_service_t service = {from_root, .on_leave = close_all, .on_root_loss = on_root_loss};
    usage_node_t *usage = NEW(usage_node_t, .node = node);
    node_add_service(node, &service, usage);
    if (node_launch(node)->subject.parent) {
        usage->metering = metering_open(node_reactor(node), node_launch(node), on_sample, usage);
        tell(usage, open_account(usage, 0, meter_whole(metering_meter(usage->metering))), false);
    }
    return usage->metering;
}
