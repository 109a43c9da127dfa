// SPDX-License-Identifier: GPL-2.0-or-later
// Silence is counted in ticks that a process has itself lived through, so a stop of any length is one tick.
#ifndef DWM_OVERLAY_SILENCE_H
#define DWM_OVERLAY_SILENCE_H

enum {
    SILENCE_TICKS = 8,          // after which a child is lost
    SHARED_SILENCE_TICKS = 120, // the same for a shared node whose host answers: its owner may starve it
    FLEE_TICKS = 3,             // after which a node leaves its parent, in time to be heard by another
};

#endif
