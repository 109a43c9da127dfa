# SPDX-License-Identifier: GPL-2.0-or-later
# The default policy, on a cluster that several jobs share.

load helpers
load gpus
load queue

# Partitions that share no node share no demand.
setup_file() {
	# shellcheck disable=SC2016
	gpu_cluster_up 'NodeName=g[1-2] Name=gpu File=$DEV/gpu[0-1]
		NodeName=g3 Name=gpu File=$DEV/gpu[0-3]' \
		--conf 'SchedulerParameters=bf_interval=1,batch_sched_delay=0' --conf DefMemPerCPU=100 \
		--node-conf 'n[1-4] CPUs=4' --node-conf 'n[5-6] CPUs=8' --node-conf 'e[1-3] CPUs=4' \
		--node-conf 'g[1-2] Gres=gpu:2' --node-conf 'g3 Gres=gpu:4' \
		--conf 'PartitionName=main Nodes=n[1-6] Default=YES' --conf 'PartitionName=equal Nodes=e[1-3]' \
		--conf 'PartitionName=gpu Nodes=g[1-3]' \
		--dwm-conf 'NodeName=n[1-4],g3 Speed=0.25' --dwm-conf 'NodeName=e[1-2] Speed=0.75' \
		--dwm-conf 'NodeName=n[5-6],e3,g[1-2] Speed=1' \
		n{1..6}:10 e{1..3}:10 g{1..3}:10
	wait_until 60 is_placed 'n[1-6]' -N6 --dwm-min-speed=1
}

teardown() {
	show_logs_on_failure
	cancel_all_jobs
}

# start OPTION...: prints the id of a job that runs.
start() {
	local job
	job=$(submit "$@")
	wait_until 60 job_is "$job" %T RUNNING
	echo "$job"
}

# is_planned_on PATTERN: for a job of one CPU.
is_planned_on() {
	[[ $(user sbatch --test-only -p equal -n1 --time=1 --wrap=true 2>&1) =~ on\ nodes\ $1\  ]]
}

@test "small jobs fill one fast node, and leave the last large one to a job that needs it" {
	for _ in {1..8}; do submit -n1 >/dev/null; done
	wait_until 60 job_is "$(user squeue --noheader --format=%i | paste -sd,)" %T "$(echo RUNNING{,,,,,,,})"
	first=$(user squeue --noheader --format=%N | sort -u)
	[[ $first == n[56] ]] || fail "the first eight jobs are on $first"
	ninth=$(start -n1)
	user srun --immediate=60 -N1 -c8 true
	why_says "$ninth" 'placed by "balanced"'
	why_says "$ninth" 'speed 100%, left for jobs that need it'
}

@test "a job that asks for fast still takes the last large node" {
	start -N1 -c8 -w n5
	assert_equal "$(placed --dwm)" n6
	assert_equal "$(placed --dwm=fast)" n6
	[[ $(placed --dwm=balanced) == n[1-4] ]]
}

@test "a job of several nodes gets nodes of one speed" {
	assert_equal "$(placed -p equal -N2)" 'e[1-2]'
	assert_contains "$(placed -p equal -N2 --dwm=fast)" 3
}

@test "small jobs keep off a node that a waiting job needs, unless a limit bars that job, and until it is cancelled" {
	start -p equal -n1 -w e1 --time=10000
	start -p equal -n1 -w e2 --time=10000
	wait_until 60 is_planned_on e3
	waiting=$(submit -p equal -N2 --exclusive --time=2)
	wait_until 60 is_planned_on 'e[12]'
	admin scontrol update PartitionName=equal MaxTime=1
	wait_until 60 is_planned_on e3
	admin scontrol update PartitionName=equal MaxTime=UNLIMITED
	wait_until 60 is_planned_on 'e[12]'
	user scancel "$waiting"
	wait_until 60 is_planned_on e3
}

@test "a total of GPUs stays on as few nodes as Slurm would use" {
	for policy in fast balanced even; do
		wait_until 60 queue_is_empty
		assert_equal "$(placed -p gpu --gpus=3 --dwm=$policy)" g3
	done
	assert_equal "$(placed -p gpu --gpus=3)" g3
}
