# SPDX-License-Identifier: GPL-2.0-or-later
# Under "srun sdwm run", a command is logged only once its output is written where srun would have put it.
# shellcheck disable=SC2016,SC2154 # commands expand their own variables; bats sets stderr

load helpers

setup_file() {
	cluster_up --dwm-conf 'NodeName=DEFAULT Speed=1' --conf SchedulerParameters=batch_sched_delay=0 n1:max n2:max
	seq -f 'yes %g | head -c 20000' 9 >list
	seq -f 'yes %g | head -c 20000 >&2' 9 >errors
}

setup() {
	rm -f log out* err
	# In a process group of its own, srun --pty would be stopped when it sets up the terminal.
	export STEP='timeout --foreground -k 5 60 srun --quiet --dwm-report=none -N2'
}

logged() {
	tail -n +2 log | wc -l
}

# on_small_disk SCRIPT: the folder "small" has room for three commands' output.
on_small_disk() {
	admin sh -c 'umount small 2>/dev/null; mkdir -p small && mount -t tmpfs -o size=64k tmpfs small'
	rm -f log
	user bash -c "$1"
}

@test "a full disk stops the run, and only what was written is logged" {
	local script
	for script in "$STEP sdwm run --joblog log list >small/out" \
		"$STEP -o small/out-%3j.%s sdwm run --joblog log list" \
		"$STEP sh -c 'sdwm run --joblog log list' >small/out" \
		"salloc --quiet -N2 $STEP --unbuffered sdwm run --joblog log list >small/out"; do
		run -255 on_small_disk "$script"
		assert_contains "$output" 'output: No space left on device'
		assert_equal "$(logged)" 3
	done
}

@test "so it does for standard error, with labels, and with --pty" {
	run -255 on_small_disk "$STEP sdwm run --joblog log errors 2>small/err"
	assert_equal "$(logged)" 3
	run -255 on_small_disk "$STEP -e small/err sdwm run --joblog log errors"
	assert_equal "$(logged)" 3
	run -255 on_small_disk "$STEP --label sdwm run --joblog log list >small/out"
	assert_equal "$(logged)" 1
	run -255 on_small_disk "script -qec '$STEP --pty sdwm run --joblog log list >small/out' /dev/null"
	assert_equal "$(logged)" 3
}

@test "so it does in a batch script" {
	run -255 user sbatch --wait --quiet -N2 --output=out --wrap='srun sdwm run --joblog log list >/dev/full'
	assert_contains "$(<out)" 'cannot write standard output: No space left on device'
	assert_equal "$(logged)" 0
}

@test "a closed pipe stops the run" {
	run -255 user bash -o pipefail -c "$STEP sdwm run --joblog log list | head -c 1"
	assert_contains "$output" 'cannot write standard output: Broken pipe'
	(($(logged) < 9))
}

@test "a reader that pauses for longer than a node may be silent holds the log back, and gets everything" {
	spawn in bash -o pipefail -c "DWM_SILENCE_TIMEOUT=2 $STEP sdwm run -k --joblog log list |
		(dd bs=1 count=1 status=none; sleep 3.5; cp log out.log; cat) >out"
	wait $!
	(($(wc -l <out.log) <= 4))
	bash list | cmp - out
}

@test "output goes where srun's options and the task's shell send it" {
	local farm="sdwm run -k 'echo {}; printf e{} >&2' ::: a b"
	user bash -c "$STEP -n11 -O --label $farm >out 2>err"
	assert_equal "$(cat out err && echo .)" $' 0: a\n 0: b\n 0: eaeb\n.'
	assert_equal "$(user bash -c "$STEP -o out -e err $farm 2>&1")$(cat out err)" $'a\nb\neaeb'
	assert_equal "$(user bash -c "$STEP -o out $farm 2>&1")$(<out)" $'a\neab\neb'
	assert_equal "$(user bash -c "$STEP -o out.%t $farm 2>&1")$(<out.0)" $'a\neab\neb'
	assert_equal "$(user bash -c "$STEP -o none $farm 2>&1")" ''
	assert_equal "$(user bash -c "$STEP sh -c \"$farm >out.\\\$SLURM_PROCID\" 2>&1")$(<out.0)" $'eaeba\nb'
	assert_contains "$(user script -qec "srun --dwm-report=none --pty sdwm run 'echo x{} >&2' ::: a 2>err" /dev/null </dev/null)" $'xa\r'
}
