#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The sandbox itself, with stock Slurm: the other tests mean little unless it is what it claims to be.
# shellcheck disable=SC2016 # commands are expanded inside the sandbox

load helpers

setup_file() {
	cluster_up --stock --node-conf 'n2 Weight=7 Features=big CPUs=4' --conf KillWait=3 n1:20 n2:max
}

teardown() {
	show_logs_on_failure
	second down
}

second() {
	DWM_SANDBOX=${DWM_SANDBOX}b sandbox "$@"
}

traces_of_second() {
	find "$(dirname "$STATE")" /sys/fs/cgroup -maxdepth 2 -name "dwm-sandbox-${DWM_SANDBOX}b"
	grep -ls "/dwm-sandbox-${DWM_SANDBOX}b/" /proc/[0-9]*/cgroup /proc/self/mounts || true
}

second_is_gone() {
	[ -z "$(traces_of_second)" ]
}

# cpu_stat NODE KEY, as the node sees it. Cgroup v2 has the file at the root, v1 under cpu.
cpu_stat() {
	on "$1" sh -c 'cat /sys/fs/cgroup/cpu.stat /sys/fs/cgroup/cpu/cpu.stat 2>/dev/null' |
		awk -v key="$2" '$1 == key { print $2 }'
}

@test "a job runs on every node, as an ordinary user" {
	run -0 user srun -N2 sh -c 'echo "$(hostname) $(id -un)"'
	assert_equal "$(sort <<<"$output")" $'n1 alice\nn2 alice'
	assert_equal "$(other_user id -un)" bob
	assert_equal "$(admin id -u)" 0
}

@test "the kernel holds a job to its node's quota" {
	local before after cpu_ms percent
	before=$(cpu_stat n1 nr_periods)
	cpu_ms=$(user srun --quiet -w n1 bash -c 'TIMEFORMAT="%3U %3S"; time timeout 2 sh -c "while :; do :; done"; true' 2>&1 |
		without_chatter - | tr , . | awk '{ print int(($1 + $2) * 1000) }')
	after=$(cpu_stat n1 nr_periods)
	percent=$((100 * cpu_ms / ((after - before) * 20)))
	# The periods include those of the launch, which is long on a busy machine.
	((percent >= 4 && percent <= 21)) || fail "the job had $percent% of a core"
	(($(cpu_stat n1 nr_throttled) > 0))
	assert_equal "$(cpu_stat n2 nr_throttled)" 0
}

@test "each host has its own namespaces and temporary folders" {
	local list='cd /proc/self/ns && readlink net uts mnt ipc pid cgroup'
	assert_equal "$({ sh -c "$list"; user sh -c "$list"; on n1 sh -c "$list"; on n2 sh -c "$list"; } | sort -u | wc -l)" 24
	on --root n1 touch /tmp/mine /run/mine /dev/shm/mine
	on n2 sh -c '! test -e /tmp/mine -o -e /run/mine -o -e /dev/shm/mine'
	assert_equal "$(on n1 ip route show default)" ""
}

@test "a job that had to wait gives a test the same output as one that did not" {
	run -0 user timeout 60 sh -c '(until grep -qs queued waited; do sleep 0.1; done
			scontrol update JobId=$(squeue -h -n later -o %A) StartTime=now) &
		srun --begin=now+1hour --job-name=later sh -c "echo out; echo srun: error: kept" 2>&1 | tee waited'
	grep -q 'queued and waiting' waited
	assert_equal "$output|${#lines[@]}" $'out\nsrun: error: kept|2'
}

@test "orphans are reaped" {
	local pid
	pid=$(on n2 sh -c 'sleep 0.1 >/dev/null & echo $!')
	wait_until 30 on n2 test ! -e "/proc/$pid"
}

@test "a command keeps its input, its status and a folder that it can reach" {
	run -7 user sh -c 'cat; exit 7' <<<hello
	assert_equal "$output" hello
	assert_equal "$(cd "$TOP/tests" && user pwd)" "$TOP/tests"
	assert_equal "$(cd "$BATS_TEST_TMPDIR" && user pwd)" "$WORK"
}

@test "a shell starts in the user's home, where Python finds DWM" {
	cd "$TOP"
	run -0 sandbox in <<<'pwd; /usr/bin/python3 -Bc "import dwm; print(dwm.__file__)"'
	assert_equal "${lines[0]}" "$STATE/home/alice"
	[ "${lines[1]}" -ef "$(user pkg-config --variable=pythondir dwm)/dwm/__init__.py" ]
}

