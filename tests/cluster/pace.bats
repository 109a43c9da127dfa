# Tasks of very different rates, and what DWM says about the time that work needs.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load libdwm
load trace

setup_file() {
	cluster_up --dwm-conf 'NodeName=n1 Speed=1' --dwm-conf 'NodeName=n2 Speed=2' n1:max n2:max
	build_programs work
	wait_until 30 is_placed 'n[1-2]' -N2 --dwm-min-speed=1
}

teardown() {
	show_logs_on_failure
	cancel_all_jobs
	rm -f trace.* hurry err report.json asked
}

@test "a task 50 times as fast as its neighbour does nearly all" {
	assert_equal "$(step -N1 -n2 ./work loop n=1000 sleep_us=100000 fast=1 trace=1)" 'whole: 1000 items'
	slow=$(stat -c %s trace.0)
	((slow > 1 && slow < 100)) || fail "the slow task did $slow items"
}

@test "a task's packets keep to its least size, beside tasks that state none" {
	for shape in '-N1 -n2' '-N2 -n4'; do
		# shellcheck disable=SC2086 # two options
		run -0 step $shape ./work loop n=20000 sleep_us=2500 fast=1 least=500
		assert_contains "$output" 'whole: 20000 items'
		awk '/^packet/ { full += $2 >= 500; short += $2 < 500 } END { exit !(full >= 10 && short <= full / 4) }' <<<"$output"
	done
}

@test "a least packet that is no size, or larger than the loop" {
	run ! step ./work loop fast=0 least=-1
	assert_contains "$output" 'dwm_loop_least needs at least 1 item'
	assert_equal "$(step ./work loop fast=0 least=9223372036854775807)" $'packet 1000\nwhole: 1000 items'
}

@test "the report gives the predicted time beside the real one" {
	run -0 user srun --dwm-runtime=0:30 --dwm-report=report.json -w n1 true
	assert_contains "$output" '--dwm-runtime predicts 60.0 s for the job on these nodes; this step took'
	jq -e '.runtime_s == 30 and .predicted_s == 60' report.json
	assert_contains "$(user srun --dwm-runtime=0:30 -N2 ./work loop 2>&1)" 'predicts 40.0 s'
	assert_lacks "$(user srun --dwm true 2>&1)" predicts
}

# assert_warns_once TEXT COMMAND...: of work that would take five minutes or more, and then hurries.
assert_warns_once() {
	spawn in timeout -k 5 100 "${@:2}" 2>err
	wait_until 30 grep -q warning err
	items=$(stat -c %s trace.0)
	wait_until 30 has_traced 0 $((items + 25))
	touch hurry
	wait $!
	assert_equal "$(grep -c warning err)" 1
	grep -Eq "needs about [0-9]+ min more, and will miss the job's $1 by [0-9]+ min" err || fail "$(<err)"
}

@test "a loop that will miss the time limit warns once" {
	assert_warns_once 'time limit' srun --dwm --time=1 ./work loop n=6000 sleep_us=100000 trace=1
}

@test "a farm that will miss the time limit warns once" {
	assert_warns_once 'time limit' salloc --quiet --time=1 sdwm run \
		'[ -e hurry ] || { printf .......... >>trace.0; sleep 1; }; :' ::: {1..300}
}

@test "a farm that is far from its time limit never calls squeue" {
	mkdir -p spy
	printf '#!/bin/sh\necho >>%s/asked\n' "$WORK" >spy/squeue
	chmod +x spy/squeue
	user salloc --quiet --time=10 -N2 -n3 --dwm-report=report.json sh -c "PATH=$WORK/spy:\$PATH sdwm run sleep ::: 1.5"
	[ ! -e asked ]
	assert_equal "$(jq '[.nodes[].tasks] | add' report.json)" 3
	user timeout 30 salloc --quiet --time=10 --dwm=off sh -c \
		"PATH=$WORK/spy:\$PATH sdwm run 'until [ -e asked ]; do sleep 0.1; done; :' ::: 1"
	[ -e asked ]
}

@test "a deadline counts, though the time limit is raised" {
	job=$(user sbatch --parsable --dwm --deadline=now+90 --time=1 --output=err --wrap \
		'until [ -e raised ]; do sleep 0.1; done; srun ./work loop n=6000 sleep_us=100000')
	wait_until 30 sh -c "'$SANDBOX' in squeue -h -j $job -t running | grep -q ."
	admin scontrol update "jobid=$job" timelimit=100
	touch raised
	wait_until 30 grep -q "will miss the job's deadline by" err
}
