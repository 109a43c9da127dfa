# SPDX-License-Identifier: GPL-2.0-or-later
# What reaches select/dwm from outside: reports that it must not believe, and requests that no flag checked.
# No agent reports for "quiet" or "witness", so their figures come from these tests alone.

load helpers
load operations

setup_file() {
	cluster_up --conf 'NodeName=quiet,witness NodeAddr=127.0.0.[2-3] State=CLOUD' \
		--conf 'PartitionName=main Nodes=n[1-2] Default=YES' --node-conf 'n[1-2] CPUs=64' \
		--dwm-conf 'NodeName=n1 Speed=1' --dwm-conf 'NodeName=n2 Speed=2' n1:max n2:max
	slurm_cc -o request "$BATS_TEST_DIRNAME/programs/request.c"
}

answers() {
	admin sdwm nodes >/dev/null 2>&1
}

# A new slurmctld has no reports, and its whole ration of complaints.
restart_controller() {
	sandbox restart ctl
	wait_until 60 answers
	log_start=$(wc -l <"$STATE/log/slurmctld.log")
}

forget_reports() {
	install -m 666 /dev/null sent.bin
	restart_controller
}

# report_as USER NODE ACTION...: programs/reporter.c has the actions.
report_as() {
	sandbox in --user "$1" "$BUILD/make/tests/cluster/programs/reporter" "${@:2}"
}

# repeat COUNT WORD: sets `words`.
repeat() {
	mapfile -t words < <(yes "$2" | head -n "$1")
}

new_log() {
	tail -n +$((log_start + 1)) "$STATE/log/slurmctld.log"
}

# Ten at once, and one a minute after that.
assert_few_complaints() {
	(($(new_log | grep -v 'dwm: placed JobId=' | grep -c 'dwm: ') <= 11)) || fail "$(new_log | tail -n 30)"
}

# assert_gets NODE ENTRY...
assert_gets() {
	local node
	node=$(user ./request "${@:2}")
	[ "$node" = "$1" ] || fail "got $node and not $1 with: ${2:0:200}"
}

@test "a request with any malformed part counts as no request" {
	log_start=0
	assert_gets n1 DWM_REQUEST=dwm=off
	# Stock Slurm would take n1, and so would DWM if it kept the valid part of these.
	local part
	for part in '' / = dwm=fastest dwm=off=off unknown=1 '%n%s%n%s' $'dwm=off\nforged' $'\xff\xfe' \
		dwm-profile dwm-profile={-1,4,4294967296} \
		dwm-min-speed{,=-1,=nan,=inf,=1e308,=0x50,=.,=5%%,=99999999999999999999999} \
		dwm-runtime{,=-1,=nan,=::,=1:2:3:4:5:6,=1-2-3,=4294967296,=18446744073709551617,=5000000-0} \
		"$(printf 'dwm=off/%.0s' {1..31})dwm=off" "$(printf 'x%.0s' {1..100000})"; do
		assert_gets n2 "DWM_REQUEST=dwm=off/$part"
	done
	assert_gets n2 DWM_REQUEST=
	assert_gets n2 DWM_REQUEST '' =
	repeat 5000 DWM_REQUEST=/
	assert_gets n2 "${words[@]}"
	assert_few_complaints
}

@test "slurmctld restarts with those jobs, and goes on placing" {
	assert_gets n2 'DWM_REQUEST=%n%s'
	running=$(admin squeue --noheader --format='%A %N %T')
	restart_controller
	assert_equal "$(admin squeue --noheader --format='%A %N %T')" "$running"
	wait_until 60 assert_gets n2 DWM_REQUEST=dwm=fast
	cancel_all_jobs
	assert_no_node_drained
}

@test "root and SlurmUser may report a node" {
	forget_reports
	report_as root quiet hello=1 report=2
	assert_equal "$(figure quiet speed)" 2
	report_as slurm quiet hello=3
	assert_equal "$(figure quiet speed)" 3
	assert_lacks "$(new_log)" 'dwm: '
}

@test "an ordinary user can neither report a silent node nor overwrite a report" {
	forget_reports
	report_as alice quiet hello=9 report=9
	assert_equal "$(figure quiet age_s)" null
	assert_contains "$(new_log)" 'only root, SlurmUser and SlurmdUser may report a node'
	report_as root quiet hello=2
	repeat 250 hello=9
	report_as alice quiet "${words[@]}" report=9
	assert_equal "$(figure quiet speed)" 2
	assert_few_complaints
}

@test "replayed reports and handshakes neither change a node nor keep it fresh" {
	forget_reports
	report_as root quiet hello=1 report=2 report=3
	report_as root quiet hello=4 report=5 report=6
	wait_until 60 figure_is quiet age_s '. >= 2'
	repeat 100 replay
	report_as alice quiet "${words[@]}"
	assert_equal "$(figure quiet speed)" 6
	figure_is quiet age_s '. >= 2'
	assert_few_complaints
}

@test "what one slurmctld accepted, the next does not" {
	forget_reports
	report_as root quiet hello=1 report=2
	assert_equal "$(figure quiet speed)" 2
	restart_controller
	report_as alice quiet replay
	assert_equal "$(figure quiet age_s)" null
}

@test "truncated and corrupted messages change nothing, even from root" {
	forget_reports
	report_as root quiet hello=2 cut-report=9 flip=9 cut-hello=9
	assert_equal "$(figure quiet speed)" 2
	assert_few_complaints
}

@test "reports for unknown nodes store nothing, and cannot flood or forge the log" {
	forget_reports
	repeat 2000 report=9
	report_as root $'ghost\nforged line\e[2J' "${words[@]}"
	assert_equal "$(admin sdwm nodes --json | jq -r '[.nodes[].name] | sort | join(" ")')" 'n1 n2 quiet witness'
	assert_contains "$(new_log)" 'Slurm has no such node'
	assert_lacks "$(new_log)" $'\nforged'
	assert_lacks "$(new_log)" $'\e'
	assert_few_complaints
}

@test "an agent that speaks version 1 is still heard" {
	forget_reports
	report_as root quiet version=1 hello=2 report=3
	assert_equal "$(figure quiet speed)" 3
}

has_saved() {
	grep -qs "^quiet $1 " "$STATE/save/dwm_speeds"
}

# No file can be renamed onto a folder. This fails if slurmctld saves between its two commands.
block_saving() {
	rm "$STATE/save/dwm_speeds" && mkdir "$STATE/save/dwm_speeds"
}

@test "speeds that could not be saved are saved once they can be" {
	forget_reports
	report_as root quiet hello=6
	wait_until 60 has_saved 6
	wait_until 60 block_saving
	report_as root quiet hello=7
	wait_until 60 controller_logged "cannot keep the nodes' speeds"
	rmdir "$STATE/save/dwm_speeds"
	wait_until 60 has_saved 7
}

has_listener() {
	admin ss -Hln "$1" sport = 6821 | grep -q .
}

@test "speeds are saved while another program has the TCP port" {
	sandbox stop ctl
	spawn in python3 -c 'import signal, socket; held = socket.create_server(("", 6821)); signal.pause()'
	holder=$!
	wait_until 60 has_listener --tcp
	sandbox start ctl
	wait_until 60 has_listener --udp
	report_as root quiet hello=8
	wait_until 60 has_saved 8
	kill "$holder"
	wait_until 60 answers
}
