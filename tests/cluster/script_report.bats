# SPDX-License-Identifier: GPL-2.0-or-later
# What is measured of a step, and the report of work that a job does in no step.
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; bats sets stderr

load helpers
load libdwm
load job_report

setup_file() {
	cluster_up --dwm-conf 'NodeName=DEFAULT Speed=2' --dwm-conf 'NodeName=n1 Speed=0.5' \
		--conf 'LaunchParameters=use_interactive_step' n1:max n2:max n3:max n4:max
	build_programs squares
	# burn SECONDS: uses that much CPU time and 50 MB, leaves a mark, and then sleeps for a second argument.
	cat >burn <<-'END'
		#!/usr/bin/python3
		import os, sys, time
		held = b"x" * 50_000_000
		while time.process_time() < float(sys.argv[1]):
		    pass
		open("burnt." + os.environ.get("SLURMD_NODENAME", ""), "w").close()
		time.sleep(float((sys.argv + [0])[2]))
	END
	chmod +x burn
	wait_for_speeds
	# slurmctld looks at time limits twice a minute, so this job waits for its own while the tests run.
	user mkdir limit && cd limit || return
	submit -w n4 --time=1 '../burn 0.5; touch rests; sleep 600'
	wait_until 30 test -e rests
	admin scontrol update JobId="$JOB" EndTime=now+1
	export LIMITED=$JOB
}

@test "a step's report has what each node used" {
	user srun --dwm-report=r.json -w 'n[1-2]' sh -c '[ "$SLURM_PROCID" = 0 ] || exec ../burn 0.6' 2>err
	holds r.json '.launcher == "srun" and .nodes[0].cpu_s < 0.2 and .nodes[0].max_rss_bytes < 4e7'
	holds r.json '.nodes[1] | .cpu_s >= 0.55 and .cpu_s < 1 and .max_rss_bytes > 5e7 and .cpus >= 1 and .series != {}'
}

@test "a step that is killed keeps what was measured until then" {
	spawn in srun --dwm-report=r.json -w n1 sh -c 'echo "$SLURM_JOB_ID" >job; ../burn 0.6 2; touch rested; sleep 600' 2>err
	local srun=$!
	wait_until 30 test -e rested
	user scancel --signal=KILL "$(<job).0"
	wait "$srun" || true
	holds r.json '.nodes[0].cpu_s >= 0.55'
}

@test "each run on a job's brokers has the figures of its own time" {
	batch -w n1 'sdwm run ../burn 0.3 ::: 1 && sdwm run true ::: 1'
	holds r.json '.nodes[0].max_rss_bytes > 5e7'
	holds r.0-2.json '.nodes[0] | .cpus >= 1 and (.max_rss_bytes // 0) < 4e7'
	assert_reports 2
}

@test "a script's work is reported with all of the job's nodes, and its failure is kept" {
	batch -w 'n[1-3]' '../burn 0.6; exit 3'
	assert_reports 1
	assert_contains "$(<err)" "$(user sdwm report r.json)"
	assert_equal "$(<out)" ""
	assert_contains "$(user scontrol show job "$JOB")" ExitCode=3:0
	assert_equal "$(tasks r.json)" "n1=1 n2=0 n3=0"
	holds r.json '.launcher == "script" and .step == null and .asked.nodes == 3 and [.nodes[].speed] == [0.5, 2, 2]'
	holds r.json 'all(.nodes[]; .cpus >= 1 and (.other_work | not)) and .nodes[0].cpu_s >= 0.55'
}

@test "a script is reported whatever --export leaves of its environment" {
	local kept
	for kept in NONE PATH; do
		rm -f r.json
		batch -w n1 --export=$kept --dwm=even true
		assert_reports 1
		holds r.json '.launcher == "script" and .policy == "even"'
	done
	batch -w n1 --export=NONE --dwm=off true
	assert_equal "$(<err)" ""
}

@test "a script that only starts steps adds no report" {
	batch -w 'n[1-2]' 'srun -N1 -n1 ../burn 1.5; srun --dwm=off true'
	assert_reports 1
	assert_equal "$(echo r*.json)" r.json
}

@test "beside steps a script's report has only its own work, and their files keep their names" {
	batch -w 'n[1-3]' '../burn 1.6 & srun -N1 -n1 -w n2 ../burn 0.5; wait'
	assert_reports 2
	holds r.json '.step == 0'
	holds r.batch.json '[.nodes[] | .other_work == true] == [false, true, false] and .nodes[0].cpu_s < 2'
}

