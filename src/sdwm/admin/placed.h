// SPDX-License-Identifier: GPL-2.0-or-later
// The controller's record of placed jobs, at the end of sdwm nodes. Each of these asks for it, and prints
// nothing if the controller keeps none.
#ifndef DWM_SDWM_PLACED_H
#define DWM_SDWM_PLACED_H

void placed_print_text(void);
void placed_print_prometheus(void);

#endif
