# SPDX-License-Identifier: GPL-2.0-or-later
# check: from 24.11
# A configless site with auth/slurm, and with neither munged nor libmunge. Only the agents know the speeds.

load helpers
load operations

setup_file() {
	write_benchmark "$BATS_FILE_TMPDIR/benchmark"
	cluster_up --no-munge --configless --backup --etc "$BATS_FILE_TMPDIR/benchmark" --conf PrivateData=jobs \
		--conf AuthInfo=use_client_ids --conf 'NodeName=witness NodeAddr=127.0.0.2 State=CLOUD' \
		--conf 'PartitionName=main Nodes=n[1-2] Default=YES' n1:max n2:max n3:max
	local host
	for host in ctl backup n1 n2 n3; do
		on --root $host mount --bind /dev/null "$(realpath "$(pkg-config --variable=libdir munge)/libmunge.so.2")"
	done
	echo "optional $PREFIX/lib/slurm/spank_dwm.so ReportInterval=1 BenchmarkProgram=$STATE/etc/benchmark" \
		>"$STATE/etc/plugstack.conf"
	jq -n --arg key "$(head -c 48 /dev/urandom | base64)" '{keys: [{alg: "HS256", kty: "oct", kid: "a", k: $key}]}' |
		install -m 600 -o "$(user id -u slurm)" /dev/stdin "$STATE/etc/slurm.jwks"
	rm "$STATE/etc/slurm.key"
	# Each token of alice's then lists these.
	seq 40000 40500 | sed 's/.*/project-&:x:&:alice/' >>"$STATE/system/group"
	restart_all backup n1 n2 n3
	wait_until 45 scores_are_the_programs
	wait_until 30 node_is_idle 'n[1-2]'
}

scores_are_the_programs() {
	user sdwm nodes --json 2>/dev/null | jq -es '[.[].nodes[].speed][:2] == [1, 2]' >/dev/null
}

@test "agents report, and jobs get the fastest node" {
	assert_equal "$(placed --dwm)" n2
	# It also finds a problem where PMIx's library needs libmunge, as Debian's does.
	run on n1 env -u SLURM_CONF sdwm doctor
	assert_contains "$output" 'auth/slurm works on this host'
	assert_contains "$output" 'this node reaches the controller'
}

@test "the controller knows who asks, also with hundreds of groups" {
	job=$(user sbatch --parsable --hold --dwm --wrap=true)
	assert_contains "$(user sdwm why "$job")" 'it is held'
	run -1 other_user sdwm why "$job"
}

@test "only Slurm's own users may report a node" {
	install -m 666 /dev/null sent.bin
	other_user "$BUILD/make/tests/cluster/programs/reporter" witness hello=9 report=9
	wait_until 30 controller_logged 'only root, SlurmUser and SlurmdUser may report a node'
	assert_equal "$(figure witness age_s)" null
}

# sackd_on_n3 KEY-FOLDER
sackd_on_n3() {
	on --root n3 sh -c "rm -rf /run/slurm && SLURM_CONF=$1/slurm.conf sackd -f $1/slurm.conf"
	wait_until 30 on n3 test -S /run/slurm/sack.socket
}

@test "a login host needs only sackd, with the site's key" {
	sandbox stop n3
	run -1 on n3 sdwm doctor
	assert_contains "$output" 'start slurmd, or sackd'

	sackd_on_n3 "$STATE/etc"
	assert_equal "$(on n3 sdwm nodes --json | jq '.nodes[1].speed == 2')" true
	on --root n3 pkill -KILL -x sackd

	mkdir other
	cp "$STATE/etc/slurm.conf" other
	head -c 128 /dev/urandom | install -m 600 -o "$(user id -u slurm)" /dev/stdin other/slurm.key
	sackd_on_n3 "$WORK/other"
	run -1 on n3 sdwm doctor
	assert_contains "$output" 'the same slurm.key or slurm.jwks'
}

@test "the backup takes reports and questions" {
	admin scontrol takeover
	sandbox stop ctl
	wait_until 30 on n1 sh -c "sdwm nodes --json | jq -en 'input | .nodes[1].speed == 2' >/dev/null"
}
