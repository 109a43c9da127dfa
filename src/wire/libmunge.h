// SPDX-License-Identifier: MIT
// libmunge, which is loaded at its first use, since a site with auth/slurm may not have it. `socket` is
// munged's, with NULL or "" for the default. A failure sets a static `*error`.
#ifndef DWM_WIRE_LIBMUNGE_H
#define DWM_WIRE_LIBMUNGE_H

#include <sys/types.h>

#include "common/codec.h"

// Returns a credential to free(), or NULL.
char *wire_munge_encode(const char *socket, uid_t recipient, const wire_writer_t *payload,
                        const char **error);
// Appends to `payload`.
bool wire_munge_decode(const char *socket, const char *credential, uid_t *signer, wire_writer_t *payload,
                       const char **error);

#endif
