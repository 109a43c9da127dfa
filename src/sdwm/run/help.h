// SPDX-License-Identifier: GPL-2.0-or-later
// The text of sdwm run --help.
#ifndef DWM_SDWM_RUN_HELP_H
#define DWM_SDWM_RUN_HELP_H

extern const char RUN_HELP[];

#endif
