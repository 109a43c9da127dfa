// SPDX-License-Identifier: GPL-2.0-or-later
#include "conf/gres.h"
#include "place/devices.h"
#include "probe/gpu.h"
#include "scratch.h"
#include "wire/heartbeat.h"

#include <signal.h>
#include <sys/wait.h>

static void add_pci(const char *address, const char *vendor)
{
    char path[128];
    snprintf(path, sizeof path, "sys/bus/pci/devices/%s/vendor", address);
    scratch_write(path, vendor);
}

static void add_drm(const char *name, const char *address)
{
    char path[128], target[128];
    snprintf(path, sizeof path, "sys/class/drm/%s/dev", name);
    scratch_write(path, "");
    snprintf(path, sizeof path, "sys/class/drm/%s/device", name);
    snprintf(target, sizeof target, "../../../bus/pci/devices/%s", address);
    assert_int_equal(symlink(target, path), 0);
}

// The files of each vendor are numbered against the order of the bus.
static probe_devices_t list(const char *root, const char *slurm_conf, const char *gres_conf)
{
    if (access("sys", F_OK) != 0) {
        add_pci("0000:3b:00.0", "0x10de\n");
        add_pci("0000:af:00.0", "0x10de\n");
        add_pci("0000:0c:00.0", "0x1002\n");
        add_pci("0000:d8:00.0", "0x1002\n");
        scratch_write("proc/driver/nvidia/gpus/0000:3b:00.0/information", "Model: A\nDevice Minor: \t 1\n");
        scratch_write("proc/driver/nvidia/gpus/0000:af:00.0/information", "Model: B\nDevice Minor: \t 0\n");
        add_drm("renderD128", "0000:d8:00.0");
        add_drm("renderD129", "0000:0c:00.0");
        add_drm("renderD130", "0000:3b:00.0");
        add_drm("card1", "0000:0c:00.0");
    }
    scratch_write("slurm.conf", slurm_conf);
    scratch_write("gres.conf", gres_conf);
    conf_gres_t gres;
    probe_devices_t devices;
    conf_read_gres(&gres, "slurm.conf", "gres.conf", "n2");
    probe_devices_choose_detection(root, "absent:plugins", &gres);
    probe_devices_of_gres(root, &gres, &devices);
    return devices;
}

static void assert_buses(probe_devices_t devices, const char *expected)
{
    char buses[64] = "";
    for (unsigned i = 0; i < devices.count; i++)
        sprintf(buses + strlen(buses), "%.2s ", devices.each[i].address + strlen("0000:"));
    assert_string_equal(buses, expected);
}

static void gpus_are_numbered_as_slurm_does(void **root)
{
    static const char *const CASES[][3] = {
        {"NodeName=n[1-2] Gres=gpu:2", "Name=gpu File=/dev/nvidia[0-1]", "af 3b "},
        {"NodeName=DEFAULT Gres=gpu\nNodeName=n2", "Name=gpu File=/dev/nvidia[0-1]", "af "},
        {"NodeName=n2 Gres=gpu:mi:1,shard:4,gpu:a100:1",
         "name=gpu type=a100 file=/dev/nvidia1\nName=gpu Type=mi File=/dev/dri/card1", "0c 3b "},
        {"NodeName=n2 Gres=gpu:2", "AutoDetect=nvml", "3b af "},
        {"NodeName=n2 Gres=gpu:2", "AutoDetect=nvidia", "af 3b "},
        {"NodeName=n2 Gres=gpu:1", "AutoDetect=nvml", "af "},
        {"NodeName=n2 Gres=gpu:2", "NodeName=n2 AutoDetect=rsmi\nAutoDetect=nvml", "0c d8 "},
        {"NodeName=n2 Gres=gpu:2", "AutoDetect=nvml\nNodeName=n2 AutoDetect=off", ""},
        {"NodeName=n2", "NodeName=n1 Name=gpu File=/dev/nvidia0\nName=nic File=/dev/nvidia1", ""},
    };
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++)
        assert_buses(list(*root, CASES[i][0], CASES[i][1]), CASES[i][2]);
}

static void full_detection_takes_the_first_way_that_slurm_has_and_that_finds_a_gpu(void **root)
{
    // Each case adds a plugin. There is no GPU of Intel's.
    static const char *const CASES[][2] = {{"plugins/gpu_oneapi.so", ""},
                                           {"plugins/gpu_rsmi.so", "0c d8 "},
                                           {"plugins/gpu_nvidia.so", "af 3b "},
                                           {"plugins/gpu_nvml.so", "3b af "}};
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        scratch_write(CASES[i][0], "");
        assert_buses(list(*root, "NodeName=n2 Gres=gpu:2", "AutoDetect=full"), CASES[i][1]);
    }
    assert_int_equal(unlink("sys/bus/pci/devices/0000:3b:00.0/vendor"), 0);
    assert_int_equal(unlink("sys/bus/pci/devices/0000:af:00.0/vendor"), 0);
    assert_buses(list(*root, "NodeName=n2 Gres=gpu:2", "AutoDetect=Full"), "0c d8 ");
}