@test "a signal reaches the command" {
	local signal status
	for signal in INT TERM; do
		spawn in sh -c "trap 'exit 42' $signal; touch ready-$signal; while :; do sleep 0.1; done"
		wait_until 30 test -e "ready-$signal"
		kill -"$signal" $!
		status=0
		wait $! || status=$?
		assert_equal "$status" 42
	done
}

@test "options reach Slurm" {
	assert_equal "$(user sinfo -h -n n2 -o '%w %f %c')" "7 big 4"
	assert_equal "$(user sinfo -h -n n1 -o '%c')" 2
	user scontrol show config | grep -E '^KillWait += 3 sec'
}

@test "daemons restart with their state" {
	local job daemon
	job=$(user sbatch --parsable --hold --wrap 'srun hostname >restarted' -w n2)
	for daemon in munged ctl n2; do
		sandbox restart $daemon
	done
	user scontrol release "$job"
	wait_until 30 grep -sx n2 restarted
	assert_no_node_drained
}

@test "Open MPI runs over PMIx with one and two tasks on a node" {
	# docs/examples.md tells why.
	export SLURM_PMIX_FENCE=ring
	mpicc -o ranks "$BATS_TEST_DIRNAME/programs/rank_sum.c"
	assert_equal "$(user srun --mpi=pmix -N2 --ntasks-per-node=1 ./ranks)" "2 ranks sum to 1"
	assert_equal "$(user srun --mpi=pmix -N2 --ntasks-per-node=2 ./ranks)" "4 ranks sum to 6"
}

@test "two sandboxes run at once, and down leaves nothing of one" {
	second up --stock m1:50
	assert_equal "$(second in srun hostname)" m1
	assert_equal "$(user sinfo -h -o %N)" 'n[1-2]'
	second on m1 setsid -f sleep 600 >/dev/null 2>&1
	run ! second_is_gone
	second down
	wait_until 30 second_is_gone
	assert_equal "$(user srun -w n2 hostname)" n2
}

@test "down cleans up after a crash" {
	second up --stock m1:50 m2:50
	kill -KILL "$(cat "$(second dir)/hosts/ctl.pid")"
	run -1 second up --stock m1:50
	assert_contains "$output" 'run "down" first'
	second down
	wait_until 30 second_is_gone
}

@test "down cleans up after an up that was killed" {
	# It cannot finish first, since it waits for a node that never becomes idle.
	DWM_SANDBOX=${DWM_SANDBOX}b setsid "$SANDBOX" up --stock --node-conf 'm2 State=DRAIN' m1:5 m2:5 3>&- &
	wait_until 30 test -e "$(second dir)/hosts/m1.pid"
	kill -KILL -- -$!
	second down
	wait_until 30 second_is_gone
}

@test "an up that fails says why and leaves nothing" {
	run -1 second up --stock --conf NoSuchKey=1 m1:50
	assert_contains "$output" NoSuchKey
	run -1 second up --stock m1:fast
	assert_contains "$output" NAME:PERCENT
	wait_until 30 second_is_gone
}

@test "users reach a checkout in a private folder, which stays private" {
	local home=$BATS_TEST_TMPDIR/home
	mkdir -m 700 "$home" "$home/dwm"
	cp -a "$TOP/contrib" "$home/dwm"
	SANDBOX=$home/dwm/contrib/sandbox second up --stock m1:max
	second in srun cmp "$home/dwm/contrib/sandbox" "$home/dwm/contrib/lib/../sandbox"
	assert_equal "$(stat -c %a "$home" "$home/dwm")" $'700\n700'
}

@test "a backup controller takes over a configless cluster" {
	second up --stock --backup --configless m1:max
	second on m1 test -e /run/slurm/conf/slurm.conf
	second in --root scontrol takeover
	second stop ctl
	assert_equal "$(second in srun hostname)" m1
}

@test "nodes without a slurmd can be added" {
	second up --stock --conf 'NodeName=c[1-100] CPUs=8 State=CLOUD' --conf PrivateData=cloud \
		--conf 'PartitionName=cloud Nodes=c[1-100]' m1:max
	assert_contains "$(second in scontrol show partition cloud)" TotalCPUs=800
}
