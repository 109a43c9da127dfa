# SPDX-License-Identifier: GPL-2.0-or-later
# The agent's GPU benchmark and the hybrid example, on PoCL's CPU device and on drivers that are broken.
# shellcheck disable=SC2016,SC2154 # for gres.conf; bats sets stderr

load helpers
load gpus

# The nodes start without GPUs to measure, so that each can get its driver first.
setup_file() {
	gpu_cluster_up 'NodeName=good,none,crash,hang Name=gpu Type=cpu File=$DEV/gpu0
		NodeName=plain Name=gpu File=$DEV/gpu0' \
		--node-conf 'good,none,crash,hang Gres=gpu:cpu:1' --node-conf 'plain Gres=gpu:1' \
		--dwm-conf 'NodeName=DEFAULT Speed=1 GpuSpeed=1' good:max none:max crash:max hang:max plain:max
	broken_driver crash 'signal(SIGSEGV, SIG_DFL); raise(SIGSEGV)'
	broken_driver hang 'for (;;) pause()'
	on --root none mount -t tmpfs tmpfs /etc/OpenCL/vendors
	user salloc --quiet --no-shell -w good --gpus=1
	printf '%s\n' ReportInterval=1 'NodeName=DEFAULT Speed=1' >"$STATE/etc/dwm.conf"
	sandbox restart ctl
}

# broken_driver NODE STATEMENT
broken_driver() {
	mkdir "$1"
	printf '#include <signal.h>\n#include <unistd.h>\n__attribute__((constructor)) void f(void) { %s; }\n' "$2" |
		cc -shared -fPIC -o "$1/driver.so" -xc -
	echo "$WORK/$1/driver.so" >"$1/driver.icd"
	on --root "$1" mount --bind "$WORK/$1" /etc/OpenCL/vendors
}

source_is() {
	[ "$(figure "$1" 'gpus[0].source')" = "$2" ]
}

benchmarks() {
	on "$1" pgrep -u nobody -x dwm-agent >/dev/null
}

has_stopped() {
	! benchmarks "$1"
}

@test "a job ends a benchmark whose driver hangs" {
	wait_until 60 benchmarks hang
	user sbatch --quiet -w hang --job-name=ends --output=/dev/null --wrap 'sleep 300'
	wait_until 30 has_stopped hang
	source_is hang pending
	user scancel --name=ends
}

@test "a missing or crashing driver costs a node only its GPU score" {
	for node in none crash; do
		wait_until 60 source_is $node failed
		assert_equal "$(placed -w $node --gpus=1)" $node
	done
	# sdwm bench leaves the GPUs alone while a job has the node.
	wait_until 60 node_is_idle none,crash
	assert_contains "$(on none sdwm bench)" 'not measured: no OpenCL driver offers it'
	assert_contains "$(on crash sdwm bench)" 'not measured: its driver crashed: Segmentation fault'
}

@test "OpenCL's CPU device scores only for a GRES of Type=cpu" {
	wait_until 60 source_is plain failed
	assert_equal "$(figure plain 'gpus[0].speed')" null
}

@test "an allocated device is left alone, though its job has no step; then it is measured" {
	assert_contains "$(on good sdwm bench)" 'not measured: a job is allocated on this node'
	source_is good pending
	cancel_all_jobs
	sandbox restart good
	wait_until 90 source_is good benchmark
	figure_is good 'gpus[0].speed' '. >= 0.001'
}

@test "sdwm bench gives the rates" {
	on good sdwm bench --json >bench.json
	jq -e '.gpus[0] | .index == 0 and .problem == null and .name != null and (.cpus | test("^[0-9]")) and
		([.speed, .flops, .memory_bytes_per_s, .to_bytes_per_s, .from_bytes_per_s] | min > 0)' bench.json
}

@test "a score outlasts the agent" {
	speed=$(figure good 'gpus[0].speed')
	on --root good mount -t tmpfs tmpfs /etc/OpenCL/vendors
	sandbox stop good
	on --root good rm /run/slurm-dwm/good
	sandbox start good
	wait_until 60 on good test -e /run/slurm-dwm/good
	on --root good umount /etc/OpenCL/vendors
	told=$(user srun -w good --gpus=1 --dwm-report=none printenv DWM_SPEED)
	jq -en "$told / $speed - 1 | fabs < 0.001" || fail "the job is told $told, and the score is $speed"
}

@test "the hybrid example shares one loop between a device and CPUs" {
	PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig make -s -f "$TOP/contrib/examples/Makefile" hybrid
	# 27 takes 111 steps.
	assert_equal $(($(./collatz-seq 27) - $(./collatz-seq 26))) 111
	run -0 --separate-stderr user timeout 100 srun --dwm -w good,none -N2 -n4 ./collatz 10000000 cpu
	assert_equal "$output" "$(./collatz-seq 10000000)"
	assert_equal "$(grep -c 'numbers on its CPU' <<<"$stderr")" 3
	assert_equal "$(grep -c '^rank .* numbers on ' <<<"$stderr")" 4
	run -0 --separate-stderr user timeout 100 srun -w good -n1 ./collatz 1234567 cpu
	assert_equal "$output" "$(./collatz-seq 1234567)"
	assert_lacks "$stderr" 'its CPU'
}

@test "a driver that hangs is given up, while the node goes on reporting" {
	wait_until 120 source_is hang failed
	figure_is hang load '. != null'
	assert_no_node_drained
}
