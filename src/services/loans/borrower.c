// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/loans/borrower.h"

#include <math.h>
#include <sys/queue.h>

#include "common/clock.h"
#include "overlay/need.h"
#include "overlay/silence.h"
#include "services/loans/messages.h"

enum {
    MOST_NODES = 1 << 16, // of one lender
    LEASING_TICKS = 2,    // of silence, after which the lender gets no more leases
};

typedef struct {
    root_t *root;
    workers_t *workers;
    executors_t *executors;
} borrower_t;

typedef struct loan loan_t;

typedef struct {
    loan_t *loan;
    uint32_t id; // the executors'; EXECUTORS_NO_NODE until it has come
    double added_s;
    bool is_gone; // as a whole. One that has lost only its tasks may still have forked workers.
} lent_node_t;

typedef struct lent_client {
    loan_t *loan;
    uint32_t number, id; // the lender's, and this root's
    LIST_ENTRY(lent_client) entry;
} lent_client_t;

struct loan {
    borrower_t *borrower;
    link_t *link;
    watch_t *tick;
    unsigned silent_ticks;
    loan_open_t terms;
    double opened_s;
    lent_node_t *nodes;
    LIST_HEAD(, lent_client) clients;
    bool has_worked;
    bool is_over; // and the link only waits for the lender to hang up
};

// NULL unless the executors still count on it.
static const executor_t *executor_of(const loan_t *loan, uint32_t node)
{
    if (node >= loan->terms.nodes || loan->nodes[node].id == EXECUTORS_NO_NODE || loan->nodes[node].is_gone)
        return NULL;
    return executors_node(loan->borrower->executors, loan->nodes[node].id);
}

static void drop_client(lent_client_t *client)
{
    LIST_REMOVE(client, entry);
    root_drop_client(client->loan->borrower->root, client->id);
    free(client);
}

// All nodes are closed first, so that what one loses does not go to the next.
static void give_up_nodes(loan_t *loan, const char *why)
{
    executors_t *executors = loan->borrower->executors;
    loan->is_over = true;
    for (uint32_t node = 0; node < loan->terms.nodes; node++)
        if (executor_of(loan, node))
            executors_set_draining(executors, loan->nodes[node].id, true);
    for (uint32_t node = 0; node < loan->terms.nodes; node++) {
        const executor_t *executor = executor_of(loan, node);
        if (!executor)
            continue;
        loan->nodes[node].is_gone = true;
        char text[WIRE_TEXT_BYTES];
        snprintf(text, sizeof text, "job %u no longer lends %s (%s)", loan->terms.job, executor->name, why);
        if (executor->commands == 0)
            executors_remove_node(executors, loan->nodes[node].id);
        else
            executors_note_loss(
                executors,
                &(executors_loss_t){.node = loan->nodes[node].id, .is_of_node = true, .text = text});
    }
    for (uint32_t node = 0; node < loan->terms.nodes; node++)
        if (loan->nodes[node].id != EXECUTORS_NO_NODE)
            executors_note_owner(executors, loan->nodes[node].id, false);
    for (lent_client_t *client = LIST_FIRST(&loan->clients), *next; client; client = next) {
        next = LIST_NEXT(client, entry);
        drop_client(client);
    }
}

static void on_close(void *owner, link_t *link, const char *why)
{
    loan_t *loan = owner;
    loan->link = NULL;
    give_up_nodes(loan, why);
    watch_free(loan->tick);
    free(loan->nodes);
    free(loan);
}

static void hang_up(loan_t *loan, const char *why)
{
    link_close(loan->link);
    on_close(loan, NULL, why);
}

static void send_to_node(void *owner, const frame_t *frame)
{
    const lent_node_t *node = owner;
    loan_frame_t carrier = loan_wrap(false, node - node->loan->nodes, frame);
    link_send(node->loan->link, (message_t){&loan_frame_type, &carrier});
}

static void send_to_client(void *owner, const frame_t *frame)
{
    const lent_client_t *client = owner;
    loan_frame_t carrier = loan_wrap(true, client->number, frame);
    link_send(client->loan->link, (message_t){&loan_frame_type, &carrier});
}

static bool take_node(void *owner, sender_t sender, const void *fields)
{
    loan_t *loan = owner;
    const loan_node_t *told = fields;
    if (told->node >= loan->terms.nodes || loan->nodes[told->node].id != EXECUTORS_NO_NODE)
        return false;
    if (loan->is_over)
        return true;
    lent_node_t *node = &loan->nodes[told->node];
    executors_lent_t lent = {.name = told->name,
                             .speed = told->speed,
                             .end_s = loan->opened_s + loan->terms.left_s,
                             .tasks = told->tasks,
                             .quota_cpus = told->quota_cpus,
                             .is_needed = told->is_needed,
                             .send = send_to_node,
                             .lender = node};
    wire_reader_t offer = bytes_reader(told->offer);
    if (message_next(&offer, &executor_offer_type, &lent.offer))
        node->id = executors_add_node(loan->borrower->executors, &lent);
    node->added_s = clock_now_s();
    return node->id != EXECUTORS_NO_NODE;
}

static lent_client_t *find_client(const loan_t *loan, uint32_t number)
{
    lent_client_t *client = LIST_FIRST(&loan->clients);
    while (client && client->number != number)
        client = LIST_NEXT(client, entry);
    return client;
}

