// SPDX-License-Identifier: GPL-2.0-or-later
// Once nothing is free, an idle node may run items that another holds.
#ifndef DWM_SCHED_COPIES_H
#define DWM_SCHED_COPIES_H

#include "sched/account.h"
#include "sched/sched.h"

// Finds items that this idle node should copy, at most `most`, and gives them to it.
bool copies_lease(account_t *account, sched_copies_t allowed, size_t node, double most, double now_s,
                  sched_range_t *items);

#endif
