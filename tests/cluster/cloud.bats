# SPDX-License-Identifier: GPL-2.0-or-later
# Cloud nodes take the scores of their kinds. The hosts n1 and n2 are the slow and the fast instance type, and play c1 in turn.
# shellcheck disable=SC2016 # the nodes expand their own variables

load helpers

# A host's benchmark lasts until the test writes HOST.score.
setup_file() {
	cat >"$BATS_FILE_TMPDIR/bench" <<-'END'
		#!/bin/sh
		until cat "${0%/etc/*}/work/$(uname -n).score" 2>/dev/null; do sleep 0.2; done
	END
	chmod +x "$BATS_FILE_TMPDIR/bench"
	name_cluster
	local size='CPUs=2 RealMemory=16384 State=CLOUD'
	cluster_up --etc "$BATS_FILE_TMPDIR/bench" --dwm-conf ReportInterval=1 --dwm-conf "BenchmarkProgram=$STATE/etc/bench" \
		--node-conf 'n1 Features=slow' --node-conf 'n2 Features=fast' \
		--conf "NodeName=c1 NodeAddr=n1 Features=slow $size" --conf "NodeName=c2 Features=fast $size" \
		--conf "NodeName=c3 Features=other $size" --conf 'PartitionName=main Nodes=n[1-2] Default=YES' \
		--conf 'PartitionName=cloud Nodes=c[1-3]' --conf SuspendProgram=/bin/true --conf ResumeProgram=/bin/true \
		--conf SuspendTime=3600 n1:20 n2:40
}

# shows NODE 'SPEED SOURCE'
shows() {
	[ "$(user sdwm nodes --json "$1" | jq -r '.nodes[] | "\(.speed) \(.source)"')" = "$2" ]
}

# await NODE 'SPEED SOURCE'
await() {
	wait_until 60 shows "$@" || fail "$(user sdwm nodes)"
}

measure() {
	echo "$2" >draft && mv draft "$1.score"
}

is_planned_on() {
	[[ $(user srun --test-only -p cloud "${@:2}" true 2>&1) == *" on nodes $1 "* ]]
}

# boot_c1 HOST: as on a new instance, nothing is left of past benchmarks.
boot_c1() {
	sandbox stop "$1"
	wait_until 60 has_no_process "$1" -x dwm-agent
	find "$STATE/spool" -name 'dwm-benchmarks.c1' -delete
	on --root "$1" slurmd -N c1
}

@test "sdwm doctor finds a problem for as long as a running node has no speed" {
	measure n1 1
	await n1 '1 program'
	wait_until 60 figure_is n2 load '. != null'
	run -1 user sdwm doctor
	assert_contains "$(grep ^PROBLEM <<<"$output")" 'n2: no speed has been measured yet'
	measure n2 4
	wait_until 60 user sdwm doctor
}

@test "a cloud node that has never run has the score of nodes that Slurm defines alike, and jobs are placed by it" {
	await c1 '1 kind'
	await c2 '4 kind'
	shows c3 'null null'
	assert_contains "$(user sdwm nodes c2)" 'other nodes of its kind, provisional'
	is_planned_on c2 --dwm=fast
	is_planned_on c1 --dwm=thrifty
}

@test "a name that boots on another instance type has that type's score until it has its own" {
	measure n1 1.1
	boot_c1 n1
	await c1 '1.1 program'
	sandbox stop n1
	rm n2.score
	boot_c1 n2
	await c1 '4 kind'
	measure n2 4.2
	await c1 '4.2 program'
}

@test "a sleeping node keeps its score across a restart, and loses it with its definition" {
	sandbox stop n2
	wait_until 60 grep -q '^c1 4.2 ' "$STATE/save/dwm_speeds"
	admin scontrol update NodeName=c1 State=POWER_DOWN_FORCE
	sandbox restart ctl
	await c1 '4.2 saved'
	admin scontrol update NodeName=c1 AvailableFeatures=fast ActiveFeatures=fast
	await c1 '4 kind'
}
