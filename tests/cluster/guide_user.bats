# SPDX-License-Identifier: GPL-2.0-or-later
# Follows docs/guides/user.md. The practice cluster's speeds are stated here instead of being enforced by quotas, so that
# a busy machine changes no placement.
# shellcheck disable=SC2030,SC2031 # each test has its own GUIDE_OUTPUT

load helpers
load guide

GUIDE=$TOP/docs/guides/user.md
# A report's table, and the figures under it, have other rows and columns from run to run.
MEASURED=('^dwm:   (node |n[0-9[]|passed over)' '^dwm: .* elapsed' '^dwm: [0-9]+ (commands?|Python interpreters?) in ')

setup_file() {
	local words word options=()
	read -ra words < <(sed -n 's|^\$ sudo contrib/sandbox up ||p' "$GUIDE")
	for word in "${words[@]}"; do
		options+=(--dwm-conf "NodeName=${word%:*} Speed=${word#*:}e-2" "${word%:*}:max")
	done
	# With OverTimeLimit, a run that stops at its limit can say so even if the machine stalls.
	cluster_up --conf OverTimeLimit=2 "${options[@]}"
	wait_for_speeds 120
	# Debian's Python has cloudpickle. Ranks that spin while they wait would starve the others on a machine with few cores.
	mkdir bin && ln -s /usr/bin/python3 bin
	export PATH=$WORK/bin:$PATH PYTHONDONTWRITEBYTECODE=1 OMPI_MCA_mpi_yield_when_idle=1
}

setup() {
	cd "$STATE/home/alice" || return
	cancel_all_jobs
	wait_until 120 nodes_are_quiet
}

# The end of one job can show as load for a moment, and would move the next job.
nodes_are_quiet() {
	admin sdwm nodes --json | jq -en 'input | all(.nodes[]; .usable > 0.9 * .speed)' >/dev/null
}

nodes_of_job() {
	admin squeue --noheader --states=all --jobs="$1" --format=%N
}

# The words of a report that every run has.
shows_report() {
	guide_shows 'node tasks speed load' 'usable' 'elapsed' "$@"
}

@test "each section is run" {
	guide_is_covered
}

@test "the practice cluster is this file's own, and its user can write in the folder where her shell starts" {
	# contrib/check has run the first two commands, and setup_file the third. Each command is run through the fourth.
	for command in 'sudo contrib/setup' contrib/build 'sudo contrib/sandbox up *' 'sudo contrib/sandbox in'; do
		guide_instead "$command" :
	done
	cd "$TOP"
	guide_run 'Make a practice cluster'
	sandbox in <<<'srun --nodes=4 touch here'
	[ -e "$STATE/home/alice/here" ]
}

@test "the nodes are shown" {
	guide_run 'Check that your cluster has DWM'
	# Where a speed comes from differs, since the speeds are stated here.
	guide_output_matches '^n[0-9] '
	assert_equal "$(awk '/^n[0-9] / { print $1, $3 }' <<<"$GUIDE_OUTPUT" | xargs)" 'n1 25% n2 50% n3 100% n4 100%'
}

@test "a job gets the fast nodes, and one with a floor waits for them and is told why" {
	guide_run 'Get faster nodes'
	guide_output_matches "${MEASURED[@]}"
	shows_report 'passed over:'
	assert_equal "$(nodes_of_job "$GUIDE_JOB")" 'n[3-4]'

	guide_job_reaches '*sleep*' RUNNING
	guide_job_reaches '*--dwm-min-speed*' PENDING
	guide_before 'sdwm why *' wait_until 60 job_was_tried
	guide_run 'Wait for fast nodes, and ask why a job waits'
	guide_output_matches 'n\[1-2]'
	guide_shows 'under the floor'
	wait_until 120 guide_job_has_settled "$GUIDE_JOB" COMPLETED
	assert_equal "$(guide_job_states "$GUIDE_JOB") $(nodes_of_job "$GUIDE_JOB")" 'COMPLETED n[3-4]'
}

job_was_tried() {
	[ "$(admin squeue --noheader --jobs="$GUIDE_JOB" --format=%r)" = Resources ] && nodes_are_quiet
}

@test "an MPI program gets a report, and the advice leaves out the slow nodes" {
	guide_rewrite 'round < 50' 'round < 20'
	guide_run 'Find out why an MPI job is slow'
	guide_output_matches "${MEASURED[@]}" 'held the other nodes up' 'next time try'
	shows_report
	assert_contains "$GUIDE_OUTPUT" 'pi is 3.141593'

	# The advice depends on measured times. It is drawn anew from the figures that the guide's own run saved.
	GUIDE_OUTPUT=$(user sdwm report - <"$BATS_TEST_DIRNAME/guide_user_mpi.json")
	guide_output_matches '^Submitted' '^pi is'
	grep -Fqx "\$ sbatch ${GUIDE_OUTPUT##*next time try: } mpi.sh" "$GUIDE"

	wait_until 120 nodes_are_quiet
	guide_run 'Follow the advice'
	guide_output_matches "${MEASURED[@]}"
	assert_contains "$GUIDE_OUTPUT" 'pi is 3.141593'
	assert_equal "$(nodes_of_job "$GUIDE_JOB")" 'n[3-4]'
}

@test "a list compresses every file" {
	guide_rewrite 100000 1000
	guide_run 'Run a list of commands'
	guide_output_matches "${MEASURED[@]}"
	shows_report work 'commands in'
	assert_contains "$GUIDE_OUTPUT" 'dwm: 100 commands in'
	zcat data/*.txt.gz | cmp - <(cat data/*.txt)
}

@test "a pipeline runs its stages in order, from a script and from make" {
	guide_run 'Run a pipeline'
	guide_output_matches "${MEASURED[@]}"
	guide_run 'Run a pipeline with make'
	guide_output_matches "${MEASURED[@]}"
	for size in 1000 2000 3000 4000 5000; do
		seq $size | cmp - $size.sorted
	done
}

@test "Python counts the primes" {
	guide_run 'Use DWM from Python'
	guide_output_matches "${MEASURED[@]}"
	grep -x '25997 primes' <<<"$GUIDE_SHOWN"
	grep -x '25997 primes' <<<"$GUIDE_OUTPUT"
}

@test "a run stops at the time limit, and the same script then does the rest" {
	guide_job_reaches 'sbatch *' 'FAILED|TIMEOUT'
	guide_run 'Resume after a time limit'
	guide_output_matches "${MEASURED[@]}" warning
	(($(wc -l <finished.txt) < 24))
	cp resume.log first.log

	guide_job_reaches 'sbatch *' COMPLETED
	# On a stalled machine, the first job may have left more than a minute of work.
	guide_rewrite sbatch 'sbatch --time=10'
	guide_run 'Submit the script again'
	guide_output_matches "${MEASURED[@]}"
	assert_equal "$(sort -nu finished.txt)" "$(seq 24)"
	assert_equal "$(head -n "$(wc -l <first.log)" resume.log)" "$(<first.log)"
	assert_equal "$(tail -n +2 resume.log | cut -f1 | sort -n)" "$(seq 24)"
}

@test "each task of an array is placed, and gets its own report" {
	guide_run 'Job arrays'
	guide_output_matches "${MEASURED[@]}"
	for task in 1 2 3; do
		assert_contains "$(<array-$task.out)" "$(head -c ${task}0M /dev/zero | sha256sum)"
		assert_contains "$(<array-$task.out)" "job ${GUIDE_JOB}_$task placed by \"fast\""
	done
}
