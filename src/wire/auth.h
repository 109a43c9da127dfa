// SPDX-License-Identifier: MIT
// Munge credentials that serve one purpose and one recipient. Slurm accepts a credential with a short payload
// for its own calls, so every payload here starts with a long fixed tag.
#ifndef DWM_WIRE_AUTH_H
#define DWM_WIRE_AUTH_H

#include <sys/types.h>

#include "wire/codec.h"

// Returns a credential to free(), which only `recipient` can decode, once; or NULL and a static `*error`.
// `socket` is munged's, with NULL or "" for the default. Put a nonce from the recipient in `body`.
char *wire_auth_sign(const char *socket, const char *purpose, uid_t recipient, const wire_writer_t *body,
                     const char **error);

// Checks a credential and its purpose. On success gives its signer, and appends its body to `body`.
bool wire_auth_verify(const char *socket, const char *purpose, const char *credential, uid_t *signer,
                      wire_writer_t *body, const char **error);

// A token bucket, to bound the munge calls and log lines that strangers can cause. Set the first two fields.
typedef struct {
    double per_s, burst;
    double spent, at_s;
} wire_rate_t;

bool wire_rate_allows(wire_rate_t *rate, double now_s);

// Seconds on the monotonic clock.
double wire_now_s(void);

#endif
