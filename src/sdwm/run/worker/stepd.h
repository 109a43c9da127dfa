// SPDX-License-Identifier: GPL-2.0-or-later
// slurmstepd signals a step's processes one by one, children first. So a script can see its child killed, go
// on and exit 0, all before the signal reaches the script or its worker.
#ifndef DWM_SDWM_RUN_STEPD_H
#define DWM_SDWM_RUN_STEPD_H

// Looks for slurmstepd among this process's ancestors.
void stepd_find(void);

// Returns once slurmstepd is not part-way through sending a signal, which usually takes one system call.
// Where /proc hides its threads, it must instead have used no CPU for `still_s`.
void stepd_await_idle(double still_s);

#endif
