// SPDX-License-Identifier: GPL-2.0-or-later
// The lender's end of a loan. Its brokers serve nothing else, and end with the loan.
#include <math.h>
#include <sys/queue.h>

#include "common/clock.h"
#include "overlay/dial.h"
#include "overlay/need.h"
#include "overlay/silence.h"
#include "services/loans/borrower.h"
#include "services/loans/loans.h"
#include "services/loans/messages.h"
#include "services/loans/terms.h"

typedef enum {
    LENDER_UNASKED,
    LENDER_WAITING, // for its workers
    LENDER_DIALING,
    LENDER_LENDING,
    LENDER_ENDED,
} lender_state_t;

// The root uses a client's id again, while the borrower may still be sending to the last that had it.
typedef struct client {
    uint32_t id, number;
    LIST_ENTRY(client) entry;
} client_t;

typedef struct {
    root_t *root;
    workers_t *workers;
    executors_t *executors;
    lender_state_t state;
    uint32_t joiner; // the client that has asked
    parcel_t *request;
    loan_lend_t asked; // it lies in the request
    step_t borrower;
    double end_s;
    link_t *link;
    watch_t *tick, *expiry;
    unsigned silent_ticks;
    LIST_HEAD(, client) clients;
    uint32_t last_number;
} lender_t;

// The workers end their commands when they are dismissed. The borrower hangs up when it has been told.
static void end(lender_t *lender, loan_outcome_t outcome, const char *why)
{
    if (lender->state == LENDER_ENDED)
        return;
    bool has_workers = lender->state != LENDER_WAITING;
    lender->state = LENDER_ENDED;
    watch_stop(lender->tick);
    watch_stop(lender->expiry);
    link_send(lender->link, MSG(loan_end, outcome, why));
    root_send_client(lender->root, lender->joiner, MSG(loan_end, outcome, why));
    while (!LIST_EMPTY(&lender->clients))
        root_drop_client(lender->root, LIST_FIRST(&lender->clients)->id);
    workers_dismiss(lender->workers);
    if (has_workers)
        executors_release(lender->executors, false);
}

static client_t *find_client(const lender_t *lender, bool by_number, uint32_t key)
{
    client_t *client = LIST_FIRST(&lender->clients);
    while (client && (by_number ? client->number : client->id) != key)
        client = LIST_NEXT(client, entry);
    return client;
}

static bool take_frame(void *owner, sender_t sender, const void *fields)
{
    lender_t *lender = owner;
    const loan_frame_t *carrier = fields;
    const client_t *client = carrier->is_clients ? find_client(lender, true, carrier->id) : NULL;
    if (!carrier->is_clients && carrier->id >= root_step(lender->root)->nodes)
        return false;
    if (client)
        root_send_client(lender->root, client->id, LOAN_CONTENT(carrier));
    else if (!carrier->is_clients && lender->state == LENDER_LENDING)
        root_send(lender->root, carrier->id, LOAN_CONTENT(carrier));
    return true;
}

static bool take_lease(void *owner, sender_t sender, const void *lease)
{
    lender_t *lender = owner;
    link_send(lender->link, MSG(loan_lease));
    root_flood(lender->root, MSG(loan_lease));
    return true;
}

static bool take_hang_up(void *owner, sender_t sender, const void *fields)
{
    lender_t *lender = owner;
    const client_t *client = find_client(lender, true, ((const loan_hang_up_t *)fields)->client);
    if (client)
        root_drop_client(lender->root, client->id);
    return true;
}

static bool take_end(void *lender, sender_t sender, const void *fields)
{
    const loan_end_t *told = fields;
    end(lender, told->outcome, told->why);
    return true;
}

static void on_close(void *owner, link_t *link, const char *why)
{
    lender_t *lender = owner;
    lender->link = NULL;
    end(lender, LOAN_BROKEN, why);
}

static void on_tick(void *owner)
{
    lender_t *lender = owner;
    watch_after(lender->tick, lender->asked.terms.silence_s / SILENCE_TICKS);
    lender->silent_ticks = link_take_news(lender->link) ? 0 : lender->silent_ticks + 1;
    if (lender->silent_ticks >= SILENCE_TICKS)
        end(lender, LOAN_BROKEN, "the other job has stopped answering");
}

