# SPDX-License-Identifier: GPL-2.0-or-later
# The policies, floors, and sdwm why.
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; bats sets stderr

load helpers

setup_file() {
	cluster_up --conf 'SchedulerParameters=bf_interval=1,batch_sched_delay=0' --dwm-conf ReportInterval=1 \
		--dwm-conf 'NodeName=n[1-4] Speed=1' --dwm-conf 'NodeName=n5 Speed=4' --dwm-conf 'NodeName=n6 Speed=2' \
		n1:20 n2:20 n3:20 n4:20 n5:20 n6:20
	wait_until 20 is_placed 'n[1-6]' -N6 --dwm-min-speed=1
}

teardown() {
	show_logs_on_failure
	((${#owners[@]} == 0)) || kill "${owners[@]}"
	cancel_all_jobs
}

submit() {
	user sbatch --parsable --output=/dev/null "$@" --wrap='sleep 300'
}

# job_is JOB FORMAT TEXT
job_is() {
	[ "$(user squeue --noheader --array --jobs="$1" --format="$2" | sort | xargs)" = "$3" ]
}

hold() {
	submit --exclusive --time=60 --nodelist="$1" >holder
	wait_until 10 job_is "$(<holder)" %T RUNNING
}

@test "even takes equal slow nodes and leaves the fast ones free, and says so" {
	run --separate-stderr user srun --dwm=even -N4 printenv SLURM_JOB_NODELIST
	assert_equal "${lines[0]}" 'n[1-4]'
	assert_contains "$stderr" 'n[5-6] (speed 50% to 100%, left for jobs that need it)'
	wait_until 10 is_placed 'n[5-6]' --dwm=even -N2
	wait_until 10 is_placed 'n[1-4]' --dwm=even -n8
}

@test "thrifty takes the slowest nodes that meet the floor or the time limit" {
	assert_equal "$(placed --dwm=thrifty --exclude='n[2-4]')" n1
	wait_until 10 is_placed n6 --dwm=thrifty --dwm-min-speed=50
	wait_until 10 is_placed n5 --dwm=thrifty --dwm-min-speed=51%
	wait_until 10 is_placed n6 --dwm=thrifty --dwm-runtime=30 --time=60
	wait_until 10 is_placed n5 --dwm=thrifty --dwm-runtime=30:01 --time=60
	job=$(submit --dwm=thrifty --dwm-runtime=30 --deadline=now+70minutes)
	wait_until 10 job_is "$job" %N n6
}

@test "a floor that too few benchmarks meet is refused at submission, with the cause" {
	for command in 'srun true' 'salloc true' 'sbatch --wrap=true'; do
		run ! user timeout 20 "${command% *}" --dwm-min-speed=50 -N3 "${command#* }"
		assert_contains "$output" 'fast enough for --dwm-min-speed'
	done
	run ! user sbatch --dwm-runtime=61 --time=60 --array=1-2 --wrap=true
	assert_contains "$output" 'fast enough for --dwm-runtime'
	run ! user sbatch --test-only --dwm-min-speed=101 --wrap=true
	queue_is_empty
	placed --dwm-min-speed=101 --dwm=off
}

@test "a job waits on its floor as Resources, says why, lets others backfill, and then starts" {
	hold n5
	job=$(submit --dwm-min-speed=80 --time=10)
	behind=$(submit --time=10)
	wait_until 20 job_is "$behind" '%T %N' 'RUNNING n6'
	wait_until 10 job_is "$job" '%T %r' 'PENDING Resources'
	run -0 user sdwm why "$job"
	assert_contains "$output" 'waits: it needs 1 CPU on 1 or more nodes; 0 of the 9 free CPUs'
	assert_contains "$output" 'the floor is 80%'
	assert_contains "$output" 'n[1-4,6]: speed 25% to 50%, under the floor'
	assert_contains "$output" 'n5: busy'
	assert_contains "$(user sbatch --test-only --dwm-min-speed=80 --wrap=true 2>&1)" 'on nodes n5'
	user scancel "$(<holder)"
	wait_until 20 job_is "$job" '%T %N' 'RUNNING n5'
	assert_contains "$(user sdwm why "$job")" 'chosen       n5: speed 100%'
}

@test "sdwm why names a hold, and a --time-min that raises the floor" {
	hold n5
	assert_contains "$(user sdwm why "$(submit --hold --dwm-min-speed=80)")" 'it is held'
	job=$(submit --dwm-runtime=5 --time=6 --time-min=2)
	assert_contains "$(user sdwm why "$job")" 'backfill would cut its limit to --time-min'
}

@test "a job that load keeps under its floor is accepted, and stays put through a restart" {
	for _ in 1 2; do
		spawn on n5 sh -c 'while :; do :; done'
		owners+=($!)
	done
	wait_until 20 figure_is n5 load '. > 1.5'
	job=$(submit --dwm-min-speed=80)
	assert_contains "$(user sdwm why "$job")" 'CPUs of local load leave'
	sandbox restart ctl
	behind=$(submit --time=1)
	wait_until 20 job_is "$behind" %T RUNNING
	wait_until 20 figure_is n5 load '. > 1.5'
	job_is "$job" %T PENDING
	kill "${owners[@]}"
	owners=()
	wait_until 30 job_is "$job" '%T %N' 'RUNNING n5'
}

@test "each task of an array keeps to the floor" {
	job=$(submit --array=1-3 --exclusive --dwm-min-speed=50)
	wait_until 20 job_is "$job" '%T:%N' 'PENDING: RUNNING:n5 RUNNING:n6'
	assert_contains "$(user sdwm why "${job}_2")" 'chosen       n6'
	assert_contains "$(user sdwm why "${job}_3")" 'waits: it needs'
	assert_contains "$(user sdwm why "${job}_[3]")" 'waits: it needs'
	run -1 user sdwm why "${job}_4"
}

@test "each component of a heterogeneous job follows its own flags" {
	job=$(user sbatch --parsable --output=/dev/null --dwm=thrifty --dwm-min-speed=50 --exclusive : \
		--dwm=fast --exclusive --wrap='sleep 300')
	wait_until 20 job_is "$job" '%i:%N' "$job+0:n6 $job+1:n5"
	assert_contains "$(user sdwm why "$job+1")" 'was placed by "fast"'
}

@test "a component of a heterogeneous job leaves a later one the nodes that it needs" {
	admin scontrol update nodename=n5 availablefeatures=big activefeatures=big
	for need in --dwm-min-speed=80 --constraint=big; do
		job=$(submit -N1 : "$need")
		wait_until 20 job_is "$job" '%i:%N' "$job+0:n1 $job+1:n5"
		cancel_all_jobs
	done
	job=$(submit -N1 : -N1)
	wait_until 20 job_is "$job" '%i:%N' "$job+0:n5 $job+1:n6"
}

@test "sdwm why tells what is not DWM's doing" {
	assert_contains "$(user sdwm why "$(submit --hold)")" 'waits: it is held'
	assert_contains "$(user sdwm why "$(submit --begin=now+1hour)")" 'DWM is not what holds it'
	job=$(submit --dwm=off)
	wait_until 10 job_is "$job" %T RUNNING
	assert_contains "$(user sdwm why "$job")" 'was not placed by DWM'
	run -1 user sdwm why 99999
	assert_contains "$output" 'Invalid job id'
	run -2 user sdwm why 12x
}

@test "the report tells named, excluded and drained nodes from slow ones" {
	assert_contains "$(user srun --dwm -w n1 true 2>&1)" 'n[2-6] (not in --nodelist)'
	admin scontrol update nodename=n6 state=drain reason=test
	output=$(user srun --dwm -x n5 true 2>&1)
	admin scontrol update nodename=n6 state=resume
	assert_contains "$output" 'n5 (excluded), n6 (down or drained)'
}
