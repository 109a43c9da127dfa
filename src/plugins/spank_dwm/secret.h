// SPDX-License-Identifier: GPL-2.0-or-later
// The secret by which a step's brokers know each other where Slurm has no munge. It travels from srun to
// slurmstepd in the environment of Slurm's launch message, and from each of them to its broker with the
// other settings.
#ifndef DWM_SPANK_SECRET_H
#define DWM_SPANK_SECRET_H

#include <slurm/spank.h>
#include <stdbool.h>
#include <stdint.h>

#include "wire/protocol.h"

typedef struct {
    bool is_set;
    uint8_t bytes[WIRE_SECRET_BYTES];
} secret_t;

// In srun: draws one, unless Slurm uses munge. Returns false and errno on failure.
bool secret_draw(secret_t *secret);
// In srun, once: hands it to the launch message, and to no child of srun. Returns false on failure.
bool secret_export(const secret_t *secret);
// In slurmstepd: takes it out of the step's environment.
secret_t secret_import(spank_t spank);

// For a broker's settings: none if it is not set.
bytes_t secret_bytes(const secret_t *secret);

#endif
