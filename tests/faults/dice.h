// SPDX-License-Identifier: GPL-2.0-or-later
// The only source of chance in a schedule, so that its seed replays it.
#ifndef DWM_TESTS_FAULTS_DICE_H
#define DWM_TESTS_FAULTS_DICE_H

#include <stdbool.h>
#include <stdint.h>

void dice_seed(uint64_t seed);
uint64_t dice_bits(void);
uint32_t dice_below(uint32_t limit);
bool dice_one_in(uint32_t count);
// From 0 up to `most`, evenly.
double dice_up_to(double most);
// Each order of magnitude between the two is as likely as any other.
double dice_scale(double least, double most);

#endif
