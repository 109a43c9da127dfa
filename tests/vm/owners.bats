# SPDX-License-Identifier: GPL-2.0-or-later
# Jobs and a node's owner, where Slurm keeps the jobs in cgroup v2.
# shellcheck disable=SC2016 # the nodes expand their own variables

load ../cluster/helpers

SPIN='while :; do :; done'

setup_file() {
	cluster_up --cgroups --conf PrologFlags=Contain --dwm-conf ReportInterval=1 \
		--dwm-conf 'NodeName=n1 Speed=1 Shared=yes' n1:max
	export NODE=/sys/fs/cgroup/dwm-sandbox-$DWM_SANDBOX/n1
	mkdir "$NODE/user.slice"
	# Only its cgroup shows that this process is a job's.
	user sbatch --quiet --output=/dev/null --wrap "(setsid env -i sh -c 'echo \$\$ >job.pid; $SPIN' &); sleep 1000"
	wait_until 30 test -s job.pid
	JOB=$(echo "$NODE"/system.slice/*slurmstepd.scope/*/step_batch/user)
	export JOB
}

teardown() {
	show_logs_on_failure
	echo 1 >"$NODE/user.slice/cgroup.kill"
}

start_owner() {
	spawn on --root n1 sh -c "echo 0 >/sys/fs/cgroup/user.slice/cgroup.procs; $SPIN"
}

# used_us GROUP
used_us() {
	awk '$1 == "usage_usec" { print $2 }' "$1/cpu.stat"
}

# has_used GROUP MICROSECONDS
has_used() {
	(($(used_us "$1") > $2))
}

is_throttled() {
	grep -q '^[0-9]' "$JOB/cpu.max"
}

is_free() {
	grep -qx 'max 100000' "$JOB/cpu.max"
}

@test "a busy job is no load, and stays in Slurm's cgroup, unthrottled" {
	wait_until 60 has_used "$JOB" 4000000
	figure_is n1 '| {load, owner}' '. == {load: 0, owner: "away"}'
	is_free
	assert_contains "$(on n1 cat "/proc/$(<job.pid)/cgroup")" /step_batch/user/
	assert_contains "$(on n1 chrt -p "$(<job.pid)")" SCHED_IDLE
}

@test "a busy owner is load, the job yields, and the throttle is lifted when the owner leaves" {
	start_owner
	wait_until 20 is_throttled
	job_us=$(used_us "$JOB") owner_us=$(used_us "$NODE/user.slice")
	wait_until 60 has_used "$NODE/user.slice" $((owner_us + 2000000))
	percent=$((100 * ($(used_us "$JOB") - job_us) / ($(used_us "$NODE/user.slice") - owner_us)))
	((percent < 10)) || fail "the job got $percent% of what the owner did"
	wait_until 20 figure_is n1 '| {load, owner}' '.owner == "busy" and (.load - 1 | fabs) < 0.35'
	grep -qx 'max 100000' "$JOB/../slurm/cpu.max"
	echo 1 >"$NODE/user.slice/cgroup.kill"
	wait_until 20 is_free
}

@test "the throttle is lifted when slurmd stops, and set again when it is back" {
	start_owner
	wait_until 20 is_throttled
	sandbox stop n1
	wait_until 20 is_free
	sandbox start n1
	wait_until 20 is_throttled
}

@test "a throttled job can be cancelled, and no node is drained" {
	start_owner
	wait_until 20 is_throttled
	cancel_all_jobs
	on n1 test ! -e "/proc/$(<job.pid)"
	assert_no_node_drained
}
