// SPDX-License-Identifier: GPL-2.0-or-later
// Writes rank 0's output where srun would, and as srun would, but tells whether that worked.
#ifndef DWM_SERVICES_COMMANDS_PRINTER_H
#define DWM_SERVICES_COMMANDS_PRINTER_H

#include "overlay/reactor.h"
#include "report/report.h"
#include "services/commands/messages.h"
#include "wire/launch.h"

typedef struct printer printer_t;

// `error` is an errno, or 0.
typedef void printer_done_f(void *owner, int error);

// Call it once srun has launched the tasks, and so has made its files. `step` has the ids for their names.
printer_t *printer_open(reactor_t *reactor, const launch_t *launch, const report_t *step,
                        printer_done_f *on_done, void *owner);
// False for a stream that srun does not write itself, or writes to a terminal.
bool printer_has(const printer_t *printer, int stream);
// Calls `on_done`, mostly later. Returns false if the message is out of place.
bool printer_print(printer_t *printer, const run_print_t *print);
// With --label, srun ends a last line that has no end.
void printer_end_lines(printer_t *printer);

#endif
