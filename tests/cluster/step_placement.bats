# SPDX-License-Identifier: GPL-2.0-or-later
# Which of its job's nodes a step gets, and how many tasks each of them does.
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; bats sets stderr

load helpers

setup_file() {
	cluster_up --conf 'SchedulerParameters=batch_sched_delay=0' --node-conf 'n[1-4] CPUs=4 CoresPerSocket=4' \
		--dwm-conf ReportInterval=1 --dwm-conf 'NodeName=n[1-2] Speed=1' --dwm-conf 'NodeName=n3 Speed=4' \
		--dwm-conf 'NodeName=n4 Speed=3' n1:max n2:max n3:50 n4:max
	wait_until 30 is_placed 'n[1-4]' -N4 --dwm-min-speed=1
	# "at OPTION..." prints the node of each task of such a step, in the tasks' order. Unless steps are held, it first
	# waits until Slurm has freed the earlier ones.
	cat >steps.sh <<-'EOF'
		until_free() { while scontrol show step "$SLURM_JOB_ID" | grep -q '^StepId=[0-9]*\.[0-9]'; do sleep 0.05; done; }
		at() {
			[ -e "$SLURM_JOB_ID.held" ] || until_free
			srun --label "$@" printenv SLURMD_NODENAME | sort -n | sed 's/.* //' | paste -sd' '
		}
		hold() { srun "$@" sh -c 'echo $SLURMD_NODENAME >>"$0.held"; until [ -e "$0.go" ]; do sleep 0.2; done' "$SLURM_JOB_ID"; }
		until_held() { until [ "$(cat "$SLURM_JOB_ID.held" 2>/dev/null | wc -l)" = "$1" ]; do sleep 0.2; done; }
		count_held() { sort "$SLURM_JOB_ID.held" | uniq -c | xargs; }
		count_waiting() { scontrol show step "$SLURM_JOB_ID" | grep -c State=PENDING; }
		release() { touch "$SLURM_JOB_ID.go"; wait; }
	EOF
}

