# SPDX-License-Identifier: GPL-2.0-or-later
# guide.bash follows a guide that is right, and fails on one that is wrong.
# shellcheck disable=SC2016 # the guides' commands are for the sandbox's shell

load helpers
load guide

setup_file() {
	cluster_up --stock n1:max
}

# write_guide LINE...: a guide whose section "Task" has a console block of these lines.
write_guide() {
	GUIDE=$BATS_TEST_TMPDIR/guide.md
	printf '%s\n' '## Task' '```sh title="job.sh"' '#!/bin/sh' '# not a heading' 'echo "$1 took 12 ms"; exit "$2"' '```' \
		'```console' "$@" '```' '## Other' '```console' '$ false' '```' >"$GUIDE"
}

# fails_with TEXT COMMAND...: bats's "run" would turn off the errexit on which guide_run relies.
fails_with() {
	local status=0
	(set -e && "${@:2}") >"$BATS_TEST_TMPDIR/failure" 2>&1 &
	wait $! || status=$?
	((status != 0)) || fail "${*:2} succeeded"
	assert_contains "$(<"$BATS_TEST_TMPDIR/failure")" "$1"
}

@test "files are saved, the shell keeps its state, and a job is awaited under its real id" {
	write_guide '$ word=it; mkdir sub; cd sub' "\$ sbatch ../job.sh \\" '    $word 0' 'Submitted batch job 77' \
		'$ cat slurm-77.out' 'it  took 1.5 s' '...' '# whoami' root
	guide_run 'Task'
	guide_output_matches
	guide_shows 'it took'
	assert_equal "$(cat "sub/slurm-$GUIDE_JOB.out")" 'it took 12 ms'
}

@test "a wrong flag fails, even in a pipe, and so does a failed job" {
	write_guide '$ sinfo --no-such-flag | cat' '$ true'
	fails_with 'failed with status' guide_run 'Task'
	write_guide '$ sbatch job.sh it 1' '$ true'
	fails_with 'is FAILED, not COMPLETED' guide_run 'Task'
}

@test "changed wording fails" {
	write_guide '$ sh job.sh it 0' 'it needed 12 ms'
	guide_run 'Task'
	fails_with 'it needed 12 ms' guide_output_matches
	fails_with 'no command printed' guide_shows 'it needed'
	fails_with 'does not show' guide_shows 'it took'
	guide_output_matches other needed
}

@test "a missing section fails, and so does one that no test runs" {
	write_guide '$ true'
	fails_with 'has no section' guide_run 'Gone'
	fails_with 'no test runs the section "Other"' guide_is_covered
	guide_is_covered Other
}

@test "a test can map commands, and expect failures" {
	write_guide '# apt install x' '$ cat /etc/nothing' '$ false' '$ sbatch job.sh it 1'
	guide_instead 'apt *' echo skipped
	guide_rewrite /etc/nothing made
	guide_before 'cat *' cp /etc/passwd made
	guide_fails false
	guide_job_reaches 'sbatch *' FAILED
	guide_run 'Task'
	assert_contains "$GUIDE_OUTPUT" $'skipped apt install x\nroot:'
	write_guide '$ true'
	guide_fails true
	fails_with 'should have failed' guide_run 'Task'
}
