# SPDX-License-Identifier: GPL-2.0-or-later
# What release b7012e8 wrote still opens whole, and programs that were built for it still run.
# shellcheck disable=SC2016,SC2154 # the helper expands $DEV; bats sets stderr

load helpers
load gpus
load libdwm
load queue

OLD=$TOP/tests/releases/b7012e8

setup_file() {
	gpu_cluster_up 'NodeName=n2 Name=gpu Type=cpu File=$DEV/gpu[0-1]' --node-conf 'n2 Gres=gpu:cpu:2' \
		--dwm-conf ReferenceSpeed=1 --dwm-conf BenchmarkInterval=1 --dwm-conf 'NodeName=n3 Speed=1' n1:30 n2:30 n3:30
}

teardown() {
	show_logs_on_failure
	cancel_all_jobs
}

# resumed OPTION: the numbers of the commands that a run adds to the old log.
resumed() {
	install -m 666 "$OLD/joblog" "$OLD/commands" .
	user sdwm run "$1" --joblog joblog commands &>resumed.out || true
	cmp -n "$(wc -c <"$OLD/joblog")" joblog "$OLD/joblog" || fail "$(<resumed.out)" || return
	tail -n +8 joblog | cut -f1 | sort | xargs echo ran
}

@test "a joblog resumes: nothing runs again, or only what failed or was killed" {
	assert_equal "$(resumed --resume)" ran
	assert_equal "$(resumed --resume-failed)" 'ran 2 4'
}

@test "a JSON report keeps every value, and renders as text and as a page" {
	install -m 644 "$OLD/report.json" old.json
	user sdwm report --format=json old.json >new.json
	assert_equal "$(jq -c --slurpfile new new.json \
		'[tostream | select(length == 2) | . as [$path, $value] | select($value != ($new[0] | getpath($path)))]' old.json)" '[]'
	for format in text html; do
		run -0 user sdwm report --format=$format old.json
		for part in 'sdwm run --joblog joblog commands' 'the floor is 10%' 'speed 25%' '36%' '82.4 s'; do
			assert_contains "$output" "$part"
		done
	done
}

@test "a program that was compiled with the old dwm.h gets the right answers from all of it" {
	while read -r name; do
		grep -qw "$name" "$BATS_TEST_DIRNAME/programs/whole_api.c" || fail "the program does not use $name"
	done < <(sed 's|//.*||' "$OLD/dwm.h" | grep -oE '\b(dwm|DWM)_\w+' | grep -vxE 'DWM_H|dwm_(loop|pool)')
	# That release's programs ask the loader for this file.
	cc -O2 -o whole_api "$BATS_TEST_DIRNAME/programs/whole_api.c" -I"$OLD" "$PREFIX/lib/libdwm.so.0" -Wl,-rpath,"$PREFIX/lib"
	answers=$'ranks 0 to 3\nloop 500500 333833500 -1000 250 0.5 1000 1049575\npool 127 6 64 128'
	run -0 --separate-stderr step -N2 -n4 ./whole_api
	assert_equal "$output" "$answers"
	run -0 --separate-stderr user env DWM_TASKS=4 timeout 60 ./whole_api
	assert_equal "$output" "$answers"
	run -1 --separate-stderr step -n1 ./whole_api 'bad input'
	[[ $output == 'error '*'bad input'* ]] || fail "$output" "$stderr"
}

without_hardware() {
	sed -E 's/ on [^;]*;[^;]*;/ on ;/; s/([;,] |quota )[0-9.]+/\1/g'
}

has_more_lines() {
	(($(wc -l <"$1") > $2))
}

@test "an agent takes up its past benchmarks, and adds to them" {
	history=$STATE/spool/n1/dwm-benchmarks.n1
	wait_until 60 test -s "$history"
	# No full benchmark runs beside a job.
	user srun -w 'n[1-2]' sleep 300 &>/dev/null 3>&- &
	wait_until 30 on n1 pgrep -x sleep
	wait_until 30 on n2 pgrep -x sleep
	for node in n1 n2; do
		sandbox stop $node
		wait_until 30 has_no_process $node -x dwm-agent
	done
	# The heading names the hardware, which is another here. All else in it must be as it was.
	heading=$(head -n 1 "$history" | sed 's/^dwm-benchmarks 2 /dwm-benchmarks 1 /')
	assert_equal "$(without_hardware <<<"$heading")" "$(head -n 1 "$OLD/dwm-benchmarks.n1" | without_hardware)"
	{ echo "$heading" && tail -n +2 "$OLD/dwm-benchmarks.n1"; } >"$history"
	cp "$OLD/dwm-gpus.n2" "$STATE/spool/n2"
	sandbox start n1
	sandbox start n2
	wait_until 30 figure_is n1 profiles '. == {mixed: 0.169927, int: 0.125306, float: 0.152983, memory: 0.347104}'
	wait_until 30 figure_is n2 'gpus | map(.speed)' '. == [0.002995, 4]'

	cancel_all_jobs
	wait_until 60 has_more_lines "$history" 4
	assert_equal "$(sed -n '2,4s/ 1 / /p' "$history")" "$(tail -n +2 "$OLD/dwm-benchmarks.n1")"
}

@test "the controller judges silent nodes by each score in dwm_speeds" {
	for daemon in n1 n2 n3 ctl; do
		sandbox stop $daemon
	done
	echo ReferenceSpeed=0.01 >"$STATE/etc/dwm.conf"
	install -m 644 "$OLD/dwm_speeds" "$STATE/save"
	sandbox start ctl
	# A floor is refused from the first percent above the node's own.
	for case in n1:mixed:1699 n1:int:1253 n1:float:1530 n1:memory:3471 n2:mixed:4678 n2:memory:8740 n3:float:998; do
		IFS=: read -r node profile percent <<<"$case"
		options=(--exclude="$(printf '%s\n' n1 n2 n3 | grep -vx "$node" | paste -sd,)" --dwm-profile="$profile")
		submit "${options[@]}" --dwm-min-speed="$percent"
		run ! submit "${options[@]}" --dwm-min-speed=$((percent + 1))
		assert_contains "$output" 'fast enough for --dwm-min-speed'
	done
	figure_is n2 'gpus | map(.speed)' '. == [0.002995, 4]'
}
