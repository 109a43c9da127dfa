# SPDX-License-Identifier: GPL-2.0-or-later
# libdwm's pools. programs/work.c checks its totals on every rank.

load helpers
load libdwm
load trace

setup_file() {
	cluster_up --dwm-conf 'NodeName=n[1-5] Speed=1' n1:max n2:max n3:max n4:max n5:max
	build_programs work scenes
}

@test "reductions, the bound and results are exact, pool after pool" {
	for flags in repeatable=0 repeatable=1; do
		run -0 step -N5 -n7 ./work pool n=20000 rounds=3 gather=1 $flags
		assert_equal "$output" "whole: 20000 items"
	done
}

@test "no pool of a thousand ends early or late" {
	run -0 step -N5 -n7 ./work pool n=40 rounds=1000 burn_us=20
	assert_equal "$output" "whole: 40 items"
}

@test "a pool with no seed ends" {
	run -0 step -N3 ./work pool n=0
	assert_equal "$output" "whole: 0 items"
}

@test "one seed's children spread to every node" {
	spawn in timeout -k 5 100 srun --dwm-report=spread.json -N5 ./work pool n=50000 sleep_us=5000 trace=1
	for rank in 0 1 2 3 4; do
		wait_until 30 has_traced "$rank" 101
	done
	touch hurry
	wait $!
	jq -e '[.nodes[].items] | add == 50000 and min > 100' spread.json
}

@test "a task takes its highest priority first" {
	run -0 step -n1 ./scenes priorities
	assert_equal "$output" "9 7 2 0 -5 "
}

@test "every rank may seed, with packets of any size up to the limit" {
	run -0 step -N3 -n4 ./scenes sizes
	assert_equal "$output" "4 empty, 4 full"
}

@test "a producer is held back, but not where nobody else could take its packets" {
	run -0 step -N3 ./scenes producer
	read -r packets peak_mib <<<"$output"
	((packets == 4096 && peak_mib < 40 + ${DWM_SANITIZED:-0} * 32))
	run -0 step -n1 --mem=1G ./scenes producer # it holds all 256 MiB itself
	assert_contains "$output" "4096 "
}

@test "a rank that leaves early cancels the pool on all, and the next pool runs" {
	run -0 step -N5 -n7 ./work pool n=1000000000000 sleep_us=100 cancel=6 rounds=3
	assert_equal "$output" cancelled
}
