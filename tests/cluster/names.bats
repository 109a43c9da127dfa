# SPDX-License-Identifier: GPL-2.0-or-later
# The agent reports under the name that slurmd has, however slurmd came by it. The host n1 plays each node in turn.

load helpers

setup_file() {
	cluster_up --overlay --conf MaxNodeCount=16 --dwm-conf ReportInterval=1 --dwm-conf 'NodeName=DEFAULT Speed=2' \
		--conf 'NodeName=plain,given NodeAddr=n1,n1 State=CLOUD' \
		--conf 'NodeName=by-host NodeHostname=box.example.test NodeAddr=n1 State=CLOUD' \
		--conf 'NodeName=by-alias NodeHostname=outer.example.test NodeAddr=n1 State=CLOUD' \
		--conf "NodeName=future $(slurmd_hardware) State=FUTURE" n1:max
	echo "$(awk '$2 == "n1" { print $1 }' "$STATE/system/hosts") outer.example.test inner" >>"$STATE/system/hosts"
}

# slurmd -F gets only a node with its own hardware.
slurmd_hardware() {
	"${DWM_SLURM:-/usr}/sbin/slurmd" -C | grep -o 'CPUs=.* ThreadsPerCore=[0-9]*'
}

# assert_named NODE HOST-NAME SLURMD-OPTION...
assert_named() {
	sandbox stop n1
	wait_until 30 has_no_process n1 -x dwm-agent
	on --root n1 sh -c 'rm -f /run/slurm-dwm/*'
	on --root n1 hostname "$2"
	on --root n1 slurmd "${@:3}"
	wait_until 30 figure_is "$1" load '. != null'
	assert_equal "$(on n1 ls /run/slurm-dwm)" "$1"
	assert_contains "$(on --root n1 sdwm doctor)" "the agent runs on this node, $1"
}

@test "a static node is found by its short host name, its NodeHostname, or an alias of that" {
	assert_named plain plain.example.test
	assert_named by-host box.example.test
	assert_named by-alias inner
}

@test "-N names the node, among other options, and with -Z" {
	assert_named given plain -L "$STATE/log/-Fake.log" -vNgiven
	assert_named d2 plain --conf Feature=NZF -Z -N d2
}

@test "slurmd -Z takes the whole host name" {
	assert_named d3.example.test d3.example.test -Z
}

@test "slurmd -F gets its name from the controller" {
	assert_named future spare.example.test -F
}
