# SPDX-License-Identifier: GPL-2.0-or-later
# sdwm run under Slurm. run_*.bats have its input, its log and its faults.
# shellcheck disable=SC2016,SC2154 # commands expand their own variables; bats sets stderr

load helpers
load libdwm

setup_file() {
	cluster_up n1:20 n2:30 n3:40
	seq -f 'echo %g' 200 >count.txt
	build_programs squares
	mpicc -o ranks "$BATS_TEST_DIRNAME/programs/rank_sum.c"
}

teardown() {
	show_logs_on_failure
	cancel_all_jobs
}

assert_each_once() {
	assert_equal "$(sort -n | xargs)" "$(seq 200 | xargs)"
}

# batch SCRIPT FLAG...: leaves the job's output in job.out and job.err.
batch() {
	rm -f job.*
	user sbatch --quiet --output=job.out --error=job.err "${@:2}" --wrap="$1; echo \$? >job.status"
	wait_until 60 queue_is_empty
	return "$(<job.status)"
}

@test "in a batch script each command runs once, and the step needs no PMIx" {
	seq 200 | sed 's/.*/echo & | tee -a ran.$PARALLEL_JOBSLOT/' >list.txt
	batch 'sdwm run list.txt' --dwm-report=run.json -N3 -n6
	assert_each_once <job.out
	cat ran.* | assert_each_once
	assert_equal "$(jq -c '[.wireup, ([.nodes[].items] | add), [.nodes[].tasks]]' run.json)" '["root",200,[2,2,2]]'
}

@test "in a batch script a failed command fails sdwm run, and the others still run" {
	printf '%s\n' 'echo a' 'exit 3' 'echo b' >list.txt
	run -1 batch 'sdwm run list.txt' -N3
	assert_equal "$(sort job.out | xargs)" "a b"
	assert_contains "$(<job.err)" "sdwm: list.txt:2: exit status 3 on n"
}

@test "a batch job submitted from a task starts its own step" {
	user srun -N1 sbatch --quiet --output=job.out --error=job.err -N3 --wrap='sdwm run count.txt'
	wait_until 60 queue_is_empty
	assert_each_once <job.out
}

@test "an allocation made from a task starts its own step" {
	user srun --dwm-report=none -N1 salloc --dwm-report=inner.json -N3 -n3 sdwm run count.txt | assert_each_once
	assert_equal "$(jq '[.nodes[].items] | add' inner.json)" 200
}

@test "under srun each command runs once, with or without --dwm and PMIx" {
	local flags
	for flags in '--dwm --mpi=pmix' '--dwm --mpi=none' '--mpi=none'; do
		# shellcheck disable=SC2086 # two flags
		run -0 --separate-stderr user srun $flags -N3 sdwm run count.txt
		assert_each_once <<<"$output"
	done
}

@test "the exit status counts the failed commands, and each is named" {
	printf '%s\n' true false '# a comment' '' no-such-program 'kill -KILL $$' >list.txt
	run -3 user srun --dwm -N3 sdwm run list.txt
	assert_contains "$output" "list.txt:2: exit status 1"
	assert_contains "$output" "list.txt:5: exit status 127"
	assert_contains "$output" "list.txt:6: killed by signal 9"
	assert_contains "$output" "3 of 4 commands failed"
}

@test "256 failures are not exit status 0" {
	seq 256 | sed 's/.*/false/' >list.txt
	run -101 user srun --dwm -N3 sdwm run list.txt
}

@test "the output of commands that run at once is not mixed, however long" {
	local i
	for i in {1..6}; do
		echo "touch at.$i; until [ \$(ls at.* | wc -l) = 6 ]; do sleep 0.1; done;" \
			"yes $i | head -n 600000; yes $i | head -n 50000 >&2"
	done >list.txt
	user srun --dwm-report=none -N3 -n6 sdwm run list.txt >long.out 2>long.err
	assert_equal "$(uniq -c long.out | sort | xargs)" "$(seq -f '600000 %.0f' 6 | xargs)"
	assert_equal "$(without_chatter long.err | uniq -c | sort | xargs)" "$(seq -f '50000 %.0f' 6 | xargs)"
}

