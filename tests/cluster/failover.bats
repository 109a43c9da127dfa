# SPDX-License-Identifier: GPL-2.0-or-later
# A configless cluster through reconfigure, restart and takeover, with a job running. Only the agents know the speeds.

load helpers
load operations

setup_file() {
	write_benchmark "$BATS_FILE_TMPDIR/benchmark"
	cluster_up --configless --backup --etc "$BATS_FILE_TMPDIR/benchmark" n1:max n2:max n3:max
	echo "optional $PREFIX/lib/slurm/spank_dwm.so Port=7200 BenchmarkProgram=$STATE/etc/benchmark" \
		>"$STATE/etc/plugstack.conf"
	admin scontrol reconfigure
	wait_until 45 scores_are_the_programs
	JOB=$(start_job n3)
	export JOB
}

scores_are_the_programs() {
	user sdwm nodes --json 2>/dev/null | jq -es '[.[].nodes[].speed] == [1, 2, 3]' >/dev/null
}

# The job holds one of n3's two CPUs.
assert_recovers() {
	wait_until 15 scores_are_the_programs
	wait_until 10 is_placed n3 -N1 -c1
	assert_equal "$(placed -N1 -c2)" n2
}

@test "settings on the plugstack line reach nodes and commands that have no dwm.conf" {
	on n1 test -e /run/slurm/conf/plugstack.conf -a ! -e /run/slurm/conf/dwm.conf
	assert_equal "$(on n1 env -u SLURM_CONF sdwm nodes --json | jq '.nodes[2].speed == 3')" true
	# A login host has no cached files at all. Until it has fetched them, it knows only munge's usual socket.
	admin sh -c "mkdir /run/munge && ln -s $STATE/munge/socket /run/munge/munge.socket.2"
	run -0 user env -u SLURM_CONF SLURM_CONF_SERVER=ctl sdwm doctor
	assert_contains "$output" 'DWM answers in slurmctld, on TCP port 7200'
	assert_contains "$(admin ss -Hlnu)" :7200
}

@test "speeds are known after a reconfigure" {
	admin scontrol reconfigure
	assert_recovers
}

@test "speeds are known again within 15 s of a restart" {
	sandbox restart ctl
	assert_recovers
}

@test "speeds are known again within 15 s of the backup's takeover" {
	admin scontrol takeover
	sandbox stop ctl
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
