# SPDX-License-Identifier: GPL-2.0-or-later
# sdwm run when its job is signalled, suspended or cancelled. The nodes are slow, which spreads a signal out.
# shellcheck disable=SC2016,SC2154 # commands expand their own variables; bats sets stderr

load helpers
load run_job

setup_file() {
	cluster_up --conf SchedulerParameters=batch_sched_delay=0 --dwm-conf 'NodeName=n[1-2] Speed=1' \
		--node-conf 'n[1-2] CPUs=8' n1:40 n2:40
	printf '%s\n' '#!/bin/bash' 'echo >>../up.$RUN' 'sleep 999' 'true' >two-steps.sh
	cat >handles.py <<-'END'
		import os, signal, sys, time
		signal.signal(signal.SIGUSR1, lambda *_: open("warned", "a").write("\n"))
		open("up", "a").write("\n")
		while not os.path.exists("go"):
		    time.sleep(0.1)
		print("finished", sys.argv[1])
	END
	chmod +x two-steps.sh
}

# start_job TASKS SCRIPT: in bash. Sets "job", whose output goes to "out" and whose status to "status".
start_job() {
	printf '#!/bin/bash\n%s\necho $? >status\n' "$2" >script
	job=$(user sbatch --parsable --dwm --no-kill -N2 -n"$1" --output=out script)
}

has_lines() {
	[ -f "$2" ] && (($(wc -l <"$2") >= $1))
}

assert_status() {
	wait_until 60 test -s status
	assert_equal "$(<status)" "$1" || fail "$(<out)"
}

logged() {
	tail -n+2 log | cut -f1,7,8 | sort -n | tr '\t' : | xargs
}

# has_settled NODE: no thread of slurmstepd or sdwm has work to do. It looks twice, since a worker naps in between.
has_settled() {
	local states
	states=$(on --root "$1" sh -c 'for look in 1 2; do ps -L -C slurmstepd,sdwm -o state= || exit; done') &&
		[[ $states != *[RD]* ]]
}

# await_warning COUNT: until that many programs have handled it, and their workers have seen them go on. One that
# ends before its worker has looked counts as cut short.
await_warning() {
	wait_until 30 has_lines "$1" warned
	wait_until 60 has_settled n1
	wait_until 60 has_settled n2
}

@test "a script that goes on after its child is killed is never logged as done" {
	start_job 16 'for RUN in 1 2 3 4 5 6; do export RUN; mkdir $RUN; (cd $RUN; sdwm run --joblog log "../../two-steps.sh {} >out.{} 2>&1" ::: {1..16}); done'
	for run in {1..6}; do
		wait_until 60 has_lines 16 "up.$run"
		user scancel --signal=TERM "$job"
	done
	assert_status 255
	assert_equal "$(cat ./*/log | grep -v ^Seq)" ''
}

@test "a signalled run says so, keeps its output, and does not read like a crash" {
	start_job 4 'sdwm run --joblog log "echo began {}; echo >>up; sleep 999" ::: {1..6}'
	wait_until 30 has_lines 4 up
	user scancel --signal=TERM "$job"
	assert_status 255
	assert_contains "$(<out)" 'stopped, since the job got SIGTERM; that leaves 6 of the commands undone'
	assert_equal "$(grep -c '^began' out)" 4
	run ! grep -Ei 'died|lost|dwm: error|took over' out
}

@test "a cancelled job's commands get time to save their state" {
	# Slurm signals one process after another, so the shell must not end with its child.
	printf '%s\n' '#!/bin/bash' 'trap "trap \"\" TERM; sleep 1; touch saved.$1; exit" TERM' 'echo >>up' 'while :; do sleep 999 & wait; done' >saves
	chmod +x saves
	start_job 2 'trap : TERM; sdwm run ./saves ::: a b'
	wait_until 30 has_lines 2 up
	user scancel "$job"
	wait_until 30 test -e saved.a -a -e saved.b
	wait_until 30 queue_is_empty
	run ! grep -Ei 'died|or more' out
}

