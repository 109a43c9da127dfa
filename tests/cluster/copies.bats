# SPDX-License-Identifier: GPL-2.0-or-later
# Copies of a repeatable loop's running items. The loser commits too, and must count for nothing.

load helpers
load libdwm

setup_file() {
	cluster_up --dwm-conf 'NodeName=n[1-2] Speed=1' n1:max n2:max
	build_programs stuck scenes
}

teardown() {
	show_logs_on_failure
	rm -f is-stuck gathered go
}

@test "a copy rescues a loop from a stuck task that polls" {
	assert_equal "$(step -N2 ./stuck poll)" "sum 5050, 100 results"
}

@test "the packet that cancels counts, though another of its node has lost a race" {
	assert_equal "$(step -N2 -n4 ./scenes find_beside_straggler)" "found 1"
}

@test "a frozen node's item is done elsewhere, and counts once when it wakes" {
	spawn in timeout -k 5 60 srun --dwm-report=none -N2 ./stuck wait >out
	wait_until 30 test -e is-stuck
	broker=$(on n2 pgrep -nx dwm-broker)
	on n2 kill -STOP "$broker"
	wait_until 20 test -e gathered
	touch go
	on n2 kill -CONT "$broker"
	wait $!
	assert_equal "$(<out)" "sum 5050, 100 results"
}