@test "other tasks take over the list while one is held by a long command" {
	{
		seq -f 'touch done.%g' 50
		echo 'until [ $(ls done.* | wc -l) = 200 ]; do sleep 0.2; done'
		seq -f 'touch done.%g' 51 200
	} >list.txt
	user timeout 60 srun --dwm -N3 sdwm run list.txt
}

@test "the list can be standard input, or empty" {
	user salloc -N3 sdwm run - <count.txt | assert_each_once
	run -0 --separate-stderr user salloc -N3 sdwm run /dev/null
	assert_equal "$output" ""
}

@test "a missing or binary list is refused, and nothing runs" {
	run -255 user srun --dwm -N3 sdwm run missing.txt
	assert_contains "$output" "cannot read missing.txt"
	printf 'touch too-early\na\0b\n' >list.txt
	run -255 user salloc -N3 sdwm run list.txt
	assert_contains "$output" "list.txt:2: line has a NUL byte"
	[ ! -e too-early ]
}

no_sleep_remains() {
	has_no_process n1 -f 'sleep 40[1-4]'
}

@test "no process survives by leaving its process group, after success or a killed worker" {
	printf '%s\n' 'timeout 400 sleep 401 &' 'setsid sleep 402 &' >list.txt
	user srun -w n1 sdwm run list.txt
	wait_until 30 no_sleep_remains
	for victim in '$PPID' '$SLURM_TASK_PID'; do
		echo "setsid sleep 403 & (sleep 1; kill -KILL $victim) & timeout 400 sleep 404" >list.txt
		run ! user srun -w n1 sdwm run list.txt
		wait_until 30 no_sleep_remains
	done
}

@test "in a job with --dwm=off the list runs, and prints no report" {
	batch 'sdwm run count.txt' --dwm=off -N2
	assert_each_once <job.out
	assert_equal "$(without_chatter job.err)" ""
	user srun --dwm=off -N2 sdwm run count.txt | assert_each_once
}

@test "a slot has its task's CPUs, and -j leaves the others unused" {
	run -0 --separate-stderr user salloc -N3 -c2 sdwm run 'echo $SLURM_CPUS_PER_TASK; : {}' ::: a
	assert_equal "$output" 2
	run -0 --separate-stderr user salloc -N3 -n6 sdwm run -j2 'echo $SLURM_TASK_PID.$SLURMD_NODENAME | tee -a slots
		until sleep 0.05; [ $(wc -l <slots) -ge 2 ]; do :; done; : {}' ::: {1..20}
	assert_equal "$(sort -u <<<"$output" | wc -l)" 2
}

@test "a command may itself run mpirun, a libdwm program or sdwm run" {
	run -0 --separate-stderr user timeout 90 salloc -N3 sdwm run -k ::: './squares 4' 'DWM_TASKS=2 ./squares 4' \
		'mpirun --oversubscribe -n 2 sh -c "./ranks && [ \$(hostname) = $(hostname) ]"' \
		'mpirun --oversubscribe -n 2 ./squares 4' 'sdwm run -k echo ::: a b' '! env | grep ^PMI'
	assert_equal "$(xargs <<<"$output")" "14 14 $(user srun --mpi=pmix -n2 ./ranks) 14 a b"
}

@test "a long list streams through srun, and options work there too" {
	seq 30000 | sed 's/.*/# a comment of some length &/; $a echo last' | user srun -N3 -n6 sdwm run --tag --joblog piped.log >out
	assert_equal "$(<out)" $'echo last\tlast'
	assert_equal "$(user srun -N3 sdwm run --dry-run echo ::: a 2>/dev/null)" "echo a"
}
