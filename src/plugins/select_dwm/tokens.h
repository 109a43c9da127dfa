// SPDX-License-Identifier: GPL-2.0-or-later
// Checks a token of auth/slurm as slurmctld checks those of its own calls: in this process, with the keys
// that it read from slurm.key or slurm.jwks, and without its scheduling locks.
#ifndef DWM_SELECT_TOKENS_H
#define DWM_SELECT_TOKENS_H

#include <sys/types.h>

#include "common/codec.h"

// On success gives the token's signer, and appends its payload.
bool tokens_read(const char *token, uid_t *signer, wire_writer_t *payload);

#endif
