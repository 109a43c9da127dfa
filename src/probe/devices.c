// SPDX-License-Identifier: GPL-2.0-or-later
#include "probe/devices.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "probe/text.h"

static unsigned pci_number(const char *root, const char *address, const char *name)
{
    char text[16];
    probe_read(text, sizeof text, "%s/sys/bus/pci/devices/%s/%s", root, address, name);
    return strtoul(text, NULL, 16);
}

static void add(const char *root, probe_devices_t *devices, const char *address, const char *file)
{
    unsigned vendor = pci_number(root, address, "vendor");
    bool computes = vendor == PROBE_AMD || vendor == PROBE_NVIDIA || vendor == PROBE_INTEL;
    if (!computes || devices->count == WIRE_MAX_GPUS)
        return;
    probe_device_t *device = &devices->each[devices->count++];
    *device = (probe_device_t){.vendor = vendor, .model = pci_number(root, address, "device")};
    snprintf(device->address, sizeof device->address, "%s", address);
    snprintf(device->file, sizeof device->file, "%s", file);
}

static glob_t find(const char *root, const char *pattern)
{
    char path[PATH_MAX];
    glob_t found = {0};
    snprintf(path, sizeof path, "%s%s", root, pattern);
    glob(path, 0, NULL, &found);
    return found;
}

// NVIDIA's device files have no entry in sysfs.
static void add_nvidia(const char *root, probe_devices_t *devices)
{
    static const char KEY[] = "Device Minor:";
    glob_t found = find(root, "/proc/driver/nvidia/gpus/*");
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char text[2048], file[32];
        probe_read(text, sizeof text, "%s/information", found.gl_pathv[i]);
        const char *minor = strstr(text, KEY);
        if (!minor)
            continue;
        snprintf(file, sizeof file, "/dev/nvidia%lu", strtoul(minor + strlen(KEY), NULL, 10));
        add(root, devices, basename(found.gl_pathv[i]), file);
    }
    globfree(&found);
}

// Returns "" unless `name`, as card0 or renderD128, is a device's.
static const char *drm_address(const char *root, const char *name, char resolved[PATH_MAX])
{
    char link[PATH_MAX];
    snprintf(link, sizeof link, "%s/sys/class/drm/%s/device", root, name);
    return realpath(link, resolved) ? basename(resolved) : "";
}

static void add_drm(const char *root, probe_devices_t *devices)
{
    glob_t found = find(root, "/sys/class/drm/renderD*");
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char resolved[PATH_MAX], file[64];
        const char *name = basename(found.gl_pathv[i]), *address = drm_address(root, name, resolved);
        snprintf(file, sizeof file, "/dev/dri/%s", name);
        if (pci_number(root, address, "vendor") != PROBE_NVIDIA)
            add(root, devices, address, file);
    }
    globfree(&found);
}

static int by_address(const void *left, const void *right)
{
    return strcmp(((const probe_device_t *)left)->address, ((const probe_device_t *)right)->address);
}

static int by_file(const void *left, const void *right)
{
    return strverscmp(((const probe_device_t *)left)->file, ((const probe_device_t *)right)->file);
}

void probe_devices_on_bus(const char *root, unsigned vendor, probe_devices_t *devices)
{
    probe_devices_t all = {0};
    add_nvidia(root, &all);
    add_drm(root, &all);
    devices->count = 0;
    for (unsigned i = 0; i < all.count; i++)
        if (!vendor || all.each[i].vendor == vendor)
            devices->each[devices->count++] = all.each[i];
    qsort(devices->each, devices->count, sizeof *devices->each, by_address);
}

static probe_device_t device_of_file(const char *root, const probe_devices_t *bus, const char *file)
{
    char path[PATH_MAX], target[PATH_MAX], resolved[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", root, file);
    const char *name = basename(realpath(path, target) ? target : path);
    const char *address = drm_address(root, name, resolved);
    probe_device_t device = {0};
    for (const probe_device_t *other = bus->each; other < bus->each + bus->count; other++)
        if (!strcmp(other->address, address) || !strcmp(basename(other->file), name))
            device = *other;
    snprintf(device.file, sizeof device.file, "%s", file);
    return device;
}

static unsigned vendor_detected(const char *detect)
{
    return !strcasecmp(detect, "nvml") || !strcasecmp(detect, "nvidia") ? PROBE_NVIDIA
           : !strcasecmp(detect, "rsmi")                                ? PROBE_AMD
           : !strcasecmp(detect, "oneapi")                              ? PROBE_INTEL
                                                                        : 0;
}

static bool has_plugin(const char *dirs, const char *detect)
{
    for (size_t length; (length = strcspn(dirs += strspn(dirs, ":"), ":")); dirs += length) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/gpu_%s.so", (int)length, dirs, detect);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

void probe_devices_choose_detection(const char *root, const char *plugin_dirs, conf_gres_t *gres)
{
    static const char *const IN_ORDER[] = {"nvml", "nvidia", "rsmi", "oneapi"};
    for (size_t i = 0; i < sizeof IN_ORDER / sizeof *IN_ORDER && !strcasecmp(gres->detect, "full"); i++) {
        probe_devices_t bus;
        probe_devices_on_bus(root, vendor_detected(IN_ORDER[i]), &bus);
        if (bus.count && has_plugin(plugin_dirs, IN_ORDER[i]))
            snprintf(gres->detect, sizeof gres->detect, "%s", IN_ORDER[i]);
    }
}

// Slurm takes the GPUs that gres.conf names, and then others by file, up to the node's count.
static void add_detected(const char *root, const conf_gres_t *gres, probe_devices_t *devices)
{
    probe_devices_t bus;
    probe_devices_on_bus(root, vendor_detected(gres->detect), &bus);
    qsort(bus.each, bus.count, sizeof *bus.each, by_file);
    unsigned most = gres->wanted && gres->wanted < WIRE_MAX_GPUS ? gres->wanted : WIRE_MAX_GPUS;
    for (unsigned i = 0; i < bus.count && devices->count < most; i++) {
        bool is_named = false;
        for (unsigned j = 0; j < gres->count; j++)
            is_named |= !strcmp(devices->each[j].address, bus.each[i].address);
        if (!is_named)
            devices->each[devices->count++] = bus.each[i];
    }
    // It numbers them as the vendor's library does; AutoDetect=nvidia uses none.
    qsort(devices->each, devices->count, sizeof *devices->each,
          strcasecmp(gres->detect, "nvidia") ? by_address : by_file);
}

void probe_devices_of_gres(const char *root, const conf_gres_t *gres, probe_devices_t *devices)
{
    devices->count = gres->count;
    if (gres->count) {
        probe_devices_t bus;
        probe_devices_on_bus(root, 0, &bus);
        for (unsigned i = 0, cpu_devices = 0; i < gres->count; i++) {
            devices->each[i] = device_of_file(root, &bus, gres->gpus[i].file);
            if (!*devices->each[i].address && !strcasecmp(gres->gpus[i].type, "cpu"))
                devices->each[i].cpu_device = ++cpu_devices;
        }
    }
    if (vendor_detected(gres->detect))
        add_detected(root, gres, devices);
}

hwloc_const_cpuset_t probe_device_cpus(hwloc_topology_t topology, const probe_device_t *device)
{
    hwloc_obj_t found = *device->address ? hwloc_get_pcidev_by_busidstring(topology, device->address) : NULL;
    return (found ? hwloc_get_non_io_ancestor_obj(topology, found) : hwloc_get_root_obj(topology))->cpuset;
}
