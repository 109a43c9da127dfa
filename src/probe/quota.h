// SPDX-License-Identifier: GPL-2.0-or-later
#ifndef DWM_PROBE_QUOTA_H
#define DWM_PROBE_QUOTA_H

// The CPUs' worth of time that this process's cgroups allow, on v1 or v2; INFINITY if they set no limit.
// `root` is put before /proc and /sys: "" for this machine.
double probe_cpu_quota(const char *root);

#endif
