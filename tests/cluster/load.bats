# SPDX-License-Identifier: GPL-2.0-or-later
# Whose processes count as load, under each way in which Slurm tracks a job.
# shellcheck disable=SC2016 # the nodes expand their own variables

load helpers

SPIN='while :; do :; done'

setup_file() {
	cluster_up --conf ProctrackType=proctrack/pgid --dwm-conf ReportInterval=1 --dwm-conf 'NodeName=n[1-2] Speed=1' \
		n1:20 n2:20
	cc -pthread -o threads "$TOP/tests/cluster/programs/threads.c"
}

setup() {
	wait_until 60 has_load n1 0
}

teardown() {
	show_logs_on_failure
	((${#owners[@]} == 0)) || kill "${owners[@]}"
	[ ! -s strays ] || on --root n1 xargs kill <strays || true
	rm -f strays
	cancel_all_jobs
}

start_owner() {
	spawn on "$@"
	owners+=($!)
}

has_load() {
	figure_is "$1" load ". != null and (. - $2 | fabs) < 0.35"
}

# start_job COMMANDS: returns when they have run on n1, in a job that stays.
start_job() {
	rm -f started
	user sbatch --quiet -w n1 --output=/dev/null --wrap "$1; touch started; sleep 1000"
	wait_until 60 test -e started
}

# An agent that shows a later thread, alone, has judged what was there before.
assert_only_an_owner_counts() {
	start_owner n1 sh -c "$SPIN"
	wait_until 60 has_load n1 1
	start_owner n1 sh -c "$SPIN"
	wait_until 60 has_load n1 2
	kill "${owners[@]}"
	owners=()
	wait_until 60 has_load n1 0
}

@test "one busy thread is told from three, inside one process" {
	start_owner n1 ./threads 3
	start_owner n2 ./threads 1
	wait_until 60 has_load n1 3
	wait_until 60 has_load n2 1
	wait_until 60 figure_is n1 usable '. > 0.22 and . < 0.28'
}

@test "a job's orphans are not load, whether they keep its process group or its environment" {
	start_job "(env -i sh -c '$SPIN' & echo \$! >>strays); (setsid sh -c '$SPIN' & echo \$! >>strays)"
	assert_only_an_owner_counts
}

@test "what an ended job leaves behind is load" {
	start_job "(setsid sh -c '$SPIN' & echo \$! >>strays)"
	cancel_all_jobs
	wait_until 60 has_load n1 1
}

@test "a process that is moved into a job's cgroup stops being load" {
	start_job true
	start_owner n1 sh -c "echo \$\$ >adopted; $SPIN"
	wait_until 60 has_load n1 1
	# The node's own cgroup is the top of what it sees.
	on --root n1 sh -ec 'cd /sys/fs/cgroup
		if [ -e cgroup.controllers ]; then
			group=system.slice/slurmstepd.scope/job_1/step_extern/user
		else
			group=cpuacct/slurm/uid_1/job_1/step_extern
		fi
		mkdir -p $group && cat "$0" >$group/cgroup.procs' "$WORK/adopted"
	wait_until 60 has_load n1 0
}
