// SPDX-License-Identifier: GPL-2.0-or-later
// srun's request for a step, in the terms of src/place. Only this file's code sees Slurm's private record.
#ifndef DWM_SPANK_STEP_REQUEST_H
#define DWM_SPANK_STEP_REQUEST_H

#include "place/step.h"

typedef struct step_request step_request_t;

// Has srun call `place` each time that it is about to ask for a step that DWM may place. If that returns
// false, Slurm gets the request unchanged. Returns false if this srun cannot be made to.
bool step_request_intercept(bool (*place)(step_request_t *request, uint32_t job));

// Fills in what the request says: the counts, the two flags, and the nodes that the user has named. `step`
// must have its job and nodes. Returns false if the step is to be left to Slurm.
bool step_request_describe(const step_request_t *request, place_step_t *step);

// Asks Slurm for the step on the offered nodes. Returns false if it refused, which then leaves no trace.
bool step_request_try(step_request_t *request, const place_step_t *step);

#endif
