# SPDX-License-Identifier: GPL-2.0-or-later
# Follows docs/guides/programmer.md. As for its reader, each section uses the files of those before it.

load helpers
load guide

export GUIDE=$TOP/docs/guides/programmer.md

setup_file() {
	cluster_up --dwm-conf 'NodeName=n1 Speed=0.25' --dwm-conf 'NodeName=n2 Speed=0.5' \
		--dwm-conf 'NodeName=n3 Speed=1' n1:max n2:max n3:max
	wait_for_speeds
	export PYTHONDONTWRITEBYTECODE=1
}

setup() {
	guide_run 'Set up your shell'
}

# assert_answer LINE TIMES: the guide shows the line so often, and its commands printed it as often.
assert_answer() {
	assert_equal "$(grep -cFx "$1" <<<"$GUIDE_SHOWN")" "$2"
	assert_equal "$(grep -cFx "$1" <<<"$GUIDE_OUTPUT")" "$2"
}

@test "the converted loop gives the sequential answer, alone and with DWM_TASKS" {
	guide_run 'Convert a loop'
	guide_run 'Build it and run it'
	assert_answer '348513 primes' 3
}

@test "a job prints the answer once, and a report of its items" {
	guide_run 'Run it in a job'
	assert_answer '348513 primes' 1
	guide_shows 'primes.sh: srun --dwm ./primes' 'usable  work' '4999998 items in'
	assert_contains "$GUIDE_OUTPUT" '4999998 items in'
}

@test "the answer survives a killed task" {
	guide_run 'Survive a lost task'
	[ ! -e trap ]
	assert_answer '348513 primes' 1
	guide_shows 'srun exited with 137' 'rank 1 on n2 died; others took over'
}

@test "the pool counts the queens" {
	guide_run 'Search with a pool'
	assert_answer '73712 solutions' 1
}

@test "the Python loop counts the primes" {
	guide_run 'Write the loop in Python'
	assert_answer '17984 primes' 1
}

@test "every section is run" {
	guide_is_covered
}
