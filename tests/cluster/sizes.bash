# SPDX-License-Identifier: GPL-2.0-or-later
# What the tests of the sizes of jobs share.

# gets NODES OPTION...: in a plan, and at the start.
gets() {
	wait_until 30 queue_is_empty
	assert_contains "$(user sbatch --test-only "${@:2}" --wrap=true 2>&1)" "on nodes $1 in"
	assert_equal "$(placed "${@:2}")" "$1"
}

# tasks_are COUNTS OPTION...
tasks_are() {
	wait_until 30 queue_is_empty
	assert_equal "$(user salloc --quiet --immediate=10 "${@:2}" printenv SLURM_TASKS_PER_NODE)" "$1"
}
