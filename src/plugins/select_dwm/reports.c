// SPDX-License-Identifier: GPL-2.0-or-later
// Takes agents' reports; wire/heartbeat.h has the protocol. A datagram from a stranger stores nothing.
#include <math.h>
#include <netdb.h>
#include <poll.h>
#include <sodium.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "service.h"
#include "table.h"
#include "wire/auth.h"

enum {
    BATCH = 4096,
    // Napping between batches turns a thousand wake-ups a second into a hundred.
    NAP_US = 10000,
};

typedef struct {
    int socket;
    uint8_t data[WIRE_HELLO_MAX_BYTES];
    size_t size;
    union {
        struct sockaddr any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } from;
    socklen_t from_size;
    wire_heartbeat_t message;
} datagram_t;

static void refuse(const datagram_t *datagram, const char *cause)
{
    char host[NI_MAXHOST] = "?";
    getnameinfo(&datagram->from.any, datagram->from_size, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    service_complain("ignoring a report from %s for \"%.64s\": %s", host, datagram->message.node, cause);
}

// Proves that the sender gets our answers at its address, and holds for one handshake.
static void make_cookie(const datagram_t *datagram, uint64_t handshakes, uint8_t cookie[WIRE_COOKIE_BYTES])
{
    static uint8_t secret[crypto_generichash_KEYBYTES];
    if (sodium_is_zero(secret, sizeof secret))
        randombytes_buf(secret, sizeof secret);
    crypto_generichash_state state;
    crypto_generichash_init(&state, secret, sizeof secret, WIRE_COOKIE_BYTES);
    crypto_generichash_update(&state, (const uint8_t *)&handshakes, sizeof handshakes);
    crypto_generichash_update(&state, (const uint8_t *)&datagram->from, sizeof datagram->from);
    crypto_generichash_update(&state, (const uint8_t *)datagram->message.node,
                              strlen(datagram->message.node));
    crypto_generichash_final(&state, cookie, WIRE_COOKIE_BYTES);
}

static const wire_key_pair_t *own_keys(void)
{
    static wire_key_pair_t keys;
    if (sodium_is_zero(keys.public_key, sizeof keys.public_key))
        keys = wire_key_pair_create();
    return &keys;
}

static void challenge(const datagram_t *datagram, uint64_t handshakes)
{
    wire_heartbeat_t answer = {
        .version = datagram->message.version, .type = WIRE_CHALLENGE, .token = datagram->message.token};
    make_cookie(datagram, handshakes, answer.cookie);
    if (service_auth().uses_tokens)
        memcpy(answer.public_key, own_keys()->public_key, sizeof answer.public_key);
    wire_writer_t writer = {0};
    wire_heartbeat_encode(&answer, &writer);
    if (!writer.failed)
        sendto(datagram->socket, writer.data, writer.size, 0, &datagram->from.any, datagram->from_size);
    wire_writer_free(&writer);
}

// Stores the message, unless a newer one or another handshake came first.
static void store(const wire_heartbeat_t *message, uint64_t handshakes)
{
    table_lock();
    table_node_t *node = table_find(message->node);
    if (node && node->handshakes == handshakes &&
        (message->type == WIRE_HELLO || message->counter > node->counter)) {
        if (message->type == WIRE_HELLO) {
            memcpy(node->key, message->key, sizeof node->key);
            node->handshakes++;
        }
        node->counter = message->counter;
        table_set_report(node, &message->status, &message->gpus);
    }
    table_unlock();
}

// munged also serves slurmctld's own calls, and Slurm logs each bad token. Only root has a reserved port, so
// users cannot use up the ration that lets 10,000 agents return within seconds of a restart.
static bool may_check_credential(const datagram_t *datagram)
{
    static wire_rate_t reserved = {.per_s = 2000, .burst = 4000}, others = {.per_s = 50, .burst = 200};
    bool is_six = datagram->from.any.sa_family == AF_INET6;
    unsigned port = ntohs(is_six ? datagram->from.six.sin6_port : datagram->from.four.sin_port);
    return wire_rate_allows(port < IPPORT_RESERVED ? &reserved : &others, clock_now_s());
}

static void take_hello(datagram_t *datagram, uint64_t handshakes)
{
    uint8_t cookie[WIRE_COOKIE_BYTES];
    make_cookie(datagram, handshakes, cookie);
    if (sodium_memcmp(cookie, datagram->message.cookie, sizeof cookie) != 0 ||
        !may_check_credential(datagram))
        return;
    wire_auth_t auth = service_auth();
    unsigned signer;
    const char *cause;
    if (!wire_heartbeat_verify(&datagram->message, &auth, own_keys(), &signer, &cause))
        refuse(datagram, cause);
    else if (signer != 0 && signer != auth.controller_user && signer != table_site().slurmd_user)
        refuse(datagram, "only root, SlurmUser and SlurmdUser may report a node");
    else
        store(&datagram->message, handshakes);
}

static void take(datagram_t *datagram)
{
    const wire_heartbeat_t *message = &datagram->message;
    if (!wire_heartbeat_decode(datagram->data, datagram->size, &datagram->message)) {
        char cause[96];
        snprintf(cause, sizeof cause, "it speaks protocol %u and select/dwm speaks %u", message->version,
                 WIRE_HEARTBEAT_VERSION);
        if (message->version && !wire_heartbeat_is_spoken(message->version))
            refuse(datagram, cause);
        return;
    }
    table_lock();
    const table_node_t *found = table_find(message->node);
    table_node_t node = found ? *found : (table_node_t){0};
    table_unlock();

    if (!found)
        refuse(datagram, "Slurm has no such node");
    else if (message->type == WIRE_HELLO)
        take_hello(datagram, node.handshakes);
    else if (message->type != WIRE_REPORT)
        return;
    else if (node.handshakes && wire_heartbeat_is_authentic(datagram->data, datagram->size, node.key))
        store(message, node.handshakes);
    else
        challenge(datagram, node.handshakes);
}

void reports_serve(int socket)
{
    if (poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, 1000) <= 0)
        return;
    datagram_t datagram = {.socket = socket};
    for (int i = 0; i < BATCH; i++) {
        memset(&datagram.from, 0, sizeof datagram.from);
        datagram.from_size = sizeof datagram.from;
        ssize_t size =
            recvfrom(socket, datagram.data, sizeof datagram.data, 0, &datagram.from.any, &datagram.from_size);
        if (size < 0) {
            usleep(NAP_US);
            return;
        }
        datagram.size = size;
        take(&datagram);
    }
}
