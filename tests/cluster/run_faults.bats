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

# The last third of the list waits for the file "struck", so that a run cannot be over before its fault.
SHORT='touch on.$SLURMD_NODENAME; until sleep 0.02; [ {} -le 200 -o -e struck ]; do :; done; echo {}'

# start_farm: in the background, on 300 short commands. Returns once each node has begun one.
start_farm() {
	farm "$SHORT" ::: {1..300} >out 2>err 3>&- &
	wait_until 30 test -e on.n1 -a -e on.n2 -a -e on.n3
}

assert_each_is_done_once() {
	assert_equal "$(awk -F'\t' 'NR > 1 && $7 == 0 && $8 == 0 { print $1 }' log | sort -n | xargs)" "$(seq "$1" | xargs)"
}

assert_farm_survives() {
	touch struck
	wait $! || fail "$(<err)"
	assert_each_is_done_once 300
	assert_equal "$(sort -n out | xargs)" "$(seq 300 | xargs)"
	assert_contains "$(<err)" 'others took over, and no work is missing'
}

@test "killed workers' commands run elsewhere, and the status is 0" {
	start_farm
	# The oldest is the worker's guard. The newest may be a command before its exec.
	on n1 sh -c 'pkill -KILL -x -P "$(pgrep -ox sdwm)" sdwm'
	on n3 pkill -TERM -o sdwm
	assert_farm_survives
}

@test "so do those of a killed node, the first too" {
	DWM_SILENCE_TIMEOUT=3 start_farm
	on n1 pkill -KILL -u alice 'sdwm|dwm-broker|sleep'
	assert_farm_survives
}

@test "a killed root broker ends the run at once, with a log that resumes" {
	start_farm
	user pkill -KILL dwm-broker
	touch struck
	wait $! || status=$?
	assert_equal "$status" 255
	assert_contains "$(<err)" 'run the same command with --resume'
	farm --resume "$SHORT" ::: {1..300} >>out
	assert_each_is_done_once 300
	assert_equal "$(sort -n out | xargs)" "$(seq 300 | xargs)"
}

@test "each retry goes to another node" {
	run -2 farm --retries 3 'echo $SLURMD_NODENAME >>tried.{}; false' ::: a b
	assert_equal "$(sort tried.a | xargs) $(sort tried.b | xargs)" "n1 n2 n3 n1 n2 n3"
	assert_equal "$(wc -l <log)" 3
}

failures_on() {
	awk -F'\t' -v node="$1" '$2 == node && $7 != 0' log | wc -l
}

@test "a node that fails everything is set aside after a few commands, which stay failed" {
	for how in 'exit 1' 'sleep 0.03; exit 1'; do
		rm -f log ran
		run --separate-stderr farm "echo {} >>ran; [ \$SLURMD_NODENAME != n2 ] || { $how; }; sleep 0.1" ::: {1..60}
		assert_contains "$stderr" 'sdwm: set n2 aside'
		assert_contains "$stderr" 'to try the failed commands again, run the same command with --resume-failed'
		assert_equal "$status" "$(failures_on n2)"
		((status >= 3 && status <= 8)) || fail "$status commands failed"
		assert_equal "$(sort -n ran | xargs)" "$(seq 60 | xargs)"
	done
}

@test "with --retries its commands succeed elsewhere, and with -j its slot moves to another node" {
	run -0 --separate-stderr farm --retries 2 '[ $SLURMD_NODENAME != n2 ] && sleep 0.05 && echo {}' ::: {1..60}
	assert_each_is_done_once 60
	assert_equal "$(sort -n <<<"$output" | xargs)" "$(seq 60 | xargs)"
	assert_contains "$stderr" 'dwm: n2 was set aside'
	run -6 farm -j1 '[ $SLURMD_NODENAME != n1 ] && sleep 0.01 && echo {}' ::: {1..60}
	assert_contains "$output" 'sdwm: set n1 aside'
}

@test "a node that breaks in the middle of short commands fails few, and its running command is left to end" {
	user timeout 90 salloc --quiet --no-kill -w 'n[1-3]' -n6 sdwm run --joblog log \
		'if [ $SLURMD_NODENAME = n2 ]; then
			if mkdir long 2>/dev/null; then until grep -q aside err; do sleep 0.1; done; touch ended; exit; fi
			[ {} -lt 300 ] || exit
		fi; sleep 0.002' ::: {1..1500} 2>err || status=$?
	assert_equal "$status" "$(failures_on n2)"
	((status >= 3 && status <= 12)) || fail "$status commands failed"
	[ -e ended ]
}

@test "a run of bad inputs fails once each, and no node or good input pays for it" {
	mkdir -m 777 in out
	for input in {1..29} {42..60}; do echo "$input" >"in/$input"; done
	run -12 farm 'echo {} >>ran; [ -e out/{} ] || { cat in/{} && sleep 0.2 && echo fitted; } >out/{}' ::: {1..60}
	assert_lacks "$output" aside
	assert_equal "$(sort -n ran | xargs)" "$(seq 60 | xargs)"
	assert_equal "$(cat out/* | grep -c fitted)" 48
}

