# SPDX-License-Identifier: GPL-2.0-or-later
# libdwm's loops, and what they share with pools. programs/work.c checks its totals on every rank.
# shellcheck disable=SC2016,SC2154 # tasks expand their own variables; bats sets stderr

load helpers
load libdwm

setup_file() {
	cluster_up --dwm-conf 'NodeName=n[1-3] Speed=1' n1:max n2:max n3:max
	build_programs work scenes
}

@test "reductions, the bound and results are exact, loop after loop" {
	for flags in '' repeatable=1 single=1 'single=1 repeatable=1'; do
		# shellcheck disable=SC2086
		run -0 step -N3 -n5 ./work loop n=3000 rounds=3 gather=1 bcast=3000000 $flags
		assert_equal "$output" "whole: 3000 items"
	done
}

@test "a loop may be empty, negative or as long as an int64_t" {
	run -0 step -N2 ./scenes extremes
	assert_equal "$output" "0 0 6 4 2 9223372036854775806 "
}

@test "cheap items never make a packet a large part of the loop, since dear ones may follow" {
	run -0 step -N2 ./scenes largest_packet
	((output >= 1 && output <= 100))
}

@test "an array of a million doubles is reduced" {
	run -0 step -N2 -n3 ./scenes long_array
	assert_equal "$output" 1048576
}

@test "a rank that leaves early cancels the loop on all, and the next loop runs" {
	run -0 step -N3 -n5 ./work loop n=100000000 sleep_us=100 cancel=7 rounds=2
	assert_equal "$output" cancelled
}

@test "a better bound reaches a running packet on another node" {
	run -0 step -N2 ./scenes bound
	assert_equal "$output" 42
}

@test "measured rates overrule the benchmark" {
	run -0 user srun --dwm-report=rates.json -N2 sh -c 'exec ./work loop n=600 sleep_us=$((2000 + SLURM_PROCID * 48000))'
	jq -e '.nodes[0].items > 3 * .nodes[1].items and .nodes[0].items + .nodes[1].items == 600' rates.json
}

@test "a slow gatherer holds the senders back" {
	spawn in srun --dwm-report=none -N3 ./scenes gush >gush.out
	wait_until 60 grep -q '256 MiB' gush.out
	for host in ctl n1 n2 n3; do
		peak_kib=$(on "$host" sh -c 'awk "/^VmHWM/ { print \$2 }" "/proc/$(pgrep -nx dwm-broker)/status"')
		((peak_kib > 0 && peak_kib < 48 * 1024 + ${DWM_SANITIZED:-0} * 32000)) || fail "the broker on $host held $peak_kib KiB"
	done
	touch seen
	wait $!
}

@test "a task that has work makes no system call to take it, and one that has none sleeps" {
	run -0 step -n1 strace -c -o calls.txt ./work pool n=1000000
	(($(awk '$NF == "total" { print $4 }' calls.txt) < 1000))
	run -0 step -N2 -n3 bash -c 'TIMEFORMAT="%3U %3S"; time ./work loop n=1 sleep_us=1500000 >/dev/null'
	awk '$1 + $2 > 0.3 { exit 1 } END { exit NR != 3 }' <<<"$output"
}

@test "ranks that disagree are told how" {
	run ! step -N2 ./scenes other_reductions
	assert_contains "$output" "ranks disagree about the reductions or the bound of dwm_loop_begin(0, 1, 0)"
	run ! step -N2 ./scenes other_bounds
	assert_contains "$output" "ranks disagree about the reductions or the bound of dwm_loop_begin(0, 1, 0)"
	run ! step -N1 -n2 ./scenes skipped_loop
	assert_contains "$output" "ranks disagree: one called"
	assert_contains "$output" dwm_finalize
}

@test "a rank that lives on without dwm_init is an error" {
	# shellcheck disable=SC2016 # for the tasks' shells
	DWM_INIT_TIMEOUT=1 run ! step -K -N2 sh -c '[ $SLURM_PROCID = 0 ] && exec ./scenes; sleep 999'
	assert_contains "$output" "not every rank has called dwm_init after 1 s"
}

@test "a repeatable packet may have many results, since its size is not the program's choice" {
	assert_equal "$(step -N2 ./scenes late_results)" "80 MiB"
}

@test "a misuse is named" {
	run ! step -N2 ./scenes late_reduction
	assert_contains "$output" "a reduction must come before the first next or put"
	run ! step -n1 ./scenes nested_loop
	assert_contains "$output" "dwm_loop_begin was called before the end of a loop or pool"
	run ! step -n1 ./scenes huge_packet
	assert_contains "$output" "a packet holds at most 1048576"
	run ! step -N2 ./scenes unwanted_result
	assert_contains "$output" "rank 0 has named no function to gather it"
}

@test "dwm_abort fails even repeatable work, in the program's words" {
	run ! step -N2 ./scenes give_up
	assert_contains "$output" "item 7 is %s singular"
}

@test "a program can ask for errors to be returned" {
	run --separate-stderr step -N2 ./scenes returned_error
	assert_contains "$output" "-1 -1: ranks disagree"
}
