# SPDX-License-Identifier: GPL-2.0-or-later
# On each channel, a peer of another protocol version is refused with a message that names both versions.

load helpers

setup_file() {
	cluster_up --dwm-conf 'NodeName=n[1-2] Speed=1' n1:max n2:max
	cc -shared -fPIC -o skew.so "$BATS_TEST_DIRNAME/programs/skew.c"
}

# skewed 'PROGRAM local|tcp' COMMAND...: the command must fail, and not by hanging. See programs/skew.c.
skewed() {
	run user timeout 60 env SKEW="$1" LD_PRELOAD="$WORK/skew.so" \
		ASAN_OPTIONS="${ASAN_OPTIONS:-}:verify_asan_link_order=0" "${@:2}"
	((status != 0 && status != 124)) || fail "status $status: $output"
}

report_is_refused() {
	user bash -c 'printf "DWMA\143 and a layout that is yet to be designed" >/dev/udp/127.0.0.1/6821'
	grep -q 'it speaks protocol 99 and select/dwm speaks 2' "$STATE/log/slurmctld.log"
}

@test "an agent to the controller" {
	wait_until 30 report_is_refused
}

@test "sdwm to the controller" {
	skewed 'sdwm tcp' sdwm nodes
	assert_contains "$output" 'select/dwm speaks protocol 99 and sdwm speaks 2'
}

@test "a broker to a broker" {
	skewed 'dwm-broker tcp' srun --dwm -N2 sdwm run touch ::: ran
	assert_contains "$output" 'a peer speaks protocol version 99 and a broker version 3'
	[ ! -e ran ]
}

@test "a task to its broker" {
	skewed 'dwm-broker local' sdwm run -j2 touch ::: ran
	assert_contains "$output" 'libdwm speaks protocol version 99 and a broker version 3'
	[ ! -e ran ]
}

@test "sdwm run to the root broker, and to its node's" {
	for launcher in env 'salloc --dwm -N2' 'srun --dwm -N2'; do
		# shellcheck disable=SC2086
		skewed 'sdwm local' $launcher sdwm run touch ::: ran
		assert_contains "$output" 'a broker speaks protocol version 99 and sdwm version 3'
		[ ! -e ran ]
	done
}

@test "sdwm bcast to the root broker" {
	echo text >file
	skewed 'sdwm local' salloc --dwm -N2 sdwm bcast file /tmp/sent
	assert_contains "$output" 'a broker speaks protocol version 99 and sdwm version 3'
	on n1 test ! -e /tmp/sent
	wait_until 30 queue_is_empty
	assert_no_node_drained
}
