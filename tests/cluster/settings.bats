# SPDX-License-Identifier: GPL-2.0-or-later
# Each setting of dwm.conf, and each kind of mistake, on a running cluster.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load operations

setup_file() {
	cluster_up --conf 'PartitionName=other Nodes=ALL' --dwm-conf 'NodeName=DEFAULT Speed=1' n1:max n2:max
	write_benchmark benchmark
}

# configure LINE...: n2 is twice as fast as n1, unless a line says otherwise.
configure() {
	printf '%s\n' 'NodeName=n1 Speed=1' 'NodeName=n2 Speed=2' "$@" | replace_dwm_conf
}

replace_dwm_conf() {
	cat >"$STATE/etc/draft" && mv "$STATE/etc/draft" "$STATE/etc/dwm.conf"
	admin scontrol reconfigure
}

has_lines() {
	[ -e "$1" ] && (($(wc -l <"$1") >= $2))
}

answers_on_port() {
	admin ss -Hltn "sport = :$1" | grep -q . && admin sdwm nodes >/dev/null
}

@test "Speed is reread on reconfigure" {
	configure
	wait_until 30 is_placed n2 -N1
	configure 'NodeName=n1 Speed=3'
	wait_until 30 is_placed n1 -N1
	wait_until 30 figure_is n1 speed '. == 3'
}

@test "DefaultPolicy holds for jobs without --dwm, and a partition's outranks it" {
	configure DefaultPolicy=off 'PartitionName=other DefaultPolicy=fast'
	wait_until 30 is_placed n2 -N1 -p other
	assert_equal "$(placed -N1)" n1
	assert_equal "$(placed -N1 --dwm)" n2
}

@test "Inject=always reports on a step without --dwm" {
	configure
	run -0 --separate-stderr user srun true
	assert_lacks "$stderr" dwm
	configure Inject=always
	run -0 --separate-stderr user srun true
	assert_contains "$stderr" 'dwm: job'
}

@test "ReferenceSpeed is what 100% means" {
	configure ReferenceSpeed=4
	wait_until 30 user sh -c "sdwm nodes | grep -E '^n2 +2\.000 +50% '" || fail "$(user sdwm nodes)"
}

@test "Port moves the controller, the agents and sdwm; BenchmarkProgram gives the speeds" {
	printf '%s\n' Port=7100 "BenchmarkProgram=$WORK/benchmark" | replace_dwm_conf
	wait_until 30 answers_on_port 7100
	wait_until 30 figure_is n2 'source == "program"' .
	figure_is n2 speed '. == 2'
	assert_equal "$(admin ss -Hlntu 'sport = :6821')" ''
}

@test "BenchmarkInterval repeats the benchmark" {
	printf '%s\n' '#!/bin/sh' "echo run >>$WORK/runs-\$(uname -n); echo 1" >counting
	chmod 755 counting
	printf '%s\n' ReportInterval=1 BenchmarkInterval=1 "BenchmarkProgram=$WORK/counting" | replace_dwm_conf
	# A first score takes two runs anyway.
	wait_until 30 has_lines runs-n1 3
}

@test "ReportInterval sets how often an unchanged node reports" {
	configure ReportInterval=1
	wait_until 30 has_reported_twice_within_3_s
}

# A new agent's first reports come quickly whatever the setting, so those do not count. This looks from outside, since a
# command on the node would be a change of its load.
has_reported_twice_within_3_s() {
	stat -c %.3Y "/proc/$(<"$STATE/hosts/n1.pid")/root/run/slurm-dwm/n1" >>reported
	uniq reported | awk -v edited="$(stat -c %.3Y "$STATE/etc/dwm.conf")" \
		'last > edited + 3.2 && $1 - last < 3 { found = 1 } { last = $1 } END { exit !found }'
}

@test "an agent follows an edit to an included file, and a new file that matches an Include" {
	mkdir "$STATE/etc/dwm.d"
	echo 'NodeName=n1 Speed=5' >"$STATE/etc/dwm.d/a.conf"
	configure ReportInterval=1 'Include dwm.d/*.conf'
	# A step's DWM_SPEED comes from its node's agent, so the controller need not know of the edits.
	wait_until 30 agent_says_at_least 3
	echo 'NodeName=n1 Speed=50' >"$STATE/etc/dwm.d/a.conf"
	wait_until 30 agent_says_at_least 20
	echo 'NodeName=n1 Speed=500' >"$STATE/etc/dwm.d/b.conf"
	wait_until 30 agent_says_at_least 200
}

agent_says_at_least() {
	user srun --dwm --dwm-report=none -w n1 printenv DWM_SPEED | jq -es ".[0] >= $1" >/dev/null
}

@test "names that Slurm does not have are logged with their line" {
	configure 'NodeName=n[2-5] Speed=2' 'PartitionName=main,mian,DEFAULT DefaultPolicy=fast'
	wait_until 30 controller_logged 'dwm.conf:3: Slurm has no node n3, nor 2 more of the names on this line'
	wait_until 30 controller_logged 'dwm.conf:4: Slurm has no partition mian;'
}

@test "mistakes are logged with their line, cost only themselves, and do not stop slurmctld" {
	configure Port=banana 'Colour=red' 'NodeName=n[1- Speed=9' 'Include missing.conf' 'Include dwm.d' 'Speed="1'
	head -c 4096 "$PREFIX/bin/sdwm" >"$STATE/etc/binary.conf"
	echo 'Include binary.conf' >>"$STATE/etc/dwm.conf"
	sandbox restart ctl
	wait_until 30 is_placed n2 -N1
	for mistake in '3: ignoring Port=banana' '4: ignoring Colour=red' '5: ignoring NodeName=n[1-' \
		'6: cannot include' '8: "Speed" lacks its closing quote'; do
		controller_logged "$STATE/etc/dwm.conf:$mistake"
	done
	assert_no_node_drained
}