teardown() {
	show_logs_on_failure
	((${#owners[@]} == 0)) || kill "${owners[@]}"
	cancel_all_jobs
}

# in_job OPTIONS SCRIPT: its output, in a job that has all of the four nodes.
in_job() {
	# shellcheck disable=SC2086
	user salloc --quiet -N4 --exclusive $1 timeout $((90 * ${DWM_PATIENCE:-1})) bash -c ". ./steps.sh; $2" >job.out
	paste -sd/ job.out
}

# in_batch_job OPTIONS SCRIPT: the same with sbatch. Its --wait would sleep for seconds.
in_batch_job() {
	rm -f batch.out
	# shellcheck disable=SC2086
	user sbatch --quiet -N4 --exclusive --output=batch.out --error=batch.err $1 --wrap=". ./steps.sh; $2"
	wait_until 90 queue_is_empty
	paste -sd/ batch.out
}

QUIET=--dwm-report=none

@test "a step gets the best nodes by the job's policy, or by its own" {
	assert_equal "$(in_batch_job "$QUIET" 'at -N1 -n1; at -n2; at -N1 -n1 --dwm=thrifty')" \
		'n3/n3 n4/n1'
	assert_equal "$(in_job "$QUIET" 'at -N1 -n1 --dwm=off')" n1
	assert_equal "$(in_job "$QUIET --dwm=thrifty" 'at -n2; at -N1 -n1 --dwm-min-speed=50')" 'n1 n2/n4'
	assert_equal "$(in_job "$QUIET --dwm=even" 'at -N1 -n1; at -N2 -n2 -w n1')" 'n3/n1 n2'
	assert_equal "$(in_job --dwm=off "at -N1 -n1; at -N1 -n1 --dwm=fast $QUIET")" n1/n3
}

@test "the user's -w, -x, --relative and --distribution come first" {
	assert_equal "$(in_job "$QUIET" 'at -N1 -n1 -r1; at -N1 -n1 -x n3; at -N2 -n4 -m cyclic; at -N2 -n2 -w n2
		at -N1 -n1 -w n2; at -n3 -m arbitrary -w n2,n1,n2')" 'n2/n4/n3 n4 n3 n4/n2 n3/n2/n2 n1 n2'
}

@test "each step of a loop finds the best node free again" {
	# srun may give up its wait for Slurm after 0.2 s. Only if it took that long to exit does the script wait in its place.
	script='step() {
			set -- $(srun "$@" sh -c "echo \$SLURMD_NODENAME \$(date +%s%3N)")
			(($(date +%s%3N) - $2 < 200)) || until_free
			echo "$1"
		}
		for i in $(seq 8); do step >/dev/null; step -N1 -n1; step -N1 -n1; done | uniq -c | xargs'
	assert_equal "$(in_job '' "$script")" '16 n3'
}

# without_answers in_job OPTIONS SCRIPT: srun looks for select/dwm on a closed port, as behind a firewall. So it has only the
# figures of the job's start, and learns of full nodes only from Slurm's refusals.
without_answers() {
	mkdir -p unanswered
	cp "$STATE"/etc/*.conf unanswered
	echo Port=6899 >>unanswered/dwm.conf
	"$1" "$2" "export SLURM_CONF=$WORK/unanswered/slurm.conf; $3"
}

@test "steps that start together fill the best nodes, all run at once, and leave no waiting step behind" {
	script='for i in $(seq 8); do hold -N1 -n1 --exact & done; until_held 8; count_held; count_waiting
		for i in $(seq 8); do hold -N1 -n1 --exact & done; until_held 16; count_held; count_waiting
		at -N1 -n1 --exact >last & until [ "$(count_waiting)" -gt 0 ]; do sleep 0.2; done
		release; wc -w <last'
	expected='4 n3 4 n4/0/4 n1 4 n2 4 n3 4 n4/0/1'
	assert_equal "$(in_job '' "$script")" "$expected"
	assert_equal "$(without_answers in_job '' "$script")" "$expected"
}

@test "a refused offer costs no step number, and a request that Slurm refuses fails as it would" {
	assert_equal "$(without_answers in_job '' 'hold -N1 -n1 & until_held 1
		srun -N1 -n1 printenv SLURMD_NODENAME SLURM_STEP_ID; release')" n4/1
	assert_equal "$(in_job '' 'srun -N1 -n1 -c9 true 2>&1 | sed "s/job [0-9]*//"')" \
		"$(in_job --dwm=off 'srun -N1 -n1 -c9 true 2>&1 | sed "s/job [0-9]*//"')"
}

@test "another job's figures, or garbled ones, are not used" {
	assert_equal "$(without_answers in_job '' 'SLURM_DWM_NODES=${SLURM_DWM_NODES/,/,9} at -N1 -n1')" n1
	assert_equal "$(without_answers in_job '' 'SLURM_DWM_NODES=${SLURM_DWM_NODES%?} at -N1 -n1')" n1
}

@test "fast nodes get the most of the tasks that do not fill the job, unless the user lays them out" {
	assert_equal "$(in_batch_job "$QUIET -n8" 'echo $SLURM_TASKS_PER_NODE; at; at -N2 -n5; at -m block; at --dwm=off')" \
		'2(x4)/n1 n2 n3 n3 n3 n3 n4 n4/n3 n3 n3 n3 n4/n1 n1 n2 n2 n3 n3 n4 n4/n1 n1 n2 n2 n3 n3 n4 n4'
	assert_equal "$(in_job "$QUIET -n5 -c2" 'echo $SLURM_TASKS_PER_NODE; at -c2')" '2,1(x3)/n1 n2 n3 n3 n4'
	for options in '' "$QUIET --ntasks-per-node=2" "$QUIET -m block" "$QUIET --mem=10" "$QUIET --dwm=thrifty"; do
		assert_equal "$options: $(in_job "-n8 $options" 'echo $SLURM_TASKS_PER_NODE; at')" \
			"$options: 2(x4)/n1 n1 n2 n2 n3 n3 n4 n4"
	done
}

@test "mpirun keeps the slots that Slurm gives it, and its proxies stay on the nodes that it expects" {
	assert_equal "$(in_batch_job "$QUIET -n8" "mpirun --bind-to none -npernode 2 hostname | sort | xargs")" 'n1 n1 n2 n2 n3 n3 n4 n4'
	assert_equal "$(in_batch_job "$QUIET -n4" "mpirun.mpich -n 2 hostname | sort | xargs")" 'n1 n2'
}

@test "load that came after the job's start counts" {
	rm -f started loaded
	in_job '' 'at -N1 -n4; touch started; until [ -e loaded ]; do sleep 0.2; done; at -N1 -n4' >load.out 3>&- &
	job=$!
	wait_until 30 test -e started
	for _ in 1 2 3; do
		spawn on n3 sh -c 'while :; do :; done'
		owners+=($!)
	done
	wait_until 30 figure_is n3 load '. > 1.8'
	touch loaded
	wait "$job"
	assert_equal "$(<load.out)" 'n3 n3 n3 n3/n4 n4 n4 n4'
}

# This comes last: after a job has shrunk, stock Slurm 26.05 leaves later jobs waiting on idle nodes for a while.
@test "a job that has shrunk gets the best of the nodes that it has left" {
	assert_equal "$(in_batch_job '' 'scontrol update JobId=$SLURM_JOB_ID NodeList=n1,n2,n4 >/dev/null
		. ./slurm_job_${SLURM_JOB_ID}_resize.sh; at -N1 -n1')" n4
}
