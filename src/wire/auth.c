// SPDX-License-Identifier: MIT
#include "wire/auth.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "wire/libmunge.h"

static const char TAG[] = "DWM for Slurm: this credential authorises no Slurm request.";

static bool wrap(const char *purpose, const wire_writer_t *body, wire_writer_t *payload, const char **error)
{
    wire_put_raw(payload, TAG, sizeof TAG);
    wire_put_string(payload, purpose);
    wire_put_raw(payload, body->data, body->size);
    *error = "Out of memory";
    return !payload->failed && !body->failed;
}

static bool unwrap(const char *purpose, const wire_writer_t *payload, wire_writer_t *body, const char **error)
{
    wire_reader_t reader = wire_reader(payload->data, payload->size);
    const void *tag = wire_get_raw(&reader, sizeof TAG);
    bool ours = tag && memcmp(tag, TAG, sizeof TAG) == 0 && strcmp(wire_get_string(&reader), purpose) == 0;
    if (ours)
        wire_put_raw(body, reader.data, reader.left);
    *error = ours || payload->failed ? "Out of memory" : "Credential has another purpose";
    return ours && !body->failed;
}

char *wire_auth_sign(const char *socket, const char *purpose, uid_t recipient, const wire_writer_t *body,
                     const char **error)
{
    wire_writer_t payload = {0};
    char *credential =
        wrap(purpose, body, &payload, error) ? wire_munge_encode(socket, recipient, &payload, error) : NULL;
    wire_writer_free(&payload);
    return credential;
}

bool wire_auth_verify(const char *socket, const char *purpose, const char *credential, uid_t *signer,
                      wire_writer_t *body, const char **error)
{
    wire_writer_t payload = {0};
    bool valid = wire_munge_decode(socket, credential, signer, &payload, error) &&
                 unwrap(purpose, &payload, body, error);
    wire_writer_free(&payload);
    return valid;
}

char *wire_auth_make(const wire_auth_t *auth, const char *purpose, const wire_writer_t *body,
                     const char **error)
{
    if (!auth->uses_tokens)
        return wire_auth_sign(auth->munge_socket, purpose, auth->controller_user, body, error);
    wire_writer_t payload = {0};
    char *token = NULL;
    if (wrap(purpose, body, &payload, error)) {
        token = auth->make_token(auth->controller_user, &payload);
        *error = "No daemon answers on Slurm's sack.socket";
    }
    wire_writer_free(&payload);
    return token;
}

bool wire_auth_check(const wire_auth_t *auth, const char *purpose, const char *credential, uid_t *signer,
                     wire_writer_t *body, const char **error)
{
    if (!auth->uses_tokens)
        return wire_auth_verify(auth->munge_socket, purpose, credential, signer, body, error);
    wire_writer_t payload = {0};
    *error = "Token is malformed, expired, or signed with another key";
    bool valid = auth->read_token(credential, signer, &payload) && unwrap(purpose, &payload, body, error);
    wire_writer_free(&payload);
    return valid;
}

const char *wire_auth_name(const wire_auth_t *auth)
{
    return auth->uses_tokens ? "auth/slurm" : "munge";
}

bool wire_rate_allows(wire_rate_t *rate, double now_s)
{
    rate->spent = fmax(0, rate->spent - (now_s - rate->at_s) * rate->per_s);
    rate->at_s = now_s;
    if (rate->spent + 1 > rate->burst)
        return false;
    rate->spent++;
    return true;
}
