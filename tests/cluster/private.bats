# SPDX-License-Identifier: GPL-2.0-or-later
# PrivateData, profiles, and the speeds that the controller keeps.

load helpers

setup_file() {
	# shellcheck disable=SC2016 # the node expands it
	printf '%s\n' '#!/bin/sh' 'case $(hostname) in n1) echo mixed=1 int=1 float=4 memory=1 ;;' \
		'*) echo mixed=2 int=2 float=1 memory=2 ;; esac' >"$BATS_FILE_TMPDIR/score"
	chmod 755 "$BATS_FILE_TMPDIR/score"
	cluster_up --conf PrivateData=jobs,nodes --dwm-conf ReportInterval=1 --etc "$BATS_FILE_TMPDIR/score" n1:30 n2:30
	chmod 755 "$STATE/etc/score"
	echo "BenchmarkProgram=$STATE/etc/score" >>"$STATE/etc/dwm.conf"
	wait_until 90 figure_is n1 speed '. == 1'
	wait_until 90 figure_is n2 speed '. == 2'
}

teardown() {
	show_logs_on_failure
	cancel_all_jobs
}

@test "the profile picks the score" {
	assert_equal "$(placed --dwm)" n2
	assert_equal "$(user srun --dwm-profile=float --dwm-report=none sh -c 'hostname; printenv DWM_SPEED' | xargs)" 'n1 4'
}

@test "sdwm nodes shows nothing to an ordinary user" {
	run -1 user sdwm nodes
	assert_contains "$output" PrivateData
	assert_lacks "$output" n1
}

@test "sdwm replay is for operators too" {
	printf '%s\n' 'Submit|Elapsed|NCPUS' '2024-05-31T12:00:00|01:00:00|1' >jobs.txt
	admin sdwm replay jobs.txt
	run -1 user sdwm replay jobs.txt
	assert_lacks "$output" speeds
}

@test "sdwm why shows a job only to its owner and to operators, and other nodes only to operators" {
	user salloc --quiet --no-shell --exclusive --dwm
	running=$(user squeue --noheader --format=%A)
	waiting=$(user sbatch --parsable --dwm-min-speed=90 --wrap=true)
	for job in "$running" "$waiting"; do
		run -1 other_user sdwm why "$job"
		run -0 user sdwm why "$job"
		assert_lacks "$output" n1
	done
	assert_contains "$(admin sdwm why "$waiting")" 'n1: speed 50%, under the floor'
}

@test "after a restart with the fastest node silent, the floor still means the same" {
	wait_until 30 grep -qr '^n2 2 ' "$STATE" --include=dwm_speeds
	sandbox stop n2
	sandbox restart ctl
	job=$(user sbatch --parsable --dwm-min-speed=90 --wrap=true --exclude=n2 2>&1) && fail "accepted as job $job"
	assert_contains "$job" 'fast enough for --dwm-min-speed'
	sandbox start n2
}
