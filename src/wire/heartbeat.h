// SPDX-License-Identifier: MIT
// The datagrams between an agent and a controller. A credential is used once, to settle a key; every later
// report carries that key's MAC and a rising counter, so thousands of nodes put no load on munged.
//
//   agent -> REPORT     status, counter, MAC
//         <- CHALLENGE  a cookie, if the controller does not know the key
//   agent -> HELLO      the cookie, and a credential over the name, cookie, key, counter and status
//
// munge hides the key, but a token of auth/slurm would show it. There the challenge adds the controller's
// public key, the token has the agent's in the key's place, and each side derives the key by X25519.
#ifndef DWM_WIRE_HEARTBEAT_H
#define DWM_WIRE_HEARTBEAT_H

#include "wire/auth.h"
#include "wire/status.h"

enum {
    WIRE_HEARTBEAT_VERSION = 2,
    // Nodes are upgraded after their controller, which answers each in the version that it speaks.
    WIRE_HEARTBEAT_OLDEST_VERSION = 1,
    WIRE_HEARTBEAT_MAX_BYTES = 1200,
    // A token is in base 64 twice over, and with use_client_ids it also lists its user's groups.
    WIRE_HELLO_MAX_BYTES = 8192,
    WIRE_KEY_BYTES = 32,
    WIRE_COOKIE_BYTES = 16,
};

typedef enum {
    WIRE_REPORT = 1,
    WIRE_CHALLENGE,
    WIRE_HELLO,
} wire_heartbeat_type_t;

typedef struct {
    uint8_t version; // 0 encodes as the present one
    wire_heartbeat_type_t type;
    uint64_t token;   // the agent's own; a challenge repeats it, which a stranger cannot
    const char *node; // "" in a challenge, so that an answer is never larger than its cause
    uint8_t cookie[WIRE_COOKIE_BYTES];
    uint8_t key[WIRE_KEY_BYTES];
    uint8_t public_key[WIRE_KEY_BYTES]; // in a challenge; not sent if it is all zero
    uint64_t counter;
    wire_status_t status;
    wire_gpus_t gpus; // sent after the status, if there are any
    const char *credential;
} wire_heartbeat_t;

typedef struct {
    uint8_t public_key[WIRE_KEY_BYTES], secret_key[WIRE_KEY_BYTES];
} wire_key_pair_t;

wire_key_pair_t wire_key_pair_create(void);

// Names a kind of hardware by a text that describes it. `seed` is the hash of what came before, or 0. A NULL
// text is an empty one. Controllers store these, so the function must not change.
uint64_t wire_hash(uint64_t seed, const char *text);

static inline bool wire_heartbeat_is_spoken(unsigned version)
{
    return version >= WIRE_HEARTBEAT_OLDEST_VERSION && version <= WIRE_HEARTBEAT_VERSION;
}

// Encodes the fields that the message's type has. A HELLO needs its `credential` set.
void wire_heartbeat_encode(const wire_heartbeat_t *message, wire_writer_t *writer);
// Decodes without authenticating; the strings point into `data`. After a failure `version` is still set.
bool wire_heartbeat_decode(const void *data, size_t size, wire_heartbeat_t *message);
// Checks the MAC of an encoded REPORT.
bool wire_heartbeat_is_authentic(const void *data, size_t size, const uint8_t key[WIRE_KEY_BYTES]);

// Makes `hello` the answer to `challenge`, which may change its key. Returns its credential, to free(); or
// NULL and a static `*error`. Only tokens need `own`.
char *wire_heartbeat_sign(wire_heartbeat_t *hello, const wire_heartbeat_t *challenge, const wire_auth_t *auth,
                          const wire_key_pair_t *own, const char **error);
// Checks a HELLO's credential against its name and cookie, and fills in its key, counter and status.
bool wire_heartbeat_verify(wire_heartbeat_t *hello, const wire_auth_t *auth, const wire_key_pair_t *own,
                           unsigned *signer, const char **error);

#endif
