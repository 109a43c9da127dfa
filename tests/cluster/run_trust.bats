# SPDX-License-Identifier: GPL-2.0-or-later
# sdwm run's log, its resuming and its stopping, on this machine.
# shellcheck disable=SC2016,SC2154 # commands expand their own variables; bats sets stderr

load helpers
load run_here

# Leaves the ids of processes that try to outlive it in the file "pids".
STUBBORN='trap "" TERM; sleep 999 & echo $! >>pids; (setsid sleep 999 & echo $! >>pids); echo $$ >>pids'

@test "a resume runs only what is unfinished or changed, despite a torn line" {
	seq -f 'echo %g' 11 15 >list
	sdwm run -j1 --joblog log list >/dev/null
	for torn_bytes in 2 20; do
		head -c -$torn_bytes log >torn.$torn_bytes
		run -0 --separate-stderr sdwm run -k --joblog torn.$torn_bytes --resume - < <(sed 's/12/twelve/; $a echo 16' list)
		assert_equal "$(xargs <<<"$output")" "twelve 15 16"
	done
	assert_equal "$(cut -f1 torn.2 | sort | xargs)" "1 2 2 3 4 5 5 6 Seq"
	assert_equal "$(cut -f1 torn.20 | sort | xargs)" "1 2 2 3 4 5 6 Seq"
	assert_contains "$stderr" 'dropped the incomplete last line'
}

@test "a last entry that lacks only its line end outlives an append and a shorter list" {
	sdwm run -j1 --joblog whole echo ::: a b >/dev/null
	for options in '--joblog +log' '--joblog log --resume'; do
		head -c -1 whole >log
		# shellcheck disable=SC2086 # several words
		sdwm run $options echo ::: a
		assert_equal "$(sdwm run --joblog log --resume echo ::: a b 2>&1)" ""
	done
}

@test "a log that an editor has saved resumes the same" {
	sdwm run -j1 --joblog log echo ::: a $'b\nc' >/dev/null
	head -c -1 log >unended.log
	{ printf '\357\273\277' && sed 's/$/\r/; 2a\\r' log; } >windows.log
	sed 's/$/\r/' log | head -c -2 >windows-unended.log
	sed 's/$/\r/' log | head -c -1 >windows-torn.log
	sed '2,$s/$/\r/; 2a\\r' log >mixed.log
	{ head -n2 log && sed '2d; s/$/\r/' log; } >joined.log
	for log in *.log; do
		assert_equal "$(sdwm run --joblog "$log" --resume echo ::: a $'b\nc' d 2>&1)" d
		assert_equal "$(sdwm run --joblog "$log" --resume echo ::: a $'b\nc' d 2>&1)" ""
	done
	assert_equal "$(cat windows*.log | grep -acv $'[^\r]\r$\|^\r$')" 0
}

@test "an existing log is moved aside or appended to, and another file is left alone" {
	sdwm run --joblog log true ::: a
	cp log first
	run -0 sdwm run --joblog log true ::: b
	assert_contains "$output" 'kept the old log as log.1'
	cmp first log.1
	sdwm run --joblog +log true ::: c
	assert_equal "$(cut -f9 log | xargs)" "Command true b true c"
	printf 'precious' >notes
	run -255 sdwm run --joblog notes true ::: a
	assert_contains "$output" 'notes:1: this is not a line of a joblog'
	assert_equal "$(<notes)" precious
}

@test "a log that is a link stays one, and its target is moved aside" {
	mkdir scratch
	ln -s scratch/log log
	sdwm run --joblog log true ::: a
	sdwm run --joblog log true ::: b
	assert_equal "$(cut -f9 scratch/log.1 scratch/log | xargs)" "Command true a Command true b"
	[ -L log ]
}

@test "a command's latest entry counts" {
	sdwm run --joblog log ::: '[ ! -e broken ]'
	touch broken
	run -1 sdwm run --joblog +log ::: '[ ! -e broken ]'
	run -1 sdwm run --joblog log --resume-failed ::: '[ ! -e broken ]'
	rm broken
	sdwm run --joblog log --resume-failed ::: '[ ! -e broken ]'
	sdwm run --joblog log --resume ::: '[ ! -e broken ]'
}

