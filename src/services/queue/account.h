// SPDX-License-Identifier: GPL-2.0-or-later
// What the queue's commands have done since the last report, and that report.
#ifndef DWM_SERVICES_QUEUE_ACCOUNT_H
#define DWM_SERVICES_QUEUE_ACCOUNT_H

#include "services/executors/executors.h"
#include "services/queue/messages.h"
#include "services/usage/usage.h"

typedef struct account account_t;

account_t *account_create(root_t *root, usage_t *usage, executors_t *executors);

// The queue has got work, for a client in this folder that has waited so long for it to open.
void account_begin_work(account_t *account, const char *program, const char *folder, double waited_s);
// It has none left.
void account_end_work(account_t *account);
// The nodes stop measuring until the next work.
void account_rest(account_t *account);

// So many more of the node's CPUs, or fewer, have commands.
void account_note_cpus(account_t *account, uint32_t node, int cpus);
// `ending` is NULL for a command that has not run to its end. One that `is_open_ended`, as an interpreter of
// a pool is, is never named as the longest.
void account_note_end(account_t *account, const queue_ended_t *ended, uint32_t node, const ending_t *ending,
                      bool is_open_ended);
// An attempt on so many CPUs has come to nothing. `loss` may be NULL.
void account_note_waste(account_t *account, uint32_t node, uint32_t cpus, double run_s, const char *loss);

// Only while there is no work. Returns when the report will be ready, which may have passed; or NAN if there
// is nothing to report. `on_settled` of a usage listener tells if it is ready sooner.
double account_close(account_t *account);
// Where that work was asked for.
const char *account_folder(const account_t *account);
// Gives that report to the function, unless the user wants none, and forgets it.
void account_report(account_t *account, usage_take_f *take, void *taker);
// For reports that no client has taken: saves them, and prints them on `log`.
void account_deliver(account_t *account, FILE *log);

#endif
