# SPDX-License-Identifier: GPL-2.0-or-later
# What a command with needs gets, where no cluster is needed to tell: its CPUs, its memory and its worker.
# shellcheck disable=SC2016 # the commands expand their own variables

load helpers
load run_here

# hold MIB FILE: uses that much, notes it in the file, and stays until there is a file "go".
setup_file() {
	export HOLD=$BATS_FILE_TMPDIR/hold
	cat >"$HOLD" <<-'END'
		#!/usr/bin/perl
		my $kept = "x";
		$kept x= $ARGV[0] << 20;
		open my $file, ">>", $ARGV[1];
		print $file "$$\n";
		close $file;
		select undef, undef, undef, 0.05 until -e "go";
	END
	chmod +x "$HOLD"
}

teardown_file() {
	:
}

teardown() {
	touch go
}

@test "commands that run at once have CPUs of their own" {
	sdwm run -c1 -j2 'grep Cpus_allowed_list /proc/self/status >>cpus; until [ $(wc -l <cpus) = 2 ]; do sleep 0.05; done; :' ::: 1 2
	assert_equal "$(cut -f2 cpus | sort -u | grep -cx '[0-9]*')" 2
}

@test "a command knows its number of CPUs, and OMP_NUM_THREADS is the user's if the user has set it" {
	local show='echo $SLURM_CPUS_PER_TASK $OMP_NUM_THREADS #'
	unset OMP_NUM_THREADS
	assert_equal "$(sdwm run -c2 "$show" ::: 1)" '2 2'
	assert_equal "$(OMP_NUM_THREADS=7 sdwm run -c2 "$show" ::: 1)" '2 7'
	assert_equal "$(sdwm run -c2 ::: "sdwm run -c1 '$show' ::: 1")" '1 1'
	assert_equal "$(sdwm run -c2 ::: "OMP_NUM_THREADS=5 sdwm run -c1 '$show' ::: 1")" '1 5'
	assert_equal "$(sdwm run "$show" ::: 1)" ''
}

@test "one worker runs command after command, and ends with the run" {
	sdwm run -c1 -j1 'echo $PPID #' ::: {1..20} >workers
	assert_equal "$(sort -u workers | wc -l)" 1
	wait_until 30 all_are_gone workers
}

@test "a command whose worker is killed dies with it, and runs again" {
	sdwm run -c1 -j1 ::: 'if mkdir once 2>/dev/null; then sleep 300 & echo $! >left; kill -9 $PPID; wait; fi; echo done' >out
	assert_equal "$(<out)" "done"
	wait_until 30 all_are_gone left
}

@test "forked workers and their commands end with their task, and a run that has no other says so" {
	local guard task status=0
	timeout 120 sdwm run -c1 -j1 ::: 'setsid sleep 300 & printf "%s\n" $PPID $! $$ >new; mv new pids; wait' 2>err 3>&- &
	wait_until 60 test -e pids
	guard=$(ps -o ppid= -p "$(head -1 pids)")
	task=$(ps -o ppid= -p $((guard)))
	kill -9 $((task))
	wait $! || status=$?
	assert_equal "$status" 255
	assert_contains "$(<err)" 'no worker is left'
	wait_until 30 all_are_gone pids
}

@test "--mem holds for all of a command's processes together" {
	run timeout 120 sdwm run --mem=100M ::: "$HOLD 60 held | $HOLD 60 held"
	assert_equal "$status" 1
	assert_contains "$output" 'and its --mem is 100 MiB; ask for more'
}

@test "--mem counts a shared page once, and the pages of a file not at all" {
	truncate -s 200M file
	timeout 120 sdwm run --mem=100M ::: "perl -e '\$kept = q(x); \$kept x= 60 << 20; fork; fork; sleep 1; wait; wait'" \
		"python3 -c 'import mmap, time; f = open(\"file\", \"rb\"); m = mmap.mmap(f.fileno(), 0, prot=mmap.PROT_READ); m[::4096]; time.sleep(1)'"
}

@test "without Slurm, the GPUs are those that are visible" {
	local show='echo "$CUDA_VISIBLE_DEVICES" $DWM_GPU_FRACTION >>used; until [ $(wc -l <used) = 2 ]; do sleep 0.05; done #'
	export CUDA_VISIBLE_DEVICES=3,5
	sdwm run --gpus=1 "$show" ::: 1 2
	assert_equal "$(sort used | xargs)" '3 5'
	rm used
	CUDA_VISIBLE_DEVICES=3 sdwm run --gpus=0.5 "$show" ::: 1 2
	assert_equal "$(xargs <used)" '3 0.5 3 0.5'
	assert_equal "$(sdwm run -c1 'echo $CUDA_VISIBLE_DEVICES #' ::: 1)" 3,5
}

@test "a node may have 256 GPUs" {
	local show='echo $CUDA_VISIBLE_DEVICES >>used; until [ $(wc -l <used) = 2 ]; do sleep 0.05; done #'
	CUDA_VISIBLE_DEVICES=$(seq -s, 0 255)
	export CUDA_VISIBLE_DEVICES
	timeout 120 sdwm run --gpus=128 "$show" ::: 1 2
	assert_equal "$(sort used | paste -sd,)" "$CUDA_VISIBLE_DEVICES"
	rm used
	SLURM_STEP_GPUS=$CUDA_VISIBLE_DEVICES timeout 120 sdwm run -j2 "$show" ::: 1 2
	assert_equal "$(sort used | paste -sd,)" "$CUDA_VISIBLE_DEVICES"
}
