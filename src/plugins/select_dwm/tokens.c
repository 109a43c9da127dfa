// SPDX-License-Identifier: GPL-2.0-or-later
#include "tokens.h"

#include <string.h>

#include "compat.h"

#if SLURM_SINCE(23, 11)
#include <src/interfaces/auth.h>

#pragma weak auth_g_destroy
#pragma weak auth_g_get_data
#pragma weak auth_g_get_uid
#pragma weak auth_g_unpack
#pragma weak auth_g_verify
#pragma weak free_buf
#pragma weak init_buf
#pragma weak pack32
#pragma weak packmem

// Slurm takes a credential only in the form that it has in a message.
static void *unpack_credential(const char *token)
{
    uint32_t size = strlen(token) + 1;
    buf_t *buffer = init_buf(size + 2 * sizeof(uint32_t));
    pack32(AUTH_PLUGIN_SLURM, buffer);
    packmem((char *)token, size, buffer);
    set_buf_offset(buffer, 0);
    void *credential = auth_g_unpack(buffer, SLURM_PROTOCOL_VERSION);
    free_buf(buffer);
    return credential;
}

bool tokens_read(const char *token, uid_t *signer, wire_writer_t *payload)
{
    void *credential = unpack_credential(token);
    if (!credential)
        return false;
    char *data = NULL;
    uint32_t size = 0;
    // Only auth/munge reads the second argument.
    bool valid = auth_g_verify(credential, NULL) == SLURM_SUCCESS &&
                 auth_g_get_data(credential, &data, &size) == SLURM_SUCCESS;
    if (valid) {
        *signer = auth_g_get_uid(credential);
        wire_put_raw(payload, data, size);
    }
    xfree(data);
    auth_g_destroy(credential);
    return valid;
}
#else
bool tokens_read(const char *token, uid_t *signer, wire_writer_t *payload)
{
    return false;
}
#endif
