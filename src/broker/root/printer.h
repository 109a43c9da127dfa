// SPDX-License-Identifier: GPL-2.0-or-later
// Writes rank 0's output where srun would, and as srun would, but tells whether that worked.
#ifndef DWM_BROKER_PRINTER_H
#define DWM_BROKER_PRINTER_H

#include "broker/broker.h"
#include "report/report.h"

// `error` is an errno, or 0.
typedef void printer_done_f(void *owner, int error);

// Call it once srun has launched the tasks, and so has made its files. `step` has the ids for their names.
void printer_open(struct event_base *base, const options_t *options, const report_t *step,
                  printer_done_f *on_done, void *owner);
// False for a stream that srun does not write itself, or writes to a terminal.
bool printer_has(int stream);
// Takes a WIRE_PRINT, and calls `on_done` later. Returns false if it is out of place.
bool printer_print(wire_reader_t *body);
// With --label, srun ends a last line that has no end.
void printer_end_lines(void);

#endif
