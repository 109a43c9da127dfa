# SPDX-License-Identifier: GPL-2.0-or-later
# Commands that parse the --dwm flags but cannot honour them: scrontab, which Debian 12 lacks, and srun --async.
# check: from 26.05

load helpers

setup_file() {
	cluster_up --dwm-conf 'NodeName=DEFAULT Speed=1' --conf ScronParameters=enable --conf SlurmctldParameters=enable_stepmgr --conf PrologFlags=contain n1:max
}

@test "scrontab refuses the flags, which it would drop" {
	printf '#SCRON --dwm=thrifty\n@yearly true\n' >entries
	run ! user scrontab entries </dev/null
	assert_contains "$output" "scrontab cannot pass --dwm on to a job"
	queue_is_empty
}

@test "srun --async refuses a flag of its own" {
	run -1 user salloc --quiet srun --async --dwm touch refused
	assert_contains "$output" "leave out --async"
	[ ! -e refused ]
}

@test "in a --dwm job the step runs, and says what it lacks unless it has --dwm=off" {
	local await='timeout 30 sh -c "until [ -e one ] && [ -e two ]; do sleep 0.1; done"'
	run -0 user salloc --quiet --dwm-report=none sh -c "srun --async touch one && srun --async --dwm=off touch two && $await"
	assert_equal "$(grep -c 'an --async step gets no brokers' <<<"$output")" 1
}
