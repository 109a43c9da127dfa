# SPDX-License-Identifier: GPL-2.0-or-later
# What the tests of waiting jobs share.

# submit OPTION...: a job that runs until it is cancelled. Prints its id.
submit() {
	user sbatch --parsable --output=/dev/null "$@" --wrap='sleep 300'
}

# job_is JOB FORMAT TEXT
job_is() {
	[ "$(user squeue --noheader --array --jobs="$1" --format="$2" | sort | xargs)" = "$3" ]
}

# why_says JOB PART
why_says() {
	assert_contains "$(user sdwm why "$1")" "$2"
}