@test "a resume or a requeue neither runs a failed command again, nor forgets that it failed" {
	command='echo {} >>ran; [ -e out.{} ] || cat in.{} >out.{}'
	touch in.b in.c
	run -1 sdwm run --joblog log "$command" ::: a b
	run -1 sdwm run --joblog log --resume "$command" ::: a b c
	assert_contains "$output" 'skipped 1 that failed earlier'
	SLURM_RESTART_COUNT=1 run -1 sdwm run --joblog log "$command" ::: a b c
	assert_equal "$(sort ran | xargs)" 'a b c'
}

@test "a command that outlives its child's signal is not logged as done if the worker's follows" {
	# The worker waits for a quarter of a second, so the sender has started by then and needs no other process.
	mkfifo ready silent
	follow='(echo >ready; read -t 0.02 <>silent; kill $PPID) & read <ready'
	for warning in 'sh -c "kill \$\$"' 'kill -CONT $PPID'; do
		run -255 sdwm run -j1 --joblog log ::: "$warning; $follow"
		assert_equal "$(wc -l <log)" 1
	done
}

@test "two runs cannot share a log" {
	run -1 sdwm run --joblog log ::: 'sdwm run --joblog log --resume true ::: a'
	assert_contains "$output" 'another run is writing log'
}

@test "a timeout kills the whole tree, and spares what earlier commands left" {
	run -1 sdwm run -j1 --timeout 3 ::: 'sleep 999 & echo $! >earlier' "$STUBBORN; wait" \
		'for pid in $(cat pids); do ! kill -0 $pid || exit; done; kill -0 $(cat earlier)'
	assert_contains "$output" 'command 2: timed out after 3 s'
	assert_contains "$output" '1 of 3 commands failed'
	kill "$(<earlier)"
}

@test "a killed worker leaves no process, and its command runs again" {
	run -0 sdwm run -j2 --joblog log ::: "mkdir once 2>/dev/null || exit 0; $STUBBORN; kill -KILL \$PPID; wait" true
	wait_until 20 all_are_gone pids
	assert_equal "$(cut -f1,7,8 log | sort | xargs)" "1 0 0 2 0 0 Seq Exitval Signal"
}

@test "so does one that is killed together with its guard" {
	first='echo $$ >>pids; sleep 999 & echo $! >>pids; guard=$(ps -o ppid= $PPID); kill -STOP $PPID $guard; kill -KILL $PPID $guard; wait'
	# A process that has been killed may wait for a CPU, but it sleeps no more.
	again='for pid in $(cat pids); do ! ps -o state= $pid | grep "[ST]" || exit; done'
	run -0 timeout 60 sdwm run -j3 ::: "if mkdir once 2>/dev/null; then $first; else $again; fi" 'sleep 1' 'sleep 1'
}

@test "a command that kills three workers has failed, and one that kills all stops the run" {
	run -1 sdwm run -j5 ::: 'kill -KILL $PPID' true true true true
	assert_contains "$output" '3 workers died while they ran command 1'
	run -255 sdwm run -j2 ::: 'kill -KILL $PPID' true
	assert_contains "$output" 'of the commands undone'
}

@test "a run that has --resume already is not told to add it" {
	for option in --resume --resume-failed; do
		run -255 sdwm run -j2 --joblog "log$option" $option ::: 'kill -KILL $PPID' true
		assert_contains "$output" 'to do the rest, run the same command again; '
	done
}

@test "SIGTERM stops it cleanly, with the output and the log that it has" {
	printf '%s\n' "[ -e resumed ] && exit; $STUBBORN; wait" 'echo done' 'touch third' >list
	sdwm run -j2 -k --joblog log list >out 2>err 3>&- &
	wait_until 20 has_lines 3 pids
	wait_until 20 has_lines 2 log
	kill $!
	wait $! || status=$?
	assert_equal "$status $(<out)" "255 done"
	assert_contains "$(<err)" 'since it got SIGTERM; that leaves 1 of the commands undone'
	assert_contains "$(<err)" 'run the same command with --resume'
	all_are_gone pids
	touch resumed
	assert_equal "$(sdwm run --joblog log --resume list)" ""
	assert_equal "$(cut -f1 log | sort | xargs)" "1 2 3 Seq"
}

