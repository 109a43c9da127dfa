# SPDX-License-Identifier: GPL-2.0-or-later
# For the tests of batch scripts with several runs. Each has its own folder.
# shellcheck disable=SC2016 # scripts expand their own variables

install_waits() {
	mkdir bin
	# await CONDITION
	printf '#!/bin/sh\nexec timeout 40 sh -c "until $1; do sleep 0.05; done"\n' >bin/await
	# meet NAME COUNT: returns when that many commands have called it.
	printf '#!/bin/sh\necho >>"$1"; await "[ \\$(wc -l <$1) -ge $2 ]"\n' >bin/meet
	chmod +x bin/*
}

setup() {
	mkdir -m 777 "$WORK/$BATS_TEST_NUMBER" && cd "$WORK/$BATS_TEST_NUMBER" || return
}

teardown() {
	show_logs_on_failure
	cancel_all_jobs
}

# submit FLAG...: the script on standard input, on four slots.
submit() {
	rm -f "done"
	{ printf '#!/bin/bash\nset -e\nPATH=%q:$PATH\n' "$WORK/bin" && cat && echo 'touch done'; } >job.sh
	user sbatch --quiet --time=2 -N2 -n4 --output=out --error=err "$@" job.sh
}

assert_job_succeeds() {
	wait_until 90 queue_is_empty
	[ -e "done" ] || fail "$(cat out err)"
}

batch() {
	submit "$@"
	assert_job_succeeds
}
