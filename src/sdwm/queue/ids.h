// SPDX-License-Identifier: GPL-2.0-or-later
// Commands' ids, as users write them.
#ifndef DWM_SDWM_QUEUE_IDS_H
#define DWM_SDWM_QUEUE_IDS_H

#include "common/codec.h"

// Appends those of a text such as "3,4 7", as messages have them. Commas, colons and white space separate
// them. Returns NULL, or what is wrong with the text, in words that follow it: "has no id".
const char *ids_read(wire_writer_t *ids, const char *text);

#endif