@test "a stopped run keeps what its running commands have printed, in order, also while they save their state" {
	saves='trap "seq 100000; exit" TERM; echo {}; echo to stderr >&2; echo >>up; sleep 999 & wait'
	for results in '' '--results=r'; do
		rm -f up log
		sdwm run -j2 -k --joblog log $results "$saves" ::: a b >out 2>err 3>&- &
		wait_until 20 has_lines 2 up
		kill $!
		wait $! || status=$?
		assert_equal "$status $(wc -l <log)" '255 1'
		[ -z "$results" ] || { cat r/1/*/stdout >out && cat r/1/*/stderr >err; }
		assert_equal "$(grep -c '^[0-9]' out) $(grep '^[ab]' out | sort | xargs) $(grep -c 'to stderr' err)" '200000 a b 2'
	done
}

@test "a run that is stopped before its list has ended says so" {
	mkfifo list
	exec 7<>list
	echo 'touch first' >&7
	sdwm run --joblog log - <list 2>err 3>&- &
	wait_until 20 has_lines 2 log
	kill $!
	wait $! || true
	assert_contains "$(<err)" 'stopped, since it got SIGTERM; it had not read the list to its end'
}

@test "a killed sdwm run leaves no process" {
	sdwm run ::: "$STUBBORN; wait" 2>/dev/null 3>&- &
	wait_until 20 has_lines 3 pids
	kill -KILL $!
	wait_until 20 all_are_gone pids
}

@test "--halt now kills what runs, and soon lets it finish" {
	waits='until grep -q "exit 7" log; do sleep 0.05; done; sleep 0.5; echo finished'
	run -7 --separate-stderr sdwm run -j2 --joblog log --halt soon,fail=1 ::: "$waits" 'exit 7' 'echo started'
	assert_equal "$output" finished
	run -7 sdwm run -j2 --halt now,fail=1 ::: "$STUBBORN; touch up; wait" 'until [ -e up ]; do sleep 0.05; done; exit 7'
	all_are_gone pids
}

@test "a full disk under the log, the results, the output or TMPDIR is named" {
	mkdir small
	on_full_disk() {
		run -255 unshare --mount sh -c 'mount -t tmpfs -o size=8k none small && "$@"' sh "${@:2}"
		assert_contains "$output" "$1: No space left on device"
	}
	on_full_disk 'cannot write small/log' sdwm run --joblog small/log "true $(printf 'x%.0s' {1..900})" ::: {1..20}
	on_full_disk 'cannot write small/r/1/1M/stdout' sdwm run --results small/r 'head -c {} /dev/zero' ::: 1M
	on_full_disk 'their output in small' env TMPDIR=small sdwm run 'head -c {} /dev/zero' ::: 10M
	on_full_disk 'cannot write standard output' sh -c 'sdwm run --joblog log echo ::: lost >/dev/full'
	assert_equal "$(wc -l <log)" 1
}

@test "--longest-first follows an earlier log, and puts unknown commands with the longest" {
	sdwm run --joblog measured echo ::: 0 6 3 >/dev/null
	awk -F'\t' -v OFS='\t' 'NR > 1 { $4 = sprintf("%10.3f", substr($9, 6)) } 1' measured >log
	assert_equal "$(sdwm run -j1 --longest-first log echo ::: 3 0 6 new | xargs)" "6 new 3 0"
}

@test "--speculate finishes a straggler elsewhere, and counts it once" {
	copy='until [ "$(wc -l <pids)" = 3 ]; do sleep 0.05; done; echo copy'
	{
		echo "if mkdir first; then echo slow; $STUBBORN; wait; else $copy; fi 2>/dev/null"
		seq 20 | sed 's/.*/true/'
	} >list
	run -0 timeout 60 sdwm run -j2 --speculate --joblog log list
	assert_equal "$output" copy
	assert_equal "$(wc -l <log)" 22
	all_are_gone pids
}
