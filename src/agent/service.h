// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the agent out of the way of slurmd's systemd unit.
//
// From Slurm 25.11.3, slurmd moves into a cgroup below its unit's, and enables the unit's controllers for it.
// The kernel then lets no process into the unit's own cgroup. systemd gets around that by making the cgroup
// anew at each start, but cannot while any process is left in it, and the start fails with 219/CGROUP. No
// promise to end in time would do: slurmd can be killed, and a GPU's driver can hold a process for good.
#ifndef DWM_AGENT_SERVICE_H
#define DWM_AGENT_SERVICE_H

#include <stdbool.h>

// If this process is in a cgroup below a service's, moves it to one beside the service, with the same cores
// and memory limit. `root` is where /proc and /sys are. Returns false, with errno, if it had to move and
// could not.
bool service_leave(const char *root);

#endif
