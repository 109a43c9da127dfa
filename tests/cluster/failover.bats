# SPDX-License-Identifier: GPL-2.0-or-later
# A configless cluster through reconfigure, restart and takeover, with a job running. Only the agents know the speeds.

load helpers
load operations

# With auth/slurm, commands work only on a host where a daemon runs, and the primary's is stopped here.
user() {
	on n1 "$@"
}

setup_file() {
	write_benchmark "$BATS_FILE_TMPDIR/benchmark"
	cluster_up --configless --backup --etc "$BATS_FILE_TMPDIR/benchmark" n1:max n2:max n3:max
	echo "optional $PREFIX/lib/slurm/spank_dwm.so Port=7200 BenchmarkProgram=$STATE/etc/benchmark" \
		>"$STATE/etc/plugstack.conf"
	admin scontrol reconfigure
	wait_until 60 scores_are_the_programs
	JOB=$(start_job n3)
	export JOB
}

scores_are_the_programs() {
	user sdwm nodes --json 2>/dev/null | jq -es '[.[].nodes[].speed] == [1, 2, 3]' >/dev/null
}

# The job holds one of n3's two CPUs.
assert_recovers() {
	wait_until 15 scores_are_the_programs
	wait_until 60 is_placed n3 -N1 -c1
	wait_until 60 is_placed n2 -N1 -c2
}

# assert_fastest_without_reports COMMAND...: the first job after it has only the saved speeds to go by. n3 has no
# room for it, and stock Slurm would take n1.
assert_fastest_without_reports() {
	local host placed
	# shellcheck disable=SC2016 # for awk
	wait_until 60 awk '$2 == substr($1, 2) { count++ } END { exit count != 3 }' "$STATE/save/dwm_speeds"
	for host in n1 n2 n3; do
		on --root $host ip rule add ipproto udp dport 7200 blackhole
	done
	"$@"
	placed=$(placed -N1 -c2)
	for host in n1 n2 n3; do
		on --root $host ip rule delete ipproto udp dport 7200 blackhole
	done
	assert_equal "$placed" n2
}

take_over() {
	admin scontrol takeover
	sandbox stop ctl
}

@test "settings on the plugstack line reach nodes and commands that have no dwm.conf" {
	on n1 test -e /run/slurm/conf/plugstack.conf -a ! -e /run/slurm/conf/dwm.conf
	assert_equal "$(on n1 env -u SLURM_CONF sdwm nodes --json | jq '.nodes[2].speed == 3')" true
	# A login host has no cached files at all. Until it has fetched them, it knows only munge's usual socket, or
	# the usual place of slurm.key.
	admin sh -c "mkdir /run/munge && ln -s $STATE/munge/socket /run/munge/munge.socket.2"
	[ ! -e "$STATE/etc/slurm.key" ] || key=("SLURM_SACK_KEY=$STATE/etc/slurm.key")
	run -0 sandbox in env -u SLURM_CONF "${key[@]}" SLURM_CONF_SERVER=ctl sdwm doctor
	assert_contains "$output" 'DWM answers in slurmctld, on TCP port 7200'
	assert_contains "$(admin ss -Hlnu)" :7200
}

@test "speeds hold through a reconfigure" {
	assert_fastest_without_reports admin scontrol reconfigure
	assert_recovers
}

@test "speeds hold through a restart, and reports are back within 15 s" {
	assert_fastest_without_reports sandbox restart ctl
	assert_recovers
}

@test "speeds hold through the backup's takeover, and reports are back within 15 s" {
	assert_fastest_without_reports take_over
	assert_recovers
}

@test "the primary takes back control, and the job has run through it all" {
	sandbox start ctl
	# On 24.11 and later the backup takes 30 s to hand over, also without DWM.
	wait_until 60 user squeue
	assert_recovers
	finish_job "$JOB"
	assert_no_node_drained
}
