# SPDX-License-Identifier: GPL-2.0-or-later
# The tree of brokers: its shape, the loss of a relay, silent nodes, stops that are no fault, and strangers.
# shellcheck disable=SC2016 # nodes expand their own commands

load helpers
load libdwm

# Seven nodes make three levels. The eighth is slow. Only the tests of silence shorten the timeout, since a node leaves
# a parent that stalls for a part of it.
export DWM_TREE_WIDTH=2 DWM_SILENCE_TIMEOUT=40
NODES=(n1 n2 n3 n4 n5 n6 n7)

setup_file() {
	cluster_up --dwm-conf 'NodeName=n[1-8] Speed=1' "${NODES[@]/%/:max}" n8:5
	build_programs work scenes
}

teardown() {
	show_logs_on_failure
	[ -n "${BATS_TEST_COMPLETED:-}" ] || cat out
	[ -z "${CUT:-}" ] || admin ip link set "$CUT" up
	[ -z "${FROZEN:-}" ] || signal_node CONT "$FROZEN"
	cancel_all_jobs
	rm -f ready.* trace.* hurry out
}

all_are_at_work() {
	[ "$(find . -name 'ready.*' -size +0 | wc -l)" = ${#NODES[@]} ]
}

# start_loop WORD...: a loop on the seven nodes, which lasts a minute or until the file "hurry" exists. Sets SRUN.
start_loop() {
	spawn in timeout -k 5 90 srun --dwm --no-kill -w 'n[1-7]' ./work loop "$@" n=4000 sleep_us=100000 trace=1 gather=1 ready=1 >out 2>&1
	SRUN=$!
	wait_until 30 all_are_at_work
}

await_srun() {
	wait "$SRUN" || (($? != 124)) || fail "srun hung"
}

says() {
	grep -qF "$1" out
}

# peers HOST: the host at the other end of each of its broker's TCP connections.
peers() {
	on "$1" ss -Htnp state established | awk 'NR == FNR { name[$1] = $2; next }
		/dwm-broker/ { match($4, /[0-9]+\.[0-9.]+/); print name[substr($4, RSTART, RLENGTH)] }' "$STATE/system/hosts" -
}

has_links() {
	[ "$(peers "$1" | wc -l)" = "$2" ]
}

# A child of the root that does not gather the results. At first each has two children.
top_relay() {
	peers ctl | grep -vx -m1 n1
}

# Every broker calls the root first, and then moves to its place.
is_a_tree() {
	local node links total=0
	assert_equal "$(peers ctl | wc -l)" 2 || return
	for node in "${NODES[@]}"; do
		links=$(peers "$node" | wc -l)
		((links <= 3)) || fail "$node has $links links" || return
		total=$((total + links))
	done
	# Two of the seven links have one end at the root.
	assert_equal $total 12
}

# The nodes' brokers, by their ids outside the sandbox. One command can then signal them all at the same moment.
broker_pids() {
	local node
	for node in "${NODES[@]}"; do
		pgrep --ns "$(<"$STATE/hosts/$node.pid")" --nslist pid --runstates D,R,S --exact dwm-broker
	done
}

# signal_node SIGNAL NODE: to the step's task and broker there.
signal_node() {
	on --root "$2" pkill "-$1" -u alice
}

root_has_dropped() {
	! peers ctl | grep -qx "$1"
}

# Its broker stays a zombie for as long as slurmstepd tries to report.
step_has_left() {
	has_no_process "$1" -u alice --runstates D,R,S,T
}

assert_only_loss() {
	assert_contains "$(<out)" "whole: 4000 items"
	assert_contains "$(<out)" "lost the broker on $1; others took over, and no work is missing"
}

assert_no_loss() {
	wait "$SRUN"
	assert_contains "$(<out)" "whole: 4000 items"
	assert_lacks "$(<out)" lost
}

@test "loops, pools, broadcasts and results pass through relays" {
	run -0 step -w 'n[1-7]' -n9 sh -c './work loop n=100000 gather=1 rounds=3 bcast=3000000 &&
		./work pool n=100000 gather=1 && ./work loop n=500 gather=1 repeatable=1 rounds=10'
	assert_equal "$output" $'whole: 100000 items\nwhole: 100000 items\nwhole: 500 items'
}

@test "an array larger than a relay's queues passes both ways" {
	run -0 step -w 'n[1-7]' ./scenes long_array
	assert_equal "$output" 1048576
}

@test "no broker has more links than its parent and its children" {
	start_loop
	wait_until 30 is_a_tree
}

@test "a relay that ends with its task, or is killed, loses only itself" {
	start_loop repeatable=1
	local first second
	wait_until 30 has_links ctl 2
	first=$(top_relay)
	wait_until 30 has_links "$first" 3
	on "$first" pkill -KILL -x work
	wait_until 30 step_has_left "$first"
	wait_until 30 eval 'second=$(top_relay)'
	on "$second" pkill -KILL dwm-broker
	touch hurry
	await_srun
	assert_contains "$(<out)" "whole: 4000 items"
	assert_contains "$(<out)" "on $first died, the first of 2 losses; others took over"
}

@test "a frozen relay is done without, and adds nothing when it thaws" {
	DWM_SILENCE_TIMEOUT=3 start_loop repeatable=1 rounds=2
	FROZEN=$(top_relay)
	signal_node STOP "$FROZEN"
	wait_until 30 root_has_dropped "$FROZEN"
	signal_node CONT "$FROZEN"
	wait_until 30 says "$FROZEN was dropped by the root broker"
	touch hurry
	await_srun
	assert_only_loss "$FROZEN (it was silent for 3 s)"
}

@test "a relay that is cut off is done without, and fails its own task" {
	DWM_SILENCE_TIMEOUT=3 start_loop repeatable=1
	CUT=$(top_relay)
	admin ip link set "$CUT" down
	wait_until 30 root_has_dropped "$CUT"
	touch hurry
	wait_until 30 says "whole: "
	wait_until 30 step_has_left "$CUT"
	admin ip link set "$CUT" up
	await_srun
	assert_only_loss "$CUT (it was silent for 3 s)"
}

@test "a silent leaf fails a loop that is not repeatable" {
	DWM_SILENCE_TIMEOUT=3 start_loop
	for FROZEN in "${NODES[@]}"; do
		! has_links "$FROZEN" 1 || break
	done
	signal_node STOP "$FROZEN"
	wait_until 30 says "lost the broker on $FROZEN (it was silent for 3 s), and the work is not DWM_REPEATABLE"
	signal_node CONT "$FROZEN"
	local status=0
	wait "$SRUN" || status=$?
	((status != 0 && status != 124)) || fail "srun's status was $status"
	assert_lacks "$(<out)" "whole: "
}

# proctrack/linuxproc does not see the brokers, so they are stopped by hand, as proctrack/cgroup would.
@test "a suspended job loses nothing" {
	DWM_SILENCE_TIMEOUT=3 start_loop
	local job brokers
	mapfile -t brokers < <(broker_pids)
	assert_equal ${#brokers[@]} ${#NODES[@]}
	job=$(user squeue --noheader --format=%A)
	admin scontrol suspend "$job"
	kill -STOP "${brokers[@]}"
	sleep 4
	kill -CONT "${brokers[@]}"
	admin scontrol resume "$job"
	touch hurry
	assert_no_loss
}

@test "a stopped srun and root lose nothing" {
	DWM_SILENCE_TIMEOUT=3 start_loop
	user pkill -STOP -x 'srun|dwm-broker'
	touch hurry
	sleep 4
	assert_lacks "$(<out)" "whole: "
	user pkill -CONT -x 'srun|dwm-broker'
	assert_no_loss
}

@test "a node at 5% of a core that its tasks swamp is not taken for silent" {
	DWM_SILENCE_TIMEOUT=2 run -0 step --overcommit -w n1,n2,n8 -N3 -n18 ./work loop n=2000 burn_us=200 sleep_us=14000
	assert_equal "$output" "whole: 2000 items"
}

@test "a bad setting is named" {
	DWM_TREE_WIDTH=1 run ! step -w n1 ./work loop
	assert_contains "$output" 'DWM_TREE_WIDTH is "1"; it must be a whole number from 2 to 65533'
}

# listeners HOST: where its broker listens.
listeners() {
	on "$1" ss -Hlnp --tcp --unix | awk '/dwm-broker/ { sub(/.*:/, "", $5); print $5 }'
}

@test "another user who sends noise to the brokers gets nothing and stops nothing" {
	build_programs noise
	start_loop
	wait_until 30 has_links ctl 2
	local host places
	for host in ctl "$(top_relay)"; do
		mapfile -t places < <(listeners "$host")
		# A node has a socket for its tasks, and ports for its children and its peers.
		assert_equal ${#places[@]} "$([ "$host" = ctl ] && echo 1 || echo 3)"
		assert_equal "$(on --user bob "$host" ./noise "${places[@]}")" "0 bytes came back"
	done
	touch hurry
	assert_no_loss
}
