# SPDX-License-Identifier: GPL-2.0-or-later
# What the tests of a script's and an mpirun's reports share. Each test has a folder of its own.

setup() {
	cd "$WORK" && user mkdir "test$BATS_TEST_NUMBER" && cd "test$BATS_TEST_NUMBER" || return
}

# submit OPTION... SCRIPT: sets JOB. The job writes to out and err, and its report to r.json.
submit() {
	JOB=$(user sbatch --parsable --output=out --error=err --dwm-report=r.json "${@:1:$#-1}" --wrap="${*: -1}")
}

job_is_over() {
	[ -z "$(user squeue --noheader --jobs="$JOB" 2>/dev/null)" ]
}

# batch OPTION... SCRIPT: likewise, and waits for its end.
batch() {
	submit "$@"
	wait_until 90 job_is_over
}

# holds FILE CONDITION: as jq judges it.
holds() {
	jq -en "input | $2" "$1" >/dev/null || fail "not so in $1: $2" "$(jq -c 'del(.nodes[].series)' "$1")" "$(<err)"
}

# tasks FILE: as "n1=2 n2=0".
tasks() {
	jq -r '[.nodes[] | "\(.name)=\(.tasks)"] | join(" ")' "$1"
}

assert_reports() {
	assert_equal "$(grep -c '^dwm: job' err)" "$1" || fail "$(<err)"
}
