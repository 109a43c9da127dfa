// SPDX-License-Identifier: GPL-2.0-or-later
// How two brokers prove to each other that they run as the same user, for the same step:
//
//     caller                      callee
//     HELLO version, nonce   ->
//                            <-   HELLO version, nonce
//     PROOF of both nonces   ->
//                            <-   PROOF of both nonces, only if the caller's was good
//
// A proof is a munge credential; or, where libdwm started the brokers or Slurm has no munge, a hash
// keyed with their secret.
#ifndef DWM_BROKER_HANDSHAKE_H
#define DWM_BROKER_HANDSHAKE_H

#include "broker/broker.h"
#include "broker/link.h"

enum {
    HANDSHAKE_NONCE_BYTES = 16,
    HANDSHAKE_BODY_BYTES = 1024, // all that a stranger can make a broker hold
    HANDSHAKE_TIMEOUT_S = 20,
};

typedef struct {
    const step_t *step;
    bool is_caller;
    uint8_t nonces[2][HANDSHAKE_NONCE_BYTES]; // the callee's, then the caller's
    char error[WIRE_TEXT_BYTES];              // set when a function returns false
} handshake_t;

bool handshake_send_hello(handshake_t *handshake, link_t *link);
bool handshake_read_hello(handshake_t *handshake, wire_reader_t *body);
bool handshake_send_proof(handshake_t *handshake, link_t *link);
bool handshake_read_proof(handshake_t *handshake, wire_reader_t *body);

// Reads the start of any HELLO. For another version, names both in `error`; for noise, leaves it "".
bool handshake_read_version(wire_reader_t *body, const char *peer, char error[WIRE_TEXT_BYTES]);

// Sends small frames at once, and makes the kernel notice a peer that has fallen silent.
void handshake_tune_socket(int fd);

#endif