# Slurm may signal a shell's child well before the shell, so the one with a trap spins until its own signal comes.
@test "what a warning ends stays out of the log, the run goes on, and a resume does the rest" {
	printf '%s\n' 'sleep 999' 'sleep 999 >/dev/null' 'sleep 999; true' 'sleep 999 | cat' 'sleep 999 || true' \
		'../two-steps.sh >/dev/null 2>&1' 'trap "exit 3" USR1; sleep 999; while :; do :; done' 'echo $(sleep 999)' ./trapped 'echo last' >list
	printf '%s\n' '#!/bin/bash' 'trap "echo warned" USR1' 'sleep 999' 'sleep 1' >trapped
	chmod +x trapped
	start_job 9 'sdwm run --joblog log list'
	sleeps_are_up() { (($(on n1 pgrep -cxu alice sleep) + $(on n2 pgrep -cxu alice sleep) == 9)); }
	wait_until 30 sleeps_are_up
	user scancel --signal=USR1 "$job"
	assert_status 255
	assert_equal "$(logged)" 10:0:0
	assert_contains "$(<out)" 'list:1: cut short by SIGUSR1'
	assert_contains "$(<out)" 'list:7: exit status 3 after SIGUSR1'
	assert_contains "$(<out)" 'since the job got SIGUSR1; that leaves 9 of the commands undone'
	assert_equal "$(user sdwm run --dry-run --joblog log --resume list)" "$(head -n9 list)"
}

@test "a program that handles a warning finishes, whatever shell syntax is around it" {
	printf '%s\n' "../handles.py 'R&D | a trap set' >>finished" '../handles.py 2 >>finished && echo then' '../handles.py 3 >>finished; echo then' \
		'../handles.py "$PWD"' | sed 's,^,/usr/bin/python3 ,' >list
	for shell in bash dash; do
		rm -f up warned go status log finished
		start_job 4 "PARALLEL_SHELL=$shell sdwm run --joblog log list"
		wait_until 30 has_lines 4 up
		user scancel --signal=USR1 "$job"
		await_warning 4
		touch go
		assert_status 0
		assert_equal "$(logged) $(wc -l <finished) $(grep -c ^then out)" '1:0:0 2:0:0 3:0:0 4:0:0 3 2'
	done
}

@test "a warning to the batch script's processes reaches the commands, once" {
	# The command's own shell would outlive a warning that came between two programs.
	printf '%s\n' 'echo >>up' 'exec sleep 999' >sleeps
	start_job 4 'trap : USR1; sdwm run --joblog log ::: "/usr/bin/python3 ../handles.py "{a,b,c} "sh sleeps; true"'
	wait_until 30 has_lines 4 up
	user scancel --full --signal=USR1 "$job"
	await_warning 3
	wait_until 30 grep -q 'cut short by SIGUSR1' out
	touch go
	assert_status 255
	assert_equal "$(logged) $(wc -l <warned)" '1:0:0 2:0:0 3:0:0 3'
}

@test "a program that saves its state is waited for, though its script has died of the warning" {
	printf '%s\n' '#!/bin/sh' '/usr/bin/python3 ../handles.py "$1"' 'true' >wrapper
	chmod +x wrapper
	start_job 2 'sdwm run --joblog log ./wrapper ::: a'
	wait_until 30 test -s up
	user scancel --signal=USR1 "$job"
	wait_until 30 test -s warned
	touch go
	assert_status 255
	assert_contains "$(<out)" 'finished a'
	assert_equal "$(logged)" ''
}

@test "a program that its dead script would have ended does not hold the slot for ever" {
	printf '%s\n' '#!/bin/sh' '/usr/bin/python3 ../handles.py server &' 'sleep 999' 'kill $!' >wrapper
	chmod +x wrapper
	start_job 2 'sdwm run -j1 --joblog log ::: ./wrapper true'
	wait_until 30 test -s up
	user scancel --signal=USR1 "$job"
	assert_status 255
	assert_equal "$(logged)" 2:0:0
}

@test "a command that outlives a warning and then times out has failed" {
	start_job 2 'sdwm run --timeout 4 --joblog log /usr/bin/python3 ../handles.py ::: a'
	wait_until 30 test -s up
	user scancel --signal=USR1 "$job"
	assert_status 1
	assert_equal "$(logged)" 1:-1:15
}

@test "time under scontrol suspend counts neither against --timeout nor in the log" {
	start_job 2 'sdwm run --joblog log --timeout 4 "echo >>up; until [ -e go ]; do sleep 0.1; done; : {}" ::: a b'
	wait_until 30 has_lines 2 up
	admin scontrol suspend "$job"
	sleep 6
	admin scontrol resume "$job"
	touch go
	assert_status 0
	awk -F'\t' 'NR > 1 && $4 >= 4 { exit 1 }' log
}
