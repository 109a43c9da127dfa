# SPDX-License-Identifier: GPL-2.0-or-later
# Brokers and the commands that use them, in steps that Slurm confines with cgroup v2.
# shellcheck disable=SC2016 # tasks expand their own variables

load ../cluster/helpers

setup_file() {
	cluster_up --cgroups --conf DefMemPerCPU=64 --conf PrologFlags=Contain --dwm-conf 'NodeName=n[1-2] Speed=1' \
		n1:max n2:max
	cc -o squares "$TOP/tests/cluster/programs/squares.c" -I"$PREFIX/include" -L"$PREFIX/lib" -ldwm \
		-Wl,-rpath,"$PREFIX/lib"
}

nothing_remains() {
	! grep -s /step_ /proc/[0-9]*/cgroup | grep . && ! pgrep -x dwm-broker
}

teardown() {
	show_logs_on_failure
	wait_until 10 nothing_remains && assert_no_node_drained
}

@test "each broker is in its step's cgroup, under the step's limits, and ends with the step" {
	cat >where <<-'END'
		until broker=$(pgrep -x dwm-broker); do sleep 0.1; done
		group=$(cut -d: -f3 "/proc/$broker/cgroup")
		limits=/sys/fs/cgroup${group%/*}
		echo "$SLURMD_NODENAME $group $(cat "$limits/memory.max") $(cat "$limits/cpuset.cpus")"
	END
	run -0 user srun --dwm-report=none -N2 --mem=50 sh where
	# From 26.05 a job's cgroup is named by its SLUID.
	group='slurmstepd.scope/(job_1|s[0-9A-Z]{13})/step_0/user/task_0'
	for node in n1 n2; do
		grep -Ex "$node /system.slice/(${node}_)?$group $((50 << 20)) 0" <<<"$output"
	done
}

@test "a libdwm loop runs, with the brokers meeting through PMIx" {
	assert_equal "$(user srun --dwm-report=loop.json --mpi=pmix -N2 -n4 ./squares 1000)" 332833500
	assert_equal "$(jq -c '[.wireup, .items]' loop.json)" '["pmix",1000]'
}

@test "a broker outlives the task in whose cgroup it is" {
	run -0 user srun --dwm-report=none -N1 -n2 sh -c 'own=$(cut -d: -f3 /proc/self/cgroup)
		until broker=$(pgrep -x dwm-broker); do sleep 0.1; done
		[ "$SLURM_PROCID" = 1 ] || exit 0
		until [ "$(cat "/sys/fs/cgroup${own%/*}/task_0/cgroup.procs")" = "$broker" ]; do sleep 0.1; done
		sleep 1
		ps -o comm= "$broker"'
	assert_equal "$output" dwm-broker
}

@test "sdwm run runs each command once, inside the step's cgroup" {
	seq -f 'echo %g $(grep -o "step_0/user" /proc/self/cgroup)' 12 >list.txt
	user sbatch --quiet --wait --dwm -N2 --output=run.out --error=run.err --wrap 'sdwm run list.txt'
	assert_equal "$(sort -n run.out)" "$(seq -f '%g step_0/user' 12)"
}

@test "a command that exceeds the step's memory fails alone" {
	printf '%s\n' 'exec dd if=/dev/zero of=/dev/null bs=200M count=1' 'echo after' >greedy.txt
	run ! user srun --dwm -N1 -n1 --mem=40 sdwm run greedy.txt
	grep -x after <<<"$output"
	assert_contains "$output" 'Out Of Memory'
}

@test "sdwm bcast reaches the nodes of a job whose CPUs and memory are all in use" {
	head -c 3000000 /dev/urandom >data
	user salloc --quiet -N2 -n4 --mem=64 sh -ec 'srun sh -c "touch began; until [ -e sent ]; do sleep 1; done" &
		until [ -e began ]; do sleep 0.2; done
		sdwm bcast data /tmp/copy; touch sent; wait $!'
	on n1 cmp data /tmp/copy
	on n2 cmp data /tmp/copy
}
