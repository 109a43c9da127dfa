// SPDX-License-Identifier: GPL-2.0-or-later
// Under `srun sdwm run`, standard output and error may lead to srun, which would drop unnoticed what it
// cannot write. The root broker then writes in its place.
#ifndef DWM_SDWM_RUN_LEDGER_STREAMS_H
#define DWM_SDWM_RUN_LEDGER_STREAMS_H

#include <stdbool.h>
#include <stddef.h>

#include "wire/protocol.h"

// `names` are those of the streams that the root stands in for, or "".
void streams_begin(const char *const names[WIRE_STREAM_COUNT]);
// The root takes no more.
void streams_end(void);

bool streams_lead_to_root(int fd);
// For such a descriptor: returns 0 once the root has written the bytes, or else an errno.
int streams_print(int fd, const void *data, size_t size);

#endif