static bool is_unlisted(const char *slurm_conf, const char *gres_conf)
{
    scratch_write("slurm.conf", slurm_conf);
    scratch_write("gres.conf", gres_conf);
    conf_gres_t gres;
    conf_read_gres(&gres, "slurm.conf", "gres.conf", "n2");
    return gres.is_unlisted;
}

static void a_node_is_unlisted_only_if_neither_file_speaks_of_it(void **root)
{
    assert_true(is_unlisted("NodeName=n1", "NodeName=n1 AutoDetect=off\nName=nic Count=1"));
    assert_false(is_unlisted("NodeName=n[1-2]", ""));
    assert_false(is_unlisted("", "AutoDetect=off"));
    assert_false(is_unlisted("", "Name=gpu Count=2"));
}

static void look(const char *root, const probe_devices_t *devices, float loads[WIRE_MAX_GPUS])
{
    probe_child_t child;
    assert_true(probe_gpu_start_look(&child, root, devices));
    while (probe_child_read(&child))
        continue;
    probe_gpu_finish_look(&child, loads);
}

// No other test's job has a GPU with so high a number.
static void a_busy_gpu_is_load_unless_a_job_has_it(void **root)
{
    probe_devices_t devices =
        list(*root, "", "Name=gpu File=/dev/null[0-39]\nName=gpu File=/dev/dri/renderD[128-129]");
    scratch_write("sys/bus/pci/devices/0000:d8:00.0/gpu_busy_percent", "60\n");
    float loads[WIRE_MAX_GPUS];
    look(*root, &devices, loads);
    assert_near(loads[40], 0.6, 1e-6);
    assert_true(isnan(loads[41]));

    FILE *job = popen("SLURM_STEP_GPUS=40 exec sh -c 'echo $$; exec sleep 60'", "r"); // NOLINT(cert-env33-c)
    char line[32];
    assert_non_null(fgets(line, sizeof line, job));
    for (int i = 0; i < 10 && loads[40] != 0; i++)
        look(*root, &devices, loads);
    kill(strtol(line, NULL, 10), SIGKILL);
    pclose(job);
    assert_near(loads[40], 0, 0);
}

static void a_gpu_is_near_the_cpus_of_its_socket(void **state)
{
#define SETS(cpus)                                                                                           \
    " cpuset=\"" cpus "\" complete_cpuset=\"" cpus "\" nodeset=\"0x1\" complete_nodeset=\"0x1\""
    static const char XML[] =
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<topology version=\"2.0\">\n"
        "<object type=\"Machine\" os_index=\"0\"" SETS(
            "0x3") " allowed_cpuset=\"0x3\" allowed_nodeset=\"0x1\">"
                   "<object type=\"NUMANode\" os_index=\"0\"" SETS(
                       "0x3") "/>"
                              "<object type=\"Package\" os_index=\"0\"" SETS(
                                  "0x1") "><object type=\"PU\" os_index=\"0\"" SETS("0x1") "/></object>"
                                                                                           "<object "
                                                                                           "type=\"Package\" "
                                                                                           "os_index="
                                                                                           "\"1\"" SETS("0x2") "><object type=\"PU\" os_index=\"1\"" SETS(
                                                                                               "0x2") "/>"
                                                                                                      "<objec"
                                                                                                      "t "
                                                                                                      "type="
                                                                                                      "\"PCID"
                                                                                                      "ev\" "
                                                                                                      "pci_"
                                                                                                      "busid="
                                                                                                      "\"0000"
                                                                                                      ":af:"
                                                                                                      "00."
                                                                                                      "0\" "
                                                                                                      "pci_"
                                                                                                      "type="
                                                                                                      "\"0302"
                                                                                                      " ["
                                                                                                      "10de:"
                                                                                                      "20b0] "
                                                                                                      "[10de:"
                                                                                                      "134f] "
                                                                                                      "a1\"/>"
                                                                                                      "</"
                                                                                                      "object"
                                                                                                      "></"
                                                                                                      "object"
                                                                                                      "></"
                                                                                                      "topolo"
                                                                                                      "gy>";
    hwloc_topology_t topology;
    setenv("HWLOC_PLUGINS_PATH", "", 1);
    hwloc_topology_init(&topology);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
    assert_int_equal(hwloc_topology_set_xmlbuffer(topology, XML, sizeof XML), 0);
    assert_int_equal(hwloc_topology_load(topology), 0);
    assert_int_equal(
        hwloc_bitmap_to_ulong(probe_device_cpus(topology, &(probe_device_t){.address = "0000:af:00.0"})), 2);
    assert_int_equal(hwloc_bitmap_to_ulong(probe_device_cpus(topology, &(probe_device_t){0})), 3);
    hwloc_topology_destroy(topology);
}

