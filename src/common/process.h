// SPDX-License-Identifier: MIT
// What /proc says of other processes, and the limits of this one. A process that has gone, or is hidden,
// counts as doing nothing.
#ifndef DWM_COMMON_PROCESS_H
#define DWM_COMMON_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    char name[16];
    char state;
    pid_t parent;
    unsigned long long handled; // a bit for each signal that it catches or ignores, the lowest for signal 1
} process_t;

bool process_read(pid_t pid, process_t *process);
// False for a zombie, and for 0.
bool process_lives(pid_t pid);

// Returns a descriptor that becomes readable at its end; or -1 and errno, as before Linux 5.3.
int process_open(pid_t pid);
// Calls the function with each child of each of its threads.
void process_visit_children(pid_t pid, void (*visit)(void *visitor, pid_t child), void *visitor);

// Whether one of its threads is in one of these states, which are letters as ps shows them.
bool process_is_in(pid_t pid, const char *states);
// Whether it, or a descendant, has a CPU or waits for one.
bool process_tree_computes(pid_t pid);
// Just after a signal has reached it and its descendants: whether the program that it is, or that it waits
// for as a shell, handles that signal and lives. A shell that has a trap goes on after a program that was
// killed.
bool process_outlived(pid_t pid, int signal, bool (*is_shell)(const char *program));

// Whether to reach this resource's limit ends a process: so it is with CPU time, memory and a file's size.
bool process_limit_is_fatal(int resource);
// Raises those soft limits to the hard ones.
void process_lift_limits(void);

#endif
