// SPDX-License-Identifier: MIT
#include "wire/auth.h"

#include <math.h>
#include <munge.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char TAG[] = "DWM for Slurm: this credential authorises no Slurm request.";

static munge_ctx_t open_context(const char *socket)
{
    munge_ctx_t context = munge_ctx_create();
    if (context && socket && *socket && munge_ctx_set(context, MUNGE_OPT_SOCKET, socket) != EMUNGE_SUCCESS) {
        munge_ctx_destroy(context);
        return NULL;
    }
    return context;
}

char *wire_auth_sign(const char *socket, const char *purpose, uid_t recipient, const wire_writer_t *body,
                     const char **error)
{
    wire_writer_t payload = {0};
    wire_put_raw(&payload, TAG, sizeof TAG);
    wire_put_string(&payload, purpose);
    wire_put_raw(&payload, body->data, body->size);

    char *credential = NULL;
    munge_ctx_t context = open_context(socket);
    munge_err_t status = EMUNGE_NO_MEMORY;
    if (context && !payload.failed && !body->failed)
        status = munge_ctx_set(context, MUNGE_OPT_UID_RESTRICTION, recipient);
    if (status == EMUNGE_SUCCESS)
        status = munge_encode(&credential, context, payload.data, payload.size);
    *error = munge_strerror(status);
    munge_ctx_destroy(context);
    wire_writer_free(&payload);
    return credential;
}

bool wire_auth_verify(const char *socket, const char *purpose, const char *credential, uid_t *signer,
                      wire_writer_t *body, const char **error)
{
    void *payload = NULL;
    int size = 0;
    munge_ctx_t context = open_context(socket);
    munge_err_t status =
        context ? munge_decode(credential, context, &payload, &size, signer, NULL) : EMUNGE_NO_MEMORY;
    munge_ctx_destroy(context);

    wire_reader_t reader = wire_reader(payload, size);
    const void *tag = wire_get_raw(&reader, sizeof TAG);
    bool ours = tag && memcmp(tag, TAG, sizeof TAG) == 0 && strcmp(wire_get_string(&reader), purpose) == 0;
    bool valid = status == EMUNGE_SUCCESS && ours;
    if (valid)
        wire_put_raw(body, reader.data, reader.left);
    *error = status == EMUNGE_SUCCESS && !ours ? "Credential has another purpose" : munge_strerror(status);
    free(payload);
    return valid && !body->failed;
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

double wire_now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}
