# SPDX-License-Identifier: GPL-2.0-or-later
# Lost tasks and nodes. Repeatable work stays exact; all else fails at once and says why.
# contrib/bench/faults has the long seeded series.
# shellcheck disable=SC2016,SC2154 # nodes expand their own commands; bats sets stderr

load helpers
load libdwm

setup_file() {
	cluster_up --dwm-conf 'NodeName=n[1-3] Speed=1' n1:max n2:max n3:max
	build_programs work scenes
}

teardown() {
	show_logs_on_failure
	rm -f ready.* trace.* hurry
	assert_no_node_drained
}

# survives OPTION... PROGRAM...: Slurm's status tells of the killed task, and the report that no work is missing.
survives() {
	run ! --separate-stderr user timeout -k 5 60 srun --dwm "$@"
	assert_contains "$output" "whole: "
	assert_contains "$stderr" "others took over, and no work is missing"
	assert_lacks "$stderr" wrong
}

# fails_saying TEXT OPTION... PROGRAM...
fails_saying() {
	run ! step "${@:2}"
	((status != 124)) || fail "it hung"
	assert_contains "$output" "$1"
	assert_lacks "$output" "whole: "
}

# with_node_killed KIND WORD...: kills the task and the broker of the last of three nodes, mid-run.
# The broker goes first, or it might hand on its dead task's packets. The task is stopped, or it might leave by itself.
# The work crawls until then, so that it cannot end first.
with_node_killed() {
	spawn in timeout -k 5 60 srun --dwm --no-kill -N3 ./work "$@" n=2000 sleep_us=100000 trace=1 ready=1 >out 2>&1
	wait_until 60 test -s ready.2
	on n3 sh -c 'kill -STOP $(cat ready.2) && kill -KILL $(pgrep dwm-broker) $(cat ready.2)'
	touch hurry
	wait $! || (($? != 124))
}

@test "totals and results stay exact when a task is killed at a seeded moment" {
	RANDOM=${DWM_TEST_SEED:-1}
	for kind in loop pool; do
		for rank in 1 2 3 4; do
			survives -N3 -n5 ./work $kind n=2000 sleep_us=500 repeatable=1 gather=1 kill=$rank after_us=$((RANDOM * 2))
		done
	done
}

@test "rank 0 may be the one, and another then prints the answer" {
	for kind in loop pool; do
		survives -N3 ./work $kind n=2000 sleep_us=500 repeatable=1 kill=0 after_us=20000
		assert_contains "$stderr" "rank 0 on n1 died"
	done
}

@test "later repeatable loops go on without a lost task" {
	survives -N3 ./work loop n=500 rounds=3 sleep_us=500 repeatable=1 kill=1 after_us=1000
}

@test "a loop survives a killed node" {
	with_node_killed loop repeatable=1 gather=1
	assert_contains "$(<out)" "whole: 2000 items"
	assert_contains "$(<out)" "others took over"
}

@test "a pool does not, and says so" {
	with_node_killed pool repeatable=1
	assert_contains "$(<out)" "dwm: error: "
	assert_lacks "$(<out)" "whole: "
}

@test "work that is not repeatable fails with a lost task" {
	for kind in loop pool; do
		fails_saying "rank 1 on n2 died, and the work is not DWM_REPEATABLE" -N3 ./work $kind n=1000000 sleep_us=1000 kill=1
	done
}

@test "the loss of the gathering rank fails the work" {
	fails_saying "rank 0 was to gather the results" -N3 ./work loop n=1000000 sleep_us=1000 repeatable=1 gather=1 kill=0
}

@test "so does that of the leader after the work, since it may not have written the answer" {
	fails_saying "may not have written the answer" -N3 ./scenes lost_printer
	run ! user env DWM_TASKS=3 ./scenes lost_printer
}

@test "a loop stays cancelled if the rank that cancelled it is lost" {
	for nodes in 1 2; do
		rm -f ready.*
		run ! step -N$nodes -n2 ./scenes lost_canceller
		assert_contains "$output" "end gave 1"
	done
}

@test "a packet that kills task after task ends the run, and is named" {
	fails_saying "3 tasks died in the packet with item 17" -N3 -n6 ./work loop n=100 single=1 repeatable=1 poison=17
	fails_saying "3 tasks died in the same packet, of 8 bytes: 11 00" -N3 -n6 \
		./work pool n=3000 sleep_us=1000 repeatable=1 poison=17
}

@test "a rank that exits in a packet fails even repeatable work" {
	fails_saying "ended before the program had finished" -N3 ./work loop n=1000 repeatable=1 quit=500
}
