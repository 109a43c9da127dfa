// SPDX-License-Identifier: GPL-2.0-or-later
// usage: fleet NODES MUNGE_SOCKET SLURM_UID
// The agents of the nodes c1 to cNODES, until it is killed. They report to the controller on this host as
// real ones do by default, each at its own moment. Every tenth node's load changes at every look.
#include <arpa/inet.h>
#include <err.h>
#include <math.h>
#include <poll.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "wire/auth.h"
#include "wire/heartbeat.h"

enum {
    CONTROLLER_PORT = 6821,
    AGENT_PORT = 665, // reserved, like a real agent's
    LOOK_S = 5,
    HEARTBEAT_S = 10,
    CHANGING_ONE_IN = 10,
};

typedef struct {
    char name[24];
    wire_heartbeat_t message;
} agent_t;

typedef struct {
    agent_t *agents;
    size_t count;
    int socket;
    wire_auth_t auth;
} fleet_t;

static int open_socket(void)
{
    struct sockaddr_in from = {AF_INET, htons(AGENT_PORT), {htonl(INADDR_LOOPBACK)}, {0}}, to = from;
    to.sin_port = htons(CONTROLLER_PORT);
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    if (fd < 0 || bind(fd, &from, sizeof from) != 0 || connect(fd, &to, sizeof to) != 0)
        err(1, "cannot open a socket to the controller");
    // This one socket stands for all the agents' own.
    setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){16 << 20}, sizeof(int));
    return fd;
}

static void create_agent(agent_t *agent, size_t index)
{
    snprintf(agent->name, sizeof agent->name, "c%zu", index + 1);
    agent->message = (wire_heartbeat_t){.node = agent->name, .token = index, .status = wire_status_unknown()};
    randombytes_buf(agent->message.key, sizeof agent->message.key);
    wire_status_t *status = &agent->message.status;
    wire_status_state_speed(status, 0.5 + 0.3 * (index % 4));
    status->source = WIRE_SOURCE_BENCHMARK;
    status->load = 0;
    status->cpus = 16;
    status->heartbeat_s = HEARTBEAT_S;
}

static void send_message(const fleet_t *fleet, wire_heartbeat_t *message, wire_heartbeat_type_t type)
{
    wire_writer_t writer = {0};
    message->type = type;
    wire_heartbeat_encode(message, &writer);
    if (writer.failed || send(fleet->socket, writer.data, writer.size, 0) < 0)
        err(1, "cannot send to the controller");
    wire_writer_free(&writer);
}

// Half of the steady nodes owe a heartbeat at each look.
static void look(const fleet_t *fleet, size_t index, size_t round)
{
    wire_heartbeat_t *message = &fleet->agents[index].message;
    if (index % CHANGING_ONE_IN == 0)
        message->status.load = 1 + round % 20;
    else if ((round + index / CHANGING_ONE_IN) % (HEARTBEAT_S / LOOK_S))
        return;
    message->counter++;
    send_message(fleet, message, WIRE_REPORT);
}

static void answer_challenge(const fleet_t *fleet)
{
    uint8_t data[WIRE_HEARTBEAT_MAX_BYTES];
    ssize_t size = recv(fleet->socket, data, sizeof data, 0);
    wire_heartbeat_t challenge;
    if (size < 0 || !wire_heartbeat_decode(data, size, &challenge) || challenge.token >= fleet->count)
        errx(1, "the controller has gone, or sent something other than a challenge");
    wire_heartbeat_t hello = fleet->agents[challenge.token].message;
    const char *cause;
    char *credential = wire_heartbeat_sign(&hello, &challenge, &fleet->auth, NULL, &cause);
    if (!credential)
        errx(1, "cannot sign a report: munge: %s", cause);
    hello.credential = credential;
    send_message(fleet, &hello, WIRE_HELLO);
    free(credential);
}

int main(int argc, char **argv)
{
    if (argc != 4 || atol(argv[1]) < 1)
        errx(2, "usage: fleet NODES MUNGE_SOCKET SLURM_UID");
    fleet_t fleet = {NULL, atol(argv[1]), open_socket(), {.controller_user = atol(argv[3])}};
    snprintf(fleet.auth.munge_socket, sizeof fleet.auth.munge_socket, "%s", argv[2]);
    fleet.agents = calloc(fleet.count, sizeof *fleet.agents);
    if (!fleet.agents || sodium_init() < 0)
        errx(1, "cannot create %zu agents", fleet.count);
    for (size_t i = 0; i < fleet.count; i++)
        create_agent(&fleet.agents[i], i);

    double start_s = clock_now_s();
    for (size_t looks = 0;;) {
        double wait_s = start_s + (double)LOOK_S * looks / fleet.count - clock_now_s();
        struct timespec wait = {.tv_sec = wait_s, .tv_nsec = 1e9 * fmod(wait_s, 1)};
        if (wait_s <= 0) {
            look(&fleet, looks % fleet.count, looks / fleet.count);
            looks++;
        } else if (ppoll(&(struct pollfd){.fd = fleet.socket, .events = POLLIN}, 1, &wait, NULL) > 0) {
            answer_challenge(&fleet);
        }
    }
}
