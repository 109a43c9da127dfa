# SPDX-License-Identifier: GPL-2.0-or-later
# For the tests of sdwm run that need no cluster. Each has its own folder.

setup() {
	PATH=$PREFIX/bin:$PATH
	export PARALLEL_HOME=$BATS_TEST_TMPDIR/.parallel PARALLEL_SHELL=/bin/bash
	unset "${!SLURM_@}"
	cd "$BATS_TEST_TMPDIR" || return
}

# all_are_gone FILE: of process ids.
all_are_gone() {
	local pid
	[ -s "$1" ] || return
	while read -r pid; do
		! kill -0 "$pid" 2>/dev/null || return
	done <"$1"
}

# has_lines COUNT FILE
has_lines() {
	[ -f "$2" ] && (($(wc -l <"$2") >= $1))
}
