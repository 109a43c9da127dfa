// SPDX-License-Identifier: GPL-2.0-or-later
// The limits that cgroups set, on v1 or v2. `root` is put before /proc and /sys: "" for this machine.
#ifndef DWM_PROBE_QUOTA_H
#define DWM_PROBE_QUOTA_H

// The CPUs' worth of time that this process's cgroups allow; INFINITY if they set no limit.
double probe_cpu_quota(const char *root);
// Likewise for memory. In slurmd's cgroup this is the node's MemSpecLimit.
double probe_memory_limit_bytes(const char *root);
// What this process could still take before the machine or one of its cgroups ran out.
double probe_free_memory_bytes(const char *root);
// The CPUs of the cpuset under which Slurm puts jobs; 0 if it has none. With CoreSpecCount or CpuSpecList,
// slurmd's own cpuset has fewer.
unsigned probe_jobs_cpus(const char *root);

#endif
