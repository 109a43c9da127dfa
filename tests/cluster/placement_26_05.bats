# SPDX-License-Identifier: GPL-2.0-or-later
# Placement with what Slurm 26.05 has added: rings, tori, and lowering a running job's memory.
# check: from 26.05

load helpers
load queue

# topology.yaml's first topology is the default.
use_topology() {
	printf '%s\n' '- topology: shape' '  cluster_default: true' "  $1" >"$STATE/etc/topology.yaml"
	sandbox restart ctl
}

setup_file() {
	cluster_up --conf PrologFlags=Contain --dwm-conf 'NodeName=n[1,3] Speed=1' --dwm-conf 'NodeName=n2 Speed=2' \
		--dwm-conf 'NodeName=n4 Speed=4' n1:20 n2:20 n3:20 n4:20
	wait_until 30 is_placed 'n[1-4]' -N4 --dwm-min-speed=1
}

teardown() {
	show_logs_on_failure
	cancel_all_jobs
}

steers_only_jobs_of_one_node() {
	wait_until 30 is_placed n4 -N1
	wait_until 30 queue_is_empty
	local stock
	stock=$(placed -N2 --dwm=off)
	for flag in --dwm=fast --dwm-comm=50; do
		wait_until 30 queue_is_empty
		run -0 user salloc -N2 $flag srun -N1 --dwm printenv SLURM_JOB_NODELIST
		assert_contains "$output" "$stock"
		assert_contains "$output" 'DWM cannot weigh this topology'
	done
}

@test "the memory that a running job gives up is used" {
	job=$(submit -w n4 --mem=15G)
	wait_until 30 job_is "$job" %T RUNNING
	is_placed n2 --mem=8G
	wait_until 30 admin scontrol update job "$job" MinMemoryNode=1024
	wait_until 30 is_placed n4 --mem=8G
}

@test "on a ring, DWM steers only jobs of one node" {
	use_topology 'ring: {rings: [{ring: ring0, nodes: "n[1-4]"}]}'
	steers_only_jobs_of_one_node
}

@test "on a torus, DWM steers only jobs of one node" {
	use_topology 'torus3d: {toruses: [{name: pod, dims: {x: 4, y: 1, z: 1}, nodes: "n[1-4]",
    placements: [{dims: {x: 1, y: 1, z: 1}}, {dims: {x: 2, y: 1, z: 1}}]}]}'
	steers_only_jobs_of_one_node
}
