// SPDX-License-Identifier: MIT
// Credentials that serve one purpose and one recipient: munge's, or the tokens of Slurm's auth/slurm. Slurm
// accepts a credential with a short payload for its own calls, so every payload here starts with a long fixed
// tag.
#ifndef DWM_WIRE_AUTH_H
#define DWM_WIRE_AUTH_H

#include <limits.h>
#include <sys/types.h>

#include "common/codec.h"

// Returns a munge credential to free(), which only `recipient` can decode, once; or NULL and a static
// `*error`. `socket` is munged's, with NULL or "" for the default. Put a nonce from the recipient in `body`.
char *wire_auth_sign(const char *socket, const char *purpose, uid_t recipient, const wire_writer_t *body,
                     const char **error);

// Checks a munge credential and its purpose. On success gives its signer, and appends its body to `body`.
bool wire_auth_verify(const char *socket, const char *purpose, const char *credential, uid_t *signer,
                      wire_writer_t *body, const char **error);

// How a site's hosts prove a user to its controller. Unlike a munge credential, a token can be read by anyone
// who sees it, and passes its check more than once.
typedef struct {
    uid_t controller_user;
    bool uses_tokens;
    char munge_socket[PATH_MAX];
    // Tokens need Slurm's code, so its callers supply these. The first returns a token to free(), or NULL.
    char *(*make_token)(uid_t recipient, const wire_writer_t *payload);
    bool (*read_token)(const char *token, uid_t *signer, wire_writer_t *payload);
} wire_auth_t;

// As wire_auth_sign and wire_auth_verify, in the site's way and with the controller as the recipient.
char *wire_auth_make(const wire_auth_t *auth, const char *purpose, const wire_writer_t *body,
                     const char **error);
bool wire_auth_check(const wire_auth_t *auth, const char *purpose, const char *credential, uid_t *signer,
                     wire_writer_t *body, const char **error);
// "munge" or "auth/slurm", for messages.
const char *wire_auth_name(const wire_auth_t *auth);

// A token bucket, to bound the checks of credentials and log lines that strangers can cause. Set the first
// two fields.
typedef struct {
    double per_s, burst;
    double spent, at_s;
} wire_rate_t;

bool wire_rate_allows(wire_rate_t *rate, double now_s);

#endif
