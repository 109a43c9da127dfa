# SPDX-License-Identifier: GPL-2.0-or-later
# DWM with --dwm-comm beside stock cons_tres. It may span more switches, but must lose nothing else.

load differential/helpers

# loses_only_switches TRAIT...
loses_only_switches() {
	# shellcheck disable=SC2034 # the helpers read it
	local traits="tree $*" stock_pid
	cd "$BATS_TEST_TMPDIR" || return
	describe_nodes
	printf '%s\n' 'SwitchName=pod1 LinkSpeed=2Gbit/s' 'NodeName=n[3,9,20] LinkSpeed=1Gbit/s' \
		'NodeName=DEFAULT LinkSpeed=10Gbit/s' >>mixed/dwm.conf
	replay stock --stock off 3>&- &
	stock_pid=$!
	replay unequal --etc=mixed/dwm.conf fast/dwm-comm=2 even/dwm-comm=60,1K off 3>&- &
	wait $! && wait $stock_pid || fail "a cluster did not answer the whole list" || return
	assert_equal "$(wc -l <unequal)" $((3 * $(wc -l <stock)))

	# The judge's last lines are about the policies alone.
	sed '/^gaps,$/,$c empty' "$HERE/judge.jq" >judge.jq
	jq -nr -f judge.jq --arg traits "$traits" --slurpfile nodes nodes.json --slurpfile stock stock \
		--slurpfile unequal unequal --argjson equal '[]' >faults
	assert_contains "$(<faults)" ': spans more leaf switches'
	assert_equal "$(grep -A2 -P '^request (?!.*: spans more leaf switches$)' faults)" ''
}

@test "with --dwm-comm, nothing is lost with topology/tree" {
	loses_only_switches
}

@test "with --dwm-comm, nothing is lost with weights, sleeping nodes and preemption" {
	loses_only_switches weights sleep preemption
}
