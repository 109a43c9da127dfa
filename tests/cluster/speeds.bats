# SPDX-License-Identifier: GPL-2.0-or-later
# When an agent benchmarks its node, and a site's own figures.
# shellcheck disable=SC2016 # the nodes expand their own variables

load helpers

# On each node, the site's program runs the commands in NODE.sh.
setup_file() {
	cat >"$BATS_FILE_TMPDIR/bench" <<-'END'
		#!/bin/sh
		cd "${0%/etc/*}/work" && echo "$(id -un) $$" >>"$(uname -n).runs" && . "./$(uname -n).sh"
	END
	chmod +x "$BATS_FILE_TMPDIR/bench"
	cluster_up --etc "$BATS_FILE_TMPDIR/bench" --dwm-conf ReportInterval=1 --dwm-conf 'NodeName=n[1-4] Speed=1' \
		n1:30 n2:30 n3:30 n4:30
	echo 'echo int=2 float=0.5 memory=0.5' >n1.sh
	echo 'echo 9; exit 1' >n2.sh
	echo 'echo 1e9 bogomips' >n3.sh
	printf '%s\n' ReportInterval=1 BenchmarkInterval=1 "BenchmarkProgram=$STATE/etc/bench" 'NodeName=n4 Speed=0.25' \
		>draft
	mv draft "$STATE/etc/dwm.conf"
	sandbox restart ctl
}

teardown() {
	show_logs_on_failure
	[ -z "${owner:-}" ] || kill "$owner"
	cancel_all_jobs
}

# from_now NODE COMMANDS
from_now() {
	echo "$2" >draft && mv draft "$1.sh"
}

notes_say() {
	user sdwm nodes | grep -q "^$1 .*$2"
}

# count_nobodys NODE PGREP-ARG...: from outside, since a command on the node is load, to which a benchmark gives way.
count_nobodys() {
	pgrep --count --ns "$(<"$STATE/hosts/$1.pid")" --nslist pid -u nobody "${@:2}"
}

hangs() {
	count_nobodys "$1" -x sleep >/dev/null
}

has_stopped_hanging() {
	[ "$(count_nobodys "$1")" = 0 ]
}

@test "a site's program runs as nobody, and its scores are the node's" {
	wait_until 30 figure_is n1 profiles.int '. == 2'
	assert_equal "$(figure n1 speed) $(figure n1 source)" '1 program'
	assert_equal "$(cut -d' ' -f1 n1.runs | sort -u)" nobody
}

@test "a stated speed replaces the benchmark" {
	wait_until 30 figure_is n4 speed '. == 0.25'
	[ ! -e n4.runs ]
}

@test "a node whose program fails or prints garbage says so, and is neither best nor worst" {
	for node in n2 n3; do
		wait_until 30 notes_say $node 'the benchmark failed'
		assert_equal "$(figure $node speed)" null
	done
	assert_equal "$(placed -N1) $(placed -N3)" 'n1 n[1-3]'
	# They meet no floor, and keep none waiting for long.
	wait_until 30 is_placed n1 --dwm=thrifty --dwm-min-speed=90
	assert_no_node_drained
}

@test "a job ends a hanging program, and no other starts until the job is over" {
	from_now n1 'sleep 1000'
	wait_until 30 hangs n1
	user sbatch --quiet -w n1 --output=/dev/null --wrap 'touch started; sleep 1000'
	wait_until 30 test -e started
	wait_until 30 has_stopped_hanging n1
	runs=$(wc -l <n1.runs)
	from_now n1 'echo 1.1'
	# The agent has looked several times when it has seen a load come and go.
	spawn on n1 sh -c 'while :; do :; done'
	wait_until 30 figure_is n1 load '. > 0.5'
	kill $!
	wait_until 30 figure_is n1 load '. == 0'
	assert_equal "$(wc -l <n1.runs)" "$runs"
	cancel_all_jobs
	wait_until 30 figure_is n1 speed '. == 1.1'
}

@test "an owner's load ends a benchmark, and the next waits for quiet" {
	from_now n1 'sleep 1000'
	wait_until 30 hangs n1
	spawn on n1 sh -c 'while :; do :; done'
	owner=$!
	wait_until 30 has_stopped_hanging n1
	from_now n1 'echo 1.2'
	spawn on n1 sh -c 'while :; do :; done'
	wait_until 30 figure_is n1 load '. > 1.7'
	assert_equal "$(figure n1 speed)" 1.1
	kill $! "$owner"
	owner=
	wait_until 30 figure_is n1 speed '. == 1.2'
}
