# SPDX-License-Identifier: GPL-2.0-or-later
# What the report says of sdwm run's commands, and of a run that is stopped.
# shellcheck disable=SC2016,SC2154 # jq and the commands expand their own variables; bats sets stderr

load helpers

setup_file() {
	cluster_up --conf SchedulerParameters=batch_sched_delay=0 \
		--dwm-conf 'NodeName=n[1-2] Speed=1' --dwm-conf 'NodeName=n3 Speed=4' n1:max n2:max n3:max
}

setup() {
	mkdir -m 777 "$WORK/$BATS_TEST_NUMBER" && cd "$WORK/$BATS_TEST_NUMBER" || return
}

teardown() {
	show_logs_on_failure
	cancel_all_jobs
}

farm() {
	user timeout -k 5 60 salloc --quiet --no-kill --dwm-report=r.json -N3 sdwm run "$@"
}

@test "failed commands come first in every format, and the work is then not called whole" {
	run -2 farm 'sleep 0.1; [ {} != 5 ] || ! mkdir once || kill -KILL $PPID; [ $(({} % 10)) != 0 ]' ::: {1..20}
	assert_equal "$(jq -c '[.failed, .items]' r.json)" '[2,20]'
	assert_contains "$output" $'dwm: 2 of 20 commands failed\ndwm: job'
	assert_contains "$output" 'others took over'
	assert_lacks "$output" whole
	assert_contains "$(user sdwm report --format=html r.json)" $'</h1>\n<p class=problem><b>2 of 20 commands failed'
}

@test "no estimate beats the longest command, and the advice names it" {
	run -0 farm $'sleep {} # <b>\e' ::: 3 0.05{,,,,}{,,,}
	assert_lacks "$output" 'equal split'
	assert_contains "$output" 'command 1 alone took'
	assert_contains "$output" ': sleep 3 # <b>?'
	assert_contains "$(user sdwm report --format=html r.json)" ': sleep 3 # &#60;b&#62;?'
}

@test "commands that sleep get no advice on speed" {
	run -0 farm 'sleep 0.0$([ $SLURMD_NODENAME = n1 ] && echo 7 || echo 5); : {}' ::: {1..160}
	assert_lacks "$output" benchmark
	assert_equal "$(jq '.failed == 0 and all(.nodes[]; 0 < .cpu_s and .cpu_s < .run_s / 2)' r.json)" true
}

all_have_begun() {
	[ "$(find . -name 'began.*' | wc -l)" = 3 ]
}

@test "a cancelled or signalled run blames no rank, with a report or without" {
	local how job
	for how in '--dwm --signal=TERM' '--dwm --signal=KILL' '--dwm --quiet' '--dwm-report=none --quiet'; do
		rm -f began.*
		spawn in timeout -k 5 60 srun "${how% *}" -N3 sdwm run 'touch began.{}; sleep 99' ::: 1 2 3 2>err
		wait_until 30 all_have_begun
		job=$(user squeue --noheader --format=%A)
		user scancel "${how#* }" "$job"
		wait $! || true
		[[ $how == *none* ]] || assert_contains "$(<err)" 'dwm: the work is incomplete: sdwm '
		run -1 grep -E '^dwm: .*(rank|died|lost|took over|error)' err
		wait_until 30 queue_is_empty
	done
}

@test "nor does one whose dispatcher is killed, and it claims no count" {
	spawn in salloc --quiet --dwm-report=r.json -N3 sh -c 'echo $$ >pid; exec sdwm run "touch began.{}; sleep 99" ::: 1 2 3'
	wait_until 30 all_have_begun
	user kill -KILL "$(<pid)"
	wait $! || true
	wait_until 30 test -s r.json
	assert_equal "$(jq -c '[.items, .failed, .recovered]' r.json)" '[null,null,null]'
	assert_contains "$(jq .problem r.json)" 'sdwm was ended from outside'
}

@test "a run that loses its last worker does name the rank" {
	run ! user timeout -k 5 60 srun --dwm-report=none -w n3 sdwm run 'kill -KILL $PPID; : {}' ::: 1
	assert_contains "$output" 'dwm: the work is incomplete: rank 0 on n3 died'
}

@test "a report's file that cannot be written refuses the run, before any command" {
	mkdir -m 555 locked
	local form
	for form in salloc srun; do
		run -255 user $form --quiet --dwm-report=locked/r.json -N2 sdwm run touch ::: ran
		assert_contains "$output" 'sdwm: cannot write the report to locked/r.json: Permission denied'
		[ ! -e ran ]
	done
}

@test "the commands may make the report's folder, and the run fails if they do not" {
	local form
	for form in salloc srun; do
		run -0 user $form --quiet --dwm-report=$form/r.json -N2 sdwm run mkdir ::: $form
		assert_equal "$(jq .items $form/r.json)" 1
		run -255 user $form --quiet --dwm-report=none/r.json -N2 sdwm run true ::: 1
		assert_contains "$output" 'cannot write the report to none/r.json: No such file'
	done
}

@test "a report that is lost to a full disk fails the run, but hides no count of failures" {
	local form
	for form in salloc srun; do
		run -255 user $form --quiet --dwm-report=/dev/full sdwm run ::: true
		assert_contains "$output" 'cannot write the report to /dev/full: No space left'
		run -2 user $form --quiet --dwm-report=/dev/full sdwm run ::: false false
	done
	run -0 user srun --quiet --dwm-report=/dev/full true
}
