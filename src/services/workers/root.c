// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>

#include "common/process.h"
#include "overlay/need.h"
#include "overlay/socket.h"
#include "services/workers/messages.h"
#include "services/workers/workers.h"

enum {
    MOST_USERS = 12
};

typedef enum {
    WORKER_ABSENT,
    WORKER_WAITING,
    WORKER_DEAD, // since it began to wait; its task's exit may never be told
    WORKER_ENROLLED,
} worker_state_t;

typedef struct {
    worker_state_t state;
    uint32_t rank, serial;
} worker_t;

typedef struct {
    worker_t *workers; // by task; NULL until one attaches
    uint32_t out;      // tasks that will never attach
    bool is_released;
} workers_node_t;

typedef struct {
    const workers_user_t *functions;
    void *user;
} user_t;

struct workers {
    root_t *root;
    user_t users[MOST_USERS + 1];
    workers_node_t *nodes;
    uint32_t counts[WORKER_ENROLLED + 1], out;
    workers_lifetime_t lifetime;
    bool has_lifetime, is_ready, is_closed, has_failed;
    bool is_damaged;      // a new set would do better
    bool has_lost_rank_0; // and so the client of a step's workers
    uint32_t uses, keepers;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the second argument is a name
#define TELL_USERS(workers, event, ...)                                                                      \
    for (const user_t *each = (workers)->users; each->functions; each++)                                     \
        if (each->functions->event)                                                                          \
    each->functions->event(each->user, ##__VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

static const node_facts_t *facts_of(const workers_t *workers, uint32_t id)
{
    return &root_member(workers->root, id)->facts;
}

static worker_t *find(const workers_t *workers, uint32_t id, uint32_t task)
{
    return workers->nodes[id].workers && task < facts_of(workers, id)->tasks
               ? &workers->nodes[id].workers[task]
               : NULL;
}

static void set_state(workers_t *workers, worker_t *worker, worker_state_t state)
{
    workers->counts[worker->state]--;
    workers->counts[worker->state = state]++;
}

// Those that live and become absent are dismissed.
static void move_all(workers_t *workers, worker_state_t from, worker_state_t to, bool has_failed)
{
    for (uint32_t id = 0; workers->counts[from] > 0 && id < root_step(workers->root)->nodes; id++) {
        worker_t *worker;
        for (uint32_t task = 0; (worker = find(workers, id, task)); task++) {
            if (worker->state != from)
                continue;
            set_state(workers, worker, to);
            if (to == WORKER_ABSENT && from != WORKER_DEAD)
                root_send(workers->root, id, MSG(worker_dismiss, task, has_failed, worker->serial));
        }
    }
}

static void close_for_good(workers_t *workers, bool has_failed)
{
    workers->is_closed = true;
    workers->is_ready = false;
    workers->has_failed |= has_failed;
    root_stop_listening(workers->root);
    move_all(workers, WORKER_ENROLLED, WORKER_ABSENT, has_failed);
    move_all(workers, WORKER_WAITING, WORKER_ABSENT, has_failed);
}

static bool has_waiting_client(const workers_t *workers)
{
    for (const user_t *each = workers->users; each->functions; each++)
        if (each->functions->is_waiting && each->functions->is_waiting(each->user))
            return true;
    return false;
}

// A client tells the user, if there is one.
static void on_trouble(void *owner, const char *reason)
{
    workers_t *workers = owner;
    if (workers->is_closed || workers->uses > 0)
        return;
    if (!has_waiting_client(workers))
        fprintf(stderr, "dwm: error: %s\n", reason);
    TELL_USERS(workers, on_failure, reason);
    close_for_good(workers, true);
}

static bool all_have_come(const workers_t *workers)
{
    const step_t *step = root_step(workers->root);
    return workers->counts[WORKER_WAITING] + workers->counts[WORKER_DEAD] + workers->out >= step->ranks &&
           root_joined(workers->root) == step->nodes;
}

static void review(workers_t *workers)
{
    if (workers->uses > 0 || !workers->has_lifetime)
        return;
    if (workers->is_closed || (workers->lifetime == WORKERS_FOR_STEP && workers->has_lost_rank_0)) {
        close_for_good(workers,
                       workers->has_failed || (!workers->is_closed &&
                                               workers_count(workers) + workers->counts[WORKER_WAITING] > 0));
    } else if (workers->is_ready) {
        if (workers->lifetime == WORKERS_FOR_JOB &&
            ((workers->is_damaged && workers->keepers == 0) || workers_count(workers) == 0))
            close_for_good(workers, false);
    } else if (all_have_come(workers)) {
        // A step's tasks end so after their last run. Other workers have a client that may be on its way.
        if (workers->counts[WORKER_WAITING] == 0 &&
            (workers->lifetime != WORKERS_FOR_STEP || has_waiting_client(workers)))
            on_trouble(workers, "all workers ended while they were starting");
        workers->is_ready = workers->counts[WORKER_WAITING] > 0;
        move_all(workers, WORKER_WAITING, WORKER_ENROLLED, false);
        move_all(workers, WORKER_DEAD, WORKER_ABSENT, false);
        if (workers->is_ready)
            TELL_USERS(workers, on_ready);
    }
}

static bool ring(const char *bell)
{
    int rung = socket_connect_locally(bell);
    if (rung >= 0)
        socket_close(rung);
    return rung >= 0;
}

// Whoever has started the workers waits for this. If it has gone, another may be starting a set of its own.
// It gives up the bell as soon as it finds the root listening, so only a ring before that tells.
static void open_to_clients(workers_t *workers, const char *name)
{
    char bell[WIRE_TEXT_BYTES];
    snprintf(bell, sizeof bell, "%s" WORKERS_BELL_SUFFIX, name);
    int error = ring(bell) ? 0 : errno;
    if (!root_listen(workers->root, name))
        error = errno;
    if (!error)
        ring(bell);
    else if (error == ECONNREFUSED && root_launch(workers->root)->starter == LAUNCH_BY_TASK)
        on_trouble(
            workers,
            "cannot reach sdwm; without DWM's plugin, start it on the job's first node, as sbatch does");
    else
        on_trouble(workers,
                   error == EADDRINUSE ? "other brokers serve this job already" : "cannot reach sdwm");
}

static bool take_attach(void *owner, sender_t sender, const void *fields)
{
    workers_t *workers = owner;
    const worker_attach_t *attach = fields;
    workers_node_t *node = &workers->nodes[sender.id];
    if (!node->workers)
        node->workers = need(calloc(facts_of(workers, sender.id)->tasks, sizeof *node->workers));
    worker_t *worker = find(workers, sender.id, attach->task);
    if (!worker || worker->state == WORKER_WAITING || worker->state == WORKER_ENROLLED ||
        attach->lifetime > WORKERS_FOR_JOB)
        return false;
    set_state(workers, worker, WORKER_WAITING);
    worker->rank = attach->rank;
    worker->serial = attach->serial;
    if (!workers->has_lifetime) {
        workers->has_lifetime = true;
        workers->lifetime = attach->lifetime;
        if (workers->lifetime == WORKERS_FOR_JOB)
            process_lift_limits();
        if (*attach->name)
            open_to_clients(workers, attach->name);
    }
    review(workers);
    return true;
}

static bool take_gone(void *owner, sender_t sender, const void *fields)
{
    workers_t *workers = owner;
    const worker_gone_t *gone = fields;
    worker_t *worker = find(workers, sender.id, gone->task);
    if (!worker)
        return false;
    bool was_enrolled = worker->state == WORKER_ENROLLED;
    set_state(workers, worker, worker->state == WORKER_WAITING ? WORKER_DEAD : WORKER_ABSENT);
    workers->is_damaged |= !workers->nodes[sender.id].is_released;
    char text[WIRE_TEXT_BYTES];
    snprintf(text, sizeof text, "rank %u on %s died", worker->rank, facts_of(workers, sender.id)->name);
    workers_loss_t loss = {sender.id, gone->task, gone->signal, .text = text};
    if (was_enrolled)
        TELL_USERS(workers, on_loss, &loss);
    review(workers);
    return true;
}

static void count_out(workers_t *workers, uint32_t id, uint32_t tasks)
{
    workers_node_t *node = &workers->nodes[id];
    uint32_t left = facts_of(workers, id)->tasks - node->out, more = tasks < left ? tasks : left;
    node->out += more;
    workers->out += more;
}

static bool take_exit(void *owner, sender_t sender, const void *exit)
{
    workers_t *workers = owner;
    uint32_t rank = ((const worker_exit_t *)exit)->rank;
    worker_t *worker;
    for (uint32_t task = 0; workers->counts[WORKER_DEAD] > 0 && (worker = find(workers, sender.id, task));
         task++)
        if (worker->state == WORKER_DEAD && worker->rank == rank)
            set_state(workers, worker, WORKER_ABSENT);
    count_out(workers, sender.id, 1);
    workers->has_lost_rank_0 |= rank == 0;
    review(workers);
    return true;
}

// A node that has fallen silent may be down, and a new step would then wait for it.
static void on_loss(void *owner, uint32_t id, const char *why, bool is_silent)
{
    workers_t *workers = owner;
    bool had_enrolled = false;
    worker_t *worker;
    for (uint32_t task = 0; (worker = find(workers, id, task)); task++) {
        had_enrolled |= worker->state == WORKER_ENROLLED;
        set_state(workers, worker, WORKER_ABSENT);
    }
    count_out(workers, id, UINT32_MAX);
    workers->is_damaged |= !is_silent && !workers->nodes[id].is_released;
    workers->has_lost_rank_0 |= facts_of(workers, id)->first_rank == 0;
    char text[WIRE_TEXT_BYTES];
    snprintf(text, sizeof text, "lost the broker on %s (%s)", facts_of(workers, id)->name, why);
    workers_loss_t loss = {.node = id, .is_of_node = true, .text = text};
    if (had_enrolled)
        TELL_USERS(workers, on_loss, &loss);
    review(workers);
}

static void on_leave(void *workers, uint32_t id)
{
    on_loss(workers, id, "its tasks have ended", false);
}

static bool take_silence(void *owner, sender_t sender, const void *fields)
{
    workers_t *workers = owner;
    const worker_silence_t *silence = fields;
    const worker_t *worker = find(workers, sender.id, silence->task);
    if (!worker || worker->state != WORKER_ENROLLED)
        return worker;
    char text[WIRE_TEXT_BYTES];
    snprintf(text, sizeof text,
             silence->is_killed
                 ? "the worker of rank %u on %s has been stopped for %.3g s, so it is killed"
                 : "the worker of rank %u on %s has not answered for %.3g s; the run waits for it",
             worker->rank, facts_of(workers, sender.id)->name, silence->seconds);
    TELL_USERS(workers, on_silence, sender.id, silence->task, text);
    return true;
}

bool workers_take(workers_t *workers)
{
    if (!workers->is_ready || (workers->uses > 0 && workers->lifetime != WORKERS_FOR_JOB))
        return false;
    workers->uses++;
    return true;
}

// The tasks of a step may go on to run sdwm again.
void workers_release(workers_t *workers, bool has_failed)
{
    if (--workers->uses == 0 && workers->lifetime != WORKERS_FOR_JOB) {
        workers->is_ready = false;
        move_all(workers, WORKER_ENROLLED, WORKER_ABSENT, has_failed);
        workers->is_closed = workers->lifetime == WORKERS_FOR_CLIENT;
    }
    review(workers);
}

void workers_retire(workers_t *workers)
{
    workers->is_damaged = true;
    review(workers);
}

void workers_release_node(workers_t *workers, uint32_t id)
{
    workers->nodes[id].is_released = true;
    worker_t *worker;
    for (uint32_t task = 0; (worker = find(workers, id, task)); task++) {
        if (worker->state == WORKER_ENROLLED)
            root_send(workers->root, id, MSG(worker_dismiss, task, false, worker->serial));
        set_state(workers, worker, WORKER_ABSENT);
    }
}

void workers_dismiss(workers_t *workers)
{
    close_for_good(workers, false);
}

void workers_keep(workers_t *workers, bool is_kept)
{
    if (is_kept)
        workers->keepers++;
    else if (--workers->keepers == 0 && workers->is_ready)
        review(workers);
}

static bool wants_watch(const void *owner)
{
    const workers_t *workers = owner;
    return workers->uses > 0 || workers->counts[WORKER_WAITING] > 0 || has_waiting_client(workers);
}

static bool is_busy(const void *owner)
{
    const workers_t *workers = owner;
    return workers->counts[WORKER_WAITING] + workers->counts[WORKER_ENROLLED] > 0;
}

static bool on_end(void *workers)
{
    return ((workers_t *)workers)->has_failed;
}

workers_t *workers_create(root_t *root)
{
    static const route_t from_nodes[] = {{&worker_attach_type, take_attach},
                                         {&worker_gone_type, take_gone},
                                         {&worker_exit_type, take_exit},
                                         {&worker_silence_type, take_silence},
                                         {0}};
    static const root_service_t service = {from_nodes,
                                           .on_leave = on_leave,
                                           .on_loss = on_loss,
                                           .on_trouble = on_trouble,
                                           .wants_watch = wants_watch,
                                           .is_busy = is_busy,
                                           .on_end = on_end};
    workers_t *workers =
        NEW(workers_t, .root = root, .nodes = need(calloc(root_step(root)->nodes, sizeof(workers_node_t))));
    root_add_service(root, &service, workers);
    return workers;
}

void workers_add_user(workers_t *workers, const workers_user_t *functions, void *user)
{
    user_t *place = workers->users;
    while (place->functions)
        place++;
    need_room(place < workers->users + MOST_USERS);
    *place = (user_t){functions, user};
}

bool workers_are_for_step(const workers_t *workers)
{
    return workers->lifetime == WORKERS_FOR_STEP;
}

bool workers_are_for_job(const workers_t *workers)
{
    return workers->lifetime == WORKERS_FOR_JOB;
}

bool workers_are_closed(const workers_t *workers)
{
    return workers->is_closed;
}

bool workers_have(const workers_t *workers, uint32_t node, uint32_t task)
{
    const worker_t *worker = find(workers, node, task);
    return worker && worker->state == WORKER_ENROLLED;
}

uint32_t workers_count(const workers_t *workers)
{
    return workers->counts[WORKER_ENROLLED];
}