static void on_expiry(void *lender)
{
    end(lender, LOAN_EXPIRED, "this job is near its time limit");
}

static void on_dialed(void *owner, link_t *link, const char *error)
{
    static const route_t routes[] = {{&loan_frame_type, take_frame},
                                     {&loan_lease_type, take_lease},
                                     {&loan_hang_up_type, take_hang_up},
                                     {&loan_end_type, take_end},
                                     DIAL_GUESTS_ROUTE,
                                     {0}};
    static const link_handler_t handler = {WIRE_BODY_BYTES, routes, .on_close = on_close};
    lender_t *lender = owner;
    if (!link || lender->state == LENDER_ENDED) {
        link_close(link);
        end(lender, LOAN_UNREACHABLE, error);
        return;
    }
    lender->state = LENDER_LENDING;
    link_hand_over(lender->link = link, &handler, lender);
    const step_t *step = root_step(lender->root);
    loan_open_t open = {step->job, step->nodes, lender->end_s - clock_now_s(), lender->asked.first_wait_s,
                        lender->asked.next_wait_s};
    link_send(link, (message_t){&loan_open_type, &open});
    root_send_client(lender->root, lender->joiner, (message_t){&loan_open_type, &open});
    root_flood(lender->root, MSG(loan_probe, lender->asked.terms.scale));
    on_tick(lender);
}

static void on_ready(void *owner)
{
    lender_t *lender = owner;
    if (lender->state != LENDER_WAITING || !executors_take(lender->executors))
        return;
    lender->state = LENDER_DIALING;
    dial(root_reactor(lender->root), lender->asked.terms.endpoint, &lender->borrower, (dial_limit_t){0},
         on_dialed, lender);
}

static bool take_lend(void *owner, sender_t sender, const void *fields)
{
    lender_t *lender = owner;
    const loan_lend_t *lend = fields;
    if (lender->state != LENDER_UNASKED || workers_are_closed(lender->workers) ||
        !(lend->terms.silence_s > 0) || isnan(lend->left_s) ||
        (lend->terms.secret.size && lend->terms.secret.size != WIRE_SECRET_BYTES))
        return false;
    lender->state = LENDER_WAITING;
    lender->joiner = sender.id;
    lender->request = parcel_of_message((message_t){&loan_lend_type, lend});
    frame_t frame = parcel_frame(lender->request);
    message_get(&frame, &loan_lend_type, &lender->asked);
    const loan_terms_t *terms = &lender->asked.terms;
    lender->borrower = (step_t){terms->job, terms->step, .secret = terms->secret,
                                .munge_socket = root_step(lender->root)->munge_socket};
    lender->end_s = clock_now_s() + lend->left_s;
    watch_after(lender->expiry, lend->left_s);
    on_ready(lender);
    return true;
}

static void put_offer(wire_writer_t *offer, const capacity_node_t *has)
{
    wire_writer_t shares = {0};
    for (uint32_t task = 0; has->shares && task < has->tasks; task++)
        message_put(&shares, MSG(executor_share, has->shares[task].gpus, has->shares[task].reach));
    message_put(offer, MSG(executor_offer, has->cpus, has->threads, has->task_cpus,
                           (uint64_t)has->mem_mib << 20, has->gpus, bytes_of(&shares)));
    need_room(!shares.failed && !offer->failed);
    wire_writer_free(&shares);
}

static void lend_node(lender_t *lender, uint32_t id, double speed)
{
    const executor_t *executor = executors_node(lender->executors, id);
    if (executor->state != EXECUTOR_OPEN)
        return;
    wire_writer_t offer = {0};
    put_offer(&offer, &executor->has);
    link_send(lender->link, MSG(loan_node, id, executor->name, speed, executor->has.tasks,
                                executor->quota_cpus, executor->is_needed, bytes_of(&offer)));
    wire_writer_free(&offer);
    for (uint32_t task = 0; task < executor->has.tasks; task++)
        if (!executors_have_task(lender->executors, id, task))
            link_send(lender->link, MSG(loan_loss, id, task, .text = "a worker has ended before the loan"));
}

