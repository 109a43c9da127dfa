# SPDX-License-Identifier: GPL-2.0-or-later
# CoreSpecCount and MemSpecLimit confine slurmd's cgroup, and the agent with it, but not the jobs.
# check-vm: 2 CPUs

load ../cluster/helpers

setup_file() {
	cluster_up --cgroups --dwm-conf ReportInterval=1 \
		--node-conf 'n1 Sockets=1 CoresPerSocket=2 CoreSpecCount=1 MemSpecLimit=40' n1:max
	export SERVICE=/sys/fs/cgroup/dwm-sandbox-$DWM_SANDBOX/n1/system.slice/slurmd.service
	export AGENT=$SERVICE
	# Newer Slurm moves slurmd one level down, and the agent then leaves the service.
	[ ! -d "$SERVICE/slurmd" ] || AGENT=${SERVICE%/*}/dwm-agent.slurmd
}

# An emulated processor may be too slow for a valid score, which counts as a failure.
benchmark_is_over() {
	compgen -G "$STATE/spool/n1/dwm-benchmarks.*" || user sdwm nodes | grep 'benchmark failed'
}

@test "the benchmark fits in the memory that slurmd is given" {
	assert_equal "$(<"$AGENT/memory.max")" $((40 << 20))
	wait_until 60 benchmark_is_over
	assert_contains "$(<"$AGENT/memory.events")" 'oom_kill 0'
}

@test "load is spread over the node's CPUs, not over slurmd's" {
	assert_equal "$(<"$AGENT/cpuset.cpus.effective")" 1
	echo 'NodeName=n1 Speed=1' >>"$STATE/etc/dwm.conf"
	spawn on n1 sh -c 'while :; do :; done'
	wait_until 30 figure_is n1 '| {speed, load}' '.speed == 1 and .load > 0.7'
	figure_is n1 usable '. > 0.85' || fail "$(user sdwm nodes)"
	assert_no_node_drained
}
