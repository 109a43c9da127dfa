// SPDX-License-Identifier: GPL-2.0-or-later
// Lists of processes and threads, as /proc gives them. What cannot be read or kept is left out.
#ifndef DWM_METER_PIDS_H
#define DWM_METER_PIDS_H

#include <stdbool.h>
#include <sys/types.h>

// Start from {0}, and free `each`.
typedef struct {
    pid_t *each;
    size_t count, room;
} pids_t;

void pids_add(pids_t *pids, pid_t pid);
void pids_add_all_processes(pids_t *pids);
void pids_add_threads(pids_t *pids, pid_t process);
// These are not processes, but are listed alike.
void pids_add_descriptors(pids_t *pids, pid_t process);
// Returns false if the kernel keeps no such list, or hides it.
bool pids_add_children_of_thread(pids_t *pids, pid_t process, pid_t thread);
bool pids_add_children(pids_t *pids, pid_t process);

void pids_sort(pids_t *pids);
bool pids_sorted_have(const pids_t *pids, pid_t pid);
// Orders anything that begins with a pid_t.
int pids_compare(const void *left, const void *right);

#endif
