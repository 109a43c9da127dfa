# Sites that the brokers must find for themselves.
# check: alone
# shellcheck disable=SC2016,SC2034 # for eval

load sites

setup_file() {
	sites_up
}

@test "a file crosses the slow link once" {
	assert_crosses_once user timeout 60 salloc --quiet -N6 sdwm bcast data /tmp/copy
	on n6 cmp data /tmp/copy
}

@test "a buffer crosses it once, from the far site" {
	assert_crosses_once step -N6 -n9 ./work loop bcast=30000000
}

@test "after a broadcast, the tree crosses it once" {
	assert_tree_crosses_once bcast=30000000
}

@test "dwm_bcast outlives a relay, and repeatable work follows" {
	before=$(crossed_bytes)
	spawn in timeout -k 5 60 srun --dwm-report=none --no-kill -N6 ./work loop bcast=60000000 repeatable=1 >out 2>err
	wait_until 30 eval '(($(crossed_bytes) - before > 20000000))'
	on n3 kill -KILL "$(on n3 pgrep -nx dwm-broker)"
	wait $! || true
	assert_equal "$(<out)" 'whole: 1000 items'
}

@test "dwm_bcast fails, and does not hang, if its source is lost" {
	before=$(crossed_bytes)
	spawn in timeout -k 5 60 srun --dwm-report=none --no-kill -N6 ./work loop bcast=60000000 repeatable=1 >out 2>err
	wait_until 30 eval '(($(crossed_bytes) - before > 20000000))'
	on n6 kill -KILL "$(on n6 pgrep -nx dwm-broker)"
	! wait $! || fail 'it exited 0'
	assert_contains "$(<err)" 'a broadcast was to come from a lost rank'
}
