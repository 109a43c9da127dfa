// SPDX-License-Identifier: GPL-2.0-or-later
// What the linker's --wrap puts in place of functions that are too slow here, or that read this machine.
#ifndef DWM_TESTS_FAULTS_WRAPS_H
#define DWM_TESTS_FAULTS_WRAPS_H

#include "wire/deque.h"

void wraps_begin(void);
// A task's view of the deque whose descriptor its broker has passed.
deque_t wraps_attach_deque(int descriptor);
// The status of this host shows until then that its owner needs it.
void wraps_bring_owner(uint32_t host, double until_s);
bool wraps_has_owner(uint32_t host);

#endif
