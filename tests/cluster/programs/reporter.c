// SPDX-License-Identifier: GPL-2.0-or-later
// usage: reporter NODE ACTION...
// Sends good and bad reports to the controller on this host, and exits once that has dealt with them all.
//   hello=SPEED      hands over this run's key
//   report=SPEED     a report under this run's key
//   cut-hello=SPEED  every truncation of a hello; cut-report=SPEED likewise
//   flip=SPEED       a report with each of its bits flipped in turn
//   version=NUMBER   speaks that version of the protocol from here on
//   replay           all the hellos and reports that were sent from this folder, oldest last
#include <arpa/inet.h>
#include <err.h>
#include <poll.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "conf/site.h"
#include "wire/heartbeat.h"

enum {
    CONTROLLER_PORT = 6821,
    OWN_PORT = 6900, // fixed, so that a replay comes from the address of the original
    ANSWER_MS = 20000,
};
// The cluster must have this node, for which nothing reports.
static const char WITNESS[] = "witness";
static const char RECORDING[] = "sent.bin";

typedef struct {
    size_t size;
    uint8_t data[WIRE_HELLO_MAX_BYTES];
} datagram_t;

static int controller;
static wire_key_pair_t keys;
static uint8_t version = WIRE_HEARTBEAT_VERSION;

static void open_socket(void)
{
    struct sockaddr_in from = {AF_INET, htons(OWN_PORT), {htonl(INADDR_LOOPBACK)}, {0}}, to = from;
    to.sin_port = htons(CONTROLLER_PORT);
    controller = socket(AF_INET, SOCK_DGRAM, 0);
    if (controller < 0 || bind(controller, &from, sizeof from) != 0 ||
        connect(controller, &to, sizeof to) != 0)
        err(1, "cannot open a socket to the controller");
}

static datagram_t encode(wire_heartbeat_t message, wire_heartbeat_type_t type)
{
    wire_writer_t writer = {0};
    message.version = version;
    message.type = type;
    wire_heartbeat_encode(&message, &writer);
    datagram_t datagram = {.size = writer.size};
    if (writer.failed || writer.size > sizeof datagram.data)
        errx(1, "cannot encode a message");
    memcpy(datagram.data, writer.data, writer.size);
    wire_writer_free(&writer);
    return datagram;
}

static void transmit(const datagram_t *datagram)
{
    if (send(controller, datagram->data, datagram->size, 0) < 0)
        err(1, "cannot send to the controller");
}

// A report under a key that the controller lacks draws a challenge.
static wire_heartbeat_t draw_challenge(const char *node)
{
    wire_heartbeat_t report = {.node = node}, challenge = {0};
    randombytes_buf(report.key, sizeof report.key);
    randombytes_buf(&report.token, sizeof report.token);
    datagram_t datagram = encode(report, WIRE_REPORT);
    transmit(&datagram);
    for (;;) {
        ssize_t size = poll(&(struct pollfd){.fd = controller, .events = POLLIN}, 1, ANSWER_MS) > 0
                           ? recv(controller, datagram.data, sizeof datagram.data, 0)
                           : -1;
        if (size < 0)
            errx(1, "the controller does not answer");
        if (wire_heartbeat_decode(datagram.data, size, &challenge) && challenge.token == report.token &&
            challenge.version == version)
            return challenge;
    }
}

// The controller takes datagrams in order. Waiting for it now and then keeps the kernel from dropping any.
static void deliver(const datagram_t *datagram)
{
    static unsigned sent;
    transmit(datagram);
    if (++sent % 32 == 0)
        draw_challenge(WITNESS);
}

static datagram_t make_hello(wire_heartbeat_t *message)
{
    wire_heartbeat_t challenge = draw_challenge(message->node);
    wire_auth_t auth = site_auth();
    const char *cause;
    char *credential = wire_heartbeat_sign(message, &challenge, &auth, &keys, &cause);
    if (!credential)
        errx(1, "cannot sign: %s", cause);
    message->credential = credential;
    datagram_t datagram = encode(*message, WIRE_HELLO);
    message->credential = NULL;
    free(credential);
    return datagram;
}

static void send_and_record(datagram_t datagram)
{
    FILE *file = fopen(RECORDING, "a");
    if (!file || fwrite(&datagram, sizeof datagram, 1, file) != 1 || fclose(file) != 0)
        err(1, "cannot write %s", RECORDING);
    deliver(&datagram);
}

static void replay(void)
{
    FILE *file = fopen(RECORDING, "r");
    if (!file)
        err(1, "cannot read %s", RECORDING);
    datagram_t datagram;
    for (long back = sizeof datagram;
         fseek(file, -back, SEEK_END) == 0 && fread(&datagram, sizeof datagram, 1, file) == 1;
         back += sizeof datagram)
        deliver(&datagram);
    fclose(file);
}

static void send_truncations(datagram_t datagram)
{
    while (datagram.size-- > 0)
        deliver(&datagram);
}

static void send_flips(datagram_t datagram)
{
    for (size_t bit = 0; bit < 8 * datagram.size; bit++) {
        datagram.data[bit / 8] ^= 1 << bit % 8;
        deliver(&datagram);
        datagram.data[bit / 8] ^= 1 << bit % 8;
    }
}

static void act(wire_heartbeat_t *message, char *speed)
{
    const char *action = strsep(&speed, "=");
    wire_status_state_speed(&message->status, speed ? atof(speed) : 1);
    message->status.source = WIRE_SOURCE_BENCHMARK;
    message->counter++;
    message->version = version;
    if (!strcmp(action, "hello"))
        send_and_record(make_hello(message));
    else if (!strcmp(action, "report"))
        send_and_record(encode(*message, WIRE_REPORT));
    else if (!strcmp(action, "cut-hello"))
        send_truncations(make_hello(message));
    else if (!strcmp(action, "cut-report"))
        send_truncations(encode(*message, WIRE_REPORT));
    else if (!strcmp(action, "flip"))
        send_flips(encode(*message, WIRE_REPORT));
    else if (!strcmp(action, "version") && speed)
        version = atoi(speed);
    else if (!strcmp(action, "replay"))
        replay();
    else
        errx(2, "no action \"%s\"", action);
}

int main(int argc, char **argv)
{
    if (argc < 3 || sodium_init() < 0)
        errx(2, "usage: reporter NODE ACTION...");
    slurm_init(NULL);
    keys = wire_key_pair_create();
    open_socket();
    wire_heartbeat_t message = {.node = argv[1], .status = wire_status_unknown()};
    message.status.heartbeat_s = 60;
    randombytes_buf(message.key, sizeof message.key);
    for (int i = 2; i < argc; i++)
        act(&message, argv[i]);
    draw_challenge(WITNESS);
    return 0;
}
