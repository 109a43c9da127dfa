// SPDX-License-Identifier: GPL-2.0-or-later
#include "dice.h"

#include <math.h>

static uint64_t state;

void dice_seed(uint64_t seed)
{
    state = seed;
}

// SplitMix64, whose streams for neighbouring seeds are unrelated.
uint64_t dice_bits(void)
{
    uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

uint32_t dice_below(uint32_t limit)
{
    return (dice_bits() >> 32) * limit >> 32;
}

bool dice_one_in(uint32_t count)
{
    return dice_below(count) == 0;
}

double dice_up_to(double most)
{
    return (double)(dice_bits() >> 11) * 0x1p-53 * most;
}

double dice_scale(double least, double most)
{
    return least * exp(dice_up_to(log(most / least)));
}
