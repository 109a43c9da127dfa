// SPDX-License-Identifier: GPL-2.0-or-later
// The script service reports the work of a job that is in no numbered step: that of each mpirun, and that of
// the script itself. It runs in a broker of its own, beside the batch script or salloc's command. Each step's
// root calls that broker, and hands over its figures if an mpirun has started the step.
#ifndef DWM_SERVICES_SCRIPT_SCRIPT_H
#define DWM_SERVICES_SCRIPT_SCRIPT_H

#include "services/usage/usage.h"
#include "services/workers/workers.h"

// The script's broker.

typedef struct script script_t;

// Takes over `listener`. `launch` must last, and `command` too, which may be NULL.
script_t *script_open(reactor_t *reactor, const launch_t *launch, int listener, const char *command);
metering_t *script_metering(const script_t *script);
// Slurm has sent SIGTERM, and will kill the broker together with a script that does not end.
void script_note_termination(script_t *script);
// The script has ended.
void script_release(script_t *script, bool has_failed);
// Call it after each step of the reactor. Returns false once the last report is out.
bool script_tend(script_t *script);

// A step's root. All of these take NULL.

typedef struct script_call script_call_t;

// Returns NULL unless srun was started below a script that has a broker.
script_call_t *script_call(root_t *root, usage_t *usage, workers_t *workers);
// Once the root has nothing more to do: whether the reactor should go on for the script's sake, a short
// while.
bool script_call_lingers(script_call_t *call);
// Whether the script's broker makes this step's report.
bool script_call_has_handed_over(const script_call_t *call);

#endif
