// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/handshake.h"

#include <unistd.h>

#include "overlay/need.h"
#include "wire/auth.h"

static bool refuse(handshake_t *handshake, const char *action, const char *cause)
{
    snprintf(handshake->error, sizeof handshake->error, "%s: %s", action, cause);
    return false;
}

void handshake_send_hello(handshake_t *handshake, link_t *link)
{
    uint8_t *own = handshake->public_keys[handshake->is_caller];
    crypto_kx_keypair(own, handshake->private_key);
    link_send(link, MSG(hello, WIRE_MAGIC, WIRE_VERSION, {own, crypto_kx_PUBLICKEYBYTES}));
}

bool handshake_read_hello(handshake_t *handshake, const hello_t *hello)
{
    if (!wire_check_version(hello, "a peer", "a broker", handshake->error) ||
        hello->key.size != crypto_kx_PUBLICKEYBYTES)
        return false;
    memcpy(handshake->public_keys[!handshake->is_caller], hello->key.data, hello->key.size);
    return true;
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
    wire_put_raw(&body, handshake->public_keys, sizeof handshake->public_keys);
    need_room(!body.failed);
    return body;
}

enum {
    HASH_TEXT_BYTES = 2 * crypto_auth_BYTES + 1
};
_Static_assert(WIRE_SECRET_BYTES == crypto_auth_KEYBYTES, "the secret is a key");

// The secret is this program's or step's alone, and the ranks of a heterogeneous job differ in their job ids.
static void hash_claim(const handshake_t *handshake, bool by_caller, char text[HASH_TEXT_BYTES])
{
    wire_writer_t body = {0};
    wire_put_raw(&body, handshake->public_keys, sizeof handshake->public_keys);
    wire_put_string(&body, purpose(by_caller));
    need_room(!body.failed);
    uint8_t hash[crypto_auth_BYTES];
    crypto_auth(hash, body.data, body.size, handshake->step->secret.data);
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
    if (handshake->step->secret.size) {
        char hash[HASH_TEXT_BYTES];
        hash_claim(handshake, handshake->is_caller, hash);
        link_send(link, MSG(proof, hash));
        return true;
    }
    const char *error;
    wire_writer_t body = claim(handshake);
    char *credential =
        wire_auth_sign(handshake->step->munge_socket, purpose(handshake->is_caller), getuid(), &body, &error);
    wire_writer_free(&body);
    if (!credential)
        return refuse(handshake, "munge cannot make a credential", error);
    link_send(link, MSG(proof, credential));
    free(credential);
    return true;
}

bool handshake_read_proof(handshake_t *handshake, const proof_t *proof)
{
    if (handshake->step->secret.size)
        return read_hash(handshake, proof->text);
    const char *error;
    uid_t signer;
    wire_writer_t wanted = claim(handshake), got = {0};
    bool valid = wire_auth_verify(handshake->step->munge_socket, purpose(!handshake->is_caller), proof->text,
                                  &signer, &got, &error);
    if (valid &&
        (signer != getuid() || got.size != wanted.size || memcmp(got.data, wanted.data, wanted.size) != 0)) {
        valid = false;
        error = "it is for another user, step or connection";
    }
    wire_writer_free(&wanted);
    wire_writer_free(&got);
    return valid || refuse(handshake, "a credential was refused", error);
}

bool handshake_seal(handshake_t *handshake, link_t *link)
{
    seal_t seal = {0};
    bool is_caller = handshake->is_caller;
    bool has_keys = (is_caller ? crypto_kx_client_session_keys : crypto_kx_server_session_keys)(
                        seal.in.key, seal.out.key, handshake->public_keys[is_caller], handshake->private_key,
                        handshake->public_keys[!is_caller]) == 0;
    sodium_memzero(handshake->private_key, sizeof handshake->private_key);
    if (has_keys)
        link_seal(link, &seal);
    return has_keys || refuse(handshake, "a proof was refused", "its key is weak");
}
