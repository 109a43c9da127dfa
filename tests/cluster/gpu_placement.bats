# SPDX-License-Identifier: GPL-2.0-or-later
# Jobs that ask for GPUs. The faster a node's GPU, the slower its CPU.
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; bats sets stderr

load helpers
load gpus
load queue

setup_file() {
	gpu_cluster_up 'NodeName=n[1-3],bare Name=gpu File=$DEV/gpu0
		NodeName=mixed Name=gpu Type=cpu File=$DEV/gpu[0-2]
		NodeName=mixed Name=gpu Type=other File=$DEV/gpu3' \
		--node-conf 'n[1-3],bare Gres=gpu:1' --node-conf 'mixed Gres=gpu:cpu:3,gpu:other:1 CPUs=4' \
		--conf 'PartitionName=main Nodes=n[1-3] Default=YES' --conf 'PartitionName=unlike Nodes=n2,mixed' \
		--conf 'PartitionName=all Nodes=n[1-2],mixed' \
		--conf 'PartitionName=bare Nodes=bare' --dwm-conf 'NodeName=n1 Speed=4 GpuSpeed=1' \
		--dwm-conf 'NodeName=n2 Speed=2 GpuSpeed=2' --dwm-conf 'NodeName=n3 Speed=1 GpuSpeed=4' \
		--dwm-conf 'NodeName=mixed,bare Speed=1' n1:20 n2:20 n3:20 mixed:20 bare:20
	# These are the results of earlier benchmarks, which score 1, 4 and 2.5.
	sandbox stop mixed
	printf '%s\n' 'dwm-gpus 1 scale 1' "/0:0/1 $(date +%s) 1e13 5e11 1e10 1e10 0 slow" \
		"/0:0/2 $(date +%s) 4e13 2e12 4e10 4e10 0 fast" "/0:0/3 $(date +%s) 2.5e13 1.25e12 2.5e10 2.5e10 0 fair" \
		>"$STATE/spool/mixed/dwm-gpus.mixed"
	sandbox start mixed
	wait_until 60 figure_is mixed 'gpus[1].speed' '. == 4'
	wait_until 60 is_placed 'n[1-3]' -N3 --dwm-min-speed=1
}

teardown() {
	show_logs_on_failure
	cancel_all_jobs
}

# gets OPTION...: the node and the GPUs.
gets() {
	user timeout 90 srun --quiet --dwm-report=none "$@" sh -c 'echo $SLURMD_NODENAME $SLURM_STEP_GPUS'
	wait_until 60 queue_is_empty
}

is_running() {
	[ "$(user squeue --noheader --jobs="$1" --format=%T)" = RUNNING ]
}

hold() {
	holder=$(user sbatch --parsable --output=/dev/null "$@" --wrap='sleep 300')
	wait_until 60 is_running "$holder"
}

@test "of GPUs scored 1, 2 and 4, a job gets the 4; and thrifty gets the 2 if half speed fits its limit" {
	assert_equal "$(gets --gpus=1 --dwm)" 'n3 0'
	assert_equal "$(gets --gpus=1 --dwm=thrifty --dwm-runtime=5 --time=10)" 'n2 0'
	assert_equal "$(gets --gpus=1 --dwm=thrifty --dwm-runtime=5 --time=20)" 'n1 0'
	assert_equal "$(gets --gpus=1 --dwm=thrifty --dwm-runtime=5 --time=12 --deadline=now+13minutes)" 'n2 0'
}

@test "every way to ask for GPUs ranks by them, with no --dwm flag too, unless another profile is named" {
	for way in --gpus=1 --gres=gpu:1 --gpus-per-node=1 '-n1 --gpus-per-task=1'; do
		# shellcheck disable=SC2086 # one is two options
		wait_until 60 is_placed n3 $way
	done
	wait_until 60 is_placed 'n[2-3]' --gpus=2
	wait_until 60 is_placed n1 --gpus=1 --dwm-profile=mixed
	wait_until 60 is_placed n1 --dwm
}

@test "the report and DWM_SPEED are on the scale of GPUs" {
	run --separate-stderr user srun --gpus=1 --dwm=thrifty --dwm-min-speed=50 --dwm-report=r.json printenv DWM_SPEED
	assert_equal "$output" 2
	assert_contains "$stderr" 'n1 (GPU speed 25%, under the floor)'
	assert_equal "$(jq -c '[.profile, .reference, .nodes[0].speed]' r.json)" '["gpu",4,2]'
}

