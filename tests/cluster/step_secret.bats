# SPDX-License-Identifier: GPL-2.0-or-later
# A step's brokers on a site with auth/slurm and no munged, whose SPANK hooks run in children of slurmstepd.
# check: from 24.11
# shellcheck disable=SC2016,SC2154 # tasks expand their own variables; bats sets stderr

load helpers
load libdwm

setup_file() {
	cat >"$BATS_FILE_TMPDIR/record" <<-'END'
		#!/bin/sh
		env >"${0%/etc/*}/work/seen.${0##*/}.$(hostname).$$"
	END
	chmod +x "$BATS_FILE_TMPDIR/record"
	name_cluster
	local script scripts=()
	for script in Prolog Epilog TaskProlog TaskEpilog SrunProlog SrunEpilog; do
		cp "$BATS_FILE_TMPDIR/record" "$BATS_FILE_TMPDIR/$script"
		scripts+=(--etc "$BATS_FILE_TMPDIR/$script" --conf "$script=$STATE/etc/$script")
	done
	cluster_up --dwm-conf 'NodeName=DEFAULT Speed=1' --no-munge --conf SlurmdParameters=contain_spank "${scripts[@]}" n1:max n2:max
	build_programs squares work
}

teardown() {
	show_logs_on_failure
	cancel_all_jobs
}

@test "libdwm runs loops and pools, also with --export=NONE" {
	assert_equal "$(step -N2 -n4 ./squares 1000)" 332833500
	assert_equal "$(step -N2 --export=NONE ./squares 1000)" 332833500
	assert_contains "$(step -N2 -n4 ./work pool)" whole:
}

@test "sdwm run and sdwm bcast work" {
	assert_equal "$(step -N2 sdwm run -k echo ::: a b c | xargs)" "a b c"
	assert_equal "$(user salloc --quiet -N2 sdwm run -k echo ::: a b c | xargs)" "a b c"
	head -c 1M /dev/urandom >file
	user salloc --quiet -N2 sdwm bcast file /tmp/sent
	on n2 cmp file /tmp/sent
}

@test "the report is printed, and saved on request" {
	run -0 --separate-stderr user srun --dwm -N2 true
	assert_contains "$stderr" "on 2 of 2 nodes"
	run -0 --separate-stderr user srun --dwm-report=saved.json -N2 true
	assert_contains "$stderr" "on 2 of 2 nodes"
	assert_equal "$(jq '.nodes | length' saved.json)" 2
}

@test "the secret reaches no task, broker's environment, command line, prolog or epilog" {
	rm -f seen.*
	step -N2 -n4 sh -c '{ env; scontrol show job; scontrol show step; ps -e eww -o args; } >"seen.Task.$SLURM_PROCID"'
	wait_until 30 queue_is_empty
	assert_equal "$(printf '%s\n' seen.* | cut -d. -f2 | sort -u | xargs)" \
		"Epilog Prolog SrunEpilog SrunProlog Task TaskEpilog TaskProlog"
	grep -q "^[^ ]*dwm-broker .*PATH=" seen.Task.*
	run -1 grep -iE 'secret=[0-9a-f]{2}' seen.*
}

# slurmstepd allows a broker 2 s to leave.
step_ends_before_that() {
	local began=${EPOCHREALTIME/./}
	step -N1 true && ((${EPOCHREALTIME/./} - began < 2000000))
}

@test "under contain_spank, slurmstepd sees the broker leave" {
	wait_until 30 step_ends_before_that
}