@test "nodes that fail a list of mostly bad inputs do not wait for another node's long command" {
	{
		echo 'until [ -e last ]; do sleep 0.1; done'
		yes false | head -n 14
		echo 'touch last'
	} >list
	run -14 farm list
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

@test "the last commands stay off a slow node if they compute, but not if they wait" {
	takes='$([ $SLURMD_NODENAME = n4 ] && echo 3 || echo 0.3)'
	user salloc --quiet -w 'n[1,4]' sdwm run --joblog log "timeout $takes sh -c 'while :; do :; done'; : {}" ::: 1 2 3
	assert_equal "$(cut -f2 log | xargs)" "Host n1 n1 n1"
	user salloc --quiet -w 'n[1,4]' -N2 -n4 sdwm run --joblog waits sleep ::: 2 2 2 2 2 2 2 2 2 2 2 2
	(($(cut -f2 waits | grep -c n4) >= 2)) || fail "$(<waits)"
}

job_is() {
	[ "$(user squeue --noheader --states=all --jobs="$1" --format=%T)" = "$2" ]
}

@test "a requeued job resumes by itself" {
	printf '%s\n' 'echo 1 >>ran' 'echo 2 >>ran; [ -n "$SLURM_RESTART_COUNT" ] || sleep 999' 'echo 3 >>ran' >list
	job=$(user sbatch --parsable -w n1 --output=out --wrap='sdwm run --joblog log list')
	wait_until 30 grep -qs 'echo 1' log
	wait_until 30 grep -qs 2 ran
	user scontrol requeue "$job"
	wait_until 30 job_is "$job" PENDING
	# slurmd refuses a job that starts again in the second in which it was killed.
	admin scontrol update job="$job" StartTime=now+2
	wait_until 150 job_is "$job" COMPLETED
	assert_equal "$(xargs <ran)" "1 2 2 3"
	assert_each_is_done_once 3
}

# spare_log JOB: where a run with no --joblog keeps one.
spare_log() {
	echo "$STATE/home/alice/.local/state/dwm/sdwm-$1.1.joblog"
}

@test "a cancelled job without a log saves one, and says how to resume" {
	printf '%s\n' 'echo 1 >>ran' 'echo 2 >>ran; [ -e resumed ] || sleep 999' >list
	job=$(user sbatch --parsable -w n1 --output=out --wrap='exec sdwm run list')
	wait_until 30 grep -qs 'echo 1' "$(spare_log "$job")"
	wait_until 30 grep -qs 2 ran
	user scancel "$job"
	wait_until 30 grep -q -- "with --joblog $(spare_log "$job") --resume" out
	wait_until 30 flock -n "$(spare_log "$job")" true
	touch resumed
	user salloc -w n1 sdwm run --joblog "$(spare_log "$job")" --resume list
	assert_equal "$(xargs <ran)" "1 2 2"
	assert_lacks "$(user salloc -w n1 sdwm run list 2>&1)" earlier
}

@test "so does one that is killed, and the next run of that list says how to resume from it" {
	printf '%s\n' 'echo 1 >>ran' 'echo 2 >>ran; [ -e again ] || sleep 999' >list
	job=$(user sbatch --parsable -w n1 --output=out --wrap='sdwm run list')
	wait_until 30 grep -qs 'echo 1' "$(spare_log "$job")"
	wait_until 30 grep -qs 2 ran
	user scancel --full --signal=KILL "$job"
	wait_until 30 sh -c "flock -n $(spare_log "$job") true"
	touch again
	assert_lacks "$(user salloc -w n1 sdwm run ::: true 2>&1)" earlier
	assert_contains "$(user salloc -w n1 sdwm run list 2>&1)" "with --joblog $(spare_log "$job") --resume"
	assert_lacks "$(user salloc -w n1 sdwm run list 2>&1)" earlier
}

@test "commands never see that log, a whole run leaves none, and those of a month ago are cleared" {
	XDG_STATE_HOME=$WORK/state
	user mkdir -p "$XDG_STATE_HOME/dwm"
	user touch -d '31 days ago' "$XDG_STATE_HOME"/dwm/{sdwm-1.1.joblog,notes}
	user touch -d '29 days ago' "$XDG_STATE_HOME/dwm/sdwm-2.1.joblog"
	run -1 --separate-stderr user env XDG_STATE_HOME="$XDG_STATE_HOME" salloc -w n1 sdwm run ::: true false 'ls -A'
	assert_equal "$output" ''
	assert_equal "$(cd "$XDG_STATE_HOME/dwm" && echo *)" 'cleared notes sdwm-2.1.joblog'
}

@test "no second run resumes from a job's own log while it is written, and its removal is noticed" {
	printf '%s\n' true 'sleep 999' >list
	job=$(user sbatch --parsable -w n1 --output=out --wrap='exec sdwm run list')
	wait_until 30 grep -qs true "$(spare_log "$job")"
	run -255 user timeout 20 sdwm run --joblog "$(spare_log "$job")" --resume list
	assert_contains "$output" 'another run is writing'
	rm "$(spare_log "$job")"
	user scancel "$job"
	wait_until 30 grep -q 'was moved or removed' out
	assert_lacks "$(<out)" --resume
}

@test "a cancelled job that cannot save its log says why" {
	printf '%s\n' 'echo first is done' 'sleep 999' >list
	job=$(user env XDG_STATE_HOME=/usr sbatch --parsable -w n1 --output=out --wrap='exec sdwm run list')
	wait_until 30 grep -qs 'first is done' out
	user scancel "$job"
	wait_until 30 grep -q 'cannot save a log' out
	assert_contains "$(<out)" 'Permission denied'
}

@test "it stops before the time limit, and a resume runs only the unfinished and the changed" {
	cd "$WORK/limited"
	wait_until 120 test -s status
	assert_equal "$(<status)" 255
	assert_contains "$(<out)" "since the job's time limit is near; that leaves 3 of the commands undone"
	printf '3\tn4\t17' >>log
	touch ../resumed
	assert_equal "$(user salloc --quiet sdwm run -k --joblog log --resume ../limited.txt | xargs)" "3 4"
	sed -i 's/echo 1/echo one/' ../limited.txt
	assert_equal "$(user salloc --quiet sdwm run --joblog log --resume ../limited.txt)" one
}
