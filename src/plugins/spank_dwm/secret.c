// SPDX-License-Identifier: GPL-2.0-or-later
#include "secret.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "conf/site.h"
#include "spank_dwm.h"

enum {
    TEXT_BYTES = 2 * WIRE_SECRET_BYTES + 1
};

// The variable's value, inside srun's environment.
static char *exported;

bool secret_draw(secret_t *secret)
{
    secret->is_set = !conf_site_uses_munge();
    return !secret->is_set || getentropy(secret->bytes, sizeof secret->bytes) == 0;
}

// No hook runs between the launch and srun's epilog, which inherits srun's environment. unsetenv takes a
// lock, which is not safe in the child of a process with threads.
static void wipe_in_child(void)
{
    explicit_bzero(exported, TEXT_BYTES);
}

bool secret_export(const secret_t *secret)
{
    if (!secret->is_set)
        return true;
    char text[TEXT_BYTES];
    for (size_t i = 0; i < sizeof secret->bytes; i++)
        snprintf(text + 2 * i, 3, "%02x", secret->bytes[i]);
    return setenv(BROKER_SECRET_ENV, text, 1) == 0 && (exported = getenv(BROKER_SECRET_ENV)) &&
           pthread_atfork(NULL, NULL, wipe_in_child) == 0;
}

secret_t secret_import(spank_t spank)
{
    char text[TEXT_BYTES + 1] = "";
    secret_t secret = {0};
    secret.is_set = spank_getenv(spank, BROKER_SECRET_ENV, text, sizeof text) == ESPANK_SUCCESS &&
                    strspn(text, "0123456789abcdef") == TEXT_BYTES - 1;
    spank_unsetenv(spank, BROKER_SECRET_ENV);
    for (size_t i = 0; secret.is_set && i < sizeof secret.bytes; i++)
        secret.bytes[i] = strtoul((char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
    return secret;
}

bytes_t secret_bytes(const secret_t *secret)
{
    return (bytes_t){secret->bytes, secret->is_set ? sizeof secret->bytes : 0};
}
