# SPDX-License-Identifier: GPL-2.0-or-later
# The policies, floors, and sdwm why.
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; bats sets stderr

load helpers
load queue

setup_file() {
	cluster_up --conf 'SchedulerParameters=bf_interval=1,batch_sched_delay=0,permit_job_expansion' \
		--conf 'PartitionName=level Nodes=n[3-6] LLN=YES' --conf Licenses=seat:2 \
		--conf 'PartitionName=slow Nodes=n[1-4]' --conf 'PartitionName=quick Nodes=n5' --dwm-conf ReportInterval=1 \
		--dwm-conf 'NodeName=n[1-4] Speed=1' --dwm-conf 'NodeName=n5 Speed=4' --dwm-conf 'NodeName=n6 Speed=2' \
		n1:20 n2:20 n3:20 n4:20 n5:20 n6:20
	wait_until 30 is_placed 'n[1-6]' -N6 --dwm-min-speed=1
}

teardown() {
	show_logs_on_failure
	end_load
	cancel_all_jobs
}

load_n5() {
	spawn on n5 sh -c 'while :; do :; done'
	owners+=($!)
}

end_load() {
	((${#owners[@]} == 0)) || kill "${owners[@]}"
	owners=()
}

hold() {
	submit --exclusive --time=60 --nodelist="$1" >holder
	wait_until 30 job_is "$(<holder)" %T RUNNING
}

@test "even takes equal slow nodes and leaves the fast ones free, and says so" {
	run --separate-stderr user srun --dwm=even -N4 printenv SLURM_JOB_NODELIST
	assert_equal "${lines[0]}" 'n[1-4]'
	assert_contains "$stderr" 'n[5-6] (speed 50% to 100%, left for jobs that need it)'
	wait_until 30 is_placed 'n[5-6]' --dwm=even -N2
	wait_until 30 is_placed 'n[1-4]' --dwm=even -n8
}

@test "thrifty takes the slowest nodes that meet the floor or the time limit" {
	assert_equal "$(placed --dwm=thrifty --exclude='n[2-4]')" n1
	wait_until 30 is_placed n6 --dwm=thrifty --dwm-min-speed=50
	wait_until 30 is_placed n5 --dwm=thrifty --dwm-min-speed=51%
	wait_until 30 is_placed n6 --dwm=thrifty --dwm-runtime=30 --time=60
	wait_until 30 is_placed n5 --dwm=thrifty --dwm-runtime=30:01 --time=60
	job=$(submit --dwm=thrifty --dwm-runtime=30 --deadline=now+70minutes)
	wait_until 30 job_is "$job" %N n6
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
	wait_until 30 job_is "$behind" '%T %N' 'RUNNING n6'
	wait_until 30 job_is "$job" '%T %r' 'PENDING Resources'
	run -0 user sdwm why "$job"
	assert_contains "$output" 'waits: it needs 1 CPU on 1 or more nodes; 0 of the 9 free CPUs'
	assert_contains "$output" 'the floor is 80%'
	assert_contains "$output" 'n[1-4,6]: speed 25% to 50%, under the floor'
	assert_contains "$output" 'n5: busy'
	assert_contains "$(user sbatch --test-only --dwm-min-speed=80 --wrap=true 2>&1)" 'on nodes n5'
	user scancel "$(<holder)"
	wait_until 30 job_is "$job" '%T %N' 'RUNNING n5'
	assert_contains "$(user sdwm why "$job")" 'chosen       n5: speed 100%'
}

@test "sdwm why names a hold, and a --time-min that raises the floor" {
	hold n5
	assert_contains "$(user sdwm why "$(submit --hold --dwm-min-speed=80)")" 'it is held'
	job=$(submit --dwm-runtime=5 --time=6 --time-min=2)
	assert_contains "$(user sdwm why "$job")" 'backfill would cut its time limit to --time-min'
}

@test "a job that load keeps under its floor is accepted, and stays put through a restart" {
	# The floor is met up to a load of 1.5, to which one low sample must not bring it.
	load_n5
	load_n5
	load_n5
	wait_until 30 figure_is n5 load '. > 2'
	job=$(submit --dwm-min-speed=80)
	assert_contains "$(user sdwm why "$job")" 'CPUs of local load leave'
	sandbox restart ctl
	behind=$(submit --time=1)
	wait_until 30 job_is "$behind" %T RUNNING
	wait_until 30 figure_is n5 load '. > 1.5'
	job_is "$job" %T PENDING
	end_load
	wait_until 30 job_is "$job" '%T %N' 'RUNNING n5'
}

@test "a heterogeneous job starts by itself once its floor is met" {
	load_n5
	wait_until 30 figure_is n5 load '. > 0.5'
	job=$(submit --dwm-min-speed=95 -n2 : --dwm-min-speed=0)
	wait_until 30 job_is "$job" %r 'Resources Resources'
	why_says "$job+1" 'waits: component 0 cannot start: it needs 2 CPUs'
	end_load
	wait_until 30 job_is "$job" %T 'RUNNING RUNNING'
}

@test "each task of an array keeps to the floor" {
	job=$(submit --array=1-3 --exclusive --dwm-min-speed=50)
	wait_until 30 job_is "$job" '%T:%N' 'PENDING: RUNNING:n5 RUNNING:n6'
	assert_contains "$(user sdwm why "${job}_2")" 'chosen       n6'
	assert_contains "$(user sdwm why "${job}_3")" 'waits: it needs'
	assert_contains "$(user sdwm why "${job}_[3]")" 'waits: it needs'
	run -1 user sdwm why "${job}_4"
}

@test "each component of a heterogeneous job follows its own flags" {
	job=$(user sbatch --parsable --output=/dev/null --dwm=thrifty --dwm-min-speed=50 --exclusive : \
		--dwm=fast --exclusive --wrap='sleep 300')
	wait_until 30 job_is "$job" '%i:%N' "$job+0:n6 $job+1:n5"
	assert_contains "$(user sdwm why "$job+1")" 'was placed by "fast"'
}

@test "a component of a heterogeneous job leaves a later one the nodes that it needs" {
	admin scontrol update nodename=n5 availablefeatures=big activefeatures=big
	for need in --dwm-min-speed=80 --constraint=big; do
		job=$(submit -N1 : "$need")
		wait_until 30 job_is "$job" '%i:%N' "$job+0:n1 $job+1:n5"
		cancel_all_jobs
	done
	job=$(submit -N1 : -N1)
	wait_until 30 job_is "$job" '%i:%N' "$job+0:n5 $job+1:n6"
}

@test "a floor means the same speed in each of the job's partitions" {
	hold n5
	job=$(submit -p slow,quick --dwm-min-speed=90)
	behind=$(submit -p slow)
	wait_until 30 job_is "$behind" %T RUNNING
	job_is "$job" %T PENDING
	why_says "$job" 'n[1-4]: speed 25%, under the floor'
	user scancel "$(<holder)"
	wait_until 30 job_is "$job" '%T %N' 'RUNNING n5'
}

@test "an impossible floor is refused with --begin or a dependency, and for components that are too many together" {
	first=$(submit --hold)
	for options in '-N2 --begin=now+1hour' "-N2 --dependency=afterok:$first" '-N1 : -N1' \
		'-N1 : -N2 --dwm-min-speed=50' '-N2 --dwm-min-speed=50 : -N1 --dwm-min-speed=90'; do
		# shellcheck disable=SC2086 # several options
		run ! submit --dwm-min-speed=90 $options
		assert_contains "$output" 'fast enough for --dwm-min-speed'
	done
	job=$(submit --dwm-min-speed=90 : --dwm-min-speed=50)
	wait_until 30 job_is "$job" '%i:%N' "$job+0:n5 $job+1:n6"
}

@test "sdwm why names the impossible floor of a held job, before and after its release" {
	admin scontrol update nodename=n1 availablefeatures=old,small activefeatures=old,small
	for options in -N2 '-N2 --array=1-2' '-n3' '--constraint=small' '-w n6' '-N1 : -N1' \
		'--dwm-min-speed=0 : --dwm-min-speed=150'; do
		# shellcheck disable=SC2086 # several options
		job=$(submit --hold --dwm-min-speed=90 $options)
		why_says "$job" 'waits: it is held, and starts only after scontrol release; besides, '
		user scontrol release "$job"
		# Slurm has tried the job by the time that a later one starts.
		placed --dwm=off
		why_says "$job" 'fast enough for'
		assert_lacks "$(user sdwm why "$job")" held
	done
}

@test "a released job whose --dwm-runtime did not fit starts once it has more time" {
	job=$(submit --hold --dwm-runtime=20 --time=10)
	user scontrol release "$job"
	placed --dwm=off
	why_says "$job" 'give it more time'
	admin scontrol update job "$job" timelimit=20
	wait_until 30 job_is "$job" '%T %N' 'RUNNING n5'
}

@test "sdwm why blames no floor for a start time, a dependency or an array's limit" {
	hold n5
	why_says "$(submit --dwm-min-speed=90 --begin=now+1hour)" 'waits: its start time has not come'
	job=$(submit --dwm-min-speed=90 --dependency="afterany:$(<holder)")
	why_says "$job" 'waits: its --dependency is not met yet'
	user scontrol update job "$job" dependency=
	why_says "$job" 'waits: it needs 1 CPU'
	job=$(submit --array=1-2%1)
	wait_until 30 job_is "${job}_2" %r JobArrayTaskLimit
	why_says "${job}_2" 'its array already runs as many tasks at once as'
}

@test "sdwm why gives no nodes for a job that ended while it waited" {
	job=$(submit --array=1-2 --exclusive --dwm-min-speed=90 --output=launched.%a)
	wait_until 30 test -e launched.1
	user scontrol hold "${job}_2"
	user scontrol requeuehold "${job}_1"
	wait_until 30 job_is "${job}_1" %T PENDING
	why_says "${job}_1" 'waits: it is held'
	cancel_all_jobs
	assert_equal "$(user sdwm why "${job}_1")" "job ${job}_1 ended while it was waiting, so it got no nodes"

	job=$(submit --array=1-2 -N6 --exclusive)
	wait_until 30 job_is "${job}_1" %T RUNNING
	user scancel "$job"
	why_says "${job}_1" 'was placed by "balanced" on 6 of 6 nodes'
	why_says "$job" 'ended while it was waiting'
}

@test "sdwm why tells what is not DWM's doing" {
	assert_contains "$(user sdwm why "$(submit --hold)")" 'waits: it is held'
	assert_contains "$(user sdwm why "$(submit --begin=now+1hour)")" 'waits: its start time has not come'
	job=$(submit --dwm=off)
	wait_until 30 job_is "$job" %T RUNNING
	assert_contains "$(user sdwm why "$job")" 'was not placed by DWM'
	run -1 user sdwm why 99999
	assert_contains "$output" 'Invalid job id specified; Slurm forgets a job'
	run -2 user sdwm why 12x
}

# waits_as JOB REASON TEXT: once squeue gives that reason, sdwm why says that.
waits_as() {
	wait_until 60 job_is "$1" %r "$2"
	why_says "$1" "waits: $3"
	why_says "$1" "(Slurm's reason: $2)"
}

@test "sdwm why puts Slurm's own reason into words, whatever the job's policy" {
	hold n5
	waits_as "$(submit --partition=quick --exclusive)" Resources 'not enough CPUs, memory or GPUs are free'
	waits_as "$(submit --partition=quick --exclusive --dwm=off)" Priority 'jobs of higher priority'
	wait_until 30 job_is "$(submit --partition=slow --licenses=seat:2)" %T RUNNING
	waits_as "$(submit --partition=slow --licenses=seat:1)" Licenses 'not enough licenses are free'
	admin scontrol create partitionname=closed nodes=n6 state=down
	job=$(submit --partition=closed)
	waits_as "$job" PartitionDown 'its partition is down'
	user scancel "$job"
	admin scontrol delete partitionname=closed
}

@test "sdwm why sums up an array, and names the task that it describes" {
	# Slurm shortens a list of tasks as long and uneven as this.
	job=$(submit --array="1-3,$(seq -s, 100 3 400)" --exclusive --dwm-min-speed=50)
	wait_until 30 job_is "${job}_1,${job}_2" %T 'RUNNING RUNNING'
	run -0 user sdwm why "$job"
	assert_contains "${lines[0]}" "job $job is an array (102 waiting, 2 running)"
	assert_contains "$output" "job ${job}_[3,100,103,"
	assert_contains "$output" 'waits: it needs'
	run -1 user sdwm why "${job}_399"

	cancel_all_jobs
	job=$(submit --array=7-8)
	wait_until 60 job_is "$job" %T 'RUNNING RUNNING'
	why_says "$job" "job ${job}_8 was placed"
	assert_lacks "$(user sdwm why "${job}_7")" array
}

@test "the report tells named, excluded and drained nodes from slow ones" {
	assert_contains "$(user srun --dwm -w n1 true 2>&1)" 'n[2-6] (not in --nodelist)'
	admin scontrol update nodename=n6 state=drain reason=test
	output=$(user srun --dwm -x n5 true 2>&1)
	resume_node n6
	assert_contains "$output" 'n5 (excluded), n6 (down or drained)'
}

# start OPTION...: as submit, once the job runs.
start() {
	local job
	job=$(submit --mem=100 "$@") && wait_until 30 job_is "$job" %T RUNNING && echo "$job"
}

@test "with LLN=YES, speed decides only between nodes that are equally loaded" {
	for node in n5 n6 n3 n4 n5 n6; do
		job=$(start -p level)
		job_is "$job" %N $node || fail "not on $node:" "$(user squeue)"
	done
	assert_contains "$(user srun -p level --mem=100 --dwm=fast hostname 2>&1)" 'n3'
	cancel_all_jobs
	start -p level
	assert_contains "$(user srun -p level --mem=100 --dwm=fast true 2>&1)" 'n5 (ranked lower by Weight=, power state or LLN)'
}

@test "the CPUs that a job gives up by shrinking are used" {
	start -w n5
	job=$(start -N2 -w n1,n5)
	is_placed n6 --mem=100
	user scontrol update job "$job" nodelist=n1
	wait_until 30 is_placed n5 --mem=100
}

@test "a job that has grown holds its new CPUs until it ends" {
	start -w n5
	# Without licences, slurmctld 26.05.3 crashes when it merges two jobs, also with its own cons_tres.
	job=$(start -w n1 --time=60 -L seat)
	user salloc --no-shell --job-name=more -w n5 --mem=100 --time=10 -L seat --dependency="expand:$job"
	more=$(user squeue --noheader --name=more --format=%i)
	user scontrol update job "$more" numnodes=0
	job_is "$job" %N 'n[1,5]'
	assert_contains "$(user srun --mem=100 --dwm true 2>&1)" 'n5 (busy)'
	user scancel "$job"
	wait_until 30 is_placed n5 --mem=100
}

@test "a suspended job's CPUs are used, but not its memory, also after a restart" {
	job=$(start -w n5 -n2 --mem=10G)
	for step in true 'sandbox restart ctl'; do
		admin scontrol suspend "$job"
		$step
		wait_until 30 is_placed n5 --mem=100
		wait_until 30 is_placed n6 --mem=10G
		admin scontrol resume "$job"
		assert_contains "$(user srun --mem=100 --dwm true 2>&1)" 'n5 (busy)'
	done
}
