# SPDX-License-Identifier: GPL-2.0-or-later
# The record of placed jobs: the totals in sdwm nodes, and a line for each job in slurmctld's log.

load helpers
load queue

setup_file() {
	cluster_up --dwm-conf 'NodeName=n1 Speed=1' --dwm-conf 'NodeName=n2 Speed=4' n1:max n2:max
}

teardown() {
	show_logs_on_failure
	cancel_all_jobs
}

# metric NAME
metric() {
	user sdwm nodes --prometheus | awk -v name="dwm_$1" '$1 == name { print $2 }'
}

# lines_of JOB
lines_of() {
	grep -hE "dwm: placed JobId=$1[ _]" "$STATE"/log/slurmctld*.log
}

@test "a job that starts is counted, with its speed against that of the free nodes" {
	assert_equal "$(metric jobs_placed_total)" 0
	assert_lacks "$(user sdwm nodes)" placed
	first=$(submit --dwm=fast --exclusive)
	wait_until 30 job_is "$first" %T RUNNING
	second=$(submit --dwm=fast --exclusive)
	wait_until 30 job_is "$second" %T RUNNING

	assert_contains "$(lines_of "$first")" 'Partition=main Policy=fast NodeList=n2 Speed=100% FreeSpeed=62% FreeNodes=2 usec='
	assert_contains "$(lines_of "$second")" 'NodeList=n1 Speed=25% FreeSpeed=25% FreeNodes=1'
	assert_equal "$(metric jobs_placed_total) $(metric jobs_rated_total)" '2 2'
	assert_equal "$(metric placed_speed_ratio_total) $(metric free_speed_ratio_total)" '1.25 0.875'
	jq -ne "$(metric placement_longest_seconds) | . > 0 and . < $(metric placement_seconds_total)"
	run -0 user sdwm nodes
	assert_contains "$output" 'DWM has placed 2 jobs since 20'
	assert_contains "$output" 'mean speed of 62%, against 44% for all that were free'
}

@test "plans, failed starts and jobs that DWM leaves alone are not counted" {
	before=$(user sdwm nodes --prometheus | grep '^dwm_.*_total')
	user sbatch --test-only --wrap=true
	holder=$(submit --dwm=off --exclusive -N2)
	wait_until 30 job_is "$holder" %T RUNNING
	run ! user srun --immediate true
	waiter=$(submit)
	wait_until 30 job_is "$waiter" %r Resources
	assert_equal "$(user sdwm nodes --prometheus | grep '^dwm_.*_total')" "$before"
	run -1 lines_of "($holder|$waiter)"

	user scancel "$holder"
	wait_until 30 job_is "$waiter" %T RUNNING
	assert_equal "$(lines_of "$waiter" | wc -l)" 1
}

@test "each task of an array has a line, and a restart does not count running jobs again" {
	array=$(submit --array=1-2)
	wait_until 30 job_is "$array" %T 'RUNNING RUNNING'
	assert_equal "$(lines_of "$array" | grep -o "=${array}_[0-9]" | xargs)" "=${array}_1 =${array}_2"
	sandbox restart ctl
	wait_until 30 user sdwm nodes
	assert_equal "$(metric jobs_placed_total)" 0
	assert_equal "$(lines_of "$array" | wc -l)" 2
}