@test "a GPU that is taken does not count, a floor waits for it, and one that no GPU meets is refused" {
	hold --gpus=1
	assert_equal "$(placed --gpus=1)" n2
	job=$(user sbatch --parsable --output=where --gpus=1 --dwm-min-speed=90 --wrap=hostname)
	wait_until 60 why_says "$job" 'too few of the free GPUs meet its floor'
	user scancel "$holder"
	wait_until 60 grep -sqx n3 where
	run -1 user sbatch --gpus=1 --dwm-min-speed=150 --wrap=true
}

@test "on a node with unlike GPUs, the policy and the floor choose among them" {
	assert_equal "$(gets -p unlike --gpus=1 --dwm=off -w mixed)" 'mixed 0'
	assert_equal "$(gets -p unlike --gpus=1)" 'mixed 1'
	assert_equal "$(gets -p unlike --gres=gpu:cpu:2)" 'mixed 1,2'
	assert_equal "$(gets -p unlike --gpus=cpu:1 --dwm=thrifty)" 'mixed 0'
	assert_equal "$(gets -p unlike --gpus=1 --dwm=thrifty --dwm-min-speed=60)" 'mixed 2'
	assert_equal "$(gets -p unlike --gpus=other:1)" 'mixed 3'
	# None has stayed hidden.
	assert_equal "$(gets -p unlike --gres=gpu:4 --dwm=off)" 'mixed 0,1,2,3'
}

@test "such a node ranks by the GPUs that are still free" {
	hold -p unlike --gres=gpu:cpu:2
	assert_equal "$(placed -p unlike --gpus=1)" n2
	run ! user salloc --quiet --immediate=2 -p unlike --gpus=cpu:1 --dwm-min-speed=50 true
	assert_equal "$(placed -p unlike --gpus=cpu:1)" mixed
}

@test "without scores, or without GPUs, CPUs count and the report says so" {
	run -0 user srun -p bare --gpus=1 --dwm-profile=gpu true
	assert_contains "$output" 'no GPU in the partition has a score, so CPU speed counts'
	run -0 user srun --dwm-profile=gpu hostname
	assert_contains "$output" 'the job asks for no GPU, so CPU speed counts'
}

@test "a floor on GPUs waits for their scores, and holds for the CPUs of a job without GPUs" {
	for profile in --dwm --dwm-profile=gpu; do
		job=$(user sbatch --parsable --output=/dev/null -p bare --gpus=1 $profile --dwm-min-speed=50 --wrap=true)
		wait_until 60 why_says "$job" 'waits: it has a floor, and no GPU has a speed yet'
	done
	assert_equal "$(placed -p bare --gpus=1 --dwm-profile=mixed --dwm-min-speed=50)" bare
	assert_equal "$(user squeue --noheader --states=pending | wc -l)" 2
	assert_equal "$(placed --dwm=thrifty --dwm-profile=gpu --dwm-min-speed=50)" n2
}

@test "a job gets all its GPUs, though a faster node has fewer" {
	for way in '-N1 --gpus=2' '-n1 --gpus=2' '-N1 --gpus=cpu:2' '-N1 -n2 --gpus-per-task=1' '-N1 --gpus=2 --cpus-per-gpu=1'; do
		# shellcheck disable=SC2086 # several options
		assert_equal "$(user salloc --quiet -p all --dwm-profile=mixed $way printenv SLURM_JOB_NODELIST)" mixed
		wait_until 60 queue_is_empty
	done
	assert_contains "$(user sbatch --test-only -p all --dwm-profile=mixed -N1 --gpus=2 --wrap=true 2>&1)" 'nodes mixed'
}

@test "a floor that leaves only nodes with too few GPUs is refused" {
	run ! user sbatch -p all --dwm-profile=mixed --dwm-min-speed=50 -N1 --gpus=2 --wrap=true
	queue_is_empty
}

@test "a job waits for all its GPUs while the only node that has them is busy" {
	hold -p all -w mixed --exclusive
	job=$(user sbatch --parsable --output=/dev/null -p all -N1 --gpus=2 --wrap='sleep 300')
	# Slurm has tried the job by the time that it gives a reason.
	wait_until 60 job_is "$job" '%T %r' 'PENDING Resources'
	user scancel "$holder"
	wait_until 60 job_is "$job" '%T %N' 'RUNNING mixed'
}

@test "sdwm nodes lists the GPUs, whose scores outlast slurmctld" {
	assert_contains "$(user sdwm nodes | tr -s ' ')" 'n3 0 4.000 ? 4.000 speed from dwm.conf'
	wait_until 60 grep -q '^mixed .* 1 4 2.5 nan$' "$STATE/save/dwm_speeds"
	sandbox stop mixed
	sandbox restart ctl
	wait_until 60 figure_is mixed 'gpus[2].speed' '. == 2.5'
}
