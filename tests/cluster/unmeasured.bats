# SPDX-License-Identifier: GPL-2.0-or-later
# Floors while nodes have no speed. The tests run in order, and each leaves more nodes measured.
# shellcheck disable=SC2016 # the nodes expand their own variables

load helpers
load queue

# A node's benchmark lasts until the test writes NODE.score. Without backfill, a job that held up its partition would
# do so for good.
setup_file() {
	cat >"$BATS_FILE_TMPDIR/bench" <<-'END'
		#!/bin/sh
		until cat "${0%/etc/*}/work/$(uname -n).score" 2>/dev/null; do sleep 0.2; done
	END
	chmod +x "$BATS_FILE_TMPDIR/bench"
	name_cluster
	cluster_up --etc "$BATS_FILE_TMPDIR/bench" --dwm-conf ReportInterval=1 --dwm-conf "BenchmarkProgram=$STATE/etc/bench" \
		--conf SchedulerType=sched/builtin --conf SchedulerParameters=batch_sched_delay=0 \
		--conf 'NodeName=cloud CPUs=2 RealMemory=16384 State=CLOUD' --conf 'PartitionName=main Nodes=n[1-2] Default=YES' \
		--conf 'PartitionName=cloud Nodes=cloud' --conf SuspendProgram=/bin/true --conf ResumeProgram=/bin/true \
		--conf SuspendTime=3600 n1:20 n2:20
	# A floor also waits for the first reports, which is not what is tested here.
	for node in n1 n2; do
		wait_until 30 figure_is $node load '. != null'
	done
}

teardown() {
	show_logs_on_failure
	cancel_all_jobs
}

measure() {
	echo "$2" >draft && mv draft "$1.score"
	wait_until 30 figure_is "$1" speed ". == $2"
}

@test "while no node has a speed, each kind of job with a floor waits and says why, and the others start" {
	jobs=("$(submit --dwm-min-speed=90)" "$(submit --dwm-runtime=5 --time=10)" "$(submit --dwm-min-speed=90 --array=1-2)"
		"$(submit --dwm-min-speed=90 -p cloud,main)")
	assert_equal "$(placed -N2)" 'n[1-2]'
	for job in "${jobs[@]}"; do
		wait_until 30 why_says "$job" 'waits: it has a floor, and no node has a speed yet; the job starts by itself once they are measured'
	done
	assert_equal "$(user squeue --noheader --array --states=pending | wc -l)" 5
}

@test "no speed is needed to refuse a floor above the fastest node" {
	run ! submit --dwm-min-speed=101
	assert_contains "$output" 'fast enough for --dwm-min-speed'
}

@test "the first node to be measured is not taken for the fastest, and the job starts by itself on the one that is" {
	job=$(submit --dwm-min-speed=90)
	measure n1 1
	assert_equal "$(placed -w n1)" n1
	job_is "$job" %T PENDING
	wait_until 30 why_says "$job" "waits: its floor is a percentage of the fastest node's speed, and some have no speed yet"
	measure n2 4
	wait_until 30 job_is "$job" '%T %N' 'RUNNING n2'
}

@test "a floor wakes no node that was never measured, and says what would help" {
	job=$(submit -p cloud --dwm-min-speed=90)
	assert_equal "$(placed)" n2
	job_is "$job" %T PENDING
	wait_until 30 why_says "$job" 'an admin must wake the sleeping nodes once, or state their speeds'
}

@test "a released job whose floor is impossible does not hold up the jobs behind it" {
	job=$(submit --hold -N2 --dwm-min-speed=90)
	user scontrol release "$job"
	assert_equal "$(placed -N2)" 'n[1-2]'
	wait_until 30 why_says "$job" 'waits: too few of the nodes that it may use are fast enough for its floor'
}