static void pass_on(const lender_t *lender, bool is_clients, uint32_t id, const frame_t *frame)
{
    loan_frame_t carrier = loan_wrap(is_clients, id, frame);
    if (lender->state == LENDER_LENDING)
        link_send(lender->link, (message_t){&loan_frame_type, &carrier});
}

static bool diverts_node(void *owner, uint32_t id, const frame_t *frame)
{
    lender_t *lender = owner;
    if (lender->state < LENDER_LENDING)
        return false;
    loan_figures_t figures;
    if (message_get(frame, &loan_figures_type, &figures)) {
        if (lender->state == LENDER_LENDING)
            lend_node(lender, id, figures.speed);
        return true;
    }
    bool is_executors = frame->type == run_replies_type.code || frame->type == run_leftovers_type.code ||
                        frame->type == executor_loss_type.code;
    if (is_executors)
        pass_on(lender, false, id, frame);
    return is_executors;
}

// Every other client is a command of the borrower's. Once the loan has ended, that is being killed.
static bool diverts_client(void *owner, uint32_t id, const frame_t *frame)
{
    lender_t *lender = owner;
    if (lender->state < LENDER_LENDING || id == lender->joiner)
        return false;
    client_t *client = find_client(lender, false, id);
    if (!client) {
        client = NEW(client_t, .id = id, .number = ++lender->last_number);
        LIST_INSERT_HEAD(&lender->clients, client, entry);
        pass_on(lender, true, client->number, &(frame_t){client_attach_type.code, wire_reader("", 0)});
    }
    pass_on(lender, true, client->number, frame);
    return true;
}

static void on_client_close(void *owner, uint32_t id)
{
    lender_t *lender = owner;
    client_t *client = find_client(lender, false, id);
    if (client) {
        link_send(lender->link, MSG(loan_hang_up, client->number));
        LIST_REMOVE(client, entry);
        free(client);
    } else if (lender->state != LENDER_UNASKED && id == lender->joiner) {
        lender->joiner = UINT32_MAX;
        end(lender, LOAN_BROKEN, "sdwm join has ended");
    }
}

static void on_failure(void *lender, const char *reason)
{
    if (((lender_t *)lender)->state != LENDER_UNASKED)
        end(lender, LOAN_BROKEN, reason);
}

static void on_loss(void *owner, const workers_loss_t *loss)
{
    lender_t *lender = owner;
    if (lender->state != LENDER_LENDING)
        return;
    link_send(lender->link,
              MSG(loan_loss, loss->node, loss->task, loss->is_of_node, loss->signal, loss->text));
    if (workers_count(lender->workers) == 0)
        end(lender, LOAN_BROKEN, "all its workers have ended");
}

static void on_owner(void *owner, uint32_t id)
{
    lender_t *lender = owner;
    if (lender->state == LENDER_LENDING)
        link_send(lender->link, MSG(loan_owner, id, executors_node(lender->executors, id)->is_needed));
}

static bool is_waiting(const void *lender)
{
    return ((const lender_t *)lender)->state == LENDER_WAITING;
}

void loans_serve_root(root_t *root, workers_t *workers, executors_t *executors, owners_t *owners)
{
    static const route_t from_clients[] = {{&loan_lend_type, take_lend}, {0}};
    static const root_service_t service = {.from_clients = from_clients,
                                           .diverts_node = diverts_node,
                                           .diverts_client = diverts_client,
                                           .on_client_close = on_client_close};
    static const workers_user_t user = {on_ready, on_failure, on_loss, .is_waiting = is_waiting};
    lender_t *lender = NEW(lender_t, root, workers, .executors = executors);
    lender->tick = watch_timer(root_reactor(root), on_tick, lender);
    lender->expiry = watch_timer(root_reactor(root), on_expiry, lender);
    workers_add_user(workers, &user, lender);
    root_add_service(root, &service, lender);
    owners_listen(owners, on_owner, lender);
    terms_serve(root);
    borrower_serve(root, workers, executors);
}
