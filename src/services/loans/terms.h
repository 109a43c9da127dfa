// SPDX-License-Identifier: GPL-2.0-or-later
// Tells `sdwm join` where and how to call this root.
#ifndef DWM_SERVICES_LOANS_TERMS_H
#define DWM_SERVICES_LOANS_TERMS_H

#include "overlay/root.h"

void terms_serve(root_t *root);

#endif
