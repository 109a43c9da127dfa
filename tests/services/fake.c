// SPDX-License-Identifier: GPL-2.0-or-later
// A step of stand-in brokers: how it is put together, what a test can do to it, and what lies outside it.
#include <errno.h>

#include "common/clock.h"
#include "fake_parts.h"
#include "overlay/dial.h"
#include "overlay/need.h"
#include "overlay/socket.h"
#include "report/load.h"
#include "wire/status.h"

enum {
    MOST_ROUNDS = 100000 // of deliveries at one moment, beyond which the services are taken to spin
};

static const char *const NAMES[FAKE_MOST_NODES] = {"n0", "n1", "n2", "n3", "n4", "n5", "n6", "n7"};
static const char ROOT_ENDPOINT[] = "root";

static fake_step_t step;
static services_t *services;

const fake_step_t *fake_step(void)
{
    return &step;
}

const services_t *fake_services(void)
{
    return services;
}

static bool tend_nodes(void)
{
    bool has_changed = false, root_watches = fake_root_wants_watch();
    for (uint32_t id = 0; id < step.nodes; id++)
        has_changed |= fake_node(id) && fake_node_tend(fake_node(id), root_watches);
    return has_changed;
}

void fake_settle(void)
{
    for (int rounds = 0; tend_nodes() || fake_links_deliver() || fake_time_fire(clock_now_s()); rounds++)
        assert_true(rounds < MOST_ROUNDS);
}

void fake_pass(double seconds)
{
    double until_s = clock_now_s() + seconds;
    fake_settle();
    while (fake_time_fire(until_s))
        fake_settle();
}

void fake_await_input(void)
{
    fake_time_poll();
    fake_settle();
}

static launch_t launch_of(uint32_t id)
{
    double speed = step.speeds[id] ? step.speeds[id] : 1;
    return (launch_t){
        .starter = step.starter,
        .step = {.job = FAKE_JOB,
                 .nodes = step.nodes,
                 .ranks = step.nodes * step.tasks,
                 .memory_mib = step.memory_mib,
                 .connections = step.connections},
        .policy = "",
        .report = step.report ? step.report : "none",
        .wireup = "",
        .destinations = {step.output ? step.output : "", ""},
        .has_labels = step.has_labels,
        .root = ROOT_ENDPOINT,
        .id = id,
        .node = {NAMES[id], step.tasks, id * step.tasks, speed, 0, speed, {id ? "" : "1:1", id ? "" : "1:2"}},
        .is_shared = step.is_shared,
    };
}

void fake_open(fake_step_t wanted)
{
    step = wanted;
    fake_outside = (fake_outside_t){0};
    fake_time_reset();
    fake_links_reset();
    launch_t launch = launch_of(0);
    fake_root_open(&step, &launch);
    services = NULL;
    if (!step.is_bare && step.halves != FAKE_NODES_ALONE)
        services = services_add_to_root(fake_root(), "program");
    for (uint32_t id = 0; id < step.nodes; id++) {
        launch = launch_of(id);
        fake_node_open(&step, &launch);
    }
    for (uint32_t id = 0; !step.joins_late && id < step.nodes; id++)
        fake_join(id);
}

void fake_join(uint32_t id)
{
    fake_root_admit(id, &node_launch(fake_node(id))->node, fake_roots_end(id));
    if (step.halves == FAKE_ROOT_ALONE)
        fake_root_set_endpoint(id, NAMES[id]);
    else if (!step.is_bare)
        services_add_to_node(fake_node(id));
    fake_settle();
}

void fake_leave(uint32_t id)
{
    node_reactor(fake_node(id))->is_dead = true;
    fake_root_part(id, MEMBER_LEFT, false);
    fake_settle();
}

void fake_lose(uint32_t id, bool is_silent)
{
    node_reactor(fake_node(id))->is_dead = true;
    fake_root_part(id, MEMBER_LOST, is_silent);
    fake_settle();
}

void fake_trouble(const char *reason)
{
    fake_root_trouble(reason);
    fake_settle();
}

link_t *fake_client(void)
{
    return fake_root_add_client();
}

link_t *fake_task(uint32_t id, uint32_t task)
{
    return fake_node_add_task(fake_node(id), task);
}

link_t *fake_caller(uint32_t id)
{
    return fake_node_add_caller(fake_node(id));
}

void fake_exit(uint32_t rank)
{
    node_note_exit(fake_node(rank / step.tasks), rank);
    fake_settle();
}

void fake_lose_root(uint32_t id, const char *reason)
{
    fake_node_lose_root(fake_node(id), reason);
    fake_settle();
}

void fake_say(link_t *link, message_t message)
{
    link_send(link, message);
    fake_settle();
}

void fake_hang_up(link_t *link)
{
    link_close(link);
    fake_settle();
}

// The copy goes through JSON, as a saved report does.
static void copy_report(void *loaded, const report_t *report)
{
    char *json = NULL;
    size_t size = 0;
    FILE *out = need(open_memstream(&json, &size));
    assert_true(report_print_json(report, out));
    assert_int_equal(fclose(out), 0);
    assert_true(report_load(loaded, json, size));
    free(json);
}

const report_t *fake_report(record_t *record)
{
    report_loaded_t *loaded = fake_keep(sizeof *loaded);
    record_report(record, copy_report, loaded);
    return &loaded->report;
}

const report_t *fake_end(bool *has_failed)
{
    *has_failed = fake_root_end();
    return fake_report(usage_step(services->usage));
}

typedef struct {
    reactor_t *reactor;
    int callee; // a node, or -1 for the root
    dial_done_f *done;
    void *owner;
    watch_t *timer;
} call_t;

static void connect_call(void *owner)
{
    call_t *call = owner;
    node_t *node = call->callee < 0 ? NULL : fake_node(call->callee);
    reactor_t *callee = node ? node_reactor(node) : root_reactor(fake_root());
    watch_free(call->timer);
    if (fake_outside.has_firewall || callee->is_dead) {
        call->done(call->owner, NULL, "Connection refused");
        return;
    }
    bool is_played = !node && step.halves == FAKE_NODES_ALONE;
    link_t *link = fake_link_pair(call->reactor, is_played ? NULL : callee);
    fake_outside.call = fake_link_peer(link);
    if (node)
        fake_node_take_guest(node, fake_outside.call);
    else if (!is_played)
        fake_root_take_guest(fake_outside.call);
    call->done(call->owner, link, NULL);
}

void dial(reactor_t *reactor, const char *endpoint, const step_t *of, dial_limit_t limit, dial_done_f *done,
          void *owner)
{
    call_t *call = fake_keep(sizeof *call);
    *call = (call_t){reactor, strcmp(endpoint, ROOT_ENDPOINT) == 0 ? -1 : endpoint[1] - '0', done, owner,
                     watch_timer(reactor, connect_call, call)};
    watch_after(call->timer, 0);
}

int socket_connect_locally(const char *name)
{
    snprintf(fake_outside.rung, sizeof fake_outside.rung, "%s", name);
    errno = fake_outside.bell_error;
    return fake_outside.bell_error ? -1 : 0;
}

void socket_close(int fd)
{
}

bool socket_is_own(int fd, pid_t *peer)
{
    *peer = fake_outside.task_pid;
    return true;
}

// The linker puts this in place of wire_status_read.
bool __wrap_wire_status_read(const char *node, wire_status_t *status);
bool __wrap_wire_status_read(const char *node, wire_status_t *status)
{
    *status = wire_status_unknown();
    status->owner = fake_outside.owners[node[1] - '0'];
    return status->owner != WIRE_NO_OWNER;
}
