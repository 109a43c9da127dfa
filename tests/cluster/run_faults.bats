# SPDX-License-Identifier: GPL-2.0-or-later
# sdwm run when workers, nodes, brokers and whole jobs end. contrib/bench/farm-faults has the long seeded series.
# shellcheck disable=SC2016,SC2154 # commands expand their own variables; bats sets stderr

load helpers

setup_file() {
	cluster_up --conf SchedulerParameters=batch_sched_delay=0 --conf MinJobAge=600 \
		--dwm-conf 'NodeName=n[1-3] Speed=1' --dwm-conf 'NodeName=n4 Speed=0.1' n1:max n2:max n3:max n4:max
	# It takes a minute, so it runs beside the other tests.
	printf '%s\n' 'echo 1' '[ -e ../resumed ] || sleep 999' 'echo 3' 'echo 4' >limited.txt
	mkdir -m 777 limited
	user sbatch --quiet --chdir=limited --output=out -w n4 --time=1 \
		--wrap='sdwm run --joblog log ../limited.txt; echo $? >status'
}

setup() {
	mkdir -m 777 "$WORK/$BATS_TEST_NUMBER" && cd "$WORK/$BATS_TEST_NUMBER" || return
}

# farm ARG...: on three equal nodes.
farm() {
	user timeout -k 5 90 salloc --quiet --no-kill --dwm -w 'n[1-3]' sdwm run --joblog log "$@"
}

# start_farm: in the background, on 300 short commands. Returns once each node has done one.
start_farm() {
	farm 'sleep 0.02; echo {}; touch on.$SLURMD_NODENAME' ::: {1..300} >out 2>err 3>&- &
	wait_until 30 test -e on.n1 -a -e on.n2 -a -e on.n3
}

assert_each_is_done_once() {
	assert_equal "$(awk -F'\t' 'NR > 1 && $7 == 0 && $8 == 0 { print $1 }' log | sort -n | xargs)" "$(seq "$1" | xargs)"
}

assert_farm_survives() {
	wait $! || fail "$(<err)"
	assert_each_is_done_once 300
	assert_equal "$(sort -n out | xargs)" "$(seq 300 | xargs)"
	assert_contains "$(<err)" 'others took over, and the work is whole'
}

@test "killed workers' commands run elsewhere, and the status is 0" {
	start_farm
	on n1 pkill -KILL -n sdwm
	on n3 pkill -TERM -o sdwm
	assert_farm_survives
}

@test "so do those of a killed node, the first too" {
	start_farm
	on n1 pkill -KILL -u alice 'sdwm|dwm-broker|sleep'
	assert_farm_survives
}

@test "a node that is cut off holds up neither the work nor the exit" {
	DWM_SILENCE_TIMEOUT=3 start_farm
	on --root n2 ip link set eth0 down
	wait_until 60 grep -q 'others took over' err
	on --root n2 ip link set eth0 up
	assert_farm_survives
}

@test "a killed root broker ends the run at once, with a log that resumes" {
	start_farm
	user pkill -KILL dwm-broker
	wait $! || status=$?
	assert_equal "$status" 255
	assert_contains "$(<err)" 'run the same command with --resume'
	farm --resume 'sleep 0.02; echo {}; touch on.$SLURMD_NODENAME' ::: {1..300} >>out
	assert_each_is_done_once 300
	assert_equal "$(sort -n out | xargs)" "$(seq 300 | xargs)"
}

@test "each retry goes to another node" {
	run -2 farm --retries 3 'echo $SLURMD_NODENAME >>tried.{}; false' ::: a b
	assert_equal "$(sort tried.a | xargs) $(sort tried.b | xargs)" "n1 n2 n3 n1 n2 n3"
	assert_equal "$(wc -l <log)" 3
}

@test "a node that fails everything is set aside, and its commands run elsewhere" {
	for retries in 1 2; do
		run -0 --separate-stderr farm --retries $retries '[ $SLURMD_NODENAME != n2 ] && sleep 0.05 && echo {}' ::: {1..60}
		assert_each_is_done_once 60
		assert_equal "$(sort -n <<<"$output" | xargs)" "$(seq 60 | xargs)"
		assert_contains "$stderr" 'dwm: n2 was set aside'
	done
}

