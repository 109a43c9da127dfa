// SPDX-License-Identifier: MIT
#include "wire/libmunge.h"

#include <dlfcn.h>
#include <munge.h>
#include <pthread.h>
#include <stdlib.h>

#define LIBMUNGE "libmunge.so.2"
#define FUNCTIONS(X) X(ctx_create) X(ctx_destroy) X(ctx_set) X(decode) X(encode) X(strerror)

static struct {
#define DECLARE(name) __typeof__(munge_##name) *(name);
    FUNCTIONS(DECLARE)
    bool is_loaded;
} munge;

static void load(void)
{
    void *library = dlopen(LIBMUNGE, RTLD_NOW);
    if (!library)
        library = dlopen(DWM_MUNGE_LIBDIR "/" LIBMUNGE, RTLD_NOW);
#define FIND(name) &&(munge.name = (__typeof__(munge.name))dlsym(library, "munge_" #name))
    munge.is_loaded = library FUNCTIONS(FIND);
}

static munge_ctx_t open_context(const char *socket, const char **error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    *error = munge.is_loaded ? "Out of memory" : "Cannot load " LIBMUNGE;
    munge_ctx_t context = munge.is_loaded ? munge.ctx_create() : NULL;
    if (context && socket && *socket && munge.ctx_set(context, MUNGE_OPT_SOCKET, socket) != EMUNGE_SUCCESS) {
        munge.ctx_destroy(context);
        return NULL;
    }
    return context;
}

char *wire_munge_encode(const char *socket, uid_t recipient, const wire_writer_t *payload, const char **error)
{
    munge_ctx_t context = open_context(socket, error);
    if (!context)
        return NULL;
    char *credential = NULL;
    munge_err_t status = munge.ctx_set(context, MUNGE_OPT_UID_RESTRICTION, recipient);
    if (status == EMUNGE_SUCCESS)
        status = munge.encode(&credential, context, payload->data, payload->size);
    *error = munge.strerror(status);
    munge.ctx_destroy(context);
    return credential;
}

bool wire_munge_decode(const char *socket, const char *credential, uid_t *signer, wire_writer_t *payload,
                       const char **error)
{
    munge_ctx_t context = open_context(socket, error);
    if (!context)
        return false;
    void *data = NULL;
    int size = 0;
    munge_err_t status = munge.decode(credential, context, &data, &size, signer, NULL);
    if (status == EMUNGE_SUCCESS)
        wire_put_raw(payload, data, size);
    *error = munge.strerror(status);
    munge.ctx_destroy(context);
    free(data);
    return status == EMUNGE_SUCCESS;
}
