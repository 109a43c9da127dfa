# SPDX-License-Identifier: GPL-2.0-or-later
# The timelines that the brokers measure, sdwm report, and sdwm nodes.
# shellcheck disable=SC2016,SC2154 # jq and the tasks expand their own variables; bats sets stderr

load helpers
load libdwm
load trace

setup_file() {
	cluster_up --dwm-conf 'NodeName=n1 Speed=1 GpuSpeed=3' --dwm-conf 'NodeName=n2 Speed=2' \
		--dwm-conf 'NodeName=n10 Speed=1' n1:max n2:max n10:max
	build_programs work
}

teardown() {
	show_logs_on_failure
	rm -f r.json ready.* trace.* is-stuck go hurry
}

# spent NODE USE CONDITION: judges, with jq, the seconds that r.json's timeline gives to that use. A task's sleep
# sets a floor under them, however slow the machine is.
spent() {
	jq -e --arg node "$1" --arg use "$2" '.interval_s as $interval | .nodes[] | select(.name == $node)
		| (.timeline[$use] // [0] | add * $interval / 100) | '"$3" r.json >/dev/null || fail "$*" "$(<r.json)"
}

@test "a loop's and a pool's timelines show each node's work and idleness" {
	for kind in loop pool; do
		spawn in timeout 60 srun --dwm-report=r.json -w 'n[1-2]' ./work $kind n=100 stuck=1
		wait_until 30 test -e is-stuck
		sleep 1.5
		touch go
		wait $!
		spent n2 work '. > 1.2'
		spent n1 idle '. > 0.5'
		spent n1 startup '. > 0'
		spent n1 lost '. == 0'
		rm r.json is-stuck go
	done
}

@test "a killed task's packet shows as redone, and its time from then on as lost" {
	run ! user timeout 60 srun --dwm-report=r.json -w 'n[1-2]' ./work loop n=4 single=1 sleep_us=600000 repeatable=1 \
		kill=1 after_us=400000
	spent n2 redone '. > 0.25'
	spent n2 lost '. > 0.5'
	spent n1 work '. > 2'
	spent n1 redone '. == 0'
}

@test "a lost node's time is lost from then on" {
	spawn in timeout 60 srun --dwm-report=r.json --no-kill -w 'n[1-2]' ./work loop n=2000 sleep_us=50000 \
		stuck=1 repeatable=1 ready=1 trace=1
	wait_until 30 test -e is-stuck
	on n2 sh -c 'kill -STOP $(cat ready.1) && kill -KILL $(pgrep dwm-broker) $(cat ready.1)'
	# The step must outlast the loss.
	wait_until 30 test -s trace.0
	wait_until 30 has_traced 0 $(($(stat -c %s trace.0) + 10))
	touch hurry
	wait $! || (($? != 124))
	spent n2 lost '. > 0'
	spent n1 lost '. == 0'
}

@test "a pool that fails still shows the work up to then" {
	run ! user timeout 60 srun --dwm-report=r.json -w 'n[1-2]' ./work pool n=100000 sleep_us=1000 kill=1 after_us=1000000
	spent n1 work '. > 0.5'
}

@test "sdwm run's timeline shows a retry as redone, and its report has the user's command" {
	user salloc --quiet --dwm-report=r.json -w n1 sdwm run --retries 2 'sleep {}; ! mkdir tried 2>/dev/null' ::: 0.5
	spent n1 work '. > 0.3'
	spent n1 redone '. > 0.3'
	assert_equal "$(jq -r .command r.json)" "sdwm run --retries 2 'sleep {}; ! mkdir tried 2>/dev/null' ::: 0.5"
}

@test "a plain program's early node is idle, its name stays text, and the saved report renders as the live one" {
	run -0 --separate-stderr user srun -J $'<b>\e[2J\xff' --dwm-report=r.json -w 'n[1-2]' \
		sh -c '[ $SLURM_PROCID = 1 ] || exec touch go; until [ -e go ]; do sleep 0.1; done; sleep 1'
	spent n1 idle '. > 0'
	spent n2 work '. == 0'
	assert_contains "$stderr" 'dwm:   <b>?[2J?: srun -J'
	assert_lacks "$stderr" $'\e'
	assert_equal "$(user sdwm report r.json)" "$stderr"
	assert_equal "$(user sdwm report --format=json - <r.json)" "$(<r.json)"
	user sdwm report -o r.html r.json
	assert_contains "$(<r.html)" '<bdi>&#60;b&#62;?[2J?</bdi>'
}

@test "sdwm report names what is wrong, and then leaves the output alone" {
	user sh -c 'echo "{\"version\": 7}" >later.json; echo kept >kept.html'
	run -1 user sdwm report --output kept.html later.json
	assert_contains "$output" 'sdwm: later.json: the report has format version 7, and this sdwm reads version 1'
	assert_equal "$(<kept.html)" kept
	run -1 user sdwm report $'no\e.json'
	assert_equal "$output" 'sdwm: no?.json: No such file or directory'
	run -1 user sdwm report /dev/zero
	assert_contains "$output" 'over 64 MiB'
	run -1 user sdwm report -o /dev/full - <"$TOP/tests/unit/reports/version-1.json"
	assert_equal "$output" 'sdwm: /dev/full: No space left on device'
	run -2 user sdwm report --format=pdf later.json
	run -2 user sdwm report --colour later.json
	assert_equal "${lines[0]}" "sdwm: unrecognized option '--colour'"
}

@test "sdwm names an argument too many, and says when one is missing" {
	local command
	for command in model doctor bench 'why 1' 'report a.json' 'bcast a b'; do
		# shellcheck disable=SC2086 # several words
		run -2 user sdwm $command $'extra\e'
		assert_equal "${lines[0]}" 'sdwm: unexpected argument "extra?"'
		assert_contains "${lines[1]}" "usage: sdwm ${command%% *}"
	done
	for command in why report 'bcast a'; do
		# shellcheck disable=SC2086 # several words
		run -2 user sdwm $command
		assert_equal "${lines[0]}" 'sdwm: an argument is missing'
	done
	run -2 user sdwm bcast a ''
	assert_contains "${lines[0]}" 'sdwm: DEST is empty; give the path'
}

@test "sdwm report does not write over the report that it reads" {
	user sh -c 'cp "$1" own.json && ln -s own.json own.html' sh "$TOP/tests/unit/reports/version-1.json"
	run -1 user sdwm report -o own.html own.json
	assert_equal "$output" 'sdwm: own.html: it is the saved report itself; name another file'
	run -1 user sh -c 'sdwm report -o own.html - <own.json'
	cmp own.json "$TOP/tests/unit/reports/version-1.json"
}

names() {
	user sdwm nodes --json "$@" | jq -r '[.nodes[].name] | join(" ")'
}

@test "sdwm nodes takes hostlists, and sorts" {
	assert_equal "$(names --sort=name 'n[2,10]' n2)" 'n2 n10'
	assert_equal "$(names --sort=speed)" 'n1 n10 n2'
	assert_equal "$(names --sort=-speed,-name)" 'n2 n10 n1'
	run -1 user sdwm nodes 'n[1-3]'
	assert_equal "$output" 'sdwm: the controller has no node n3'
	for hostlist in 'n[1-' 'n[1-9999]x[1-9999]' ''; do
		run -1 user sdwm nodes "$hostlist"
		assert_contains "$output" 'expected a hostlist'
	done
	run -2 user sdwm nodes --sort=speed,colour
	run -2 user sdwm nodes --json --prometheus
}

@test "sdwm nodes prints Prometheus text" {
	run -0 user sdwm nodes --prometheus n1
	assert_contains "$output" $'# TYPE dwm_node_speed gauge\ndwm_node_speed{node="n1",profile="mixed"} 1\n'
	assert_contains "$output" 'dwm_gpu_speed{node="n1",gpu="all"} 3'
	assert_lacks "$output" n2
	run -1 grep -Ev '^(# (HELP|TYPE) .*|dwm_[a-z_]+(\{[a-z_]+="[^"]*"(,[a-z_]+="[^"]*")*\})? [0-9.e+-]+)$' <<<"$output"
}
