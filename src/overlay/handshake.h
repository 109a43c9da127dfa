// SPDX-License-Identifier: GPL-2.0-or-later
// How two brokers prove to each other that they run as the same user, for the same step, and settle the keys
// of their link:
//
//     caller                           callee
//     hello: version, public key  ->
//                                 <-   hello: version, public key
//     proof of both keys          ->
//                                 <-   proof of both keys, only if the caller's was good
//
// The keys are X25519's, and made for this link alone. A proof is a munge credential; or, where libdwm
// started the brokers or Slurm has no munge, a hash keyed with their secret.
#ifndef DWM_OVERLAY_HANDSHAKE_H
#define DWM_OVERLAY_HANDSHAKE_H

#include "overlay/link.h"
#include "overlay/messages.h"

enum {
    HANDSHAKE_BODY_BYTES = 1024, // the longest message that a stranger can make a broker hold
    HANDSHAKE_TIMEOUT_S = 20,
};

typedef struct {
    const step_t *step;
    bool is_caller;
    uint8_t public_keys[2][crypto_kx_PUBLICKEYBYTES]; // the callee's, then the caller's
    uint8_t private_key[crypto_kx_SECRETKEYBYTES];
    char error[WIRE_TEXT_BYTES]; // set when a function returns false
} handshake_t;

void handshake_send_hello(handshake_t *handshake, link_t *link);
bool handshake_read_hello(handshake_t *handshake, const hello_t *hello);
bool handshake_send_proof(handshake_t *handshake, link_t *link);
bool handshake_read_proof(handshake_t *handshake, const proof_t *proof);
// After both proofs: all that follows on the link is encrypted and authenticated.
bool handshake_seal(handshake_t *handshake, link_t *link);

#endif
