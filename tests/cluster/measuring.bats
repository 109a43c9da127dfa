# SPDX-License-Identifier: GPL-2.0-or-later
# Five equal nodes get their first scores, each under another hardship but n5. Their speeds are stated until all
# the hardships are in place.
# shellcheck disable=SC2016 # the nodes expand their own variables

load helpers

# As another container does, this takes the node's CPU time from outside its PID namespace.
start_unseen_neighbour() (
	# shellcheck disable=SC2034 # for cgroup.bash
	name=$DWM_SANDBOX
	# shellcheck source=contrib/lib/cgroup.bash
	. "$TOP/contrib/lib/cgroup.bash"
	cgroup_detect
	cgroup_prefix "$1"
	# shellcheck disable=SC2154 # cgroup_prefix sets it
	"${cgroup_join[@]}" sh -c 'while [ ! -e calm ]; do :; done' &>/dev/null 3>&- &
)

# start_on NODE COMMANDS: they run until the cluster goes down.
start_on() {
	on "$1" sh -c "($2) &" </dev/null &>/dev/null
}

setup_file() {
	cluster_up --dwm-conf 'NodeName=DEFAULT Speed=1' n{1..5}:15
	user sbatch --quiet -w n1 --exclusive --output=/dev/null --wrap 'touch started; while :; do :; done'
	wait_until 30 test -e started
	start_on n2 'exec nice -n 19 sh -c "while [ ! -e calm ]; do :; done"'
	start_unseen_neighbour n3
	start_on n4 'until [ -e calm ]; do sleep 1.5; timeout 0.7 sh -c "while :; do :; done"; done'
	: >"$STATE/etc/dwm.conf"
	admin scontrol reconfigure
	wait_until 60 figure_is n5 'source == "benchmark"' .
}

# The bounds allow for a loaded machine. A score by the wall clock would be half of n5's, or less.
assert_true_speed() {
	wait_until 90 figure_is "$1" 'source | IN("short", "benchmark")' . || fail "$(user sdwm nodes)"
	figure_is "$1" speed ". / $(figure n5 speed) | . > 0.65 and . < 1.5" || fail "$(user sdwm nodes)"
}

@test "a node whose CPU time an unseen neighbour takes gets its true speed, for now" {
	assert_true_speed n3
	assert_equal "$(figure n3 provisional) $(figure n3 degraded)" 'true false'
}

@test "a node that always has a niced process is measured" {
	assert_true_speed n2
}

@test "a node on which short commands keep running is measured" {
	assert_true_speed n4
}

@test "a node is measured beside its job, and again in full once it is idle" {
	touch calm
	# Where one run costs a job much, the second waits for a minute.
	assert_true_speed n1
	assert_equal "$(user squeue --noheader --format=%T)" RUNNING
	assert_contains "$(user sdwm nodes n1)" 'short benchmark, provisional'
	run -0 user sdwm doctor
	assert_contains "$output" 'the speed is from the short benchmark'
	cancel_all_jobs
	wait_until 90 figure_is n1 'source == "benchmark"' .
	assert_contains "$(user sdwm nodes n1)" 'full benchmark'
	assert_no_node_drained
}

@test "a new agent repeats its report to a controller that does not answer, sooner than its heartbeat of 10 s" {
	sandbox stop n5
	wait_until 30 has_no_process n5 -x dwm-agent
	sandbox stop ctl
	spawn in timeout 100 python3 -c '
import socket
port = socket.socket(type=socket.SOCK_DGRAM)
port.bind(("", 6821))
open("listening", "w").close()
for _ in range(4):
    while b"n5\0" not in port.recv(2000)[:24]:
        pass
    print(flush=True)
' >reports
	listener=$!
	wait_until 30 test -e listening
	on --root n5 slurmd
	wait_until 30 test -s reports
	wait_until 9 awk 'END { exit NR < 4 }' reports
	wait $listener
}