// A client's fault is not its lender's.
static void take_from_client(loan_t *loan, uint32_t number, const frame_t *frame)
{
    root_t *root = loan->borrower->root;
    lent_client_t *client = find_client(loan, number);
    if (!client && frame->type == client_attach_type.code) {
        client = NEW(lent_client_t, .loan = loan, .number = number);
        client->id = root_add_client(root, send_to_client, client);
        LIST_INSERT_HEAD(&loan->clients, client, entry);
    } else if (client && !root_take_from_client(root, client->id, frame)) {
        link_send(loan->link, MSG(loan_hang_up, number));
        drop_client(client);
    }
}

static bool take_frame(void *owner, sender_t sender, const void *fields)
{
    loan_t *loan = owner;
    const loan_frame_t *carrier = fields;
    frame_t frame = {carrier->type, bytes_reader(carrier->body)};
    if (carrier->is_clients && !loan->is_over)
        take_from_client(loan, carrier->id, &frame);
    else if (!carrier->is_clients && executor_of(loan, carrier->id))
        return executors_take_from_lent(loan->borrower->executors, loan->nodes[carrier->id].id, &frame);
    return true;
}

static bool take_loss(void *owner, sender_t sender, const void *fields)
{
    loan_t *loan = owner;
    const loan_loss_t *loss = fields;
    const executor_t *executor = executor_of(loan, loss->node);
    if (executor && !loss->is_of_node && loss->task >= executor->has.tasks)
        return false;
    if (!executor)
        return true;
    loan->nodes[loss->node].is_gone = loss->is_of_node;
    executors_note_loss(loan->borrower->executors,
                        &(executors_loss_t){loan->nodes[loss->node].id, loss->task, loss->is_of_node,
                                            loss->signal, loss->text});
    return true;
}

static bool take_owner(void *owner, sender_t sender, const void *fields)
{
    const loan_t *loan = owner;
    const loan_owner_t *news = fields;
    if (executor_of(loan, news->node))
        executors_note_owner(loan->borrower->executors, loan->nodes[news->node].id, news->is_needed);
    return true;
}

static bool take_hang_up(void *loan, sender_t sender, const void *fields)
{
    lent_client_t *client = find_client(loan, ((const loan_hang_up_t *)fields)->client);
    if (client)
        drop_client(client);
    return true;
}

static bool take_end(void *loan, sender_t sender, const void *end)
{
    hang_up(loan, ((const loan_end_t *)end)->why);
    return true;
}

// When the last command left its nodes, or they came; INFINITY while they have any.
static double idle_since_s(loan_t *loan)
{
    double since_s = loan->opened_s;
    for (uint32_t node = 0; node < loan->terms.nodes; node++) {
        const executor_t *executor = executor_of(loan, node);
        if (!executor)
            continue;
        loan->has_worked |= executor->commands > 0 || executor->idle_since_s > loan->nodes[node].added_s;
        since_s = fmax(since_s, executor->commands > 0 ? INFINITY : executor->idle_since_s);
    }
    return since_s;
}

static void on_tick(void *owner)
{
    loan_t *loan = owner;
    loan->silent_ticks = link_take_news(loan->link) ? 0 : loan->silent_ticks + 1;
    if (loan->silent_ticks >= SILENCE_TICKS) {
        hang_up(loan, "it has stopped answering");
        return;
    }
    watch_after(loan->tick, root_silence_s(loan->borrower->root) / SILENCE_TICKS);
    if (loan->is_over)
        return;
    double idle_s = clock_now_s() - idle_since_s(loan);
    if (idle_s >= (loan->has_worked ? loan->terms.next_wait_s : loan->terms.first_wait_s)) {
        give_up_nodes(loan, "");
        link_send(loan->link, MSG(loan_end, loan->has_worked ? LOAN_DONE : LOAN_UNUSED, ""));
    } else if (loan->silent_ticks < LEASING_TICKS) {
        link_send(loan->link, MSG(loan_lease));
    }
}

static bool take_open(void *owner, sender_t sender, const void *fields)
{
    static const route_t routes[] = {{&loan_frame_type, take_frame}, {&loan_lease_type, route_ignore},
                                     {&loan_node_type, take_node},   {&loan_loss_type, take_loss},
                                     {&loan_owner_type, take_owner}, {&loan_hang_up_type, take_hang_up},
                                     {&loan_end_type, take_end},     {0}};
    static const link_handler_t handler = {WIRE_BODY_BYTES, routes, .on_close = on_close};
    borrower_t *borrower = owner;
    const loan_open_t *terms = fields;
    if (!workers_are_for_job(borrower->workers) || workers_are_closed(borrower->workers) ||
        terms->nodes == 0 || terms->nodes > MOST_NODES ||
        !(terms->left_s > 0 && terms->first_wait_s >= 0 && terms->next_wait_s >= 0))
        return false;
    loan_t *loan = NEW(loan_t, borrower, sender.link, .terms = *terms, .opened_s = clock_now_s(),
                       .nodes = need(calloc(terms->nodes, sizeof(lent_node_t))));
    for (uint32_t node = 0; node < terms->nodes; node++)
        loan->nodes[node] = (lent_node_t){.loan = loan, .id = EXECUTORS_NO_NODE};
    link_hand_over(sender.link, &handler, loan);
    link_send(sender.link, MSG(loan_lease));
    loan->tick = watch_timer(root_reactor(borrower->root), on_tick, loan);
    watch_after(loan->tick, root_silence_s(borrower->root) / SILENCE_TICKS);
    return true;
}

void borrower_serve(root_t *root, workers_t *workers, executors_t *executors)
{
    static const route_t from_guests[] = {{&loan_open_type, take_open}, {0}};
    static const root_service_t service = {.from_guests = from_guests};
    root_add_service(root, &service, NEW(borrower_t, root, workers, executors));
}