@test "it is also set aside if the first command that tests it is bad, or kills workers" {
	for bad in false 'kill -KILL $PPID'; do
		rm -f log on_n2
		run -1 user timeout 90 salloc --quiet --no-kill -w 'n[1-3]' -n6 sdwm run --joblog log \
			"if [ \$SLURMD_NODENAME = n2 ]; then ln -s {} on_n2 2>/dev/null; exit 1; fi
			sleep 0.1; [ {} != \"\$(readlink on_n2)\" ] || $bad" ::: {1..30}
		assert_contains "$output" 'n2 was set aside'
	done
}

@test "a folder that some node lacks is an error" {
	run -255 user sh -c 'mkdir -p /tmp/here && cd /tmp/here && salloc --quiet -w n1 sdwm run ::: true'
	assert_contains "$output" 'cannot enter /tmp/here on n1'
}

@test "no node is blamed for commands that fail anywhere, or for a long one" {
	run -40 farm 'sleep 0.01; [ {} -le 20 ] || [ {} -gt 60 ]' ::: {1..80}
	assert_lacks "$output" aside
	run -0 farm 'echo {} >>ran; sleep $(({} == 10 ? 200 : 1))e-2' ::: {1..100}
	assert_lacks "$output" aside
	assert_equal "$(sort -n ran | xargs)" "$(seq 100 | xargs)"
}

@test "the last commands stay off a slow node" {
	user salloc --quiet -w 'n[1,4]' sdwm run --joblog log 'sleep $([ $SLURMD_NODENAME = n4 ] && echo 3 || echo 0.3); : {}' ::: 1 2 3
	assert_equal "$(cut -f2 log | xargs)" "Host n1 n1 n1"
}

job_is() {
	[ "$(user squeue --noheader --states=all --jobs="$1" --format=%T)" = "$2" ]
}

@test "a requeued job resumes by itself" {
	printf '%s\n' 'echo 1 >>ran' 'echo 2 >>ran; [ -n "$SLURM_RESTART_COUNT" ] || sleep 999' 'echo 3 >>ran' >list
	job=$(user sbatch --parsable -w n1 --output=out --wrap='sdwm run --joblog log list')
	wait_until 30 grep -qs 2 ran
	user scontrol requeue "$job"
	wait_until 30 job_is "$job" PENDING
	# slurmd refuses a job that starts again in the second in which it was killed.
	admin scontrol update job="$job" StartTime=now+2
	wait_until 150 job_is "$job" COMPLETED
	assert_equal "$(xargs <ran)" "1 2 2 3"
	assert_each_is_done_once 3
}

@test "a cancelled job without a log saves one, and says how to resume" {
	printf '%s\n' 'echo 1 >>ran' 'echo 2 >>ran; [ -e resumed ] || sleep 999' >list
	job=$(user sbatch --parsable -w n1 --output=out --wrap='exec sdwm run list')
	wait_until 30 grep -qs 2 ran
	user scancel "$job"
	wait_until 30 grep -q -- "with --joblog sdwm-$job.1.joblog --resume" out
	touch resumed
	user salloc -w n1 sdwm run --joblog "sdwm-$job.1.joblog" --resume list
	assert_equal "$(xargs <ran)" "1 2 2"
}

@test "so does one that is killed, as by Slurm when the batch shell has died; a whole run leaves no log" {
	printf '%s\n' 'echo 1 >>ran' 'echo 2 >>ran; [ -e again ] || sleep 999' >list
	job=$(user sbatch --parsable -w n1 --output=out --wrap='sdwm run list')
	wait_until 30 grep -qs 'echo 1' "sdwm-$job.1.joblog"
	wait_until 30 grep -qs 2 ran
	user scancel --full --signal=KILL "$job"
	touch again
	user salloc -w n1 sdwm run --joblog "sdwm-$job.1.joblog" --resume list
	assert_equal "$(xargs <ran)" "1 2 2"
	rm sdwm-*.joblog
	run -1 user salloc -w n1 sdwm run ::: true false
	assert_equal "$(find . -maxdepth 1 -name 'sdwm-*')" ''
}

@test "no second run resumes from a job's own log while it is written, and its removal is noticed" {
	printf '%s\n' true 'sleep 999' >list
	job=$(user sbatch --parsable -w n1 --output=out --wrap='exec sdwm run list')
	wait_until 30 grep -qs true "sdwm-$job.1.joblog"
	run -255 user timeout 20 sdwm run --joblog "sdwm-$job.1.joblog" --resume list
	assert_contains "$output" 'another run is writing'
	rm "sdwm-$job.1.joblog"
	user scancel "$job"
	wait_until 30 grep -q 'was moved or removed' out
	assert_lacks "$(<out)" --resume
}

@test "a cancelled job that cannot save its log says why" {
	printf '%s\n' true "touch $WORK/second; sleep 999" >closed.txt
	job=$(user sbatch --parsable -w n1 --output="$PWD/closed.out" --chdir=/usr --wrap="exec sdwm run $PWD/closed.txt")
	wait_until 30 test -e "$WORK/second"
	user scancel "$job"
	wait_until 30 grep -q 'cannot save a log' closed.out
	assert_contains "$(<closed.out)" 'Permission denied'
}

@test "it stops before the time limit, and a resume runs only the unfinished and the changed" {
	cd "$WORK/limited"
	wait_until 120 test -s status
	assert_equal "$(<status)" 255
	assert_contains "$(<out)" "since the job's time limit is near; 3 of the commands are not done"
	printf '3\tn4\t17' >>log
	touch ../resumed
	assert_equal "$(user salloc --quiet sdwm run -k --joblog log --resume ../limited.txt | xargs)" "3 4"
	sed -i 's/echo 1/echo one/' ../limited.txt
	assert_equal "$(user salloc --quiet sdwm run --joblog log --resume ../limited.txt)" one
}
