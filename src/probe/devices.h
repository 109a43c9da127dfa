// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the hardware behind Slurm's GPUs, without opening a device or loading a driver's library.
#ifndef DWM_PROBE_DEVICES_H
#define DWM_PROBE_DEVICES_H

#include <hwloc.h>

#include "conf/gres.h"

enum {
    PROBE_AMD = 0x1002,
    PROBE_NVIDIA = 0x10de,
    PROBE_INTEL = 0x8086,
};

typedef struct {
    char file[96];
    char address[16]; // on the PCI bus, as 0000:3b:00.0; "" if the file leads to none
    unsigned vendor, model;
    unsigned cpu_device; // for Type=cpu: which of OpenCL's CPU devices it stands for, from 1
} probe_device_t;

typedef struct {
    unsigned count;
    probe_device_t each[WIRE_MAX_GPUS];
} probe_devices_t;

// These look at /proc and /sys below `root`.

// Replaces AutoDetect=full by the way that Slurm settles on: the first that it has a plugin for, and that
// finds a GPU. `plugin_dirs` is Slurm's PluginDir.
void probe_devices_choose_detection(const char *root, const char *plugin_dirs, conf_gres_t *gres);
// Lists the GPUs by Slurm's index.
void probe_devices_of_gres(const char *root, const conf_gres_t *gres, probe_devices_t *devices);
// Lists all of one vendor's GPUs, or of any for 0, by address.
void probe_devices_on_bus(const char *root, unsigned vendor, probe_devices_t *devices);

// The CPUs nearest to the device; all if the topology does not have it.
hwloc_const_cpuset_t probe_device_cpus(hwloc_topology_t topology, const probe_device_t *device);

#endif