@test "beside steps a script is reported if it used little CPU time, but waited long for it" {
	batch -w n1 'cpu=$(taskset -cp $$ | grep -o "[0-9]*$")
		for _ in 1 2 3 4; do taskset -c "$cpu" ../burn 0.2 & done; wait; srun true'
	assert_reports 2
}

@test "the job's file is written even if its steps name others, and an earlier job's is kept" {
	user sh -c 'echo old >r.json && touch -d yesterday r.json'
	batch -w n1 'srun --dwm-report=own.json true'
	holds r.json '.launcher == "script"'
	assert_equal "$(<r.json.1)" old
}

@test "a script is reported when it is cancelled, also if it ignores SIGTERM" {
	local start
	for start in : 'trap "" TERM'; do
		rm -f rests r.json
		submit -w n1 "$start; ../burn 0.5; touch rests; sleep 600; :"
		wait_until 30 test -e rests
		user scancel "$JOB"
		wait_until 30 job_is_over
		assert_reports 1
		holds r.json '.nodes[0].cpu_s >= 0.4'
	done
	assert_no_node_drained
}

@test "a step's report is not cut off when its job is cancelled" {
	submit -w 'n[1-2]' 'srun ../burn 0 600; :'
	wait_until 30 test -e burnt.n1 -a -e burnt.n2
	user scancel "$JOB"
	wait_until 30 job_is_over
	assert_reports 1
	holds r.json '.step == 0'
}

@test "a script is reported when it is requeued" {
	submit -w n1 '../burn 0.2 600'
	wait_until 30 test -e burnt.n1
	user scontrol requeuehold "$JOB"
	wait_until 30 test -s r.json
	wait_until 30 grep -q '^dwm: job' err
	user scancel "$JOB"
	wait_until 30 job_is_over
	assert_reports 1
}

@test "a script has the children, descriptors and variables that it has without a report" {
	local look='wait; ls /proc/$$/fd; read -r pids </proc/$$/task/$$/children; echo "children: $pids"; grep ^Sig[BI] /proc/self/status
		env | cut -d= -f1 | grep -v ^SLURM_DWM_SCRIPT | sort'
	batch -w n1 --dwm-report=none --output=without "$look"
	assert_equal "$(<err)" ""
	batch -w n1 "$look"
	assert_reports 1
	diff without out
	wait_until 30 has_no_process n1 --runstates D,R,S,T '^dwm-(broker|profiler)'
}

@test "a script goes on if its broker is killed" {
	batch -w n1 'pkill -KILL -P $PPID -x dwm-broker && srun true && echo done'
	assert_equal "$(<out)" 'done'
	assert_reports 1
	assert_no_node_drained
}

@test "salloc gives a file if it is asked for one, and otherwise says nothing" {
	run -5 user salloc --quiet -w 'n[1-2]' --dwm-report=r.json sh -c 'exit 5'
	echo "$output" >err
	assert_reports 1
	assert_equal "$(tasks r.json)" "n1=0 n2=0"
	assert_equal "$(user salloc --quiet -w n1 --dwm true 2>&1)" ""
	assert_equal "$(user salloc --quiet -w n1 --dwm-report=step.json srun true 2>&1 | grep -c '^dwm: job')" 1
	wait_until 30 has_no_process ctl --exact dwm-broker
}

@test "the shell of an interactive step is a script too" {
	echo '../burn 1.3; exit' | user script -qec 'SHELL=/bin/sh salloc --quiet -w n2 --dwm-report=r.json' /dev/null >err
	assert_equal "$(echo r*.json)" r.json
	assert_equal "$(tasks r.json)" n2=1
	assert_contains "$(<err)" 'dwm: job'
}

@test "a libdwm program that is alone in a job of several tasks says so, once" {
	batch -w n1 -n2 '../squares 4; DWM_TASKS=2 ../squares 4; DWM_LAUNCHER=none ../squares 4; srun ../squares 4
		sdwm run ../squares ::: 4'
	assert_equal "$(xargs <out)" '14 14 14 14 14'
	assert_equal "$(grep alone err)" \
		'dwm: squares is running alone, in a job of 2 tasks; to use them all, type: srun --dwm ../squares'
	batch -w n1 -n1 '../squares 4'
	assert_lacks "$(<err)" alone
}

@test "a script is reported at its time limit" {
	cd ../limit
	JOB=$LIMITED
	wait_until 100 job_is_over
	assert_contains "$(<err)" 'DUE TO TIME LIMIT'
	assert_reports 1
	holds r.json '.nodes[0].cpu_s >= 0.4'
}
