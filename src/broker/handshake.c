// SPDX-License-Identifier: GPL-2.0-or-later
#include "broker/handshake.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "wire/auth.h"

static bool refuse(handshake_t *handshake, const char *action, const char *cause)
{
    snprintf(handshake->error, sizeof handshake->error, "%s: %s", action, cause);
    return false;
}

bool handshake_send_hello(handshake_t *handshake, link_t *link)
{
    uint8_t *nonce = handshake->nonces[handshake->is_caller];
    if (getrandom(nonce, HANDSHAKE_NONCE_BYTES, 0) != HANDSHAKE_NONCE_BYTES)
        return refuse(handshake, "cannot make a nonce", "getrandom failed");
    wire_writer_t body = {0};
    wire_put_u32(&body, WIRE_MAGIC);
    wire_put_u32(&body, WIRE_VERSION);
    wire_put_raw(&body, nonce, HANDSHAKE_NONCE_BYTES);
    link_send(link, WIRE_HELLO, &body);
    return true;
}

bool handshake_read_version(wire_reader_t *body, const char *peer, char error[WIRE_TEXT_BYTES])
{
    uint32_t magic = wire_get_u32(body);
    uint32_t version = wire_get_u32(body);
    *error = '\0';
    if (body->failed || magic != WIRE_MAGIC)
        return false;
    if (version != WIRE_VERSION)
        snprintf(error, WIRE_TEXT_BYTES,
                 "%s speaks protocol version %u and a broker version %u; install the same DWM everywhere",
                 peer, version, WIRE_VERSION);
    return version == WIRE_VERSION;
}

bool handshake_read_hello(handshake_t *handshake, wire_reader_t *body)
{
    if (!handshake_read_version(body, "a peer", handshake->error))
        return false;
    const void *nonce = wire_get_raw(body, HANDSHAKE_NONCE_BYTES);
    if (nonce)
        memcpy(handshake->nonces[!handshake->is_caller], nonce, HANDSHAKE_NONCE_BYTES);
    return nonce;
}

// The direction is in the purpose, so a proof cannot be reflected.
static const char *purpose(bool by_caller)
{
    return by_caller ? "broker calls" : "broker answers";
}

static wire_writer_t claim(const handshake_t *handshake)
{
    wire_writer_t body = {0};
    wire_put_u32(&body, handshake->step->job);
    wire_put_u32(&body, handshake->step->step);
    wire_put_raw(&body, handshake->nonces, sizeof handshake->nonces);
    broker_need(body.data);
    return body;
}

enum {
    HASH_TEXT_BYTES = 2 * crypto_auth_BYTES + 1
};
_Static_assert(WIRE_SECRET_BYTES == crypto_auth_KEYBYTES, "the secret is a key");

static void hash_claim(const handshake_t *handshake, bool by_caller, char text[HASH_TEXT_BYTES])
{
    // The secret is this program's or step's alone, and the ranks of a heterogeneous job differ in their job
    // ids.
    wire_writer_t body = {0};
    wire_put_raw(&body, handshake->nonces, sizeof handshake->nonces);
    wire_put_string(&body, purpose(by_caller));
    broker_need(body.failed ? NULL : body.data);
    uint8_t hash[crypto_auth_BYTES];
    crypto_auth(hash, body.data, body.size, handshake->step->secret);
    sodium_bin2hex(text, HASH_TEXT_BYTES, hash, sizeof hash);
    wire_writer_free(&body);
}

static bool read_hash(handshake_t *handshake, const char *got)
{
    char wanted[HASH_TEXT_BYTES];
    hash_claim(handshake, !handshake->is_caller, wanted);
    return (strlen(got) == strlen(wanted) && sodium_memcmp(got, wanted, sizeof wanted) == 0) ||
           refuse(handshake, "a proof was refused", "it is for another program or connection");
}

bool handshake_send_proof(handshake_t *handshake, link_t *link)
{
    if (handshake->step->secret) {
        char hash[HASH_TEXT_BYTES];
        hash_claim(handshake, handshake->is_caller, hash);
        link_send_text(link, WIRE_PROOF, hash);
        return true;
    }
    const char *error;
    wire_writer_t body = claim(handshake);
    char *credential =
        wire_auth_sign(handshake->step->munge_socket, purpose(handshake->is_caller), getuid(), &body, &error);
    wire_writer_free(&body);
    if (!credential)
        return refuse(handshake, "munge cannot make a credential", error);
    link_send_text(link, WIRE_PROOF, credential);
    free(credential);
    return true;
}

bool handshake_read_proof(handshake_t *handshake, wire_reader_t *body)
{
    if (handshake->step->secret)
        return read_hash(handshake, wire_get_string(body));
    const char *error;
    uid_t signer;
    wire_writer_t wanted = claim(handshake), got = {0};
    bool valid = wire_auth_verify(handshake->step->munge_socket, purpose(!handshake->is_caller),
                                  wire_get_string(body), &signer, &got, &error);
    if (valid &&
        (signer != getuid() || got.size != wanted.size || memcmp(got.data, wanted.data, wanted.size) != 0)) {
        valid = false;
        error = "it is for another user, step or connection";
    }
    wire_writer_free(&wanted);
    wire_writer_free(&got);
    return valid || refuse(handshake, "a credential was refused", error);
}

void handshake_tune_socket(int fd)
{
    // These probes cost no wake-up, and so cover the time when no program is open.
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){10}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){5}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){4}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}
