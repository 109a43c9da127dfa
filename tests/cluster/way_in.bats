# SPDX-License-Identifier: GPL-2.0-or-later
# The steps at the top of docs/operations.md, in order: measure with placement off, replay, enable a partition, watch.

load helpers
load operations

setup_file() {
	cluster_up --overlay --dwm-conf DefaultPolicy=off --conf 'PartitionName=short Nodes=ALL' n1:10 n2:40
	set_slurm_conf JobCompType=jobcomp/filetxt "JobCompLoc=$WORK/completed"
	restart_all n1 n2
}

@test "with placement off, the nodes are measured and jobs go where Slurm puts them" {
	wait_for_speeds 120
	user sdwm doctor
	assert_equal "$(placed)" n1
	assert_lacks "$(user sdwm nodes)" placed
}

@test "a replay shows the gain while placement is still off" {
	user srun sleep 1
	# The sandbox has no slurmdbd, so sacct reads the log of completed jobs.
	read -ra sacct < <(user sdwm replay --help | tail -n 1)
	wait_until 20 grep -q Name=sleep "$WORK/completed"
	admin "${sacct[@]}" --completion >jobs.txt
	user sdwm replay --json jobs.txt |
		jq -e '.jobs > 0 and .policy == "balanced" and .dwm.turnaround_s < 0.8 * .stock.turnaround_s'
}

is_placing() {
	[ "$(placed -p short)" = n2 ]
}

@test "one line enables one partition, whose jobs are then on record" {
	echo 'PartitionName=short DefaultPolicy=balanced' >>"$STATE/etc/dwm.conf"
	admin scontrol reconfigure
	wait_until 30 is_placing
	assert_equal "$(placed)" n1
	assert_contains "$(user sdwm nodes)" 'DWM has placed'
	assert_equal "$(grep -h 'dwm: placed' "$STATE"/log/slurmctld*.log | grep -o 'Partition=.*Policy=\w*' | sort -u)" \
		'Partition=short Policy=balanced'
}
