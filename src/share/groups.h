// SPDX-License-Identifier: GPL-2.0-or-later
// The CPU cgroups that hold a shared node's jobs, on v1 or v2: Slurm's own where it makes them, else one of
// DWM's at the top of the hierarchy. None holds a slurmstepd. `root` is put before /proc and /sys: "" for
// this machine.
#ifndef DWM_SHARE_GROUPS_H
#define DWM_SHARE_GROUPS_H

#include <stdbool.h>
#include <sys/types.h>

// Moves a task into DWM's group, unless it is in one of Slurm's. Returns false, with errno, on failure.
bool groups_admit(const char *root, pid_t task);

enum {
    GROUPS_REMEMBERED = 256
};

// The CPU time that the groups had used at the last throttle. Start from {0}.
typedef struct {
    struct {
        ino_t inode;
        double used_s;
    } each[GROUPS_REMEMBERED];
    size_t count;
    double at_s;
} groups_usage_t;

// Holds all jobs together to so many CPUs. DWM's group otherwise runs only when nothing else wants to, so
// under a busy owner it `needs_floor`. Returns false, with errno, if some group cannot be held.
bool groups_throttle(const char *root, double cpus, bool needs_floor, groups_usage_t *usage, double now_s);
// Undoes that, whichever process did it, and leaves all other quotas alone.
void groups_lift(const char *root);

#endif