static void rates_make_a_score_or_are_refused(void **state)
{
    probe_rates_t rates;
    assert_true(probe_rates_parse("4e13 5e11 1e10 1e10 0-3 A card", &rates));
    assert_near(probe_gpu_score(&rates), 2, 1e-9);
    assert_string_equal(rates.name, "A card");
    assert_false(probe_rates_parse("4e13 0 1e10 1e10 0 x", &rates));
    assert_false(probe_rates_parse("inf 5e11 1e10 1e10 0 x", &rates));
    assert_false(probe_rates_parse("4e13 5e11", &rates));
}

static place_pick_t pick(place_policy_t policy, double floor, uint64_t free, unsigned count)
{
    static const wire_gpus_t GPUS = {.count = 5, .each = {{1, 0}, {4, 0}, {2, NAN}, {3.9F, 0}, {5, 1}}};
    place_t place = {.job = {.request.policy = policy, .floor = floor}, .reference = 5};
    return place_pick_devices(&place, &GPUS, &(place_devices_t){0x1f, free, count, count, false});
}

static void a_job_gets_the_free_gpus_that_suit_its_policy(void **state)
{
    assert_near(pick(PLACE_FAST, 0, 0x1f, 1).pace.score, 4, 0);
    assert_int_equal(pick(PLACE_FAST, 0, 0x1f, 1).passed_over, 0x15);
    assert_near(pick(PLACE_FAST, 0, 0x1f, 1).benchmark, 5, 0);
    assert_near(wire_gpu_usable(pick(PLACE_FAST, 0, 0x1f, 3).pace), 2.5, 0);
    assert_near(pick(PLACE_FAST, 0, 0x05, 1).pace.score, 2, 0);
    assert_near(pick(PLACE_THRIFTY, 0.4, 0x1f, 1).pace.score, 2, 0);
    assert_int_equal(pick(PLACE_THRIFTY, 0.4, 0x1f, 1).too_slow, 0x01);
    assert_false(pick(PLACE_FAST, 0, 0x01, 2).has_room);
}

static void a_floor_keeps_a_job_off_slow_gpus_whichever_are_free(void **state)
{
    place_pick_t waits = pick(PLACE_FAST, 0.7, 0x05, 1);
    assert_false(waits.has_room);
    assert_int_equal(waits.too_slow, 0x05);
    // Preemption could free the slow one.
    assert_true(wire_gpu_usable(pick(PLACE_FAST, 0.7, 0x04, 1).pace) < 3.5);
    assert_true(wire_gpu_usable(pick(PLACE_FAST, 0.7, 0x1f, 3).pace) < 3.5);
}

static void the_most_gpus_fit_a_datagram(void **state)
{
    wire_heartbeat_t sent = {.type = WIRE_REPORT, .node = "n1", .gpus.count = WIRE_MAX_GPUS}, got;
    sent.gpus.each[62] = (wire_gpu_t){1e9F, 7};
    sent.gpus.each[63] = (wire_gpu_t){2.5F, 0.25F};
    wire_writer_t writer = {0};
    wire_heartbeat_encode(&sent, &writer);
    // A hello has the same in base 64, with a long name twice and munge's own fields.
    assert_true((writer.size + 64 + 160) * 4 / 3 + 64 + 64 < WIRE_HEARTBEAT_MAX_BYTES);
    assert_true(wire_heartbeat_decode(writer.data, writer.size, &got));
    assert_true(isnan(got.gpus.each[62].score) && isnan(got.gpus.each[62].load));
    assert_near(wire_gpu_usable(got.gpus.each[63]), 2, 1e-6);
    assert_false(wire_heartbeat_decode(writer.data, writer.size - 1, &got));
    wire_writer_free(&writer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(gpus_are_numbered_as_slurm_does),
        scratch_test(full_detection_takes_the_first_way_that_slurm_has_and_that_finds_a_gpu),
        scratch_test(a_node_is_unlisted_only_if_neither_file_speaks_of_it),
        scratch_test(a_busy_gpu_is_load_unless_a_job_has_it),
        cmocka_unit_test(a_gpu_is_near_the_cpus_of_its_socket),
        cmocka_unit_test(rates_make_a_score_or_are_refused),
        cmocka_unit_test(a_job_gets_the_free_gpus_that_suit_its_policy),
        cmocka_unit_test(a_floor_keeps_a_job_off_slow_gpus_whichever_are_free),
        cmocka_unit_test(the_most_gpus_fit_a_datagram),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
