# SPDX-License-Identifier: GPL-2.0-or-later
# sdwm run when a node falls silent but goes on running. Slurm takes a while to use such a node again, so each test has its own.
# shellcheck disable=SC2016 # commands expand their own variables

load helpers

setup_file() {
	cluster_up --dwm-conf 'NodeName=n[1-5] Speed=1' n{1..5}:max
}

setup() {
	mkdir -m 777 "$WORK/$BATS_TEST_NUMBER" && cd "$WORK/$BATS_TEST_NUMBER" || return
}

# start_appenders VICTIM: two commands, each of which empties its file and appends 25 lines: quickly on n1, and in
# 25 s on the victim.
start_appenders() {
	spawn in timeout -k 5 150 salloc --quiet --no-kill --dwm -w "n1,$1" sdwm run --joblog log ': >lines.{}; for i in $(seq 25); do
		echo $SLURMD_NODENAME >>lines.{}; sleep $([ $SLURMD_NODENAME = n1 ] && echo 0.1 || echo 1)
	done' ::: a b 2>err
	wait_until 60 sh -c "cat lines.* 2>/dev/null | grep -q $1"
}

assert_none_ran_twice_at_once() {
	wait $! || fail "$(<err)"
	assert_equal "$(sort lines.* | uniq -c | xargs)" '50 n1'
	assert_equal "$(cut -f1,2,7 log | sort | xargs)" '1 n1 0 2 n1 0 Seq Host Exitval'
}

@test "a node that is cut off has ended its commands before they start elsewhere" {
	start_appenders n2
	on --root n2 ip link set eth0 down
	wait_until 60 grep -q 'others took over' err
	on --root n2 ip link set eth0 up
	assert_none_ran_twice_at_once
}

@test "so has one whose broker stalls" {
	DWM_SILENCE_TIMEOUT=2 start_appenders n3
	on n3 pkill -STOP dwm-broker
	wait_until 60 grep -q 'others took over' err
	assert_none_ran_twice_at_once
	wait_until 60 has_no_process n3 -x dwm-broker
}

@test "a short gap in the network ends no command" {
	spawn in timeout -k 5 150 salloc --quiet --no-kill -w n1,n4 sdwm run 'echo {} >>ran; until [ -e go ]; do sleep 0.1; done' ::: a b
	wait_until 60 sh -c '[ "$(wc -l <ran)" = 2 ]'
	# TCP doubles its pause with each try, so the silence can last twice as long as the gap.
	on --root n4 sh -c 'ip link set eth0 down && sleep 2 && ip link set eth0 up'
	touch go
	wait $!
	assert_equal "$(sort ran | xargs)" 'a b'
}

@test "a node that is cut off among short commands holds up neither the work nor the exit" {
	DWM_SILENCE_TIMEOUT=3 spawn in timeout -k 5 150 salloc --quiet --no-kill --dwm -w n1,n5 sdwm run --joblog log \
		'touch on.$SLURMD_NODENAME; until sleep 0.02; [ {} -le 150 -o -e cut ]; do :; done; echo {}' ::: {1..200} >out 2>err
	wait_until 60 test -e on.n1 -a -e on.n5
	on --root n5 ip link set eth0 down
	touch cut
	wait_until 60 grep -q 'others took over, and no work is missing' err
	on --root n5 ip link set eth0 up
	wait $! || fail "$(<err)"
	assert_equal "$(awk -F'\t' 'NR > 1 && $7 == 0 && $8 == 0 { print $1 }' log | sort -n | xargs)" "$(seq 200 | xargs)"
	assert_equal "$(sort -n out | xargs)" "$(seq 200 | xargs)"
}
