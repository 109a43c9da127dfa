// SPDX-License-Identifier: GPL-2.0-or-later
// When the agent leaves slurmd's cgroup, on a made-up tree. tests/vm/systemd.bats has the real one.
#include "scratch.h"

#include "agent/service.h"

#define SLURMD "sys/fs/cgroup/system.slice/slurmd.service/slurmd/"
#define HOME "sys/fs/cgroup/system.slice/dwm-agent.slurmd/"

static void it_moves_beside_the_service_and_keeps_its_limits(void **root)
{
    scratch_write("proc/self/cgroup", "0::/system.slice/slurmd.service/slurmd\n");
    scratch_write(SLURMD "cpuset.cpus", "6-7\n");
    scratch_write(SLURMD "memory.max", "max\n");
    assert_false(service_leave(*root));
    scratch_write(HOME "cgroup.procs", "");
    scratch_write(HOME "cpuset.cpus", "");
    scratch_write(HOME "memory.max", "41943040\n");
    assert_true(service_leave(*root));
    assert_string_equal(scratch_read(HOME "cgroup.procs"), "0");
    assert_string_equal(scratch_read(HOME "cpuset.cpus"), "6-7\n");
    assert_string_equal(scratch_read(HOME "memory.max"), "max\n");
}

// The tree has no cgroups, so any move would fail.
static void it_stays_wherever_it_is_in_no_ones_way(void **root)
{
    static const char *const CASES[] = {"0::/system.slice/slurmd.service\n",
                                        "0::/system.slice/slurmstepd.scope/slurmd\n",
                                        "2:cpu:/\n0::/system.slice/slurmd.service/slurmd\n",
                                        "0::/system.slice/node.service/libpod-payload-1f\n",
                                        "0::/slurmd\n",
                                        "0::/\n",
                                        ""};
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        scratch_write("proc/self/cgroup", CASES[i]);
        assert_true(service_leave(*root));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(it_moves_beside_the_service_and_keeps_its_limits),
        scratch_test(it_stays_wherever_it_is_in_no_ones_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
